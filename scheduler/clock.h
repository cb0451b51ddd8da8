/* The only source of time for workers, so that a simulation can replace it. */
#pragma once

#include <stdckdint.h>
#include <stdint.h>

constexpr uint64_t NS_PER_US = 1000;
constexpr uint64_t NS_PER_MS = 1000000;
constexpr uint64_t NS_PER_SECOND = 1000000000;
constexpr uint64_t NEVER = UINT64_MAX;

struct clock {
    /* Any thread. Never goes back, whatever happens to the wall clock. */
    uint64_t (*now_ns)(const struct clock *clock);
};

extern const struct clock trp__monotonic_clock;

/* Both stop at NEVER instead of wrapping. */
static inline uint64_t ns_from_ms(uint64_t ms)
{
    uint64_t ns;
    return ckd_mul(&ns, ms, NS_PER_MS) ? NEVER : ns;
}

static inline uint64_t ns_after(uint64_t start_ns, uint64_t delay_ns)
{
    uint64_t ns;
    return ckd_add(&ns, start_ns, delay_ns) ? NEVER : ns;
}

/* The first time after `now_ns` that lies a whole number of periods after `start_ns`. */
static inline uint64_t ns_next_beat(uint64_t start_ns, uint64_t period_ns, uint64_t now_ns)
{
    return ns_after(now_ns - (now_ns - start_ns) % period_ns, period_ns);
}
