/* The links between simulated nodes, in place of services/cluster. */
#pragma once

#include "runtime/simulation.h"

void trp__network_init(struct simulation *simulation);
void trp__network_free(struct simulation *simulation);

/* The first is for a host whose scenes are open. The second is safe to repeat. */
void trp__network_connect(struct host *host);
void trp__network_disconnect(struct host *host);

/* Blocks until what the host has sent to other nodes has arrived. */
void trp__network_flush(struct host *host);
/* As trp__cluster_follow. Only nodes that are in each other's rosters are linked. */
void trp__network_follow(struct host *host, struct roster *roster);

void trp__network_set_cut(struct simulation *simulation, uint32_t node, uint32_t other, bool cut);
