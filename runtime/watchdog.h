/* A thread that looks at each worker's pulse a hundred times a second, or more.
 *
 * A busy worker is marked late, and reads the clock when its handler ends. So slow handlers are
 * timed and all are sampled, though hardly any quick one reads the clock. A worker whose beat stays
 * the same for `slow_handler_ms` is stuck: a signal has it note where it is, for the log.
 *
 * The watchdog counts its own looks and not the time, so a process that was paused as a whole is
 * not taken for stuck. While all workers sleep, so does it. */
#pragma once

#include <stdatomic.h>
#include <stdint.h>

#include "runtime/fault.h"
#include "scheduler/backtrace.h"
#include "scheduler/base.h"
#include "scheduler/clock.h"

struct host;

/* The watchdog sets `wanted`. The worker's signal handler fills in the rest and clears it, with a
 * release that publishes that to the acquire in the watchdog's next look. */
struct sighting {
    atomic_bool wanted;
    uint64_t beat_ns;
    struct whereabouts where;
    struct backtrace backtrace;
};

/* A sixteenth of the time that makes a handler slow, within limits. The upper one is a prime number
 * of microseconds, so that the looks do not keep step with any scene's ticks. */
static inline uint64_t watchdog_period_ns(uint64_t slow_ns)
{
    return MIN(MAX(slow_ns / 16, NS_PER_MS), 9973 * NS_PER_US);
}

/* Once the workers run, and before they end. Both do nothing in a simulation. */
void trp__watchdog_start(struct host *host);
void trp__watchdog_stop(struct host *host);

/* Any thread, between those two. Where the worker is stuck; empty unless it has been seen to be. */
struct whereabouts trp__watchdog_whereabouts(const struct host *host, uint32_t worker);

/* On a worker's thread, before its loop: lets the watchdog's signal through. */
void trp__watchdog_admit(const struct host *host);

/* From the worker's handler for STALL_SIGNAL. Returns false if the watchdog has not asked. */
bool trp__sighting_take(struct runtime *runtime);
