/* moveorder: nomads that never stop moving pass on chains of letters, by id. A channel joins each
 * nomad to the one a fixed distance on, so it has one sender, and its letters are numbered. */
#include <inttypes.h>
#include <sys/param.h>

#include "workloads/nomad.h"

enum {
    CHANNELS = 8,
    CHANNEL_STRIDE = 111,  /* Odd, so that nomads write both to their own worker and to others. */
    LETTERS_IN_A_ROW = 4,  /* On one channel, so that some could overtake others. */
    CHAIN_LETTERS_MIN = 8, /* Or a short run would be over after one move each. */
};

TRP_COMPONENT(Desk, { Bench__LetterCounts counts; });
TRP_SAVED(Desk, counts);

/* One of `parts` nearly equal shares, which add up to `total`. */
static uint32_t share_of(uint32_t total, uint32_t parts, uint32_t index)
{
    return total / parts + (index < total % parts);
}

static trp_status subscribe(Nomad *self, const Bench__Subscribe *order)
{
    Desk *desk;
    TRP_TRY(trp_add(self, Desk, &desk));
    desk->counts.nomads = order->nomads;
    for (int channel = 0; channel < CHANNELS; channel++) {
        Bench__LetterCounts__append_sent(&desk->counts, 0);
        Bench__LetterCounts__append_received(&desk->counts, 0);
    }
    return TRP_OK;
}
TRP_HANDLER(Nomad, Bench__Subscribe, subscribe);

static trp_status send_letter(Desk *self, uint32_t hops_left)
{
    Nomad *nomad = trp_parent(self, Nomad);
    uint32_t channel = nomad->state.sent++ / LETTERS_IN_A_ROW % CHANNELS;
    trp_id to = 1 + (trp_id_of(nomad) + (trp_id)channel * CHANNEL_STRIDE) % self->counts.nomads;
    Bench__Letter letter = {
        .channel = channel, .number = self->counts.sent[channel]++, .hops_left = hops_left};
    return trp_send_wait(to, &letter);
}

static trp_status start_chains(Desk *self, const Bench__Write *order)
{
    for (uint32_t i = 0; i < order->chains; i++)
        TRP_TRY(send_letter(self, share_of(order->letters, order->chains, i) - 1));
    return TRP_OK;
}
TRP_HANDLER(Desk, Bench__Write, start_chains);

static trp_status read_letter(Desk *self, const Bench__Letter *letter)
{
    Nomad *nomad = trp_parent(self, Nomad);
    uint32_t expected = self->counts.received[letter->channel]++;
    nomad->state.received++;
    if (letter->number != expected && !nomad->state.faulty) {
        nomad->state.faulty = true;
        bench_fail("nomad %" PRIu64 " got letter %u in place of %u", trp_id_of(nomad),
                   letter->number, expected);
    }
    return letter->hops_left ? send_letter(self, letter->hops_left - 1) : TRP_OK;
}
TRP_HANDLER(Desk, Bench__Letter, read_letter);

static trp_status start_writing(const struct run *run)
{
    uint32_t actors = nomads_in(run), chains_max = run->shape->in_flight / run->shape->actors;
    for (trp_id id = 1; id <= actors; id++) {
        Bench__Write order = {.letters = share_of(run->messages, actors, (uint32_t)id - 1)};
        order.chains = MIN(chains_max, howmany(order.letters, CHAIN_LETTERS_MIN));
        TRP_TRY(trp_send_wait(id, &order));
    }
    return TRP_OK;
}

static trp_status script(Director *, struct run *run)
{
    TRP_TRY(nomads_make(run));
    for (trp_id id = 1; id <= nomads_in(run); id++)
        TRP_TRY(trp_call(id, &(Bench__Subscribe){.nomads = nomads_in(run)}, nullptr));

    Bench__Census total;
    double start_s = bench_now_s();
    TRP_TRY(nomads_roam(run));
    TRP_TRY(start_writing(run));
    TRP_TRY(nomads_await(run, run->messages, &total));
    run->value = run->messages / (bench_now_s() - start_s);
    run->moves = total.moves;

    /* A repeat of one of the last letters could still come. */
    TRP_TRY(nomads_settle(run));
    TRP_TRY(nomads_await(run, run->messages, &total));
    return bench_check("messages sent", total.sent, run->messages);
}

bool bench_moveorder(struct run *run)
{
    return nomads_perform(run, script);
}
