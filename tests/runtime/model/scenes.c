/* Scenes that are created and disposed while the node runs. */
#include <string.h>

#include "runtime/stage_test.h"
#include "support/seed.h"
#include "trace.h"

TestSuite(scenes, .timeout = 120);

/* It ticks once, to show when it began to. */
TRP_SCENE(Cave, { bool has_ticked; });
TAKES_CUES(Cave);

static script *_Atomic starting = rest;
static atomic_bool tracing;
static atomic_uint caves, caves_ticked;

#define TRACE(...) (tracing ? trace(__VA_ARGS__) : (void)0)

static trp_status dig(Cave *self)
{
    TRACE("awake");
    caves++;
    return TRP_OK;
}
TRP_AWAKE(Cave, dig);

static trp_status furnish(Cave *self, const Test__Parcel *parcel, Test__Receipt *receipt)
{
    TRP_TRY(trp_sleep_ms(3));
    TRACE("%s", parcel->contents->label);
    return TRP_OK;
}
TRP_HANDLER(Cave, Test__Parcel, furnish);

static trp_status start(Cave *self)
{
    TRP_TRY(starting(self));
    TRACE("start");
    return TRP_OK;
}
TRP_SCENE_START(Cave, start);

static trp_status announce(Cave *scene, const trp_scene_created *event)
{
    TRACE("created");
    return TRP_OK;
}
TRP_ON(Cave, trp_scene_created, announce);

static trp_status drip(Cave *self)
{
    if (!self->has_ticked) {
        TRACE("tick");
        caves_ticked++;
    }
    self->has_ticked = true;
    return TRP_OK;
}
TRP_UPDATE(Cave, drip);

static trp_status collapse(Cave *self)
{
    caves--;
    return TRP_OK;
}
TRP_DESTROY(Cave, collapse);

static trp_status nap(void *self)
{
    return trp_sleep_ms(3);
}

static trp_status create_in_full(void *self)
{
    Test__Parcel parcel = {.contents = &(Test__Contents){.label = "message"}};
    return trp_scene_create(Cave, nullptr, .tick_hz = 1000, TRP_START_WITH(&parcel));
}

STAGE_TEST_ON_1_2_8(scenes, awake_the_message_the_start_handler_and_the_event_come_before_a_tick)
{
    tracing = true;
    starting = nap;
    for (unsigned creator = 0; creator < 3; creator++) {
        CHECK_OK(perform(hire(creator), create_in_full));
        AWAIT_IN_SCENE(caves_ticked == creator + 1);
        EXPECT_TRACE("awake message start created tick");
    }
}

static atomic_uint stages_announced;

static trp_status count_stage(Stage *scene, const trp_scene_created *event)
{
    stages_announced++;
    return TRP_OK;
}
TRP_ON(Stage, trp_scene_created, count_stage);

STAGE_TEST(scenes, those_of_the_configuration_have_the_event_too)
{
    CHECK_EQ(stages_announced, STAGES);
}

static trp_scene_info seen;
static trp_id seen_id;
static trp_instance seen_sender;

static trp_status look_around(void *self)
{
    seen = *trp_scene_info_of(self);
    seen_id = trp_id_of(self);
    seen_sender = trp_sender();
    return TRP_OK;
}

STAGE_TEST_ON(4, scenes, a_scene_is_as_its_options_say)
{
    starting = look_around;
    trp_instance cave;
    CHECK_OK(trp_scene_create(Cave, &cave, .name = "deep", .id = 77, .zone = 5, .tick_hz = 60,
                              .worker = TRP_WORKER(3), .parent = stage_at(FAR)));
    CHECK(strcmp(seen.name, "deep") == 0 && seen_id == 77 && seen.zone == 5 && seen.tick_hz == 60);
    CHECK(seen.worker == 3 && seen.worker_count == 4);
    CHECK(trp_instance_equal(seen.parent, stage_at(FAR)));
    CHECK(trp_instance_equal(seen_sender, stage_at(NEAR)));

    CHECK_OK(trp_scene_create(Cave, &cave, .worker = TRP_WORKER(0)));
    CHECK(seen.worker == 0 && seen.tick_hz == TRP_DEFAULT_TICK_HZ && !seen.parent.place);
    CHECK(trp_instance_equal(trp_scene_find(seen.name), cave));
    CHECK_OK(trp_scene_create(Cave, &cave, .tick_hz = TRP_NO_TICKS));
    CHECK_EQ(seen.tick_hz, 0);
}

TRP_COMPONENT(Digger, { trp_status status; });

static trp_status dig_in_a_system(Digger *self)
{
    self->status = trp_scene_create(Cave, nullptr);
    return TRP_OK;
}
TRP_AWAKE(Digger, dig_in_a_system);

STAGE_TEST(scenes, bad_options_are_refused_and_nothing_is_made)
{
    trp_instance cave = stage_at(NEAR);
    CHECK_EQ(trp_scene_create(Clerk, &cave), TRP_INVALID_ARGUMENT);
    CHECK(!cave.place);
    CHECK_EQ(trp_scene_create(Cave, &cave, .worker = TRP_WORKER(2)), TRP_INVALID_ARGUMENT);
    CHECK_EQ(trp_scene_create(Cave, &cave, .tick_hz = TRP_MAX_TICK_HZ + 1), TRP_INVALID_ARGUMENT);
    CHECK_EQ(trp_scene_create(Cave, &cave, .name = ""), TRP_INVALID_ARGUMENT);
    CHECK_EQ(trp_scene_create(Cave, &cave, .name = trp_format("%*s", TRP_MAX_SCENE_NAME + 1, "x")),
             TRP_INVALID_ARGUMENT);
    CHECK_EQ(trp_scene_create(Cave, &cave, .name = "stage.1"), TRP_ALREADY_EXISTS);
    Test__Contents huge = {.data = {TRP_MAX_MESSAGE_BYTES, trp_alloc(TRP_MAX_MESSAGE_BYTES)}};
    CHECK_EQ(trp_scene_create(Cave, &cave, TRP_START_WITH(&(Test__Parcel){.contents = &huge})),
             TRP_TOO_LARGE);
    Digger *digger;
    CHECK_OK(trp_add(stage, Digger, &digger));
    CHECK_EQ(digger->status, TRP_CANNOT_WAIT);
    CHECK_EQ(caves, 0);
}

STAGE_TEST(scenes, creating_one_leaves_nothing_in_the_arena)
{
    trp_arena_position mark = trp_arena_mark();
    CHECK_OK(create_in_full(stage));
    CHECK(trp_arena_mark() == mark);
}

static trp_instance in_order[3];

static trp_status expect_the_three(void *self)
{
    CHECK(trp_instance_equal(trp_scene_find("cave2"), in_order[2]));
    CHECK_EQ(trp_scene_count(Cave), 3);
    for (unsigned i = 0; i < 3; i++) {
        CHECK(trp_instance_equal(trp_scene_at(Cave, i), in_order[i]));
        CHECK(trp_instance_equal(trp_scene_for(Cave, (UINT64_C(3) << 40) + i), in_order[i]));
    }
    CHECK(!trp_scene_at(Cave, 3).place);
    return TRP_OK;
}

static trp_status await_loss_of_the_second(void *self)
{
    AWAIT_IN_SCENE(!trp_scene_find("cave1").place);
    CHECK(trp_scene_count(Cave) == 2 && trp_instance_equal(trp_scene_at(Cave, 1), in_order[2]));
    return TRP_OK;
}

static void perform_everywhere(script *part)
{
    for (unsigned i = 0; i < STAGES; i++)
        CHECK_OK(perform(stage_at(i), part));
}

STAGE_TEST_ON_1_2_8(scenes, every_worker_finds_them_oldest_first_until_they_end)
{
    CHECK(!trp_scene_for(Cave, 7).place);
    for (unsigned i = 0; i < 3; i++)
        CHECK_OK(trp_scene_create(Cave, &in_order[i], .name = trp_format("cave%u", i)));
    perform_everywhere(expect_the_three);
    trp_scene_dispose(in_order[1]);
    perform_everywhere(await_loss_of_the_second);
}

STAGE_TEST(scenes, disposal_follows_earlier_mail_and_is_safe_to_repeat_and_on_what_is_no_scene)
{
    trp_instance cave, clerk = hire(FAR);
    CHECK_OK(trp_scene_create(Cave, &cave));
    cue(cave, nap);
    CHECK_OK(trp_send(TRP_NEW(Clerk, cave), NOTE(0, 1)));
    trp_scene_dispose(cave);
    trp_scene_dispose(cave);
    trp_scene_dispose(clerk);
    trp_scene_dispose((trp_instance){});
    CHECK_EQ(perform(cave, rest), TRP_NOT_FOUND);
    CHECK(caves == 0 && notes_taken == 1);
    CHECK_OK(perform(clerk, rest));
}

static trp_status create_a_line_of_children(void *self)
{
    return caves < 6 ? trp_scene_create(Cave, nullptr, .parent = trp_instance_of(self)) : TRP_OK;
}

STAGE_TEST_ON_1_2_8(scenes, children_end_with_their_parent_which_may_be_any_actor)
{
    starting = create_a_line_of_children;
    trp_instance clerk = hire(FAR);
    CHECK_OK(perform(clerk, create_a_line_of_children));
    CHECK_EQ(trp_scene_count(Cave), 6);
    CHECK_OK(perform(clerk, quit));
    AWAIT_IN_SCENE(caves == 0 && trp_scene_count(Cave) == 0);

    starting = rest;
    trp_status status = trp_scene_create(Cave, nullptr, .parent = clerk);
    CHECK(status == TRP_OK || status == TRP_NOT_FOUND);
    AWAIT_IN_SCENE(caves == 0);
}

static trp_status watch_parent_briefly(void *self)
{
    trp_instance parent = trp_scene_info_of(self)->parent;
    CHECK(!trp_watch_of(self, parent).handle);
    trp_watch_handle watch = trp_watch(self, parent);
    CHECK_EQ(trp_watch_of(self, parent).handle, watch.handle);
    trp_unwatch(watch);
    return TRP_OK;
}

STAGE_TEST(scenes, a_watch_on_its_parent_is_apart_from_the_one_that_ends_a_child)
{
    starting = watch_parent_briefly;
    trp_instance clerk = hire(FAR);
    CHECK_OK(trp_scene_create(Cave, nullptr, .parent = clerk));
    CHECK_OK(perform(clerk, quit));
    AWAIT_IN_SCENE(caves == 0);
}

static trp_status refuse(void *self)
{
    return TRP_DENIED;
}

static trp_status fail_then_succeed(void *self)
{
    trp_instance cave;
    starting = refuse;
    CHECK_EQ(trp_scene_create(Cave, &cave, .name = "pit"), TRP_DENIED);
    CHECK(!cave.place && caves == 0 && !trp_scene_find("pit").place);
    starting = rest;
    CHECK_EQ(trp_scene_create(Cave, &cave, .name = "pit", TRP_START_WITH(CUE(refuse))), TRP_DENIED);
    CHECK_EQ(trp_scene_create(Cave, &cave, .name = "pit", TRP_START_WITH(&(Test__Knock){})),
             TRP_NOT_FOUND);
    CHECK_EQ(caves, 0);
    CHECK_OK(trp_scene_create(Cave, &cave, .name = "pit"));
    return perform(cave, quit);
}

STAGE_TEST_ON_1_2_8(scenes, a_failed_start_leaves_nothing_and_a_name_is_free_once_its_scene_ends)
{
    for (unsigned creator = 0; creator < 3 * STAGES; creator++)
        CHECK_OK(perform(hire(creator), fail_then_succeed));
}

static trp_status create_until_cancelled(void *self)
{
    CHECK_EQ(trp_scene_create(Cave, nullptr, .name = "slow"), TRP_CANCELLED);
    return TRP_OK;
}

STAGE_TEST(scenes, one_that_is_starting_has_its_name_but_is_not_found_and_ends_with_its_creator)
{
    starting = hold;
    cue(hire(FAR), create_until_cancelled);
    AWAIT_IN_SCENE(holding);
    CHECK_EQ(trp_scene_create(Cave, nullptr, .name = "slow"), TRP_ALREADY_EXISTS);
    CHECK(!trp_scene_find("slow").place);
    CHECK_OK(perform(stage_at(FAR), dismiss_clerks));
    AWAIT_IN_SCENE(caves == 0);
}

STAGE_TEST(scenes, a_start_that_overstays_is_cut_short)
{
    starting = hold;
    while (!holding)
        CHECK_EQ(trp_scene_create(Cave, nullptr, .timeout_ms = 20), TRP_TIMED_OUT);
    AWAIT_IN_SCENE(caves == 0);
}

static trp_status call_creator(void *self)
{
    return perform(trp_sender(), rest);
}

STAGE_TEST(scenes, a_start_that_calls_its_waiting_creator_is_a_deadlock)
{
    starting = call_creator;
    CHECK_EQ(perform(hire(FAR), create_in_full), TRP_DEADLOCK);
    CHECK_EQ(caves, 0);
}

static trp_status stay_busy(void *self)
{
    for (uint64_t until_ns = trp_now_ns() + 1000000; trp_now_ns() < until_ns;)
        continue;
    return released ? TRP_OK : trp_send(trp_instance_of(self), CUE(stay_busy));
}

static uint32_t worker_of_a_new_cave(void)
{
    starting = look_around;
    CHECK_OK(trp_scene_create(Cave, nullptr, .tick_hz = TRP_NO_TICKS));
    return seen.worker;
}

STAGE_TEST(scenes, new_ones_go_to_each_idle_worker)
{
    for (unsigned used = 0; used != 3;) {
        used |= 1U << worker_of_a_new_cave();
        CHECK_OK(trp_sleep_ms(10));
    }
}

STAGE_TEST(scenes, new_ones_avoid_a_busy_worker_even_if_it_has_fewer)
{
    for (int i = 0; i < 200; i++)
        CHECK_OK(trp_scene_create(Cave, nullptr, .worker = TRP_WORKER(0), .tick_hz = TRP_NO_TICKS));
    cue(hire(FAR), stay_busy);
    for (int tries = 0; worker_of_a_new_cave() != 0; tries++) {
        CHECK(tries < 150);
        CHECK_OK(trp_sleep_ms(50));
    }
    released = true;
}

/* Creators on every worker fight over a few names, while starts fail, stall and are abandoned. */

enum {
    NAMES = 6,
    CHURNS = 150,
};

static atomic_uint name_holders[NAMES], churners, churners_done, successes;

TRP_SCENE(Tent, {});
TAKES_CUES(Tent);

static atomic_uint *holders_of_name(Tent *tent)
{
    return &name_holders[trp_scene_info_of(tent)->name[0] - 'a'];
}

static trp_status pitch(Tent *self)
{
    CHECK_EQ(++*holders_of_name(self), 1);
    if (random() % 16 == 0)
        trp_dispose(self);
    return TRP_OK;
}
TRP_AWAKE(Tent, pitch);

static trp_status strike(Tent *self)
{
    CHECK_EQ(--*holders_of_name(self), 0);
    return TRP_OK;
}
TRP_DESTROY(Tent, strike);

static trp_status start_somehow(void *self)
{
    script *ways[] = {refuse, quit, nap, hold, rest, rest, rest, rest};
    return ways[random() % 8](self);
}

static const char *name_at(long index)
{
    return trp_format("%c", (char)('a' + index));
}

static trp_status churn(void *self)
{
    churners++;
    for (int i = 0; i < CHURNS && !trp_disposed(self); i++) {
        trp_instance tent, parent = trp_scene_find(name_at(random() % (2L * NAMES)));
        /* Some have time to succeed on the slowest machine. */
        bool patient = random() % 4 == 0;
        script *start = patient ? rest : start_somehow;
        trp_status status = trp_scene_create(
            Tent, &tent, .name = name_at(random() % NAMES), .parent = parent,
            .timeout_ms = patient ? 60000 : 1 + random() % 20, TRP_START_WITH(CUE(start)));
        CHECK((status == TRP_OK) == (tent.place != 0));
        successes += status == TRP_OK;
        trp_scene_dispose(trp_scene_find(name_at(random() % NAMES)));
    }
    churners_done++;
    return TRP_OK;
}

static trp_status clear_the_camp(void *self)
{
    for (int i = 0; i < NAMES; i++) {
        AWAIT_IN_SCENE((trp_scene_dispose(trp_scene_find(name_at(i))), !name_holders[i]));
        AWAIT_IN_SCENE(!trp_scene_find(name_at(i)).place);
    }
    AWAIT_IN_SCENE(trp_scene_count(Tent) == 0);
    return TRP_OK;
}

STAGE_TEST_ON(3, scenes, under_churn_a_name_has_one_holder_and_nothing_is_left_behind)
{
    seed_random();
    for (unsigned i = 0; i < STAGES; i++)
        cue(hire(i), churn);
    AWAIT_IN_SCENE(churners == STAGES);
    CHECK_OK(perform(stage_at(FAR), dismiss_clerks));
    AWAIT_IN_SCENE(churners_done == STAGES);
    CHECK(successes);
    perform_everywhere(clear_the_camp);
    for (int i = 0; i < NAMES; i++)
        AWAIT_IN_SCENE(!trp_scene_create(Cave, nullptr, .name = name_at(i)));
}

/* It never stops waiting, so a node in which one was left could not stop. */
TRP_SCENE(Vigilant, {});

static trp_status keep_watch(Vigilant *self)
{
    return hold(self);
}
TRP_ROUTINE(Vigilant, keep_watch);

static trp_status begin_watch(Vigilant *self)
{
    trp_go(self, keep_watch);
    return TRP_OK;
}
TRP_AWAKE(Vigilant, begin_watch);

static trp_status create_for_ever(void *self)
{
    for (trp_instance last = {}, next;; last = next) {
        TRP_TRY(trp_scene_create(Vigilant, &next, .worker = TRP_WORKER(0)));
        trp_scene_dispose(last);
    }
}

STAGE_TEST_ON(8, scenes, a_node_can_stop_while_they_are_being_created)
{
    for (unsigned i = 0; i < 2 * STAGES; i++)
        cue(hire(i), create_for_ever);
    AWAIT_IN_SCENE(holding > 100);
}
