#include <string.h>
#include <unistd.h>

#include "stage_test.h"

TestSuite(ticks, .timeout = 120);

/* Each Update writes its dancer's name, and each Late Update the capital. */
static char trace[4096];

TRP_COMPONENT(Dancer, {
    char name, brings;
    void *ousts;
});

static Dancer *add_dancer(void *stage, char name)
{
    Dancer *dancer;
    CHECK_OK(trp_create(stage, Dancer, &dancer));
    dancer->name = name;
    return dancer;
}

static void write_down(char step)
{
    size_t length = strlen(trace);
    if (length < sizeof trace - 1)
        trace[length] = step;
}

static trp_status dance(Dancer *self)
{
    write_down(self->name);
    if (self->brings)
        add_dancer(trp_scene_of(self, Stage), self->brings);
    trp_dispose(self->ousts);
    *self = (Dancer){.name = self->name};
    return self->name == 'x' ? TRP_DENIED : TRP_OK;
}
TRP_UPDATE(Dancer, dance);

static trp_status bow(Dancer *self)
{
    write_down(self->name - 'a' + 'A');
    return TRP_OK;
}
TRP_LATE_UPDATE(Dancer, bow);

static void expect_trace(const char *expected)
{
    AWAIT_IN_SCENE(strlen(trace) >= strlen(expected));
    CHECK(strncmp(trace, expected, strlen(expected)) == 0);
}

STAGE_TEST(ticks, every_update_comes_before_any_late_update_oldest_first)
{
    add_dancer(stage, 'a');
    add_dancer(stage, 'b');
    expect_trace("abABabAB");
}

STAGE_TEST(ticks, an_entity_created_in_a_tick_joins_the_next)
{
    add_dancer(stage, 'a')->brings = 'c';
    add_dancer(stage, 'b');
    expect_trace("abABabcABC");
}

STAGE_TEST(ticks, an_entity_disposed_in_a_tick_leaves_it_at_once)
{
    Dancer *a = add_dancer(stage, 'a'), *b = add_dancer(stage, 'b');
    a->ousts = add_dancer(stage, 'c');
    add_dancer(stage, 'd')->ousts = b;
    expect_trace("abdADadAD");
}

STAGE_TEST(ticks, a_failed_system_is_logged_and_the_rest_still_run)
{
    add_dancer(stage, 'x');
    add_dancer(stage, 'y');
    expect_trace("xyXYxyXY");
    AWAIT_IN_SCENE(log_count("dance failed on Dancer in stage.0: denied"));
}

STAGE_TEST(ticks, ticks_resume_in_a_scene_that_was_empty)
{
    Dancer *dancer = add_dancer(stage, 'a');
    dancer->ousts = dancer;
    expect_trace("a");
    CHECK_OK(trp_sleep_ms(10));
    add_dancer(stage, 'b');
    expect_trace("abBbB");
}

STAGE_TEST(ticks, a_rate_of_zero_never_ticks, "scenes.stage.tick_hz=0")
{
    add_dancer(stage, 'a');
    CHECK_OK(trp_sleep_ms(60));
    CHECK(!trace[0]);
}

TRP_COMPONENT(Pendulum, { atomic_uint *swings; });

static atomic_uint quick_swings, slow_swings;

static trp_status swing(Pendulum *self)
{
    ++*self->swings;
    return TRP_OK;
}
TRP_UPDATE(Pendulum, swing);

static trp_status add_pendulum(void *scene)
{
    Pendulum *pendulum;
    TRP_TRY(trp_add(scene, Pendulum, &pendulum));
    pendulum->swings =
        strcmp(trp_scene_info_of(scene)->name, "slow") ? &quick_swings : &slow_swings;
    return TRP_OK;
}

STAGE_TEST_ON(1, ticks, scenes_on_one_worker_keep_their_own_rates,
              "scenes.slow={type: Stage, tick_hz: 10}")
{
    uint64_t began_ns = trp_now_ns();
    CHECK_OK(add_pendulum(stage));
    CHECK_OK(perform(trp_scene_find("slow"), add_pendulum));
    AWAIT_IN_SCENE(slow_swings >= 2 && quick_swings > 2 * slow_swings);
    CHECK(slow_swings <= (trp_now_ns() - began_ns) / 100000000 + 2);
}

STAGE_TEST(ticks, updates_go_on_while_an_ordered_actor_waits)
{
    Clerk *clerk;
    CHECK_OK(trp_create(stage, Clerk, &clerk));
    cue(trp_instance_of(clerk), hold);
    AWAIT_IN_SCENE(holding);
    add_dancer(clerk, 'a');
    expect_trace("aAaA");
}

TRP_COMPONENT(Stopwatch, {
    int ticks, digits;
    double seconds;
});

static trp_status first_digit(Stopwatch *self)
{
    self->digits = 1;
    return TRP_OK;
}
TRP_UPDATE(Stopwatch, first_digit);

static trp_status second_digit(Stopwatch *self)
{
    self->digits = self->digits * 10 + 2;
    self->ticks++;
    self->seconds += trp_tick_seconds();
    return TRP_OK;
}
TRP_UPDATE(Stopwatch, second_digit);

STAGE_TEST(ticks, systems_of_one_kind_run_in_the_order_of_their_lines)
{
    Stopwatch *watch;
    CHECK_OK(trp_add(stage, Stopwatch, &watch));
    AWAIT_IN_SCENE(watch->ticks);
    CHECK_EQ(watch->digits, 12);
}

STAGE_TEST(ticks, a_stall_is_made_up_in_tick_seconds_and_not_by_a_burst)
{
    Stopwatch *watch;
    CHECK_OK(trp_add(stage, Stopwatch, &watch));
    AWAIT_IN_SCENE(watch->ticks);
    *watch = (Stopwatch){};
    usleep(100000);
    AWAIT_IN_SCENE(watch->seconds > 0.09);
    CHECK(watch->ticks < 10);
}
