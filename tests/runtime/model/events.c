/* Events and queries. */
#include <string.h>

#include "runtime/stage_test.h"
#include "trace.h"

TestSuite(events, .timeout = 120);

TRP_SCENE(Tower, {});
TAKES_CUES(Tower);

TRP_VALUE(Bell, {
    int strokes;
    trp_status outcome;
});

static trp_status on_stage_first(Stage *scene, const Bell *bell)
{
    trace("stage%d", bell->strokes);
    return bell->outcome;
}
TRP_ON(Stage, Bell, on_stage_first);

static trp_status in_tower(Tower *scene, const Bell *bell)
{
    trace("tower%d", bell->strokes);
    return TRP_OK;
}
TRP_ON(Tower, Bell, in_tower);

static trp_status anywhere(trp_any_scene *scene, const Bell *bell)
{
    trace("%s", trp_scene_info_of(scene)->name);
    return bell->outcome ? TRP_FAILED : TRP_OK;
}
TRP_ON(trp_any_scene, Bell, anywhere);

static trp_status on_stage_last(Stage *scene, const Bell *bell)
{
    trace("last");
    return TRP_OK;
}
TRP_ON(Stage, Bell, on_stage_last);

static trp_status ring_twice(void *self)
{
    trp_publish(self, Bell, .strokes = 2);
    return TRP_OK;
}

STAGE_TEST(events, handlers_for_the_scenes_type_and_for_any_run_in_the_order_of_their_lines)
{
    Clerk *clerk;
    CHECK_OK(trp_create(stage, Clerk, &clerk));
    trp_publish(clerk, Bell, .strokes = 1);
    EXPECT_TRACE("stage1 stage.0 last");
    trp_instance tower;
    CHECK_OK(trp_scene_create(Tower, &tower, .name = "belfry"));
    CHECK_OK(perform(tower, ring_twice));
    EXPECT_TRACE("tower2 belfry");
}

TRP_VALUE(Silence, {});

STAGE_TEST(events, an_event_may_have_no_handler)
{
    trp_publish(stage, Silence);
    CHECK_OK(trp_publish_wait(stage, Silence));
}

STAGE_TEST(events, a_failure_is_logged_with_scene_entity_and_name_and_the_rest_still_run)
{
    Clerk *clerk;
    CHECK_OK(trp_create(stage, Clerk, &clerk, .id = 12));
    trp_publish(clerk, Bell, .outcome = TRP_DENIED);
    EXPECT_TRACE("stage0 stage.0 last");
    AWAIT_IN_SCENE(log_count("Stage.Bell.on_stage_first failed on Clerk 12 in stage.0: denied"));
    AWAIT_IN_SCENE(log_count("Bell.anywhere failed on Clerk 12 in stage.0"));
}

STAGE_TEST(events, publish_wait_runs_them_all_and_returns_the_first_failure)
{
    CHECK_EQ(trp_publish_wait(stage, Bell, .outcome = TRP_DENIED), TRP_DENIED);
    EXPECT_TRACE("stage0 stage.0 last");
    AWAIT_IN_SCENE(log_count("Stage.Bell.on_stage_first failed on Stage in stage.0: denied"));
}

TRP_VALUE(Nap, { alignas(64) int number; });
static unsigned naps;

static trp_status nap_patiently(Stage *scene, const Nap *nap)
{
    CHECK_EQ((uintptr_t)nap % alignof(Nap), 0);
    trace("<%d", nap->number);
    TRP_TRY(trp_next_tick());
    trace("%d>", nap->number);
    naps++;
    return TRP_OK;
}
TRP_ON_WAITING(Stage, Nap, nap_patiently);

static trp_status try_to_nap(Stage *scene, const Nap *nap)
{
    trace(trp_sleep_ms(1) == TRP_CANNOT_WAIT ? "refused" : "slept");
    return TRP_OK;
}
TRP_ON(Stage, Nap, try_to_nap);

STAGE_TEST(events, publish_never_waits_and_a_waiting_handler_runs_later_with_a_copy)
{
    trp_publish(stage, Nap, .number = 1);
    EXPECT_TRACE("refused");
    AWAIT_IN_SCENE(naps == 1);
    EXPECT_TRACE("<1 1>");
}

STAGE_TEST(events, publish_wait_waits_for_each_handler_in_turn)
{
    CHECK_OK(trp_publish_wait(stage, Nap, .number = 2));
    EXPECT_TRACE("<2 2> slept");
}

TRP_COMPONENT(Alarm, {});

static trp_status go_off(Alarm *self)
{
    CHECK_EQ(trp_publish_wait(self, Nap, .number = 3), TRP_CANNOT_WAIT);
    trp_publish(self, Nap, .number = 4);
    return TRP_OK;
}
TRP_DESTROY(Alarm, go_off);

STAGE_TEST(events, a_system_can_publish_and_a_waiting_handler_outlives_the_publisher)
{
    Alarm *alarm;
    CHECK_OK(trp_add(stage, Alarm, &alarm));
    trp_dispose(alarm);
    AWAIT_IN_SCENE(naps == 1);
    EXPECT_TRACE("refused <4 4>");
}

TRP_VALUE(Siege, {});

static trp_status hold_out(Stage *scene, const Siege *siege)
{
    trp_status status = hold(scene);
    trace("%s", trp_disposed(scene) ? "fallen" : "standing");
    return status;
}
TRP_ON_WAITING(Stage, Siege, hold_out);

static trp_status celebrate(Stage *scene, const Siege *siege)
{
    trace("too-late");
    return TRP_OK;
}
TRP_ON(Stage, Siege, celebrate);

static trp_status lay_siege(void *self)
{
    CHECK_EQ(trp_publish_wait(self, Siege), TRP_CANCELLED);
    CHECK_EQ(trp_publish_wait(self, Siege), TRP_CANCELLED);
    notes_taken++;
    return TRP_OK;
}

static void interrupt_siege(script *how)
{
    cue(hire(FAR), lay_siege);
    AWAIT_IN_SCENE(holding);
    CHECK_OK(perform(stage_at(FAR), how));
    AWAIT_IN_SCENE(notes_taken);
}

STAGE_TEST(events, publish_wait_stops_when_the_publisher_is_cancelled)
{
    interrupt_siege(dismiss_clerks);
    EXPECT_TRACE("standing");
}

STAGE_TEST(events, a_handler_can_read_its_scene_after_a_wait_in_which_that_ended)
{
    interrupt_siege(quit);
    EXPECT_TRACE("fallen");
}

TRP_QUERY(Damage, int, { int level; });
TRP_QUERY(Price, double, {});

enum {
    FIST,
    FIREBALL,
    DUD = INT32_MAX,
};

static trp_status punch(void *entity, const Damage *damage, int *points)
{
    *points = damage->level + (int)trp_id_of(entity);
    return TRP_OK;
}
TRP_INVOKED(Damage, FIST, punch);

static trp_status chant(void *entity, const Damage *damage, int *points)
{
    TRP_TRY(trp_sleep_ms(1));
    *points = damage->level * 10;
    return TRP_OK;
}
TRP_INVOKED(Damage, FIREBALL, chant);

static trp_status fizzle(void *entity, const Damage *damage, int *points)
{
    return TRP_APPLICATION;
}
TRP_INVOKED(Damage, DUD, fizzle);

static trp_status appraise(void *entity, const Price *price, double *coins)
{
    *coins = 0.5;
    return TRP_OK;
}
TRP_INVOKED(Price, FIST, appraise);

STAGE_TEST(events, invoke_runs_the_one_handler_for_its_query_and_key)
{
    Clerk *clerk;
    CHECK_OK(trp_create(stage, Clerk, &clerk, .id = 100));
    int points;
    double coins;
    CHECK_OK(trp_invoke(clerk, Damage, FIST, &points, .level = 3));
    CHECK_EQ(points, 103);
    CHECK_OK(trp_invoke(stage, Damage, FIREBALL, &points, .level = 3));
    CHECK_EQ(points, 30);
    CHECK_OK(trp_invoke(stage, Price, FIST, &coins));
    CHECK(coins == 0.5);
    CHECK_EQ(trp_invoke(stage, Damage, DUD, &points), TRP_APPLICATION);
    CHECK_EQ(trp_invoke(stage, Price, FIREBALL, &coins), TRP_NOT_FOUND);
}

TRP_COMPONENT(Wand, { trp_status cast; });

static trp_status cast_at_once(Wand *self)
{
    self->cast = trp_invoke(self, Damage, FIREBALL, &(int){});
    return TRP_OK;
}
TRP_AWAKE(Wand, cast_at_once);

STAGE_TEST(events, an_invoked_handler_cannot_wait_if_its_invoker_cannot)
{
    Wand *wand;
    CHECK_OK(trp_add(stage, Wand, &wand));
    CHECK_EQ(wand->cast, TRP_CANNOT_WAIT);
}

Test(events, two_handlers_for_one_key_stop_start_up)
{
    trp_error error;
    trp_node_options options = {.text =
                                    "{ modules: ['" SAME_KEY "'], scenes: {a: {type: Stage}} }"};
    CHECK_EQ(node_try_start(options, &error), TRP_INVALID_ARGUMENT);
    CHECK(strstr(error.text, "appraise (events.c") && strstr(error.text, "haggle (same_key.c"));
}
