/* The state of the `events` workload, the same for Troupe and the plain calls. Each of four
 * handlers adds the event's value to a sum of its own. */
#pragma once

#include "harness/shapes.h"

enum {
    TALLY_HANDLERS = 4
};

struct tally {
    uint64_t sums[TALLY_HANDLERS];
};

/* The events' values were their ordinals within each burst. */
static inline bool tally_check(const struct tally *tally, uint64_t bursts)
{
    for (int i = 0; i < TALLY_HANDLERS; i++)
        if (!bench_expect("a handler's sum", tally->sums[i],
                          bursts * shape_ordinal_sum(EVENT_BURST)))
            return false;
    return true;
}
