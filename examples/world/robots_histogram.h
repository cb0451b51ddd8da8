/* A log-linear histogram: any 64-bit value, to within about 3%, in constant time and space. */
#pragma once

#include <stdint.h>

enum {
    HISTOGRAM_STEP_BITS = 5, /* Each power of two is cut into 32 equal steps. */
    HISTOGRAM_BUCKETS = (64 - HISTOGRAM_STEP_BITS + 1) << HISTOGRAM_STEP_BITS,
};

/* All zeroes is an empty one. */
struct histogram {
    uint64_t count;
    uint64_t buckets[HISTOGRAM_BUCKETS];
};

void histogram_add(struct histogram *histogram, uint64_t value);

/* A value that at least `percent` of those added do not exceed; 0 if there are none. */
uint64_t histogram_percentile(const struct histogram *histogram, double percent);
