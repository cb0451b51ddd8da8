/* Sees to it that this node has the shards and configured scenes that are dealt to it, and no
 * others.
 *
 * It is a component of the first root. It keeps no history: each review compares the latest
 * snapshot with what runs here, and asks the notary for the difference. So a request that fails, or
 * takes effect late, needs no care of its own. */
#pragma once

#include "services/elastic/notary.h"
#include "services/node/node.h"

/* Any thread. Takes the snapshot. */
void trp__steward_inform(struct host *host, struct snapshot snapshot);

/* These two are for the thread that starts and stops the node. The first blocks until it is in
 * contact with the others, and all scenes that can run do. The second hands on the shards, and the
 * transient scenes with their actors, for a limited time. */
TRP_CHECKED trp_status trp__steward_start(trp_node *node, trp_error *error);
void trp__steward_stop(trp_node *node);

/* These two are steps of a drain, and wait on the first root. The first gives away the shards and
 * the scenes that can run beside their successors. The second is for the rest, once they are empty.
 */
TRP_CHECKED trp_status trp__steward_resign(void *root, trp_error *error);
TRP_CHECKED trp_status trp__steward_retire_scenes(void *root, trp_error *error);
