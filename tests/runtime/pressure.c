/* Mail is bounded, and what is not refused is handled. */
#include "stage_test.h"

TestSuite(pressure, .timeout = 120);

#define SMALL_LIMITS "limits.window_bytes=65536", "limits.backlog_bytes=16384"

enum {
    /* Far more notes than a window and a backlog of those sizes hold together. */
    MOST_WAITING = 10000,
    ID = 7,
};

static unsigned accepted, refused;

#define offer_note(to) count_offer(trp_send(to, NOTE(0, accepted + 1)))

static void count_offer(trp_status status)
{
    CHECK(status == TRP_OK || status == TRP_OVERLOADED);
    ++*(status == TRP_OK ? &accepted : &refused);
    CHECK(accepted - notes_taken < MOST_WAITING);
}

/* Returns once it is the actor that refuses, and not merely the window. */
static void fill_backlog(trp_instance clerk)
{
    for (unsigned before = refused; refused == before;) {
        AWAIT_IN_SCENE(perform(stage_at(FAR), rest) == TRP_OK);
        for (int i = 0; i < 100; i++)
            offer_note(clerk);
    }
}

TRP_ACTOR(Plodder, {});

static trp_status plod(Plodder *self, const Test__Note *note)
{
    for (uint64_t until_ns = trp_now_ns() + 50000; !released && trp_now_ns() < until_ns;)
        continue;
    take_note(note->stream, note->number);
    return TRP_OK;
}
TRP_HANDLER(Plodder, Test__Note, plod);

STAGE_TEST_ON_1_2_8(pressure, a_flood_to_a_busy_actor_levels_off_and_is_logged, SMALL_LIMITS)
{
    trp_instance plodder;
    CHECK_OK(trp_call(TRP_NEW(Plodder, stage_at(FAR)), NOTE(0, ++accepted), nullptr,
                      .replier = &plodder));
    while (refused < 5 * MOST_WAITING || !log_count("Plodder in stage.1 is overloaded")) {
        for (int i = 0; i < 2000; i++)
            offer_note(plodder);
        CHECK_OK(trp_sleep_ms(1));
    }
    released = true;
    AWAIT_IN_SCENE(notes_taken == accepted);
}

static trp_instance helper;

static trp_status wait_for_helper(void *self)
{
    CHECK_OK(perform(helper, hold));
    return TRP_OK;
}

STAGE_TEST_ON_1_2_8(pressure, a_flood_to_a_suspended_actor_levels_off_and_its_reply_arrives,
                    SMALL_LIMITS)
{
    trp_instance clerk = hire_as(FAR, ID);
    helper = hire(NEAR);
    cue(clerk, wait_for_helper);
    AWAIT_IN_SCENE(holding);
    while (refused < 5 * MOST_WAITING) {
        for (int i = 0; i < 2000; i++)
            offer_note(clerk);
        CHECK_OK(trp_sleep_ms(0));
    }
    AWAIT_IN_SCENE(log_count("Clerk 7 in stage.1 is overloaded"));
    released = true;
    AWAIT_IN_SCENE(notes_taken == accepted);
}

STAGE_TEST(pressure, a_stuck_actor_holds_up_only_those_who_send_to_it, SMALL_LIMITS)
{
    trp_instance neighbour = hire(FAR), stuck = hire_holding(FAR, 0);
    fill_backlog(stuck);
    CHECK_EQ(perform(stuck, rest), TRP_OVERLOADED);
    CHECK_EQ(trp_send_wait(stuck, NOTE(1, 1), .timeout_ms = 5), TRP_TIMED_OUT);
    for (int i = 1; i <= MOST_WAITING; i++)
        CHECK_OK(trp_send_wait(neighbour, NOTE(1, i)));
    AWAIT_IN_SCENE(notes_taken == MOST_WAITING);
}

STAGE_TEST(pressure, a_waiting_send_goes_through_when_the_backlog_drains, SMALL_LIMITS)
{
    trp_instance stuck = hire_holding(FAR, 0);
    fill_backlog(stuck);
    released = true;
    CHECK_OK(trp_send_wait(stuck, NOTE(0, ++accepted)));
    AWAIT_IN_SCENE(notes_taken == accepted);
}

STAGE_TEST(pressure, a_waiting_send_ends_when_its_target_does, SMALL_LIMITS)
{
    trp_instance stuck = hire_holding(FAR, 0);
    fill_backlog(stuck);
    cue(stage_at(FAR), quit);
    CHECK_OK(trp_send_wait(stuck, NOTE(0, ++accepted)));
    CHECK_EQ(perform(stuck, rest), TRP_NOT_FOUND);
}

static void flood_by_id(int rounds)
{
    for (int round = 0; round < rounds; round++) {
        for (int i = 0; i < 200; i++)
            offer_note((trp_id)ID);
        CHECK_OK(trp_sleep_ms(0));
    }
}

STAGE_TEST(pressure, mail_held_for_a_look_up_is_bounded, SMALL_LIMITS)
{
    hire_as(FAR, ID);
    /* No answer can come while the sender does not yield. */
    while (!refused)
        offer_note((trp_id)ID);
    CHECK_OK(trp_send_wait((trp_id)ID, NOTE(0, ++accepted)));
    AWAIT_IN_SCENE(notes_taken == accepted);
}

static trp_status block_the_thread(void *self)
{
    holding++;
    AWAIT(released);
    return TRP_OK;
}

STAGE_TEST(pressure, mail_to_a_stalled_worker_is_bounded, SMALL_LIMITS)
{
    hire_as(FAR, ID);
    cue(stage_at(FAR), block_the_thread);
    AWAIT_IN_SCENE(holding);
    flood_by_id(200);
    released = true;
    AWAIT_IN_SCENE(notes_taken == accepted);
}

static trp_status release(void *self)
{
    released = true;
    return TRP_OK;
}

/* Stalls the far worker until `released`, and sends to a clerk there until that is refused. */
static void fill_window(void)
{
    trp_instance clerk = hire(FAR);
    cue(stage_at(FAR), block_the_thread);
    AWAIT_IN_SCENE(holding);
    while (!refused)
        offer_note(clerk);
}

STAGE_TEST(pressure, a_call_gets_through_a_window_that_sends_have_filled, SMALL_LIMITS)
{
    trp_instance neighbour = hire(FAR), releaser = hire(NEAR);
    fill_window();
    CHECK_EQ(trp_send(neighbour, NOTE(1, 1)), TRP_OVERLOADED);
    cue(releaser, release); /* It runs only once the call is waiting. */
    Test__Answer answer;
    CHECK_OK(trp_call(neighbour, ASK(1, 2), &answer));
    CHECK_EQ(answer.number, 2);
    AWAIT_IN_SCENE(notes_taken == accepted + 1);
}

STAGE_TEST(pressure, the_room_for_calls_beyond_a_full_window_is_bounded, SMALL_LIMITS)
{
    trp_instance neighbour = hire(FAR), releaser = hire(NEAR);
    fill_window();
    Test__Cue nothing = cue_for(rest);
    trp_request *calls = trp_alloc(MOST_WAITING * sizeof *calls);
    for (int i = 0; i < MOST_WAITING; i++)
        calls[i] = TRP_REQUEST(neighbour, &nothing, nullptr);
    cue(releaser, release);
    CHECK_EQ(trp_call_all(calls, MOST_WAITING), TRP_OVERLOADED);
    CHECK_OK(calls[0].status);
    CHECK_EQ(calls[MOST_WAITING - 1].status, TRP_OVERLOADED);
}

static atomic_bool helper_answered;

static trp_status answer_into_a_full_window(void *self)
{
    fill_window();
    cue(trp_instance_of(self), release);
    return TRP_OK;
}

static trp_status call_helper(void *self)
{
    CHECK_OK(perform(helper, answer_into_a_full_window));
    helper_answered = true;
    return TRP_OK;
}

STAGE_TEST(pressure, a_reply_gets_through_a_full_window, SMALL_LIMITS)
{
    helper = hire(NEAR);
    cue(hire(FAR), call_helper);
    AWAIT_IN_SCENE(helper_answered && notes_taken == accepted);
}

STAGE_TEST_ON(1, pressure, eviction_does_not_let_mail_past_a_refusal, SMALL_LIMITS,
              "location.cache=1")
{
    hire_holding(FAR, ID);
    for (int i = 1; i <= 4; i++)
        hire_as(FAR, ID + i);
    for (int i = 0; i < 1000; i++) {
        flood_by_id(1);
        CHECK_OK(trp_call((trp_id)ID + 1 + i % 4, CUE(rest), nullptr));
    }
    released = true;
    AWAIT_IN_SCENE(notes_taken == accepted);
}

static trp_instance rivals[2];
static atomic_uint sent_by_rivals, floods_ended[TRP_DEADLOCK + 1];
static uint64_t patience_ms;

static trp_status flood_the_rival(void *self)
{
    uint32_t own = trp_scene_info_of(self)->index;
    trp_status status = hold(self);
    for (int i = 1; i <= MOST_WAITING && status == TRP_OK; i++) {
        status = trp_send_wait(rivals[!own], NOTE(own, i), .timeout_ms = patience_ms);
        sent_by_rivals += status == TRP_OK;
    }
    floods_ended[status]++;
    return TRP_OK;
}

static trp_status sleep_on(void *)
{
    return trp_sleep_ms(1000000);
}

/* Each floods the other, and takes no mail meanwhile; or else floods an actor that has stalled. */
static void start_rivals(bool mutual, uint64_t timeout_ms)
{
    patience_ms = timeout_ms;
    for (int i = 0; i < 2; i++) {
        cue(rivals[i] = hire(i), flood_the_rival);
        if (!mutual)
            cue(rivals[i] = hire(i), sleep_on);
    }
    AWAIT_IN_SCENE(holding == 2);
    released = true;
}

STAGE_TEST(pressure, mutual_waiting_sends_end_as_a_deadlock, SMALL_LIMITS)
{
    start_rivals(true, 1000000);
    AWAIT_IN_SCENE(floods_ended[TRP_DEADLOCK] + floods_ended[TRP_OK] == 2);
    CHECK(floods_ended[TRP_DEADLOCK] > 0);
    AWAIT_IN_SCENE(notes_taken == sent_by_rivals);
}

STAGE_TEST(pressure, waiting_sends_end_by_their_deadline, SMALL_LIMITS)
{
    start_rivals(false, 50);
    AWAIT_IN_SCENE(floods_ended[TRP_TIMED_OUT] == 2);
}

STAGE_TEST(pressure, calls_and_shutdown_get_past_waiting_sends, SMALL_LIMITS)
{
    start_rivals(false, 1000000);
    AWAIT_IN_SCENE(log_count("is overloaded") >= 2);
    for (int i = 0; i < 2; i++)
        CHECK_OK(perform(stage_at(i), rest));
    CHECK_EQ(notes_taken, 0);
}
