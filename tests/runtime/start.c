/* Start handlers, and modules that must not start. */
#include <string.h>

#include "stage_test.h"

TestSuite(start, .timeout = 120);

static void expect_refusal(const char *text, trp_status status, const char *one, const char *other)
{
    trp_error error;
    cr_assert_eq(node_try_start((trp_node_options){.text = text}, &error), status);
    cr_assert(strstr(error.text, one) && strstr(error.text, other), "%s", error.text);
}

#define WITH_MODULE(name) \
    "{ modules: ['" MODULES "/lib" name ".so'], scenes: { stage: { type: Stage } } }"

Test(start, a_duplicate_opcode_is_refused_naming_both_messages)
{
    expect_refusal(WITH_MODULE("same_opcode"), TRP_INVALID_ARGUMENT, "test.Note", "rival.Memo");
}

Test(start, two_handlers_on_one_type_are_refused_naming_both)
{
    expect_refusal(WITH_MODULE("same_handler"), TRP_INVALID_ARGUMENT,
                   "Clerk_note (cast.c:", "steal_note (same_handler.c:");
}

Test(start, two_layouts_of_one_type_are_refused_naming_both)
{
    expect_refusal(WITH_MODULE("same_type"), TRP_INVALID_ARGUMENT,
                   "Clerk (cast.h:", "Clerk (same_type.c:");
}

/* Its zone is the status with which it starts. */
TRP_SCENE(Act, { bool started; });

static atomic_uint acts_started, acts_ticked, acts_ended;

static trp_status start_act(Act *self)
{
    const trp_scene_info *info = trp_scene_info_of(self);
    CHECK_EQ(trp_scene_count(Act), 4);
    CHECK_OK(trp_sleep_ms(5 - info->index));
    CHECK_EQ(acts_started++, info->index);
    self->started = true;
    return info->zone;
}
TRP_SCENE_START(Act, start_act);

static trp_status tick_act(Act *self)
{
    CHECK(self->started);
    acts_ticked |= 1U << trp_scene_info_of(self)->index;
    return TRP_OK;
}
TRP_UPDATE(Act, tick_act);

static trp_status end_act(Act *self)
{
    acts_ended++;
    return TRP_OK;
}
TRP_DESTROY(Act, end_act);

Test(start, start_handlers_run_in_turn_when_every_scene_exists_and_before_its_ticks)
{
    node_start("{ workers: 3, scenes: { act: { type: Act, count: 4, tick_hz: 1000 } } }");
    cr_assert_eq(acts_started, 4);
    AWAIT(acts_ticked == 0xf);
    node_stop();
}

Test(start, a_failed_start_handler_fails_the_node_and_ends_every_scene)
{
    expect_refusal("{ workers: 2, scenes: { act: { type: Act, count: 4, zone: 3 } } }", TRP_FAILED,
                   "act.0", "denied");
    cr_assert(acts_started == 1 && acts_ticked == 0 && acts_ended == 4);
}
