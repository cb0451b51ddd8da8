/* Every call, and every other wait, ends exactly once. */
#include "stage_test.h"

TestSuite(calls, .timeout = 120);

enum {
    FOR_GOOD_MS = 1000000 /* Longer than a test may last. */
};

static trp_instance target;
static atomic_uint calls_begun, ended[TRP_CANNOT_WAIT + 1];

static trp_status hold_target(void *self)
{
    calls_begun++;
    ended[trp_call(target, CUE(hold), nullptr, .timeout_ms = FOR_GOOD_MS)]++;
    return TRP_OK;
}

STAGE_TEST_ON_1_2_8(calls, a_call_gives_the_reply_and_who_made_it)
{
    for (int i = 0; i < STAGES; i++) {
        trp_instance clerk = hire(i), replier;
        Test__Answer answer;
        CHECK_OK(trp_call(clerk, ASK(0, i + 1), &answer, .replier = &replier));
        CHECK_EQ(answer.number, i + 1);
        CHECK(trp_instance_equal(replier, clerk));
    }
}

STAGE_TEST(calls, a_late_reply_does_not_answer_the_next_call)
{
    trp_instance clerk = hire_holding(FAR, 0);
    Test__Answer late = {}, answer;
    uint64_t began_ns = trp_now_ns();
    CHECK_EQ(trp_call(clerk, ASK(0, 1), &late, .timeout_ms = 5), TRP_TIMED_OUT);
    CHECK(trp_now_ns() - began_ns >= 5000000);
    released = true;
    CHECK_OK(trp_call(clerk, ASK(0, 2), &answer));
    CHECK_EQ(answer.number, 2);
    CHECK_EQ(late.number, 0);
    CHECK_EQ(notes_taken, 2);
}

static trp_status nap(void *self)
{
    return trp_sleep_ms(5);
}

STAGE_TEST(calls, the_longest_timeout_does_not_wrap)
{
    CHECK_OK(trp_call(hire(FAR), CUE(nap), nullptr, .timeout_ms = UINT64_MAX));
}

static void expect_101_errors_after(script *disposal)
{
    target = hire(FAR);
    for (int i = 0; i < 101; i++)
        cue(hire(FAR + 1 + i % (STAGES - 1)), hold_target);
    AWAIT_IN_SCENE(calls_begun == 101 && holding);
    CHECK_OK(perform(stage_at(FAR), disposal));
    AWAIT_IN_SCENE(ended[TRP_CANCELLED] == 1 && ended[TRP_NOT_FOUND] == 100);
    CHECK_EQ(holding, 1);
}

STAGE_TEST_ON_1_2_8(calls, disposing_a_target_fails_all_its_callers)
{
    expect_101_errors_after(dismiss_clerks);
}

STAGE_TEST_ON_1_2_8(calls, disposing_a_targets_scene_fails_all_its_callers)
{
    expect_101_errors_after(quit);
}

static trp_status outlive_self(void *self)
{
    Clerk *clerk = self;
    clerk->mark = 7;
    hold_target(self);
    CHECK(trp_disposed(clerk) && clerk->mark == 7);
    CHECK_EQ(trp_sleep_ms(FOR_GOOD_MS), TRP_CANCELLED);
    return TRP_OK;
}

STAGE_TEST(calls, a_caller_whose_scene_ends_is_cancelled_and_can_still_read_itself)
{
    target = hire(NEAR);
    cue(hire(FAR), outlive_self);
    AWAIT_IN_SCENE(holding);
    CHECK_OK(perform(stage_at(FAR), quit));
    AWAIT_IN_SCENE(ended[TRP_CANCELLED] == 1);
    released = true;
    CHECK_OK(perform(target, rest));
}

static void leave_a_call_open(Stage *stage)
{
    target = hire(FAR);
    cue(hire(NEAR), hold_target);
    AWAIT_IN_SCENE(holding);
}

Test(calls, stopping_the_node_ends_open_calls)
{
    stages_open(2, (trp_node_options){});
    stage_run(leave_a_call_open);
    node_stop();
    cr_assert_eq(ended[TRP_CANCELLED], 1);
}

STAGE_TEST(calls, at_the_suspended_limit_waits_fail_and_dispatch_goes_on, "limits.suspended=8")
{
    for (int i = 0; i < 8; i++)
        hire_holding(FAR, 0);
    trp_instance ninth = hire(FAR);
    CHECK_EQ(perform(ninth, hold), TRP_OVERLOADED);
    CHECK_OK(trp_call(ninth, ASK(0, 1), nullptr));

    released = true;
    target = hire(NEAR);
    AWAIT_IN_SCENE(perform(ninth, hold_target) == TRP_OK && ended[TRP_OK]);
}

STAGE_TEST(calls, one_unordered_actor_cannot_take_every_stack, "limits.suspended=16")
{
    trp_instance juggler = hire_juggler(FAR);
    for (int i = 0; i < 100; i++)
        cue(juggler, hold);
    CHECK_EQ(perform(juggler, hold), TRP_OVERLOADED);
    target = hire_holding(NEAR, 0);
    trp_instance clerk = hire(FAR);
    cue(clerk, hold_target);
    CHECK_OK(perform(stage_at(FAR), rest));
    released = true;
    AWAIT_IN_SCENE(ended[TRP_OK] == 1);
}

TRP_ACTOR(Impatient, { unsigned tries; });

static trp_status try_to_wait(Impatient *self)
{
    CHECK_EQ(trp_sleep_ms(1), TRP_CANNOT_WAIT);
    CHECK_EQ(trp_call(target, ASK(0, 1), nullptr), TRP_CANNOT_WAIT);
    CHECK_EQ(trp_register(self), trp_disposed(self) ? TRP_CANCELLED : TRP_CANNOT_WAIT);
    self->tries++;
    return TRP_OK;
}
TRP_AWAKE(Impatient, try_to_wait);
TRP_UPDATE(Impatient, try_to_wait);
TRP_LATE_UPDATE(Impatient, try_to_wait);
TRP_DESTROY(Impatient, try_to_wait);

STAGE_TEST(calls, no_system_can_wait_but_the_handler_around_it_still_can)
{
    target = hire(FAR);
    Impatient *impatient;
    CHECK_OK(trp_create(stage, Impatient, &impatient));
    AWAIT_IN_SCENE(impatient->tries >= 3);
    unsigned tries = impatient->tries;
    trp_dispose(impatient);
    CHECK_EQ(impatient->tries, tries + 1);
    CHECK_OK(perform(target, rest));
    CHECK_EQ(notes_taken, 0);
}
