/* When each kind of system runs. ../ticks.c has more on Update and LateUpdate. */
#include "systems.h"

#include <sys/resource.h>
#include <unistd.h>

#include "runtime/stage_test.h"
#include "trace.h"

TestSuite(systems, .timeout = 120);

#define TRACES(DECLARE, Type, step)             \
    static trp_status Type##_##step(Type *self) \
    {                                           \
        trace(#Type "." #step);                 \
        return TRP_OK;                          \
    }                                           \
    DECLARE(Type, Type##_##step)

/* Each is disposed after two ticks, so that a trace does not depend on how late it is read. */
#define LIVES_TWO_TICKS(Type)                   \
    TRP_COMPONENT(Type, { int ticks; });        \
    TRP_TRANSIENT(Type);                        \
    TRACES(TRP_AWAKE, Type, awake);             \
    TRACES(TRP_DESERIALIZE, Type, deserialize); \
    TRACES(TRP_START, Type, start);             \
    TRACES(TRP_UPDATE, Type, update);           \
    TRACES(TRP_DESTROY, Type, destroy);         \
    static trp_status Type##_late(Type *self)   \
    {                                           \
        trace(#Type ".late");                   \
        if (++self->ticks == 2)                 \
            trp_dispose(self);                  \
        return TRP_OK;                          \
    }                                           \
    TRP_LATE_UPDATE(Type, Type##_late)

LIVES_TWO_TICKS(Moth);
LIVES_TWO_TICKS(Fly);

static void pass_ticks(int count)
{
    while (count--)
        CHECK_OK(trp_next_tick());
}

STAGE_TEST(systems, start_runs_once_before_any_update_and_types_take_turns_as_declared)
{
    CHECK_OK(trp_create(stage, Fly, nullptr));
    CHECK_OK(trp_add(stage, Moth, nullptr));
    EXPECT_TRACE("Fly.awake Moth.awake");
    pass_ticks(3);
    EXPECT_TRACE("Moth.start Fly.start Moth.update Fly.update Moth.late Fly.late "
                 "Moth.update Fly.update Moth.late Moth.destroy Fly.late Fly.destroy");
}

STAGE_TEST(systems, one_disposed_before_its_first_tick_never_starts)
{
    Moth *moth;
    CHECK_OK(trp_create(stage, Moth, &moth));
    trp_dispose(moth);
    pass_ticks(2);
    EXPECT_TRACE("Moth.awake Moth.destroy");
}

STAGE_TEST(systems, deserialize_takes_the_place_of_awake)
{
    Moth *moth;
    ProtobufCBinaryData bytes;
    trp_error error;
    CHECK_OK(trp_create(stage, Moth, &moth));
    CHECK_OK(trp_pack(moth, &bytes, &error));
    trp_dispose(moth);
    EXPECT_TRACE("Moth.awake Moth.destroy");
    CHECK_OK(trp_unpack(stage, Moth, nullptr, bytes, &error));
    pass_ticks(3);
    EXPECT_TRACE("Moth.deserialize Moth.start Moth.update Moth.late Moth.update Moth.late "
                 "Moth.destroy");
}

/* It lays a moth in the phase that its field names. */
TRP_COMPONENT(Nest, { int lays_in; });

#define LAYS(DECLARE, phase)                           \
    static trp_status lay_in_##phase(Nest *self)       \
    {                                                  \
        if (self->lays_in == (phase))                  \
            CHECK_OK(trp_create(self, Moth, nullptr)); \
        if ((phase) == 2 && self->lays_in >= 0) {      \
            trace("tick-over");                        \
            self->lays_in = -1;                        \
        }                                              \
        return TRP_OK;                                 \
    }                                                  \
    DECLARE(Nest, lay_in_##phase)

LAYS(TRP_START, 0);
LAYS(TRP_UPDATE, 1);
LAYS(TRP_LATE_UPDATE, 2);

STAGE_TEST(systems, one_created_in_any_phase_of_a_tick_has_no_part_in_that_tick)
{
    for (int phase = 0; phase < 3; phase++) {
        Nest *nest;
        CHECK_OK(trp_create(stage, Nest, &nest));
        nest->lays_in = phase;
        pass_ticks(4);
        EXPECT_TRACE("Moth.awake tick-over Moth.start Moth.update Moth.late Moth.update Moth.late "
                     "Moth.destroy");
    }
}

TRP_COMPONENT(Egg, {});
TRP_VALUE(Size, { int grams; });
TRP_VALUE(Colour, { const char *name; });
TRP_VALUE(Smell, {});

TRACES(TRP_AWAKE, Egg, awake);

static trp_status weigh(Egg *self, const Size *size)
{
    trace("%d", size->grams);
    return TRP_OK;
}
TRP_AWAKE_WITH(Egg, Size, weigh);

static trp_status paint(Egg *self, const Colour *colour)
{
    trace("%s", colour->name);
    return TRP_OK;
}
TRP_AWAKE_WITH(Egg, Colour, paint);

STAGE_TEST(systems, awake_with_arguments_runs_only_for_its_type_of_them)
{
    Egg *egg;
    CHECK_OK(trp_create(stage, Egg, &egg, TRP_WITH(Size, .grams = 60), .id = 5));
    CHECK(trp_child(stage, Egg, 5) == egg);
    CHECK_OK(trp_add(egg, Egg, nullptr, TRP_WITH(Colour, "brown")));
    CHECK_OK(trp_create(stage, Egg, nullptr));
    CHECK_EQ(trp_create(stage, Egg, &egg, TRP_WITH(Smell)), TRP_INVALID_ARGUMENT);
    CHECK(!egg);
    EXPECT_TRACE("Egg.awake 60 Egg.awake brown Egg.awake");
}

static trp_status sing_first(Chorus *self)
{
    trace("first");
    trp_changed(self);
    return TRP_OK;
}
TRP_CHANGE(Chorus, sing_first);
TRACES(TRP_CHANGE, Chorus, second);

STAGE_TEST(systems, change_runs_at_once_by_file_and_line_but_not_within_itself_or_after_disposal)
{
    Chorus *chorus;
    CHECK_OK(trp_create(stage, Chorus, &chorus));
    for (int i = 0; i < 2; i++) {
        trp_changed(chorus);
        EXPECT_TRACE("first Chorus.second third");
    }
    trp_dispose(chorus);
    trp_changed(chorus);
    EXPECT_TRACE("");
}

/* Every kind of system tries to wait, and so fails. Another of the same kind follows it. */
TRP_COMPONENT(Dreamer, {});
TRP_TRANSIENT(Dreamer);
static unsigned kinds_that_went_on;

#define TRIES_TO_WAIT(DECLARE, kind)                 \
    static trp_status doze_in_##kind(Dreamer *self)  \
    {                                                \
        return trp_sleep_ms(1);                      \
    }                                                \
    DECLARE(Dreamer, doze_in_##kind);                \
    static trp_status go_on_in_##kind(Dreamer *self) \
    {                                                \
        static bool has_run;                         \
        kinds_that_went_on += !has_run;              \
        has_run = true;                              \
        return TRP_OK;                               \
    }                                                \
    DECLARE(Dreamer, go_on_in_##kind)

TRIES_TO_WAIT(TRP_AWAKE, awake);
TRIES_TO_WAIT(TRP_START, start);
TRIES_TO_WAIT(TRP_UPDATE, update);
TRIES_TO_WAIT(TRP_LATE_UPDATE, late_update);
TRIES_TO_WAIT(TRP_CHANGE, change);
TRIES_TO_WAIT(TRP_DESERIALIZE, deserialize);
TRIES_TO_WAIT(TRP_LOAD, load);
TRIES_TO_WAIT(TRP_DESTROY, destroy);

STAGE_TEST(systems, none_can_wait_and_a_failure_is_logged_with_scene_entity_and_name)
{
    Dreamer *dreamer;
    ProtobufCBinaryData bytes;
    trp_error error;
    CHECK_OK(trp_create(stage, Dreamer, &dreamer, .id = 12));
    trp_changed(dreamer);
    pass_ticks(1);
    CHECK_OK(trp_reload(nullptr, &(trp_reload_report){}));
    CHECK_OK(trp_pack(dreamer, &bytes, &error));
    trp_dispose(dreamer);
    CHECK_OK(trp_unpack(stage, Dreamer, nullptr, bytes, &error));

    const char *kinds[] = {"awake",  "start",       "update", "late_update",
                           "change", "deserialize", "load",   "destroy"};
    CHECK_EQ(kinds_that_went_on, 8);
    for (int i = 0; i < 8; i++) {
        const char *line = trp_format("doze_in_%s failed on Dreamer 12 in stage.0: %s", kinds[i],
                                      trp_status_text(TRP_CANNOT_WAIT));
        AWAIT_IN_SCENE(log_count(line));
    }
}

static long sleeps_so_far(void)
{
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_nvcsw;
}

Test(systems, a_scene_with_nothing_left_to_run_stops_ticking_until_a_reload_adds_an_update)
{
    node_start("{ workers: 1, modules: ['" GARDEN
               "'], scenes: {a: {type: Garden, tick_hz: 1000}} }");
    AWAIT(log_count("sprouted"));
    long before = sleeps_so_far();
    usleep(200000);
    CHECK(sleeps_so_far() - before < 50);
    CHECK_OK(trp_node_reload(test_node, BLOOMING_GARDEN, &(trp_reload_report){}));
    AWAIT(log_count("bloomed") > 1);
    node_stop();
    CHECK_EQ(log_count("sprouted"), 1);
}
