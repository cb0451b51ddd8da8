/* Actors and child scenes when a scene's successor fails, stops or takes over. */
#include "realm.h"

REALM_SUITE(successors);

/* Transient, and it handles messages while its start handler waits. */
TRP_SCENE(UnorderedScene, {});
TRP_TRANSIENT(UnorderedScene);
TRP_UNORDERED(UnorderedScene);

static trp_status start_unordered_scene(UnorderedScene *self)
{
    return starting ? starting(self) : TRP_OK;
}
TRP_SCENE_START(UnorderedScene, start_unordered_scene);

#define FIELDS "field: { type: Field, count: 2, tick_hz: 0 }"
#define MANOR "manor: { type: Manor, tick_hz: 0 }"

static unsigned start_count;

static trp_status fail_after_delay(void *scene)
{
    start_count++;
    TRP_TRY(trp_sleep_ms(1000));
    return TRP_DENIED;
}

static void expect_actor_to_survive_join(const char *scenes, script *start_handler)
{
    for (uint64_t seed = 1; seed <= 3; seed++) {
        starting = nullptr;
        realm_open(1, seed, ETCD, scenes);
        run_in(A, "field.1", settle_serf);
        starting = start_handler;
        CHECK_EQ(try_join(B, &(trp_error){}), TRP_FAILED);
        starting = nullptr;
        advance(SETTLING_MS);
        CHECK_EQ(node_of_id(A, 7), A);
        realm_close();
    }
}

Test(successors, an_unordered_one_that_fails_gets_no_actors)
{
    expect_actor_to_survive_join("field: { type: UnorderedScene, count: 2, tick_hz: 0 }",
                                 fail_after_delay);
}

static trp_status fail_in_manor(void *scene)
{
    return strcmp(trp_scene_info_of(scene)->name, "manor") == 0 ? fail_after_delay(scene) : TRP_OK;
}

Test(successors, one_gets_no_actors_while_another_scene_may_fail_its_node)
{
    expect_actor_to_survive_join(FIELDS "\n  manor: { type: Manor, node: b }", fail_in_manor);
}

Test(successors, one_whose_node_stops_returns_its_actors)
{
    for (uint64_t delay_ms = 0; delay_ms <= 300; delay_ms += 20) {
        realm_open(1, 1 + delay_ms, ETCD, FIELDS);
        run_in(A, "field.1", settle_serf);
        join(B);
        advance(delay_ms);
        CHECK_OK(stop(B));
        advance(SETTLING_MS);
        CHECK_EQ(node_of_id(A, 7), A);
        realm_close();
    }
}

/* B takes over the manor, whose start handler is running when this returns. */
static void begin_takeover(script *start_handler)
{
    realm_open(2, 1, ETCD, MANOR);
    CHECK_OK(run_on(B, settle_serf));
    starting = start_handler;
    crash(A);
    AWAIT_WITH(advance(10), start_count, "the start handler runs");
    advance(100);
}

static trp_status move_to_manor(void *stage)
{
    return trp_move((trp_id)7, trp_scene_find("manor"));
}

Test(successors, a_move_into_a_scene_that_is_starting_fails_and_the_actor_lives)
{
    begin_takeover(fail_after_delay);
    CHECK_EQ(run_on(B, move_to_manor), TRP_UNREACHABLE);
    starting = nullptr;
    advance(SETTLING_MS);
    CHECK_OK(run_on(B, move_to_manor));
    CHECK_EQ(serfs_alive, 1);
}

static trp_status create_in_manor(void *scene)
{
    return trp_call(TRP_NEW(Serf, trp_scene_find("manor")), ASK(0, 0), nullptr);
}

Test(successors, no_actor_is_created_in_a_scene_whose_start_fails)
{
    begin_takeover(fail_after_delay);
    CHECK_EQ(run_on(B, create_in_manor), TRP_UNREACHABLE);
}

static trp_status succeed_after_delay(void *scene)
{
    start_count++;
    return trp_sleep_ms(1000);
}

Test(successors, a_creation_waits_for_a_start_that_succeeds)
{
    begin_takeover(succeed_after_delay);
    CHECK_OK(run_on(B, create_in_manor));
    CHECK_EQ(serfs_alive, 2);
}

TRP_ACTOR(CreatorActor, {});

static trp_status create_on_request(CreatorActor *self, const Test__Ask *ask, Test__Answer *answer)
{
    return create_in_manor(self);
}
TRP_HANDLER(CreatorActor, Test__Ask, create_on_request);

static trp_status create_through_other_scene(void *scene)
{
    start_count++;
    TRP_TRY(trp_sleep_ms(200)); /* Until every worker has the listing. */
    return trp_call(TRP_NEW(CreatorActor, trp_scene_find("b")), ASK(0, 0), nullptr);
}

Test(successors, a_start_handler_may_depend_on_a_creation_in_its_own_scene)
{
    begin_takeover(create_through_other_scene);
    CHECK_EQ(node_of_scene(B, "manor"), B);
    CHECK(start_count == 1 && serfs_alive == 2);
}

static trp_status create_child(void *scene)
{
    return trp_scene_create(Manor, nullptr, .name = "child", .parent = trp_instance_of(scene),
                            .tick_hz = TRP_NO_TICKS);
}

static trp_status dispose_parent(void *stage)
{
    trp_scene_dispose(trp_scene_find("field.1"));
    return TRP_OK;
}

Test(successors, one_becomes_the_parent_of_the_child_scenes)
{
    realm_open(1, 1, ETCD, FIELDS);
    run_in(A, "field.1", create_child);
    run_in(A, "child", settle_serf);
    join(B);
    advance(SETTLING_MS);
    CHECK(node_of_scene(A, "field.1") == B && fields_alive == 2);
    CHECK_EQ(node_of_id(B, 7), A);
    CHECK_OK(run_on(A, dispose_parent));
    advance(SETTLING_MS);
    CHECK_EQ(serfs_alive, 0);
}

static trp_status create_child_at_start(void *scene)
{
    if (strncmp(trp_scene_info_of(scene)->name, "field.", strlen("field.")) != 0)
        return TRP_OK;
    return trp_scene_create(Field, nullptr, .parent = trp_instance_of(scene),
                            .tick_hz = TRP_NO_TICKS);
}

Test(successors, an_empty_child_scene_of_the_start_handler_is_not_duplicated)
{
    starting = create_child_at_start;
    realm_open(1, 1, ETCD, FIELDS);
    CHECK_EQ(fields_alive, 4);
    join(B);
    advance(SETTLING_MS);
    CHECK(node_of_scene(A, "field.1") == B && fields_alive == 4);
}
