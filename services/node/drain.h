#pragma once

#include "services/node/node.h"

/* As trp_node_drain, in a task of the first root. `error` is a trp_error. */
TRP_CHECKED trp_status trp__node_drain(void *root, void *error);

/* The last step of a drain, in a task on the first worker. Waits until other nodes have no route to
 * this one, and no move depends on it. In an elastic cluster its shards must be leaving. */
TRP_CHECKED trp_status trp__node_invalidate_routes(struct runtime *runtime);
