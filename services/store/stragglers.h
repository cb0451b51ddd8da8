/* Saves that are still on their way from other nodes.
 *
 * Each node has a queue of its own. So the news that an entity has left one, by whatever path, can
 * overtake its last save, and a load that went ahead would have that save refused. */
#pragma once

#include "runtime/runtime.h"

/* Asks every node that is in contact, and waits until none has a save of the id left from before.
 * The time that this takes comes off `options`.
 *
 * Returns: TRP_UNREACHABLE if one of them cannot make its save; never TRP_NOT_FOUND. */
TRP_CHECKED trp_status trp__stragglers_await(struct runtime *runtime, trp_id id,
                                             trp_wait_options *options);
