/* group: the director sends numbers to a group whose members are dealt out over the workers. After
 * each burst it calls a member on each worker, so that it never runs far ahead. */
#include "workloads/stage.h"

static const trp_group audience = {1};

TRP_ACTOR(Member, { uint64_t sum; });
BENCH_ACTOR_REPORTS(Member, sum);

static trp_status join(Member *self, const Bench__Link *)
{
    return trp_group_join(self, audience);
}
TRP_HANDLER(Member, Bench__Link, join);

static trp_status add_up(Member *self, const Bench__Number *number)
{
    self->sum += number->value;
    return TRP_OK;
}
TRP_HANDLER(Member, Bench__Number, add_up);

static trp_status script(Director *, struct run *run)
{
    uint32_t count = run->shape->actors;
    trp_instance *members = trp_alloc(count * sizeof *members);
    for (uint32_t i = 0; i < count; i++)
        TRP_TRY(trp_call(TRP_NEW(Member, trp_scene_at(Stage, i % run->workers)), &(Bench__Link){},
                         nullptr, .replier = &members[i]));
    Bench__Report report = {};
    trp_request checks[BENCH_WORKERS_MAX];
    for (uint32_t i = 0; i < run->workers; i++)
        checks[i] = TRP_REQUEST(members[i], &report, nullptr);

    uint64_t sent = 0;
    double start_s = bench_now_s(), elapsed_s;
    do {
        for (uint32_t i = 0; i < run->shape->in_flight; i++)
            TRP_TRY(trp_group_send(audience, &(Bench__Number){.value = sent++}));
        TRP_TRY(trp_call_all(checks, run->workers));
        elapsed_s = bench_now_s() - start_s;
    } while (elapsed_s < run->seconds);
    run->value = (double)(sent * count) / elapsed_s;
    return bench_audit("sum of numbers", members, count, count * shape_ordinal_sum(sent));
}

bool bench_group(struct run *run)
{
    return bench_perform(run, script, (struct stage_options){});
}
