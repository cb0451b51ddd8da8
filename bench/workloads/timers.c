/* timers: an actor on each worker cancels the oldest of its pending timers and arms another. It
 * lets the worker step between bursts, so every timer has been on the wheel before it is cancelled.
 */
#include <stdlib.h>

#include "workloads/stage.h"

TRP_ACTOR(Keeper, {
    trp_timer *pending; /* A ring. */
    uint32_t count, oldest;
    uint64_t armed, until_ns, rung;
    trp_instance director;
});

static trp_status ring(Keeper *self)
{
    self->rung++;
    return TRP_OK;
}
TRP_ROUTINE(Keeper, ring);

static void replace_oldest(Keeper *self)
{
    trp_timer *timer = &self->pending[self->oldest];
    trp_timer_cancel(*timer);
    *timer = trp_timer_start(self, ring, .after_ms = shape_timer_delay_ms(self->armed++));
    self->oldest = self->oldest + 1 == self->count ? 0 : self->oldest + 1;
}

static trp_status fill(Keeper *self, const Bench__Number *count)
{
    self->count = (uint32_t)count->value;
    self->pending = bench_allocate(self->count, sizeof *self->pending);
    while (self->armed < self->count)
        replace_oldest(self);
    return trp_sleep_ms(1);
}
TRP_HANDLER(Keeper, Bench__Number, fill);

static trp_status free_pending(Keeper *self)
{
    free(self->pending);
    return TRP_OK;
}
TRP_DESTROY(Keeper, free_pending);

/* Sends back how many it replaced. */
static trp_status replace_bursts(Keeper *self)
{
    do {
        for (int i = 0; i < TIMER_BURST; i++)
            replace_oldest(self);
        TRP_TRY(trp_sleep_ms(0));
    } while (trp_now_ns() < self->until_ns);
    return trp_send_wait(self->director, &(Bench__Number){.value = self->armed - self->count});
}
TRP_ROUTINE(Keeper, replace_bursts);

static trp_status start_keeper(Keeper *self, const Bench__Start *start)
{
    self->director = trp_sender();
    self->until_ns = start->until_ns;
    trp_go(self, replace_bursts);
    return TRP_OK;
}
TRP_HANDLER(Keeper, Bench__Start, start_keeper);

/* Fails if any has rung. */
static trp_status count_pending(Keeper *self, const Bench__Report *, Bench__Answer *count)
{
    TRP_TRY(bench_check("timers that rang", self->rung, 0));
    for (uint32_t i = 0; i < self->count; i++)
        count->value += self->pending[i].handle != 0;
    return TRP_OK;
}
TRP_HANDLER(Keeper, Bench__Report, count_pending);

static trp_status script(Director *director, struct run *run)
{
    trp_instance keepers[BENCH_WORKERS_MAX];
    Bench__Number each = {.value = shape_timers_each(run)};
    for (uint32_t i = 0; i < run->workers; i++)
        TRP_TRY(trp_call(TRP_NEW(Keeper, trp_scene_at(Stage, i)), &each, nullptr,
                         .replier = &keepers[i]));
    uint64_t replaced = 0;
    double start_s = bench_now_s();
    TRP_TRY(bench_race(director, run, keepers, run->workers, &replaced));
    run->value = (double)replaced / (director->last_s - start_s);
    return bench_audit("pending timers", keepers, run->workers, each.value * run->workers);
}

bool bench_timers(struct run *run)
{
    return bench_perform(run, script, (struct stage_options){});
}
