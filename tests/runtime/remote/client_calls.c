/* A client's calls in a cluster of two real nodes. The gate and stage.0 are on a, and stage.1 on b.
 */
#include <stdio.h>

#include "runtime/stage_test.h"
#include "services/wire.h"

enum {
    ID = 7
};

static trp_node *node_b;

static void stop_nodes(void)
{
    released = true;
    if (node_b)
        trp_node_stop(node_b);
    wire_stop();
}

TestSuite(client_calls, .fini = stop_nodes, .timeout = 120);

TRP_ACTOR(BoundActor, {});
TAKES_CUES(BoundActor);
TRP_SCENE(RoutedScene, {});

static trp_status bind_session(trp_session *self, const Test__Enter *request, Test__Cheer *reply)
{
    return trp_session_bind(self, ID);
}
TRP_HANDLER(trp_session, Test__Enter, bind_session);

static trp_status answer_when_released(RoutedScene *self, const Test__Wish *request,
                                       Test__Cheer *reply)
{
    reply->number = (uint32_t)trp_routed_from();
    return hold(self);
}
TRP_HANDLER(RoutedScene, Test__Wish, answer_when_released);

static trp_status create_actor(void *stage)
{
    BoundActor *actor;
    TRP_TRY(trp_create(stage, BoundActor, &actor, .id = ID));
    return trp_register(actor);
}

static void create_remote_actor(Stage *stage)
{
    AWAIT_IN_SCENE(trp_is_reachable(stage_at(1)));
    AWAIT_IN_SCENE(perform(stage_at(1), create_actor) == TRP_OK);
}

static void start_node(const char *name, const char *address_of_a)
{
    char text[512];
    snprintf(text, sizeof text,
             "workers: 1\n"
             "nodes: { a: { listen: '%s' }, b: { listen: '127.0.0.1:0' } }\n"
             "cluster: { secret: a secret for the tests, timeout_ms: 60000 }\n"
             "location: { nodes: a }\n"
             "scenes: { stage: { type: Stage, count: 2 }, shop: { type: RoutedScene, node: a } }\n"
             "gate: { node: a, listen: '127.0.0.1:0',"
             " routes: { shop: [test.Wish] } }\n",
             address_of_a);
    trp_error error;
    if (node_try_start((trp_node_options){.text = text, .node = name}, &error) != TRP_OK)
        check_failed(__FILE__, __LINE__, error.text);
}

static trp_status move_actor_to_a(void *stage)
{
    return trp_move(trp_child(stage, BoundActor, ID), stage_at(0));
}

/* The move is asked for on b, so the gate's route to the actor still leads there. */
static void move_actor(Stage *stage)
{
    CHECK_OK(perform(stage_at(1), move_actor_to_a));
}

/* Returns a client whose routed call is being handled, and whose actor has moved from b to a. */
static int begin_routed_call(void)
{
    start_node("a", "127.0.0.1:0");
    trp_node *node_a = test_node;
    start_node("b", trp_node_address(node_a, "cluster"));
    node_b = test_node;
    test_node = node_a;
    stage_run(create_remote_actor);
    int client = wire_connect();
    wire_send(client, 1, &(Test__Enter){});
    EXPECT(client, 1, Test__Cheer);
    stage_run(move_actor);
    wire_send(client, 2, &(Test__Wish){});
    AWAIT(holding);
    return client;
}

static void await_loss_of_b(Stage *stage)
{
    AWAIT_IN_SCENE(!trp_is_reachable(stage_at(1)));
}

Test(client_calls, a_routed_call_is_answered_when_another_node_stops)
{
    int client = begin_routed_call();
    CHECK_OK(trp_node_stop(node_b));
    node_b = nullptr;
    stage_run(await_loss_of_b);
    released = true;
    CHECK_EQ(EXPECT(client, 2, Test__Cheer)->number, ID);
}
