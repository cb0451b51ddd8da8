/* Which handler a message reaches, and what happens when there is none. */
#include "stage_test.h"

TestSuite(dispatch, .timeout = 120);

TRP_COMPONENT(Door, {
    int knocks;
    trp_instance visitor;
});
TRP_COMPONENT(Window, { int knocks; });
TRP_COMPONENT(Notebook, {});

static trp_status knock_on_door(Door *self, const Test__Knock *knock)
{
    self->knocks++;
    self->visitor = trp_sender();
    return TRP_OK;
}
TRP_HANDLER(Door, Test__Knock, knock_on_door);

static trp_status knock_on_window(Window *self, const Test__Knock *knock)
{
    self->knocks++;
    return TRP_OK;
}
TRP_HANDLER(Window, Test__Knock, knock_on_window);

static trp_status jot(Notebook *self, const Test__Note *note)
{
    return TRP_OK;
}
TRP_HANDLER(Notebook, Test__Note, jot);

static trp_status knock(const void *entity)
{
    return trp_call(trp_instance_of(entity), &(Test__Knock){}, nullptr);
}

STAGE_TEST(dispatch, a_component_handles_its_actors_mail_and_sees_the_sender)
{
    Clerk *clerk;
    Door *door;
    CHECK_OK(trp_create(stage, Clerk, &clerk));
    CHECK_OK(trp_add(clerk, Door, &door));
    CHECK_OK(knock(clerk));
    CHECK_EQ(door->knocks, 1);
    CHECK(trp_instance_equal(door->visitor, trp_instance_of(stage)));
    CHECK(trp_instance_equal(trp_sender(), (trp_instance){}));
}

STAGE_TEST(dispatch, a_child_does_not_handle_its_parents_mail)
{
    CHECK_OK(trp_create(stage, Door, nullptr));
    CHECK_EQ(knock(stage), TRP_NOT_FOUND);
}

STAGE_TEST(dispatch, a_second_claimant_is_refused_until_the_first_has_gone)
{
    Door *door;
    Window *window;
    CHECK_OK(trp_add(stage, Door, &door));
    CHECK_EQ(trp_add(stage, Window, &window), TRP_ALREADY_EXISTS);
    CHECK(!window && !trp_get(stage, Window));

    trp_dispose(door);
    CHECK_EQ(knock(stage), TRP_NOT_FOUND);
    CHECK_OK(trp_add(stage, Window, &window));
    CHECK_OK(knock(stage));
    CHECK_EQ(window->knocks, 1);
}

STAGE_TEST(dispatch, a_component_cannot_claim_what_its_actors_type_handles)
{
    Clerk *clerk;
    CHECK_OK(trp_create(stage, Clerk, &clerk));
    CHECK_EQ(trp_add(clerk, Notebook, nullptr), TRP_ALREADY_EXISTS);
    CHECK_OK(trp_add(stage, Notebook, nullptr));
}

static void lose_1100_messages(Stage *stage)
{
    trp_instance deaf = hire(FAR), doomed = hire_holding(FAR, 0);
    for (int i = 0; i < 1000; i++)
        CHECK_OK(trp_send(deaf, &(Test__Knock){}));
    CHECK_OK(perform(deaf, rest));
    for (int i = 0; i < 50; i++) {
        CHECK_OK(trp_send(doomed, NOTE(0, 1)));
        CHECK_OK(trp_send((trp_id)7, NOTE(0, 1)));
    }
}

Test(dispatch, lost_mail_is_counted_and_logged_at_a_limited_rate)
{
    stages_open(2, (trp_node_options){});
    stage_run(lose_1100_messages);
    node_stop();
    cr_assert(log_count("test.Knock was not delivered: Clerk in stage.1 has no handler"));
    cr_assert_lt(log_count("was not delivered"), 100);
    cr_assert(log_count("1100 messages in all were not delivered"));
}

static trp_status failure;

static trp_status fail(void *self)
{
    return failure;
}

STAGE_TEST(dispatch, a_handlers_error_goes_to_the_caller_or_else_to_the_log)
{
    trp_instance clerk = hire(FAR);
    failure = 1 << 16;
    CHECK_EQ(perform(clerk, fail), TRP_FAILED);
    failure = TRP_APPLICATION + 1;
    CHECK_EQ(perform(clerk, fail), TRP_APPLICATION + 1);
    cue(clerk, fail);
    AWAIT_IN_SCENE(log_count("Clerk_cue failed on Clerk in stage.1: application error (1001)"));
    CHECK_EQ(log_count("failed on"), 1);
}

static int count_clerks(Stage *stage)
{
    int count = 0;
    TRP_EACH_CHILD(stage, Clerk, clerk)
        count++;
    return count;
}

static trp_status wait_and_fail(void *self)
{
    TRP_TRY(trp_sleep_ms(1));
    return TRP_DENIED;
}

STAGE_TEST(dispatch, a_new_actor_stays_only_if_its_first_message_succeeds)
{
    trp_instance here = trp_instance_of(stage);
    CHECK_EQ(trp_call(TRP_NEW(Clerk, here), CUE(wait_and_fail), nullptr), TRP_DENIED);
    CHECK_EQ(trp_call(TRP_NEW(Clerk, here), &(Test__Knock){}, nullptr), TRP_NOT_FOUND);
    CHECK_EQ(count_clerks(stage), 0);

    CHECK_OK(trp_send(TRP_NEW(Clerk, here), NOTE(0, 1)));
    CHECK_EQ(perform(hire(NEAR), wait_and_fail), TRP_DENIED);
    CHECK_EQ(notes_taken, 1);
    CHECK_EQ(count_clerks(stage), 2);
}

STAGE_TEST(dispatch, only_an_actor_type_in_a_live_scene_can_be_made_by_mail)
{
    trp_instance far = stage_at(FAR);
    CHECK_EQ(trp_call(TRP_NEW(Door, far), &(Test__Knock){}, nullptr), TRP_INVALID_ARGUMENT);
    CHECK_EQ(trp_call(TRP_NEW(Stage, far), CUE(rest), nullptr), TRP_INVALID_ARGUMENT);
    CHECK_OK(perform(far, quit));
    CHECK_EQ(trp_call(TRP_NEW(Clerk, far), CUE(rest), nullptr), TRP_NOT_FOUND);
}
