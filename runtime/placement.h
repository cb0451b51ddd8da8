/* Choosing a worker for a new scene. It belongs to the first worker's root scene. */
#pragma once

#include "runtime/host.h"

struct placement {
    struct worker_load *loads;
    uint64_t sampled_ns;
};

/* The worker that has lately been least busy; of those about equally busy, the one with the fewest
 * scenes. */
uint32_t trp__placement_choose(struct placement *placement, const struct host *host);
void trp__placement_count(struct placement *placement, const struct host *host, uint32_t worker,
                          int scenes);
