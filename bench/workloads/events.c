/* events: a scene publishes an event that has four handlers. */
#include "harness/tally.h"
#include "workloads/stage.h"

TRP_SCENE(Forum, {
    struct tally tally;
    trp_instance director;
    uint64_t until_ns, bursts;
});
TRP_VALUE(Remark, { uint64_t value; });

#define HANDLER(index)                                                   \
    static trp_status add_to_##index(Forum *scene, const Remark *remark) \
    {                                                                    \
        scene->tally.sums[index] += remark->value;                       \
        return TRP_OK;                                                   \
    }                                                                    \
    TRP_ON(Forum, Remark, add_to_##index)

HANDLER(0);
HANDLER(1);
HANDLER(2);
HANDLER(3);

/* Sends back how many it published. */
static trp_status publish_bursts(Forum *self)
{
    do {
        for (uint64_t ordinal = 0; ordinal < EVENT_BURST; ordinal++)
            trp_publish(self, Remark, .value = ordinal);
        self->bursts++;
        TRP_TRY(trp_sleep_ms(0));
    } while (trp_now_ns() < self->until_ns);
    uint64_t count = tally_check(&self->tally, self->bursts) ? self->bursts * EVENT_BURST : 0;
    return trp_send_wait(self->director, &(Bench__Number){.value = count});
}
TRP_ROUTINE(Forum, publish_bursts);

static trp_status start_forum(Forum *self, const Bench__Start *start)
{
    self->director = trp_sender();
    self->until_ns = start->until_ns;
    trp_go(self, publish_bursts);
    return TRP_OK;
}
TRP_HANDLER(Forum, Bench__Start, start_forum);

static trp_status script(Director *director, struct run *run)
{
    trp_instance forum;
    TRP_TRY(trp_scene_create(Forum, &forum));
    uint64_t events = 0;
    double start_s = bench_now_s();
    TRP_TRY(bench_race(director, run, &forum, 1, &events));
    run->value = (double)events / (director->last_s - start_s);
    return TRP_OK;
}

bool bench_events(struct run *run)
{
    return bench_perform(run, script, (struct stage_options){});
}
