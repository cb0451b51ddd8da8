/* fanin: many senders each send a burst to one receiver, then wait for its ack. */
#include "workloads/stage.h"

TRP_ACTOR(Receiver, { uint64_t sum; });
BENCH_ACTOR_REPORTS(Receiver, sum);

static trp_status take_item(Receiver *self, const Bench__Number *item)
{
    self->sum += item->value;
    return item->value == FANIN_BURST ? trp_send(trp_sender(), item) : TRP_OK;
}
TRP_HANDLER(Receiver, Bench__Number, take_item);

TRP_ACTOR(Sender, {
    trp_instance receiver, director;
    uint64_t until_ns;
    uint64_t bursts;
});

static trp_status send_burst(Sender *self)
{
    self->bursts++;
    for (uint64_t value = 1; value <= FANIN_BURST; value++)
        TRP_TRY(trp_send(self->receiver, &(Bench__Number){.value = value}));
    return TRP_OK;
}

static trp_status take_ack(Sender *self, const Bench__Number *)
{
    if (trp_now_ns() < self->until_ns)
        return send_burst(self);
    return trp_send_wait(self->director, &(Bench__Number){.value = self->bursts});
}
TRP_HANDLER(Sender, Bench__Number, take_ack);

static trp_status link_sender(Sender *self, const Bench__Link *link)
{
    self->receiver = bench_linked(link);
    return TRP_OK;
}
TRP_HANDLER(Sender, Bench__Link, link_sender);

static trp_status start_sender(Sender *self, const Bench__Start *start)
{
    self->director = trp_sender();
    self->until_ns = start->until_ns;
    return send_burst(self);
}
TRP_HANDLER(Sender, Bench__Start, start_sender);

static trp_status script(Director *director, struct run *run)
{
    trp_instance receiver, senders[FANIN_SENDERS];
    TRP_TRY(trp_call(BENCH_NEW(run, Receiver, FANIN_RECEIVER), &(Bench__Report){}, nullptr,
                     .replier = &receiver));
    Bench__Link link = bench_link_to(receiver);
    for (uint32_t i = 0; i < FANIN_SENDERS; i++)
        TRP_TRY(trp_call(BENCH_NEW(run, Sender, 1 + i), &link, nullptr, .replier = &senders[i]));

    uint64_t bursts = 0;
    double start_s = bench_now_s();
    TRP_TRY(bench_race(director, run, senders, FANIN_SENDERS, &bursts));
    run->value = (double)(bursts * FANIN_BURST) / (director->last_s - start_s);
    return bench_audit("sum of items", &receiver, 1, bursts * FANIN_BURST_SUM);
}

bool bench_fanin(struct run *run)
{
    return bench_perform(run, script, (struct stage_options){});
}
