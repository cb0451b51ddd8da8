/* Two real nodes in the test's process. Stage 0 is on a, and stage 1 on b. */
#include <pthread.h>
#include <unistd.h>

#include "routes.h"
#include "vault.h"

VAULT_SUITE(pair);

static trp_node *start(const char *name, const char *setting)
{
    static uint16_t port;
    port = port ?: port_reserve();
    char text[512];
    snprintf(text, sizeof text,
             "nodes: { a: { listen: '127.0.0.1:%u' }, b: { listen: '127.0.0.1:0', data: b } }\n"
             "cluster: { secret: a secret for the tests, timeout_ms: 120000 }\n"
             "scenes: { stage: { type: Stage, count: 2, tick_hz: 0 } }\n"
             "limits: { shutdown_ms: 60000 }\n"
             "workers: 1\n"
             "data: data\n",
             port);
    trp_error error;
    trp_node_options options = {.text = text,
                                .node = name,
                                .overrides =
                                    (const char *[]){database_setting(), setting, nullptr}};
    if (node_try_start(options, &error) != TRP_OK)
        check_failed(__FILE__, __LINE__, error.text);
    trp_node *node = test_node;
    test_node = nullptr;
    return node;
}

static void *stop(void *node)
{
    CHECK_OK(trp_node_stop(node));
    return nullptr;
}

static atomic_bool a_has_no_scenes;

TRP_COMPONENT(Bell, {});

static trp_status ring(Bell *self)
{
    a_has_no_scenes = true;
    return TRP_OK;
}
TRP_DESTROY(Bell, ring);

static trp_status hang_bell(void *stage, void *argument)
{
    return trp_add(stage, Bell, nullptr);
}

/* Mail that waits behind `hold` keeps the node from getting on with its stop. */
static trp_status earn_and_dawdle(void *stage, void *argument)
{
    AWAIT_IN_SCENE(trp_is_reachable(stage_at(0)));
    new_miser(stage, 7, 1)->state.number = 2;
    cue(hire_holding(1, 0), rest);
    return TRP_OK;
}

static bool b_is_stopping(void)
{
    char *answer;
    trp_error error;
    CHECK_OK(trp_node_ask("b", "{\"command\":\"status\"}", 0, &answer, &error));
    bool is_stopping = strstr(answer, "stopping");
    free(answer);
    return is_stopping;
}

static trp_status check_coins(void *stage, void *argument)
{
    CHECK_EQ(load_miser(stage, 7)->state.number, 2);
    return TRP_OK;
}

Test(pair, stopping_both_at_once_saves_all_though_one_is_slower)
{
    trp_node *a = start("a", nullptr), *b = start("b", nullptr);
    CHECK_OK(trp_node_run(a, "stage.0", hang_bell, nullptr));
    CHECK_OK(trp_node_run(b, "stage.1", earn_and_dawdle, nullptr));
    pthread_t stopping_a, stopping_b;
    CHECK_EQ(pthread_create(&stopping_b, nullptr, stop, b), 0);
    AWAIT(b_is_stopping());
    usleep(100000);
    CHECK_EQ(pthread_create(&stopping_a, nullptr, stop, a), 0);
    AWAIT(a_has_no_scenes);
    usleep(200000); /* By now a would have gone, if it did not wait. */
    released = true;
    CHECK(pthread_join(stopping_a, nullptr) == 0 && pthread_join(stopping_b, nullptr) == 0);

    a = start("a", nullptr);
    CHECK_OK(trp_node_run(a, "stage.0", check_coins, nullptr));
    stop(a);
}

static trp_status leave_with_a_rejected_save(void *stage, void *)
{
    AWAIT_IN_SCENE(trp_is_reachable(stage_at(0)));
    Miser *rejected = new_miser(stage, 7, 1), *other = new_miser(stage, 8, 1);
    database_reject_saves(7);
    rejected->state.number = other->state.number = 2;
    trp_dispose(rejected);
    CHECK_OK(trp_store_save(other));
    /* The load first waits for b's saves of its id, but not for the rejected one. */
    trp_dispose(other);
    CHECK_EQ(load_miser(stage, 8)->state.number, 2);
    database_accept_saves();
    return check_coins(stage, nullptr);
}

Test(pair, a_rejected_save_holds_up_no_other_entity_of_its_node)
{
    trp_node *a = start("a", nullptr), *b = start("b", nullptr);
    if (!on_postgres()) /* The test's connection opens data/store.sqlite. */
        CHECK_EQ(symlink("a/store.sqlite", "data/store.sqlite"), 0);
    CHECK_OK(trp_node_run(b, "stage.1", leave_with_a_rejected_save, nullptr));
    stop(b);
    stop(a);
}

Test(pair, nodes_that_would_use_different_stores_refuse_each_other)
{
    trp_node *a = start("a", nullptr), *b = start("b", "store={node: b}");
    AWAIT(log_count("in where the store is") >= 2);
    stop(b);
    stop(a);
}
