/* A last phase for a fixed cluster: walkers shout and move while links that were cut come back.
 *
 * No link fails meanwhile, so nothing is lost on one. A shout that reaches a listener on every
 * worker must then reach every member, however that moves. One that does not must be logged. */
#pragma once

#include "swarm.h"

/* One on each worker. It joins every group, and never moves. */
TRP_SCENE(Listener, {});

/* Each is for the thread that runs the simulation. The first needs a healed cluster at rest, and
 * leaves one. The second is for after the nodes have stopped, when their logs are complete. */
void group_outage_run(uint64_t seed, unsigned node_count);
void group_outage_check_log(void);

/* For a walker's handlers. `walker` and `from` are walkers' indexes. */
bool group_outage_may_shout(uint32_t group, uint32_t from);
void group_outage_record_receipt(uint32_t walker, const Swarm__Shout *shout);
