/* Paces the moves that begin on a worker.
 *
 * Each move under way holds a stack, and goes several times faster if all of those stay in the
 * cache. So further movers wait in their backlogs, where they hold none. A move counts only for a
 * moment: one that is stuck holds up nobody. */
#pragma once

#include "scheduler/worker.h"

enum {
    MOVES_AT_ONCE_A_WORKER = 64
};

struct turnstile {
    uint32_t count; /* Of the moves that have begun in this period, and not ended. */
    uint32_t period;
    struct link queue; /* Jobs. */
    struct timer end_of_period;
};

void trp__turnstile_init(struct turnstile *turnstile);

/* If a move may not begin yet, has the job run when one may, and returns true. */
static inline bool turnstile_holds(struct turnstile *turnstile, struct job *job)
{
    if (turnstile->count < MOVES_AT_ONCE_A_WORKER)
        return false;
    list_append(&turnstile->queue, &job->link);
    return true;
}

/* Around each move. The first returns what the second needs. */
uint32_t trp__turnstile_enter(struct turnstile *turnstile, struct worker *worker);
void trp__turnstile_leave(struct turnstile *turnstile, struct worker *worker, uint32_t period);
