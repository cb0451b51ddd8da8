/* Takes a node's blocks of ids from a counter in its store, which therefore covers every id that
 * the store holds. runtime/ids.h has the regions of the counter.
 *
 * Each reservation also takes a block from the local source, the data directory or etcd, and has
 * its number as a floor. So the store's counter may be restored from an old backup too. */
#pragma once

#include <troupe/node.h>

struct store_ids;

/* For the thread that starts or reloads the node, which must have a committer and no simulation.
 * Replaces the source in `node->ids`, which gives random blocks until one has been reserved. The
 * caller ends the result with trp__store_ids_free. */
struct store_ids *trp__store_ids_create(trp_node *node);

/* Once, for the same thread, after trp__committer_attach. Blocks for one attempt to reserve, unless
 * the store's node is out of contact. Further attempts are made in the background. */
void trp__store_ids_start(struct store_ids *self);

/* For the thread that stops the node, after trp__committer_stop and before the workers, the
 * membership and the data directory end. Takes null. */
void trp__store_ids_free(struct store_ids *self);
