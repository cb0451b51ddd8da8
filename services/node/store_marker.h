/* The file in which a data directory records the store that its node has used, so that the node
 * does not start with an empty or outdated one by accident. See docs/operations.md. */
#pragma once

#include <troupe/node.h>

/* For the thread that starts the node, once it has its data directory, if any. Compares the
 * configured store with the directory, and gives the `open_flags` for trp__committer_start.
 *
 * Returns: TRP_INVALID_ARGUMENT, with the step to take, if the node's data is in another store. */
TRP_CHECKED trp_status trp__store_marker_check(const trp_node *node, unsigned *open_flags,
                                               trp_error *error);

/* For the same thread. If `error` is that of a missing store, appends how to start without it. */
void trp__store_marker_add_advice(const trp_node *node, trp_error *error);

/* For one thread at a time that is not a worker. Records that the configured store exists, and logs
 * a failure to do so. */
void trp__store_marker_write(const trp_node *node);
