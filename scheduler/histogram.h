/* Durations, counted in buckets that each end four times later than the one before. */
#pragma once

#include <stddef.h>

#include "scheduler/clock.h"

enum {
    HISTOGRAM_BUCKETS = 10
};

/* Zero is empty. */
struct histogram {
    uint64_t counts[HISTOGRAM_BUCKETS];
    uint64_t total_ns;
};

/* The longest duration in a bucket: from 62.5 us to 4.096 s, and NEVER for the last. */
static inline uint64_t histogram_bound_ns(size_t bucket)
{
    return bucket < HISTOGRAM_BUCKETS - 1 ? NS_PER_MS / 16 << 2 * bucket : NEVER;
}

static inline void histogram_add(struct histogram *histogram, uint64_t duration_ns)
{
    size_t bucket = 0;
    while (duration_ns > histogram_bound_ns(bucket))
        bucket++;
    histogram->counts[bucket]++;
    histogram->total_ns += duration_ns;
}
