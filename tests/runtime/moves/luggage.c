/* What goes along with an actor. */
#include "nomad.h"

TestSuite(luggage, .timeout = 120);

static const trp_group crowd = {1};

TRP_COMPONENT(Cache, { int hits; });
TRP_TRANSIENT(Cache);

static trp_status equip(void *self)
{
    Purse *purse, *child;
    TRP_TRY(trp_add(self, Purse, &purse));
    TRP_TRY(trp_create(purse, Purse, &child, .id = ID + 1));
    purse->state.number = 20;
    child->state.number = 30;
    return trp_add(self, Cache, nullptr);
}

static trp_status inspect(void *self)
{
    const Purse *purse = trp_get(self, Purse);
    CHECK_EQ(trp_id_of(self), ID);
    CHECK_EQ(((Nomad *)self)->state.number, 10);
    CHECK_EQ(purse->state.number, 20);
    CHECK_EQ(trp_child(purse, Purse, ID + 1)->state.number, 30);
    CHECK(!trp_get(self, Cache));
    trip.steps++;
    return TRP_OK;
}

MOVE_TEST(luggage, the_id_and_the_saved_tree_go_along_and_both_scenes_are_told)
{
    trp_instance old = nomad_at(FAR, ID), new;
    CHECK_OK(TELL(ID, equip));
    SEND_NOTES(ID, 0, 1, 10);
    trip.deserialize = trip.arrived = inspect;
    CHECK_OK(trp_move(ID, stage_at(FARTHER), .replier = &new));
    CHECK(trip.steps == 2 && trip.departures == 1 && trip.arrivals == 1 && !trip.ends);
    CHECK(!trp_instance_equal(old, new));
    CHECK_EQ(STAGE_OF(new), FARTHER);
    CHECK_EQ(STAGE_OF(ID), FARTHER);
}

static trp_status change_late(void *self)
{
    Purse *purse = trp_get(self, Purse);
    ((Nomad *)self)->state.number = 10;
    CHECK_EQ(trp_create(self, Purse, nullptr), TRP_CANCELLED);
    CHECK_EQ(trp_add(purse, Cache, nullptr), TRP_CANCELLED);
    CHECK_EQ(trp_reparent(trp_child(purse, Purse, ID + 1), self), TRP_CANCELLED);
    CHECK_EQ(trp_group_join(self, crowd), TRP_CANCELLED);
    trp_unregister(self);
    CHECK_EQ(trp_register(self), TRP_CANCELLED);
    return TRP_OK;
}

MOVE_TEST(luggage, state_is_taken_as_it_is_when_the_actor_leaves_but_nothing_can_be_added)
{
    trp_instance new;
    nomad_at(FAR, ID);
    CHECK_OK(TELL(ID, equip));
    CHECK_OK(TELL(ID, await_admission));
    trip.admitted = change_late;
    CHECK_OK(trp_move(ID, stage_at(FARTHER), .replier = &new));
    CHECK_OK(perform(new, inspect));
    CHECK_EQ(TELL(ID, rest), TRP_NOT_FOUND);
    nomad_at(NEAR, ID);
}

static trp_status move_and_reply(Nomad *self, const Test__Hire *request, Test__Hired *reply)
{
    reply->place = 99;
    TRP_TRY(trp_move(self, stage_at(request->id)));
    CHECK_EQ(trp_move(self, stage_at(NEAR)), TRP_ALREADY_EXISTS);
    return request->id == NEAR ? TRP_DENIED : TRP_OK;
}
TRP_HANDLER(Nomad, Test__Hire, move_and_reply);

static trp_status refuse(Stage *stage, const trp_applicant *applicant)
{
    return TRP_OVERLOADED;
}

MOVE_TEST(luggage, the_reply_of_a_handler_that_asks_is_held_or_replaced_by_the_failure)
{
    Test__Hired reply;
    nomad_at(FAR, ID);
    CHECK_EQ(trp_call(ID, &(Test__Hire){.id = NEAR}, &reply), TRP_DENIED);
    CHECK_EQ(STAGE_OF(ID), FAR);
    for (int i = 0; i < 2; i++) {
        reply.place = 0;
        CHECK_OK(trp_call(ID, &(Test__Hire){.id = FARTHER}, &reply));
        CHECK(reply.place == 99 && trip.arrivals == 1);
    }
    trip.admit = refuse;
    CHECK_EQ(trp_call(ID, &(Test__Hire){.id = FAR}, &reply), TRP_OVERLOADED);
    CHECK_EQ(STAGE_OF(ID), FARTHER);
}

static trp_status move_out_of_turn(Nomad *self)
{
    CHECK_EQ(trp_move(self, stage_at(FARTHER)), TRP_CANCELLED);
    trip.steps++;
    return TRP_OK;
}
TRP_ROUTINE(Nomad, move_out_of_turn);

static trp_status start_moving_out_of_turn(void *self)
{
    trp_go((Nomad *)self, move_out_of_turn);
    return TRP_OK;
}

MOVE_TEST(luggage, a_coroutine_that_moves_its_own_actor_is_cancelled_like_any_other)
{
    cue(nomad_at(FAR, ID), start_moving_out_of_turn);
    AWAIT_IN_SCENE(trip.arrivals == 1);
    CHECK_EQ(trip.steps, 1);
}

/* Replies */

static trp_reply_token token;

static trp_status put_off(void *self)
{
    token = trp_reply_later();
    return wander(self);
}

static trp_status pay(void *self)
{
    return trp_reply_status(token, TRP_DENIED);
}

MOVE_TEST(luggage, a_reply_that_was_put_off_is_given_from_the_new_scene)
{
    nomad_at(FAR, ID);
    trip.arrived = pay;
    CHECK_EQ(TELL(ID, put_off), TRP_DENIED);
}

MOVE_TEST(luggage, calls_before_and_during_a_move_are_answered)
{
    trp_instance old = nomad_at(FAR, ID);
    Test__Answer before, by_id, by_instance;
    trp_request requests[] = {
        TRP_REQUEST(ID, ASK(0, 0), &before),
        TRP_REQUEST(ID, CUE(wander), nullptr),
        TRP_REQUEST(ID, ASK(0, 0), &by_id),
        TRP_REQUEST(old, ASK(0, 0), &by_instance),
    };
    CHECK_OK(trp_call_all(requests, 4));
    CHECK(before.number == FAR && by_id.number == FARTHER);
}

SIMULATED_TEST(luggage, the_old_instance_id_forwards_only_for_a_moment, 0)
{
    trp_instance old = nomad_at(FAR, ID);
    CHECK_OK(trp_move(old, stage_at(FARTHER)));
    CHECK_OK(trp_sleep_ms(240));
    CHECK_EQ(STAGE_OF(old), FARTHER);
    CHECK_OK(trp_sleep_ms(270));
    CHECK_EQ(perform(old, rest), TRP_NOT_FOUND);
}

/* Timers */

static uint64_t due_ns;

static trp_status ring(Purse *self)
{
    CHECK(trp_now_ns() >= due_ns && trp_now_ns() < due_ns + 10000000);
    trip.steps++;
    return TRP_OK;
}
TRP_ROUTINE(Purse, ring);

static trp_status set_alarm(void *self)
{
    TRP_TRY(equip(self));
    due_ns = trp_now_ns() + UINT64_C(3600000000000);
    trp_timer_start(trp_get(self, Purse), ring, .after_ms = 3600000);
    return TRP_OK;
}

static trp_status find_alarm(void *self)
{
    return trp_timer_of(trp_get(self, Purse), ring).handle ? TRP_OK : TRP_NOT_FOUND;
}

SIMULATED_TEST(luggage, a_timer_keeps_its_due_time, 0)
{
    nomad_at(FAR, ID);
    CHECK_OK(TELL(ID, set_alarm));
    for (int i = 0; i < 10; i++) {
        CHECK_OK(TELL(ID, find_alarm));
        CHECK_OK(TELL(ID, wander));
        CHECK_OK(trp_sleep_ms(370000));
    }
    CHECK_EQ(trip.steps, 1);
}

static trp_status ring_in_turn(Purse *self)
{
    CHECK_EQ(self->state.number, ++trip.taken[0]);
    trp_dispose(self);
    return TRP_OK;
}
TRP_ROUTINE(Purse, ring_in_turn);

/* The children are in the opposite order. */
static void set_alarms(void *self, uint64_t count)
{
    for (uint64_t number = count; number; number--) {
        Purse *purse;
        CHECK_OK(trp_create(self, Purse, &purse, .id = ID + number));
        purse->state.number = number;
        trp_timer_start(purse, ring_in_turn, .after_ms = number);
    }
}

static trp_status set_alarms_and_go(void *self)
{
    set_alarms(self, 20);
    return wander(self);
}

SIMULATED_TEST(luggage, timers_that_fall_due_on_the_way_run_in_order, 200)
{
    nomad_at(FAR, ID);
    for (int i = 0; i < 20; i++) {
        trip.taken[0] = 0;
        CHECK_OK(TELL(ID, set_alarms_and_go));
        AWAIT_IN_SCENE(trip.taken[0] == 20);
    }
}

static trp_status come_to_rest(Nomad *self)
{
    trip.resting = true;
    return TRP_OK;
}
TRP_ROUTINE(Nomad, come_to_rest);

static trp_status wander_for_a_while(void *self)
{
    trp_timer_start((Nomad *)self, come_to_rest, .after_ms = 1);
    return wander(self);
}

SIMULATED_TEST(luggage, moves_that_follow_each_other_do_not_starve_a_timer, 0)
{
    nomad_at(FAR, ID);
    trip.deserialize = wander;
    CHECK_OK(TELL(ID, wander_for_a_while));
    CHECK_OK(trp_sleep_ms(10));
    CHECK(trip.resting);
}

static trp_status let_alarms_queue(void *self)
{
    set_alarms(self, 4);
    TRP_TRY(trp_sleep_ms(5));
    trp_timer_cancel(trp_timer_of(trp_child(self, Purse, ID + 4), ring_in_turn));
    TRP_TRY(trp_send(trp_instance_of(self), NOTE(0, 4)));
    return wander(self);
}

MOVE_TEST(luggage, a_timer_that_waits_for_its_turn_keeps_its_place_among_the_mail)
{
    nomad_at(FAR, ID);
    CHECK_OK(TELL(ID, let_alarms_queue));
    AWAIT_IN_SCENE(trip.taken[0] == 4);
}

static trp_status abandon_a_due_alarm(void *self)
{
    set_alarms(self, 1);
    TRP_TRY(trp_sleep_ms(3));
    TRP_TRY(trp_reparent(trp_child(self, Purse, ID + 1), trp_parent(self, Stage)));
    return wander(self);
}

SIMULATED_TEST(luggage, the_timer_of_a_child_that_was_left_behind_runs_there, 0)
{
    nomad_at(FAR, ID);
    CHECK_OK(TELL(ID, abandon_a_due_alarm));
    CHECK_OK(trp_sleep_ms(10));
    CHECK_EQ(trip.taken[0], 1);
}

/* Groups */

static trp_status join(void *self)
{
    return trp_group_join(self, crowd);
}

MOVE_TEST(luggage, a_member_hears_its_group_once_and_in_order_while_it_moves)
{
    nomad_at(FAR, ID);
    CHECK_OK(TELL(ID, join));
    trip.deserialize = wander;
    CHECK_OK(TELL(ID, wander));
    uint64_t sent = 0;
    while (trip.arrivals < 30) {
        for (int i = 0; i < 4; i++)
            sent += trp_group_send(crowd, NOTE(0, sent + 1)) == TRP_OK;
        CHECK_OK(TELL(stage_at(sent), rest));
    }
    AWAIT_IN_SCENE(trip.taken[0] == sent);
}

static trp_status leave(void *self)
{
    trp_group_leave(self, crowd);
    return TRP_OK;
}

static trp_status shout(void *self)
{
    return trp_group_send(crowd, NOTE(0, 1));
}

MOVE_TEST(luggage, a_member_that_leaves_during_its_move_hears_no_more)
{
    nomad_at(FAR, ID);
    CHECK_OK(TELL(ID, join));
    CHECK_OK(TELL(ID, await_admission));
    trip.admitted = leave;
    trip.departed = shout;
    CHECK_OK(trp_move(ID, stage_at(FARTHER)));
    CHECK_OK(shout(stage));
    CHECK_OK(TELL(ID, rest));
    CHECK_EQ(trip.taken[0], 0);
}

/* Watches */

static trp_instance watched;

static trp_status watch_both_ways(void *self)
{
    trp_watch(self, (trp_id)ID);
    trp_watch(self, watched);
    return TRP_OK;
}

static trp_status find_watches(void *self)
{
    CHECK(trp_watch_of(self, ID).handle && trp_watch_of(self, watched).handle);
    return TRP_OK;
}

static void expect_notices_only_at_the_end(trp_id watcher)
{
    for (int i = 0; i < 2; i++) {
        CHECK_OK(trp_sleep_ms(1000)); /* No forwarder is left. */
        CHECK_OK(TELL(watcher, wander));
        CHECK_OK(TELL(ID, wander));
    }
    CHECK_OK(TELL(watcher, find_watches));
    CHECK_EQ(trip.notices, 0);
    CHECK_OK(TELL(ID, quit));
    CHECK_OK(trp_sleep_ms(1000));
    CHECK_EQ(trip.notices, 2);
}

SIMULATED_TEST(luggage, watches_and_watchers_go_along, 20)
{
    watched = nomad_at(FAR, ID);
    CHECK_OK(perform(nomad_at(NEAR, ID + 1), watch_both_ways));
    CHECK_OK(trp_sleep_ms(1000));
    CHECK_OK(TELL(ID, wander));
    expect_notices_only_at_the_end(ID + 1);
}

SIMULATED_TEST(luggage, a_watch_that_was_forwarded_outlasts_the_forwarder, 2)
{
    trp_instance watcher = nomad_at(NEAR, ID + 1);
    watched = nomad_at(FAR, ID);
    CHECK_OK(TELL(ID, wander));
    CHECK_OK(perform(watcher, watch_both_ways));
    expect_notices_only_at_the_end(ID + 1);
}
