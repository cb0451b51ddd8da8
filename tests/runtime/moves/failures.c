/* Moves that fail, meet each other or are cut short. */
#include "nomad.h"

TestSuite(failures, .timeout = 120);

/* The mail follows the move, so it waits while that is tried. */
static void expect_to_stay(trp_instance nomad, trp_instance scene, trp_status status)
{
    uint64_t taken = trip.taken[0];
    CHECK_OK(trp_send(nomad, NOTE(0, taken + 1)));
    CHECK_EQ(trp_move(nomad, scene), status);
    SEND_NOTES(nomad, 0, taken + 2, taken + 10);
    trp_instance replier;
    CHECK_OK(trp_call(ID, CUE(rest), nullptr, .replier = &replier));
    CHECK(trp_instance_equal(replier, nomad));
    CHECK_OK(perform(nomad, rest));
    CHECK_EQ(trip.taken[0], taken + 10);
    CHECK(!trip.departures && !trip.ends);
}

static trp_status step(void *self)
{
    trip.steps++;
    return TRP_OK;
}

static trp_status grow(void *self)
{
    return trp_add(self, Purse, nullptr);
}

MOVE_TEST(failures, a_missing_scene_or_actor_is_not_found)
{
    trp_instance nomad = nomad_at(FAR, ID), gone = stage_at(STAGES - 1);
    CHECK_OK(perform(gone, quit));
    expect_to_stay(nomad, gone, TRP_NOT_FOUND);
    expect_to_stay(nomad, (trp_instance){}, TRP_NOT_FOUND);
    expect_to_stay(nomad, hire(FARTHER), TRP_NOT_FOUND);
    CHECK_EQ(trp_move(ID + 1, stage_at(NEAR)), TRP_NOT_FOUND);
    CHECK_EQ(trp_move(stage_at(FAR), stage_at(NEAR)), TRP_INVALID_ARGUMENT);
}

MOVE_TEST(failures, a_move_to_the_present_scene_changes_nothing)
{
    expect_to_stay(nomad_at(FAR, ID), stage_at(FAR), TRP_OK);
}

static trp_status write_and_refuse(Stage *stage, const trp_applicant *applicant)
{
    CHECK(trp_instance_equal(applicant->from, stage_at(FAR)));
    CHECK_EQ(trp_deref(applicant->actor, Nomad)->state.number, 1);
    CHECK(!trp_child(stage, Nomad, ID));
    CHECK_EQ(trp_sleep_ms(1), TRP_CANNOT_WAIT);
    CHECK_OK(trp_send(ID, NOTE(1, 1)));
    return TRP_DENIED;
}

MOVE_TEST(failures, a_refusal_leaves_the_actor_its_mail_and_its_coroutines)
{
    trp_instance nomad = nomad_at(FAR, ID);
    trip.admit = write_and_refuse;
    trip.admitted = step;
    CHECK_OK(TELL(ID, await_admission));
    expect_to_stay(nomad, stage_at(FARTHER), TRP_DENIED);
    AWAIT_IN_SCENE(trip.taken[1] == 1);
    CHECK_OK(TELL(ID, grow));
    CHECK_EQ(trip.steps, 0);
    trip.admit = nullptr;
    CHECK_OK(trp_move(ID, stage_at(FARTHER)));
    CHECK_EQ(trip.steps, 1);
}

static trp_status admit_four(Stage *stage, const trp_applicant *applicant)
{
    uint32_t count = applicant->ahead;
    TRP_EACH_CHILD(stage, Nomad, nomad)
        count++;
    return count < 4 ? TRP_OK : TRP_OVERLOADED;
}

MOVE_TEST(failures, a_full_scene_can_count_those_that_are_on_their_way)
{
    trp_request requests[10];
    Test__Cue go = cue_for(wander);
    trip.admit = admit_four;
    for (int i = 0; i < 10; i++)
        requests[i] = TRP_REQUEST(nomad_at(FAR, ID + i), &go, nullptr);
    CHECK_EQ(trp_call_all(requests, 10), TRP_OVERLOADED);
    CHECK_EQ(trip.arrivals, 4);
    for (int i = 0; i < 10; i++)
        CHECK_EQ(STAGE_OF(ID + i), requests[i].status == TRP_OK ? FARTHER : FAR);
}

static trp_status take_the_id(void *stage)
{
    return trp_create(stage, Purse, nullptr, .id = ID);
}

MOVE_TEST(failures, a_scene_that_has_the_id_refuses)
{
    CHECK_OK(perform(stage_at(FARTHER), take_the_id));
    expect_to_stay(nomad_at(FAR, ID), stage_at(FARTHER), TRP_ALREADY_EXISTS);
}

TRP_COMPONENT(Secret, { int value; });

static trp_status add_secret(void *self)
{
    return trp_add(self, Secret, nullptr);
}

MOVE_TEST(failures, a_component_that_is_neither_saved_nor_transient_is_named)
{
    trp_instance nomad = nomad_at(FAR, ID);
    unsigned lines = log_count("Secret");
    CHECK_OK(TELL(ID, add_secret));
    expect_to_stay(nomad, stage_at(FARTHER), TRP_INVALID_ARGUMENT);
    AWAIT_IN_SCENE(log_count("Secret") > lines);
}

static trp_status adopt(void *self)
{
    return trp_create(self, Drifter, nullptr);
}

MOVE_TEST(failures, a_tree_that_holds_another_actor_stays)
{
    trp_instance nomad = nomad_at(FAR, ID);
    CHECK_OK(TELL(ID, adopt));
    expect_to_stay(nomad, stage_at(FARTHER), TRP_INVALID_ARGUMENT);
    CHECK_OK(TELL(ID, grow));
}

TRP_COMPONENT(Trunk, { Test__Contents contents; });
TRP_SAVED(Trunk, contents);

static trp_status overpack(void *self)
{
    Trunk *trunk;
    TRP_TRY(trp_add(self, Trunk, &trunk));
    Test__Contents__set_data(
        &trunk->contents,
        (ProtobufCBinaryData){TRP_MAX_MESSAGE_BYTES, trp_alloc(TRP_MAX_MESSAGE_BYTES)});
    return TRP_OK;
}

static void move_too_much(Stage *stage)
{
    trp_instance nomad = nomad_at(FAR, ID);
    CHECK_OK(TELL(ID, overpack));
    expect_to_stay(nomad, stage_at(FARTHER), TRP_TOO_LARGE);
}

Test(failures, a_tree_that_is_too_large_stays)
{
    trip_run(move_too_much, 2, nullptr, nullptr);
}

/* Moves that meet */

static trp_status move_to_far(void *self)
{
    return trp_move(ID, stage_at(FAR));
}

static trp_status move_to_farther(void *self)
{
    return trp_move(ID, stage_at(FARTHER));
}

static trp_status move_to_near(void *self)
{
    return trp_move(ID, stage_at(NEAR));
}

static trp_status count_copies(void *stage)
{
    TRP_EACH_CHILD(stage, Nomad, nomad)
        trip.steps++;
    return TRP_OK;
}

static void expect_copies(unsigned count)
{
    trip.steps = 0;
    for (uint32_t i = FAR; i < STAGES; i++)
        CHECK_OK(perform(stage_at(i), count_copies));
    CHECK_OK(perform(hire(NEAR), rest));
    CHECK_EQ(trip.steps, count);
}

MOVE_TEST(failures, moves_that_are_asked_for_without_waiting_are_done_in_turn)
{
    nomad_at(NEAR, ID);
    trp_request requests[] = {
        TRP_REQUEST(ID, CUE(move_to_far), nullptr),
        TRP_REQUEST(ID, CUE(move_to_farther), nullptr),
        TRP_REQUEST(ID, CUE(move_to_near), nullptr),
    };
    CHECK_OK(trp_call_all(requests, 3));
    CHECK(trip.arrivals == 3 && trip.departures == 3 && !trip.ends);
    CHECK_EQ(STAGE_OF(ID), NEAR);
    expect_copies(0);
}

MOVE_TEST(failures, two_moves_at_once_leave_one_copy)
{
    nomad_at(NEAR, ID);
    trp_request requests[] = {
        TRP_REQUEST(hire(FAR), CUE(move_to_far), nullptr),
        TRP_REQUEST(hire(FARTHER), CUE(move_to_farther), nullptr),
    };
    CHECK_OK(trp_call_all(requests, 2));
    CHECK(trip.arrivals == 2 && !trp_child(stage, Nomad, ID));
    expect_copies(1);
}

static trp_status quit_far_away(void *self)
{
    CHECK_EQ(trp_scene_info_of(self)->index, FARTHER);
    return quit(self);
}

MOVE_TEST(failures, a_disposal_that_is_sent_after_a_move_happens_once_at_the_new_place)
{
    nomad_at(FAR, ID);
    CHECK_OK(trp_send(ID, CUE(wander)));
    CHECK_OK(TELL(ID, quit_far_away));
    CHECK_EQ(TELL(ID, rest), TRP_NOT_FOUND);
    CHECK_EQ(trip.ends, 1);
}

/* Deadlock */

static trp_instance rival;

static trp_status move_rival(void *self)
{
    TRP_TRY(hold(self));
    return trp_move(rival, stage_at(NEAR));
}

static trp_status move_nomad(void *self)
{
    AWAIT_IN_SCENE(holding);
    released = true;
    return trp_move(ID, stage_at(NEAR));
}

MOVE_TEST(failures, of_two_actors_that_wait_to_move_each_other_one_fails_as_deadlocked)
{
    rival = nomad_at(FARTHER, ID + 1);
    trp_request requests[] = {
        TRP_REQUEST(nomad_at(FAR, ID), CUE(move_rival), nullptr),
        TRP_REQUEST(rival, CUE(move_nomad), nullptr),
    };
    CHECK_EQ(trp_call_all(requests, 2), TRP_DEADLOCK);
    CHECK(requests[0].status == TRP_OK || requests[1].status == TRP_OK);
}

static trp_instance drifter;

static trp_status move_drifter(void *self)
{
    return trp_move(drifter, stage_at(NEAR));
}

static trp_status have_rival_move_it(void *self)
{
    return perform(rival, move_drifter);
}

MOVE_TEST(failures, a_move_that_waits_for_the_handler_that_waits_for_it_fails_as_deadlocked)
{
    drifter = HIRE(Drifter, FAR);
    rival = hire(FARTHER);
    CHECK_EQ(perform(drifter, have_rival_move_it), TRP_DEADLOCK);
}

static trp_status hold_and_step(void *self)
{
    TRP_TRY(hold(self));
    CHECK_EQ(trip.departures, 0);
    return step(self);
}

MOVE_TEST(failures, an_unordered_actors_handlers_finish_first)
{
    drifter = HIRE(Drifter, FAR);
    cue(drifter, hold_and_step);
    cue(drifter, wander);
    AWAIT_IN_SCENE(holding);
    CHECK_OK(trp_sleep_ms(5));
    released = true;
    AWAIT_IN_SCENE(trip.arrivals);
    CHECK_EQ(trip.steps, 1);
}

/* One owner */

MOVE_TEST(failures, an_id_cannot_be_registered_at_any_stage_of_its_holders_move)
{
    trp_instance clerk;
    nomad_at(FAR, ID);
    CHECK_OK(trp_scene_create(Stage, &rival));
    trip.deserialize = wander;
    CHECK_OK(TELL(ID, wander));
    Test__Answer created;
    CHECK_OK(trp_call(rival, ASK(0, ID), &created));
    clerk = (trp_instance){rival.place, created.number};
    while (trip.arrivals < 50)
        CHECK_EQ(perform(clerk, be_registered), TRP_ALREADY_EXISTS);
}

MOVE_TEST(failures, of_two_workers_that_register_an_id_at_once_one_wins)
{
    for (trp_id id = 1; id <= 20; id++) {
        Test__Hire request = {.id = id};
        trp_request requests[] = {TRP_REQUEST(stage_at(FAR), &request, nullptr),
                                  TRP_REQUEST(stage_at(FARTHER), &request, nullptr)};
        CHECK_EQ(trp_call_all(requests, 2), TRP_ALREADY_EXISTS);
        CHECK(requests[0].status == TRP_OK || requests[1].status == TRP_OK);
    }
}

/* The node */

enum {
    CROWD = 20
};

static void set_all_wandering(Stage *stage)
{
    trip.deserialize = wander;
    for (int i = 0; i < CROWD; i++)
        cue(nomad_at(i, ID + i), wander);
    AWAIT_IN_SCENE(trip.arrivals > 5 * CROWD);
}

Test(failures, a_node_that_stops_amid_moves_ends_each_actor_once)
{
    for (uint64_t seed = 0; seed <= SEEDS; seed++) {
        trip_run(set_all_wandering, 3, seed ? &(trp_simulation){seed, 20} : nullptr, nullptr);
        CHECK_EQ(trip.ends, CROWD);
        CHECK_EQ(trip.arrivals, trip.departures);
    }
}

static void write_to_all(Stage *stage)
{
    for (int i = 0; i < CROWD; i++) {
        SEND_NOTES(ID + i, i, trip.taken[i] + 1, trip.taken[i] + 1);
        CHECK_OK(TELL(ID + i, rest));
    }
}

Test(failures, reloads_amid_moves_lose_nothing)
{
    stages_open(3, (trp_node_options){});
    stage_run(set_all_wandering);
    for (int i = 1; i <= 10; i++) {
        CHECK_OK(trp_node_reload(test_node, nullptr, &(trp_reload_report){}));
        stage_run(write_to_all);
        CHECK_EQ(trip.taken[CROWD - 1], i);
    }
    CHECK_EQ(trip.ends, 0);
    node_stop();
}
