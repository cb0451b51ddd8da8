#include "robots_histogram.h"

enum {
    STEPS = 1 << HISTOGRAM_STEP_BITS
};

/* A value keeps its leading six bits, and the bucket also says how many were dropped. */
static unsigned bucket_of(uint64_t value)
{
    unsigned dropped = 63 - __builtin_clzll(value | STEPS) - HISTOGRAM_STEP_BITS;
    return dropped * STEPS + (unsigned)(value >> dropped);
}

static uint64_t largest_in(unsigned bucket)
{
    unsigned dropped = bucket < STEPS ? 0 : bucket / STEPS - 1;
    return ((uint64_t)(bucket - dropped * STEPS + 1) << dropped) - 1;
}

void histogram_add(struct histogram *histogram, uint64_t value)
{
    histogram->buckets[bucket_of(value)]++;
    histogram->count++;
}

uint64_t histogram_percentile(const struct histogram *histogram, double percent)
{
    uint64_t seen = 0;
    for (unsigned bucket = 0; bucket < HISTOGRAM_BUCKETS; bucket++) {
        seen += histogram->buckets[bucket];
        if (seen > 0 && (double)seen * 100 >= (double)histogram->count * percent)
            return largest_in(bucket);
    }
    return 0;
}
