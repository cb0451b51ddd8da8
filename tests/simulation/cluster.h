/* The nodes of a run, and what goes wrong with them. The first is test_node, and never crashes. */
#pragma once

#include <troupe/node.h>

enum {
    MOST_NODES = 32
};

/* Starts them in an order that the seed decides. `text` is a configuration without `nodes`. */
void cluster_start(const char *text, unsigned node_count, bool is_elastic,
                   trp_simulation simulation);
void cluster_stop(void);

/* One that is running. */
trp_node *cluster_node(uint64_t dice);

/* Cuts, mends, splits, pauses, crashes or restarts something. */
void cluster_befall(uint64_t dice);
void cluster_heal(void);
/* Crashes the running node with this index, which is not 0. */
void cluster_crash(unsigned index);

/* Drains, stops and restarts a node of an elastic cluster, which must lose nothing. */
void cluster_renew(uint64_t dice);
