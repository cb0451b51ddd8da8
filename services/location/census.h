/* Which nodes have told a shard of all the ids that they hold. It is used on the shard's worker. */
#pragma once

#include "scheduler/table.h"

struct runtime;

/* Zero is ready. */
struct census {
    struct table reporters;
};

/* The worker at `place`, one of `worker_count` on its node, has sent its last report. */
void trp__census_count(struct census *census, uint64_t place, uint32_t worker_count);
/* Whether the node is a member, and some worker of it has yet to. */
bool trp__census_awaits(const struct census *census, const struct runtime *runtime, uint32_t node);
/* Frees its memory, and leaves it ready. */
void trp__census_clear(struct census *census);
