#include "scheduler/clock.h"

#include <time.h>

static uint64_t monotonic_now_ns(const struct clock *)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * NS_PER_SECOND + (uint64_t)now.tv_nsec;
}

const struct clock trp__monotonic_clock = {monotonic_now_ns};
