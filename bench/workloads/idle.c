/* idle: how much the process's resident memory grows for each actor that has handled one message.
 */
#include "workloads/stage.h"

TRP_ACTOR(Sleeper, { uint64_t ordinal; });

static trp_status wake_once(Sleeper *self, const Bench__Number *ordinal)
{
    self->ordinal = ordinal->value;
    return trp_send_wait(trp_sender(), ordinal);
}
TRP_HANDLER(Sleeper, Bench__Number, wake_once);

static trp_status sum_sleepers(Stage *self, const Bench__Report *, Bench__Answer *sum)
{
    TRP_EACH_CHILD(self, Sleeper, sleeper)
        sum->value += sleeper->ordinal;
    return TRP_OK;
}
TRP_HANDLER(Stage, Bench__Report, sum_sleepers);

static trp_status script(Director *director, struct run *run)
{
    uint32_t wave = run->population < IDLE_WAVE ? run->population : IDLE_WAVE;
    uint64_t sum = 0;
    double before = bench_resident_bytes();
    for (uint32_t i = 0; i < run->population; i++) {
        TRP_TRY(trp_send_wait(TRP_NEW(Sleeper, trp_scene_at(Stage, i % run->workers)),
                              &(Bench__Number){.value = i}));
        if ((i + 1) % wave == 0)
            TRP_TRY(bench_collect(director, wave, &sum));
    }
    run->value = (bench_resident_bytes() - before) / run->population;

    trp_instance stages[BENCH_WORKERS_MAX];
    for (uint32_t i = 0; i < run->workers; i++)
        stages[i] = trp_scene_at(Stage, i);
    TRP_TRY(bench_check("sum of ordinals", sum, shape_ordinal_sum(run->population)));
    return bench_audit("sum over the live actors", stages, run->workers, sum);
}

bool bench_idle(struct run *run)
{
    return bench_perform(run, script, (struct stage_options){});
}
