/* Serves other nodes' couriers, on the node that has the store. It is the first worker's root
 * scene, which outlasts the others. */
#pragma once

#include "services/node/node.h"

/* Both are for the thread that stops a node, and do nothing unless it shares a store by message.
 * The first comes first, and tells the store's node. There, the second blocks while nodes that have
 * told it are still stopping, so that a cluster can be stopped all at once. */
void trp__clerk_give_notice(trp_node *node);
void trp__clerk_serve_leavers(trp_node *node);
