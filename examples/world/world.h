/* The state of the world. All of it lives in entities, and none in the module. */
#pragma once

#include "world.troupe.h"

constexpr int MAP_SIZE = 1024;
enum {
    CELL_SIZE = 32,
    CELLS_ACROSS = MAP_SIZE / CELL_SIZE + 1, /* The far edges are on the map too. */
};

/* Where a player is. The bodies in one cell form a list; each leaves it when it is destroyed. */
TRP_COMPONENT(Body, {
    World__Place place;
    bool walked;
    struct Body **cell, *next, *previous;
});
TRP_SAVED(Body, place);
TRP_TRANSIENT(Body);

TRP_ACTOR(Player, { World__PlayerState state; });
TRP_SAVED(Player, state);
TRP_STORED(Player);

TRP_SCENE(Map, {
    uint32_t population;
    Body *cells[CELLS_ACROSS][CELLS_ACROSS];
});

/* A map has nothing of its own to lose, so with etcd it may move to a node that has room. */
TRP_TRANSIENT(Map);

/* One of the maps for any number, or the next if its node is down. Zero if there are none. */
static inline trp_instance map_for(uint64_t number)
{
    uint32_t count = trp_scene_count(Map);
    trp_instance map = {};
    for (uint32_t i = 0; i < count && !trp_is_reachable(map); i++)
        map = trp_scene_at(Map, (uint32_t)((number % count + i) % count));
    return map;
}
