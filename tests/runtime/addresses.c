/* An address or a call's number never comes to mean something else. */
#include "stage_test.h"

TestSuite(addresses, .timeout = 120);

STAGE_TEST(addresses, zero_is_nobody)
{
    CHECK_EQ(trp_send((trp_instance){}, NOTE(0, 1)), TRP_NOT_FOUND);
    CHECK_EQ(trp_send((trp_id)0, NOTE(0, 1)), TRP_NOT_FOUND);
    CHECK_EQ(trp_send_wait(TRP_NEW(Clerk, (trp_instance){}), NOTE(0, 1)), TRP_NOT_FOUND);
    CHECK_EQ(perform((trp_instance){}, rest), TRP_NOT_FOUND);
}

static void reuse_slots_and_calls(Stage *stage)
{
    trp_instance ended[20];
    for (int i = 0; i < 20; i++) {
        ended[i] = hire(FAR);
        for (int j = 0; j < i; j++)
            CHECK_EQ(perform(ended[j], rest), TRP_NOT_FOUND);
        CHECK_OK(perform(ended[i], quit));
        CHECK_OK(trp_sleep_ms(1)); /* A slot is freed between steps. */
    }
}

STAGE_TEST(addresses, a_stale_instance_does_not_reach_the_slots_next_actor)
{
    reuse_slots_and_calls(stage);
}

static trp_instance slow_clerk;
static atomic_uint answer_heard;

static trp_status ask_slow_clerk(void *self)
{
    Test__Answer answer;
    CHECK_OK(trp_call(slow_clerk, ASK(0, 77), &answer));
    answer_heard = answer.number;
    return TRP_OK;
}

static void pass_the_limit_with_a_call_open(Stage *stage)
{
    slow_clerk = hire_holding(FAR, 0);
    cue(hire(NEAR), ask_slow_clerk);
    reuse_slots_and_calls(stage);
    CHECK_EQ(answer_heard, 0);
    released = true;
    AWAIT_IN_SCENE(answer_heard == 77);
}

Test(addresses, counters_pass_their_limit_without_mixing_anything_up)
{
    stages_open(2, (trp_node_options){.first_generation = UINT32_MAX - 2});
    stage_run(pass_the_limit_with_a_call_open);
    node_stop();
}

static trp_instance stale;

static void hire_and_call_the_last_runs_clerk(Stage *stage)
{
    trp_instance clerk = hire(FAR);
    CHECK_EQ(perform(stale, rest), TRP_NOT_FOUND);
    stale = clerk;
}

Test(addresses, an_instance_from_before_a_restart_reaches_nobody)
{
    for (int run = 0; run < 2; run++) {
        stages_open(2, (trp_node_options){.first_generation = 1});
        stage_run(hire_and_call_the_last_runs_clerk);
        node_stop();
    }
}

STAGE_TEST_ON_1_2_8(addresses, a_scene_is_found_by_name_and_type_until_it_ends)
{
    CHECK_EQ(trp_scene_count(Stage), STAGES);
    CHECK(trp_instance_equal(trp_scene_find("stage.0"), trp_instance_of(stage)));
    CHECK(trp_instance_equal(trp_scene_find("stage.5"), trp_scene_at(Stage, 5)));
    CHECK(!trp_scene_find("stage").handle && !trp_scene_at(Stage, STAGES).handle);

    CHECK_OK(perform(trp_scene_find("stage.5"), quit));
    AWAIT_IN_SCENE(!trp_scene_find("stage.5").handle);
    CHECK_EQ(trp_scene_count(Stage), STAGES - 1);
    CHECK(trp_instance_equal(trp_scene_find("stage.6"), trp_scene_at(Stage, 5)));
}
