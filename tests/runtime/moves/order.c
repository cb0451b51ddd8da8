/* No mail is lost, repeated or reordered. A nomad checks the number of each note. */
#include <unistd.h>

#include "nomad.h"

TestSuite(order, .timeout = 120);

enum {
    NOMADS = 8
};

/* It writes until the actor has arrived, and for a while after. */
static void write_through_a_move(Stage *stage)
{
    uint64_t sent = 0;
    unsigned arrivals = trip.arrivals;
    CHECK_OK(trp_send(ID, CUE(wander)));
    for (int after = 0; after<3; after += trip.arrivals> arrivals, sent += 5) {
        SEND_NOTES(ID, 0, sent + 1, sent + 5);
        CHECK_OK(trp_sleep_ms(1));
    }
    CHECK_OK(TELL(ID, rest));
    CHECK_EQ(trip.taken[0], sent);
}

static trp_status stall(void *stage)
{
    usleep(200000);
    return TRP_OK;
}

static void write_past_a_stalled_worker(Stage *stage)
{
    nomad_at(FAR, ID);
    trip.departed = stall;
    write_through_a_move(stage);
}

Test(order, holds_when_the_old_worker_stalls_after_the_directory_has_changed)
{
    trip_run(write_past_a_stalled_worker, 3, nullptr, nullptr);
}

SIMULATED_TEST(order, holds_when_routes_are_delayed, 200)
{
    nomad_at(FAR, ID);
    for (int i = 0; i < 20; i++) {
        trip.taken[0] = 0;
        write_through_a_move(stage);
    }
}

static trp_status hold_and_wander(void *self)
{
    TRP_TRY(hold(self));
    return wander(self);
}

static trp_status expect_no_notes(void *self)
{
    CHECK_EQ(trip.taken[0], 0);
    return TRP_OK;
}

MOVE_TEST(order, a_suspended_actor_takes_a_thousand_waiting_messages_along)
{
    nomad_at(FAR, ID);
    trip.arrived = expect_no_notes;
    CHECK_OK(trp_send(ID, CUE(hold_and_wander)));
    SEND_NOTES(ID, 0, 1, 1000);
    AWAIT_IN_SCENE(holding);
    CHECK_OK(perform(stage_at(FAR), rest));
    released = true;
    CHECK_EQ(STAGE_OF(ID), FARTHER);
    CHECK_EQ(trip.taken[0], 1000);
}

/* Nomads that all move and write to all. Each pair has a stream. */

enum {
    ROUNDS = 20
};

static trp_status write_and_wander(void *self)
{
    Nomad *nomad = self;
    uint32_t own = trp_id_of(self) - ID, round = ++nomad->state.stream;
    for (uint32_t other = 0; other < NOMADS; other++)
        CHECK_OK(trp_send(ID + other, NOTE(own * NOMADS + other, round)));
    if (round < ROUNDS)
        CHECK_OK(trp_send(trp_id_of(self), CUE(write_and_wander)));
    return wander(self);
}

static void write_all_to_all(void)
{
    for (int i = 0; i < NOMADS; i++)
        nomad_at(i, ID + i);
    for (int i = 0; i < NOMADS; i++)
        CHECK_OK(trp_send(ID + i, CUE(write_and_wander)));
    for (int i = 0; i < NOMADS * NOMADS; i++)
        AWAIT_IN_SCENE(trip.taken[i] == ROUNDS);
}

MOVE_TEST(order, holds_when_senders_and_receivers_all_move)
{
    write_all_to_all();
}

MOVE_TEST(order, holds_when_their_routes_are_evicted_too, "location.cache=1")
{
    write_all_to_all();
}

static trp_instance old_address;

static trp_status write_to_old_address(void *self)
{
    uint32_t round = ++((Nomad *)self)->state.stream;
    CHECK_OK(trp_send(old_address, NOTE(0, round)));
    return wander(self);
}

SIMULATED_TEST(order, holds_when_a_sender_moves_while_its_mail_is_being_forwarded, 2)
{
    old_address = nomad_at(FAR, ID);
    nomad_at(NEAR, ID + 1);
    for (int i = 0; i < ROUNDS; i++) {
        CHECK_OK(trp_send(ID, CUE(wander)));
        CHECK_OK(trp_send(ID + 1, CUE(write_to_old_address)));
    }
    AWAIT_IN_SCENE(trip.taken[0] == ROUNDS);
}

MOVE_TEST(order, an_actor_that_never_stops_cannot_outrun_its_mail, "limits.backlog_bytes=1024")
{
    nomad_at(FAR, ID);
    trip.deserialize = wander;
    CHECK_OK(TELL(ID, wander));
    SEND_NOTES(ID, 0, 1, 2000);
    AWAIT_IN_SCENE(trip.taken[0] == 2000);
}
