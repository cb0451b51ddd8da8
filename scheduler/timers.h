/* One worker's timers, on a hierarchical wheel. Arming and cancelling take constant time.
 *
 * Reading the clock costs more than a whole call between actors, so a delay does not start when it
 * is asked for but at the next trp__timers_admit. It therefore never ends early, and a deadline
 * that is cancelled within one step never reaches the wheel. */
#pragma once

#include "scheduler/clock.h"
#include "scheduler/list.h"

struct timer {
    struct link link;
    uint64_t due_ns; /* Until the timer is admitted, its delay. */
    /* Runs in the worker's timer phase, with the timer disarmed. It may suspend. */
    void (*fire)(struct timer *timer);
};

enum {
    WHEEL_SLOT_BITS = 6,
    WHEEL_SLOTS = 1 << WHEEL_SLOT_BITS,
    WHEEL_LEVELS = 8, /* 2^48 ticks cover every 64-bit time. */
    WHEEL_TICK_NS = 100000,
};

/* A timer sits on the level of the highest digit in which its tick differs from `tick`. So the
 * first occupied slot of the lowest occupied level is the earliest. */
struct timers {
    struct link waiting_for_clock;
    struct link sorting; /* Due, or taken from a slot and about to go to a lower level. */
    uint64_t tick;
    uint64_t next_slot_tick;         /* No occupied slot begins before this. */
    uint64_t occupied[WHEEL_LEVELS]; /* A cancelled timer may leave its bit set. */
    struct link slots[WHEEL_LEVELS][WHEEL_SLOTS];
};

void trp__timers_init(struct timers *timers, uint64_t now_ns);

static inline void timer_init(struct timer *timer, void (*fire)(struct timer *timer))
{
    list_init(&timer->link);
    timer->fire = fire;
}

static inline bool timer_armed(const struct timer *timer)
{
    return !list_empty(&timer->link);
}

/* Both take a timer that is not armed. */
static inline void timer_after(struct timers *timers, struct timer *timer, uint64_t delay_ns)
{
    timer->due_ns = delay_ns;
    list_append(&timers->waiting_for_clock, &timer->link);
}
void trp__timer_at(struct timers *timers, struct timer *timer, uint64_t due_ns);

/* Safe on a timer that is not armed. */
static inline void timer_cancel(struct timer *timer)
{
    list_remove(&timer->link);
}

/* Starts the delays asked for so far. `now_ns` must have been read after they were. */
void trp__timers_admit(struct timers *timers, uint64_t now_ns);

/* Does one small piece of work: fires a due timer, or moves one down a level. Returns false when
 * there is none left to do by `now_ns`. */
bool trp__timers_advance(struct timers *timers, uint64_t now_ns);

/* No timer needs attention before this time. */
uint64_t trp__timers_next_ns(const struct timers *timers);
