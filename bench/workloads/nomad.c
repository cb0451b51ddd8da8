#include "workloads/nomad.h"

#include <string.h>

enum {
    LUGGAGE_BYTES = 256,
    MOVES_PER_GREETING = 10,
    POLL_MS = 50,
};

static trp_instance stage_after(trp_id id, uint64_t moves)
{
    return trp_scene_at(Stage, (uint32_t)((id + moves) % trp_scene_count(Stage)));
}

static ProtobufCBinaryData luggage_of(trp_id id)
{
    uint8_t *bytes = trp_alloc(LUGGAGE_BYTES);
    for (size_t i = 0; i < LUGGAGE_BYTES; i++)
        bytes[i] = (uint8_t)(id + i);
    return (ProtobufCBinaryData){LUGGAGE_BYTES, bytes};
}

static trp_status add_nomad(Stage *self, const Bench__AddNomad *request)
{
    Nomad *nomad;
    TRP_TRY(trp_create(self, Nomad, &nomad, .id = request->id));
    nomad->state.greets = request->greets;
    Bench__Journey__set_luggage(&nomad->state, luggage_of(request->id));
    return trp_register(nomad);
}
TRP_HANDLER(Stage, Bench__AddNomad, add_nomad);

static trp_status arrive(Nomad *self)
{
    self->state.moves++;
    return TRP_OK;
}
TRP_DESERIALIZE(Nomad, arrive);

static trp_status hop(Nomad *self, const Bench__Hop *)
{
    return trp_move(self, stage_after(trp_id_of(self), self->state.moves + 1));
}
TRP_HANDLER(Nomad, Bench__Hop, hop);

/* The next Roam travels with the nomad, behind the mail that it already has. */
static trp_status roam(Nomad *self, const Bench__Roam *order)
{
    if (self->state.settled)
        return TRP_OK;
    if (self->state.greets && self->state.moves % MOVES_PER_GREETING == 0) {
        TRP_TRY(trp_send_wait((trp_id)self->state.greets, &(Bench__Number){}));
        self->state.sent++;
    }
    TRP_TRY(trp_send_wait(trp_instance_of(self), order));
    return hop(self, nullptr);
}
TRP_HANDLER(Nomad, Bench__Roam, roam);

static trp_status be_greeted(Nomad *self, const Bench__Number *)
{
    self->state.received++;
    return TRP_OK;
}
TRP_HANDLER(Nomad, Bench__Number, be_greeted);

static trp_status settle(Nomad *self, const Bench__Settle *)
{
    self->state.settled = true;
    return TRP_OK;
}
TRP_HANDLER(Nomad, Bench__Settle, settle);

static bool is_sound(const Nomad *self)
{
    trp_id id = trp_id_of(self);
    trp_instance here = trp_instance_of(trp_scene_of(self, Stage));
    if (!trp_instance_equal(here, stage_after(id, self->state.moves)))
        return bench_fail("a nomad is on the wrong stage");
    if (self->state.luggage.len != LUGGAGE_BYTES ||
        memcmp(self->state.luggage.data, luggage_of(id).data, LUGGAGE_BYTES) != 0)
        return bench_fail("a nomad's state is damaged");
    return !self->state.faulty;
}

static trp_status count(Nomad *self, const Bench__Count *, Bench__Census *census)
{
    census->moves = self->state.moves;
    census->sent = self->state.sent;
    census->received = self->state.received;
    return is_sound(self) ? TRP_OK : TRP_FAILED;
}
TRP_HANDLER(Nomad, Bench__Count, count);

trp_status nomads_make(const struct run *run)
{
    for (uint32_t id = 1; id <= nomads_in(run); id++) {
        Bench__AddNomad request = {.id = id,
                                   .greets = run->shape->circle ? id % nomads_in(run) + 1 : 0};
        TRP_TRY(trp_call(stage_after(request.id, 0), &request, nullptr));
    }
    return TRP_OK;
}

trp_status nomads_roam(const struct run *run)
{
    for (trp_id id = 1; id <= nomads_in(run); id++)
        TRP_TRY(trp_send_wait(id, &(Bench__Roam){}));
    return TRP_OK;
}

trp_status nomads_settle(const struct run *run)
{
    uint32_t actors = nomads_in(run);
    Bench__Settle order = {};
    trp_request *requests = trp_alloc(actors * sizeof *requests);
    for (trp_id id = 1; id <= actors; id++)
        requests[id - 1] = TRP_REQUEST(id, &order, nullptr);
    return trp_call_all(requests, actors);
}

trp_status nomads_count(const struct run *run, Bench__Census *total)
{
    uint32_t actors = nomads_in(run);
    trp_arena_position mark = trp_arena_mark();
    Bench__Count request = {};
    Bench__Census *counts = trp_alloc(actors * sizeof *counts);
    trp_request *requests = trp_alloc(actors * sizeof *requests);
    for (trp_id id = 1; id <= actors; id++)
        requests[id - 1] = TRP_REQUEST(id, &request, &counts[id - 1]);
    TRP_TRY(trp_call_all(requests, actors));

    *total = (Bench__Census){};
    for (uint32_t i = 0; i < actors; i++) {
        total->moves += counts[i].moves;
        total->sent += counts[i].sent;
        total->received += counts[i].received;
    }
    trp_arena_rewind(mark);
    return TRP_OK;
}

trp_status nomads_await(const struct run *run, uint64_t received, Bench__Census *total)
{
    *total = (Bench__Census){};
    double progress_s = bench_now_s();
    do {
        uint64_t before = total->received;
        TRP_TRY(trp_sleep_ms(POLL_MS));
        TRP_TRY(nomads_count(run, total));
        if (total->received > before)
            progress_s = bench_now_s();
    } while (total->received < received && bench_now_s() < progress_s + BENCH_PATIENCE_S);
    return bench_check("messages received", total->received, received);
}
