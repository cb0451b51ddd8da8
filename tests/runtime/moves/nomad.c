#include "nomad.h"

struct trip trip;

TRP_UNORDERED(Drifter);
TAKES_CUES(Nomad);
TAKES_CUES(Drifter);

static trp_status take(Nomad *self, const Test__Note *note)
{
    CHECK_EQ(note->number, ++trip.taken[note->stream]);
    self->state.number = note->number;
    return TRP_OK;
}
TRP_HANDLER(Nomad, Test__Note, take);

static trp_status hear_of_end(Nomad *self, const trp_ended *ended)
{
    trip.notices++;
    return TRP_OK;
}
TRP_ENDED(Nomad, hear_of_end);

/* Hooks */

static trp_status run_hook(script *hook, void *self)
{
    return hook ? hook(self) : TRP_OK;
}

static trp_status admit(Stage *self, const trp_applicant *applicant)
{
    return trip.admit ? trip.admit(self, applicant) : TRP_OK;
}
TRP_ADMIT(Stage, admit);

static trp_status sleep_until_cancelled(Nomad *self)
{
    CHECK_EQ(trp_sleep_ms(UINT32_MAX), TRP_CANCELLED);
    return trp_disposed(self) ? TRP_OK : run_hook(trip.admitted, self);
}
TRP_ROUTINE(Nomad, sleep_until_cancelled);

trp_status await_admission(void *self)
{
    trp_go((Nomad *)self, sleep_until_cancelled);
    return trp_sleep_ms(1);
}

static trp_status destroy(Nomad *self)
{
    trip.ends += !trp_is_moving(self);
    return run_hook(trip.destroy, self);
}
TRP_DESTROY(Nomad, destroy);

static trp_status deserialize(Nomad *self)
{
    CHECK(trp_is_moving(self));
    return run_hook(trip.deserialize, self);
}
TRP_DESERIALIZE(Nomad, deserialize);

static trp_status deserialize_purse(Purse *self)
{
    return run_hook(trip.deserialize_purse, trp_parent(self, Nomad));
}
TRP_DESERIALIZE(Purse, deserialize_purse);

static trp_status note_departure(Stage *self, const trp_departed *event)
{
    CHECK(!trp_child(self, Nomad, event->id));
    CHECK(event->to.place && !trp_instance_equal(event->to, trp_instance_of(self)));
    trip.departures++;
    return run_hook(trip.departed, self);
}
TRP_ON(Stage, trp_departed, note_departure);

static trp_status note_arrival(Stage *self, const trp_arrived *event)
{
    CHECK(event->from.place && !trp_instance_equal(event->from, trp_instance_of(self)));
    trip.arrivals++;
    return run_hook(trip.arrived, trp_deref(event->actor, Nomad));
}
TRP_ON(Stage, trp_arrived, note_arrival);

/* Directing */

trp_status wander(void *self)
{
    return trip.resting ? TRP_OK : trp_move(self, stage_at(trp_scene_info_of(self)->index + 1));
}

trp_status be_registered(void *self)
{
    return trp_register(self);
}

static trp_status create(Stage *self, const Test__Ask *ask, Test__Answer *answer)
{
    Nomad *nomad;
    TRP_TRY(trp_create(self, Nomad, &nomad, .id = ask->number));
    answer->number = trp_instance_of(nomad).handle;
    return TRP_OK;
}
TRP_HANDLER(Stage, Test__Ask, create);

trp_instance nomad_at(uint32_t stage, trp_id id)
{
    Test__Answer created;
    CHECK_OK(trp_call(stage_at(stage), ASK(0, id), &created));
    trp_instance nomad = {stage_at(stage).place, created.number};
    CHECK_OK(perform(nomad, be_registered));
    return nomad;
}

static trp_status say_where(Nomad *self, const Test__Ask *ask, Test__Answer *answer)
{
    answer->number = trp_scene_info_of(self)->index;
    return TRP_OK;
}
TRP_HANDLER(Nomad, Test__Ask, say_where);

uint32_t stage_of(trp__address actor)
{
    Test__Answer answer;
    CHECK_OK(trp_call(actor, ASK(0, 0), &answer));
    return (uint32_t)answer.number;
}

void send_notes(trp__address actor, uint32_t stream, uint64_t first, uint64_t last)
{
    for (uint64_t number = first; number <= last; number++)
        CHECK_OK(trp_send_wait(actor, NOTE(stream, number)));
}

void trip_run(void (*body)(Stage *), unsigned workers, const trp_simulation *simulation,
              const char *const *settings)
{
    trip = (struct trip){};
    holding = 0;
    released = false;
    stages_open(workers, (trp_node_options){.overrides = settings, .simulation = simulation});
    stage_run(body);
    node_stop();
}
