/* Who talks to whom in each workload, and where they live. Actors are numbered from 0. */
#pragma once

#include "harness/harness.h"

enum {
    POPULATION_MAX = 1000000,
    SAVED_BYTES = 1024,
    FANIN_RECEIVER = 0,
    FANIN_SENDERS = 100,
    FANIN_BURST = 100, /* A burst carries the values 1 to FANIN_BURST. */
    FANIN_BURST_SUM = FANIN_BURST * (FANIN_BURST + 1) / 2,
#ifdef __SANITIZE_THREAD__
    /* The first call waits for seconds while TSan sets up the other callers. */
    RPC_DEADLINE_MS = 60000,
#else
    RPC_DEADLINE_MS = 5000,
#endif
    SPAWN_FAN_OUT = 10,
    IDLE_WAVE = 1000,   /* Few enough at a time that mail in flight leaves no mark on the heap. */
    TIMER_BURST = 1000, /* How many are replaced in one handler. */
    TIMER_DELAY_MIN_MS = 4000000, /* Longer than any run. */
    TIMER_DELAY_SPREAD_MS = 1000000,
    TIMER_DELAY_STRIDE_MS = 7919, /* A prime, which scatters them. */
    EVENT_BURST = 10000,
};

/* Between two nodes, it is the node: neighbours are apart, as are the senders and their receiver.
 */
static inline uint32_t shape_worker_of(const struct run *run, uint32_t actor)
{
    if (run->shape->remote)
        return run->shape->circle ? actor % 2 : actor == FANIN_RECEIVER;
    if (run->placement == PLACEMENT_SPLIT)
        return actor % run->workers;
    uint32_t first_of_pair = actor & ~1U;
    return first_of_pair * run->workers / run->shape->actors;
}

/* The actor after this one in its circle. */
static inline uint32_t shape_next(const struct workload_shape *shape, uint32_t actor)
{
    return actor - actor % shape->circle + (actor + 1) % shape->circle;
}

/* Whether this actor sends first. Those that do are evenly spaced, and alternately even and odd so
 * that a split placement starts as many on one worker as on the next. */
static inline bool shape_starts(const struct workload_shape *shape, uint32_t actor)
{
    uint32_t spacing = shape->actors / shape->in_flight;
    return actor % spacing == actor / spacing % 2;
}

/* Each worker has one actor, with its share of the pending timers. */
static inline uint32_t shape_timers_each(const struct run *run)
{
    return (run->population + run->workers - 1) / run->workers;
}

static inline uint64_t shape_timer_delay_ms(uint64_t ordinal)
{
    return TIMER_DELAY_MIN_MS + ordinal * TIMER_DELAY_STRIDE_MS % TIMER_DELAY_SPREAD_MS;
}

/* Of a tree with this many leaves, the root included. */
static inline uint64_t shape_tree_size(uint64_t leaves)
{
    return (leaves * SPAWN_FAN_OUT - 1) / (SPAWN_FAN_OUT - 1);
}

/* Of the ordinals from 0 to `count` - 1. */
static inline uint64_t shape_ordinal_sum(uint64_t count)
{
    return count * (count - 1) / 2;
}
