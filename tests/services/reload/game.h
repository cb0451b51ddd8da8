/* What the two modules and the tests share. A field called *_by holds the version that last ran. */
#pragma once

#include "game.troupe.h"

TRP_SCENE(Room, {
    int loads, loaded_by, ticked_by, beaten_by;
    int updates, freshened, greeted_by, pebble_loads;
    trp_coroutine beating;
});

TRP_COMPONENT(Pebble, {
    struct Pebble *victim;
    Game__Decor decor;
});
TRP_VALUE(Greeting, { int version; });

#ifdef RESHAPED
TRP_COMPONENT(Tally, { float count; });
#else
TRP_COMPONENT(Tally, { int count; });
#endif

TRP_SETTINGS(Game__Tuning);
TRP_SCENE_SETTINGS(Room, Game__Decor);
TRP_TABLE(Scores, { int *best; });
