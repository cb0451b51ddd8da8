/* Players wait in a lobby until there are four. These move to a room that is made for them, and
 * come back when their match is over. A player may leave at any time: from the queue it gives up
 * its place, and after that the others go on without it. */
#pragma once

#include "matchmaker.troupe.h"

enum {
    SEATS = 4,
    MATCH_MS = 2000,
};

TRP_ACTOR(Player, { Matchmaker__PlayerState state; });
TRP_SAVED(Player, state);

/* Its parent is the lobby. */
TRP_SCENE(Room, { bool over; });
