#include "runtime/turnstile.h"

#include "runtime/runtime.h"

constexpr uint64_t PERIOD_NS = NS_PER_MS;

/* It goes first among the jobs, so that no later mover takes its turn. */
static void let_one_through(struct turnstile *turnstile, struct worker *worker)
{
    if (!list_empty(&turnstile->queue))
        list_append(worker->jobs.next, list_pop(&turnstile->queue));
}

static void begin_period(struct timer *timer)
{
    struct turnstile *turnstile = container_of(timer, struct turnstile, end_of_period);
    struct worker *worker = &runtime_here()->worker;
    turnstile->period++;
    turnstile->count = 0;
    for (int i = 0; i < MOVES_AT_ONCE_A_WORKER; i++)
        let_one_through(turnstile, worker);
    if (!list_empty(&turnstile->queue))
        timer_after(&worker->timers, timer, PERIOD_NS);
}

void trp__turnstile_init(struct turnstile *turnstile)
{
    list_init(&turnstile->queue);
    timer_init(&turnstile->end_of_period, begin_period);
}

uint32_t trp__turnstile_enter(struct turnstile *turnstile, struct worker *worker)
{
    if (++turnstile->count == MOVES_AT_ONCE_A_WORKER && !timer_armed(&turnstile->end_of_period))
        timer_after(&worker->timers, &turnstile->end_of_period, PERIOD_NS);
    return turnstile->period;
}

void trp__turnstile_leave(struct turnstile *turnstile, struct worker *worker, uint32_t period)
{
    if (period != turnstile->period)
        return;
    turnstile->count--;
    let_one_through(turnstile, worker);
}
