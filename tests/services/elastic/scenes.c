/* Configured scenes that change hands. */
#include "realm.h"

REALM_SUITE(scenes);

#define FIELD "field: { type: Field, tick_hz: 0 }"
#define FIELDS "field: { type: Field, count: 2, tick_hz: 0 }"
#define MANOR "manor: { type: Manor, tick_hz: 0 }"

/* `state.number` counts the starts of its scene. */
TRP_COMPONENT(Chronicle, { Test__Note state; });
TRP_SAVED(Chronicle, state);
TRP_STORED(Chronicle, .save_ms = 3600000);

static uint64_t starts_recorded;

static trp_status record_start(void *scene)
{
    Chronicle *chronicle;
    if (trp_store_load(scene, Chronicle, &chronicle, 1) == TRP_NOT_FOUND) {
        CHECK_OK(trp_create(scene, Chronicle, &chronicle, .id = 1));
        CHECK_OK(trp_store_create(chronicle, nullptr));
    }
    starts_recorded = ++chronicle->state.number;
    return TRP_OK;
}

static void drain(int node)
{
    trp_error error;
    if (trp_node_drain(nodes[node], &error) != TRP_OK)
        check_failed(__FILE__, __LINE__, error.text);
}

Test(scenes, one_that_is_not_transient_is_saved_before_its_successor_loads_it)
{
    starting = record_start;
    for (uint64_t seed = 1; seed <= 10; seed++) {
        realm_open(4, seed, ETCD, MANOR);
        CHECK_EQ(node_of_scene(D, "manor"), A);
        for (uint64_t starts = 2; starts <= 4; starts++) {
            int holder = node_of_scene(D, "manor");
            if (starts % 2 == 0)
                drain(holder);
            CHECK_OK(stop(holder));
            advance(SETTLING_MS);
            CHECK_EQ(starts_recorded, starts);
            join(holder);
        }
        realm_close();
    }
}

static trp_status fail(void *scene)
{
    return TRP_DENIED;
}

static trp_status fail_slowly(void *scene)
{
    TRP_TRY(trp_sleep_ms(500));
    return TRP_DENIED;
}

Test(scenes, a_failing_start_handler_fails_the_start_of_its_node)
{
    realm_open(1, 1, ETCD, "manor: { type: Manor, node: b }");
    starting = fail;
    trp_error error;
    CHECK_EQ(try_join(B, &error), TRP_FAILED);
    CHECK(strstr(error.text, "the scene manor failed to start"));
    starting = nullptr;
    join(B);
    CHECK_EQ(node_of_scene(A, "manor"), B);
}

Test(scenes, a_start_that_fails_at_a_takeover_is_tried_again)
{
    realm_open(2, 1, ETCD, MANOR);
    starting = fail;
    crash(A);
    advance(TAKEOVER_MS);
    CHECK_EQ(node_of_scene(B, "manor"), -1);
    starting = nullptr;
    advance(SETTLING_MS);
    CHECK_EQ(node_of_scene(B, "manor"), B);
    realm_close();
    CHECK(log_count("the scene manor failed to start") > 1);
}

static uint64_t started_ns;

static trp_status note_start(void *scene)
{
    started_ns = trp_now_ns();
    return TRP_OK;
}

Test(scenes, a_newcomer_starts_its_share_without_waiting_for_absent_scenes)
{
    for (uint64_t seed = 1; seed <= 10; seed++) {
        realm_open(1, seed, ETCD, FIELDS);
        run_in(A, "field.1", settle_serf);
        starting = note_start;
        CHECK_OK(run_on(A, note_start));
        uint64_t before_ns = started_ns;
        join(B);
        CHECK(started_ns > before_ns && started_ns < before_ns + TAKEOVER_MS * UINT64_C(1000000));
        advance(SETTLING_MS);
        CHECK_EQ(node_of_id(A, 7), B);
        realm_close();
    }
}

static int last_starter = -1;

static trp_status start_slowly(void *scene)
{
    last_starter = node_of(scene);
    return trp_sleep_ms(1000);
}

Test(scenes, a_newcomer_waits_for_a_share_that_is_slow_to_come)
{
    realm_open(2, 1, ETCD, FIELDS);
    starting = start_slowly;
    crash(B);
    AWAIT_WITH(advance(10), last_starter == A, "a takes over");
    join(B);
    CHECK_EQ(last_starter, B);
}

Test(scenes, a_newcomer_that_cannot_start_its_share_leaves_all_as_it_was)
{
    for (uint64_t seed = 1; seed <= 10; seed++) {
        starting = nullptr;
        realm_open(1, seed, ETCD, FIELDS);
        run_in(A, "field.1", settle_serf);
        starting = seed % 2 ? fail : fail_slowly;
        CHECK_EQ(try_join(B, &(trp_error){}), TRP_FAILED);
        advance(SETTLING_MS);
        CHECK_EQ(node_of_scene(A, "field.1"), A);
        CHECK_EQ(node_of_id(A, 7), A);
        CHECK_EQ(fields_alive, 2);
        realm_close();
    }
}

static void drain_into_failing_successor(script *failure)
{
    realm_open(2, 1, ETCD, FIELD);
    run_in(A, "field", settle_serf);
    starting = failure;
    trp_error error;
    CHECK(trp_node_drain(nodes[A], &error) != TRP_OK);
    CHECK_EQ(node_of_id(B, 7), A);
    CHECK(strstr(error.text, "the scene field"));
    starting = nullptr;
    advance(SETTLING_MS);
    CHECK_EQ(node_of_id(B, 7), B);
    CHECK_EQ(fields_alive, 1);
}

Test(scenes, actors_stay_until_a_successor_has_started)
{
    drain_into_failing_successor(fail);
}

Test(scenes, actors_are_not_given_to_a_successor_that_may_yet_fail)
{
    drain_into_failing_successor(fail_slowly);
}

Test(scenes, a_pinned_scene_runs_on_its_node_or_nowhere)
{
    realm_open(3, 1, ETCD, "field: { type: Field, count: 2, node: b, tick_hz: 0 }");
    CHECK(node_of_scene(A, "field.0") == B && node_of_scene(C, "field.1") == B);
    drain(B);
    CHECK_EQ(node_of_scene(A, "field.0"), B);
    crash(B);
    advance(TAKEOVER_MS);
    CHECK_EQ(fields_alive, 0);
    CHECK_EQ(node_of_scene(A, "field.0"), -1);
    join(B);
    CHECK(node_of_scene(A, "field.0") == B && node_of_scene(C, "field.1") == B);
}

TRP_ACTOR(SleepingActor, {});

static unsigned rejected_wait_count;

static trp_status sleep_for_an_hour(SleepingActor *self)
{
    rejected_wait_count += trp_sleep_ms(3600000) == TRP_OVERLOADED;
    return TRP_OK;
}
TRP_ROUTINE(SleepingActor, sleep_for_an_hour);

static trp_status start_coroutines_until_rejected(void *stage)
{
    SleepingActor *actor;
    do
        TRP_TRY(trp_create(stage, SleepingActor, &actor));
    while (trp_go(actor, sleep_for_an_hour).handle);
    return TRP_OK;
}

static trp_status start_timers_until_rejected(void *stage)
{
    SleepingActor *actor = nullptr;
    TRP_TRY(trp_create(stage, SleepingActor, &actor));
    while (trp_timer_start(actor, sleep_for_an_hour, .after_ms = 3600000).handle)
        continue;
    return TRP_OK;
}

Test(scenes, a_takeover_needs_none_of_the_timers_and_stacks_of_the_module)
{
    realm_open(3, 1, ETCD "workers: 1\nlimits: { timers: 128, suspended: 64 }\n",
               "manor: { type: Manor, node: [a, b], tick_hz: 0 }");
    CHECK_OK(run_on(B, start_coroutines_until_rejected));
    advance(100);
    CHECK(rejected_wait_count);
    CHECK_OK(run_on(B, start_timers_until_rejected));

    starting = fail_slowly;
    crash(A);
    advance(TAKEOVER_MS);
    starting = start_slowly;
    advance(2 * SETTLING_MS);
    CHECK_EQ(node_of_scene(C, "manor"), B);
}
