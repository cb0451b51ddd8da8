/* Walkers that send, call, shout, watch, move and quit at random, in zones that come and go. */
#pragma once

#include "ledger.h"
#include "swarm.troupe.h"

TRP_SCENE(Home, {});
TRP_SCENE(Zone, {});
TRP_TRANSIENT(Zone);

TRP_ACTOR(Walker, {});
TRP_ACTOR(Rover, {}); /* The same, with an unordered mailbox. */
TRP_ACTOR(Post, { uint32_t index; });

/* What a walker or a rover does is all here. */
TRP_COMPONENT(Mind, { Swarm__Life life; });
TRP_SAVED(Mind, life);

static inline uint32_t below(uint32_t bound)
{
    return trp_random() % bound;
}

/* Sometimes one that has been disposed, or zero. */
static inline trp_instance any_zone(void)
{
    return trp_scene_at(Zone,
                        below(trp_scene_count(Zone) + (below(16) == 0 || !trp_scene_count(Zone))));
}

/* Fails unless a move may end so. */
void check_move(trp_status status);
/* Whether a failure is explained by that of a node or link. */
bool is_a_loss(trp_status status);
