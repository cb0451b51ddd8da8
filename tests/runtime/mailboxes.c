/* The order in which an actor gets its mail. */
#include "stage_test.h"

TestSuite(mailboxes, .timeout = 120);

static trp_instance target;

STAGE_TEST_ON_1_2_8(mailboxes, an_ordered_actors_mail_waits_for_its_suspended_handler)
{
    trp_instance clerk = hire_holding(FAR, 0);
    for (int i = 1; i <= 100; i++)
        CHECK_OK(trp_send(clerk, NOTE(0, i)));
    CHECK_OK(perform(stage_at(FAR), rest));
    CHECK_EQ(notes_taken, 0);
    released = true;
    CHECK_OK(perform(clerk, rest));
    CHECK_EQ(notes_taken, 100);
}

STAGE_TEST(mailboxes, an_unordered_actor_goes_on_while_handlers_wait)
{
    trp_instance juggler = hire_juggler(FAR);
    cue(juggler, hold);
    cue(juggler, hold);
    CHECK_OK(trp_call(juggler, ASK(0, 1), nullptr));
    CHECK_EQ(holding, 2);
}

static trp_status call_target_before_any_note(void *self)
{
    CHECK_OK(perform(target, hold));
    CHECK_EQ(notes_taken, 0);
    return TRP_OK;
}

STAGE_TEST_ON_1_2_8(mailboxes, a_reply_overtakes_its_callers_backlog)
{
    trp_instance caller = hire(FAR);
    target = hire(FAR + 1);
    cue(caller, call_target_before_any_note);
    for (int i = 1; i <= 100; i++)
        CHECK_OK(trp_send(caller, NOTE(0, i)));
    CHECK_OK(perform(stage_at(FAR), rest));
    released = true;
    AWAIT_IN_SCENE(notes_taken == 100);
}

enum {
    NOTES_EACH = 3000
};

static trp_status doze(void *self)
{
    unsigned before = notes_taken;
    CHECK_OK(trp_sleep_ms(0));
    CHECK_EQ(notes_taken, before);
    return TRP_OK;
}

static trp_status send_a_mixture(void *self)
{
    uint32_t stream = trp_scene_info_of(self)->index;
    for (int i = 1; i <= NOTES_EACH; i++) {
        if (trp_random() % 50 == 0)
            CHECK_OK(trp_send_wait(target, CUE(doze)));
        /* A call does not wait for room. */
        if (trp_random() % 200 || trp_call(target, ASK(stream, i), nullptr) == TRP_OVERLOADED)
            CHECK_OK(trp_send_wait(target, NOTE(stream, i)));
    }
    return TRP_OK;
}

static void expect_every_note_in_order(void)
{
    target = hire(FAR);
    for (int i = 0; i < STAGES; i++)
        cue(hire(i), send_a_mixture);
    AWAIT_IN_SCENE(notes_taken == STAGES * NOTES_EACH);
}

STAGE_TEST_ON_1_2_8(mailboxes, each_senders_order_holds_as_the_backlog_comes_and_goes)
{
    expect_every_note_in_order();
}

STAGE_TEST_ON_1_2_8(mailboxes, order_holds_with_tiny_windows_and_backlogs,
                    "limits.window_bytes=65536", "limits.backlog_bytes=1024")
{
    expect_every_note_in_order();
}

static void send_1000_and_leave(Stage *stage)
{
    trp_instance clerk = hire(FAR);
    for (int i = 1; i <= 1000; i++) {
        if (i % 100 == 0)
            cue(clerk, doze);
        CHECK_OK(trp_send(clerk, NOTE(0, i)));
    }
}

Test(mailboxes, accepted_mail_is_handled_before_the_node_stops)
{
    const char *settings[] = {"limits.shutdown_ms=60000", nullptr};
    stages_open(2, (trp_node_options){.overrides = settings});
    stage_run(send_1000_and_leave);
    node_stop();
    cr_assert_eq(notes_taken, 1000);
}
