/* Drains that must fail, or wait. */
#include "realm.h"

REALM_SUITE(drain);

static void expect_refusal(int node, trp_status status, const char *text)
{
    trp_error error;
    CHECK_EQ(trp_node_drain(nodes[node], &error), status);
    if (!strstr(error.text, text))
        check_failed(__FILE__, __LINE__, error.text);
}

static void drain_and_stop(int node)
{
    CHECK_OK(trp_node_drain(nodes[node], &(trp_error){}));
    CHECK_OK(stop(node));
}

Test(drain, a_lone_node_is_refused_and_stays_as_it_was)
{
    realm_open(1, 1, ETCD, "manor: { type: Manor, node: a, tick_hz: 0 }");
    expect_refusal(A, TRP_NOT_FOUND, "no other node is in contact");
    run_in(A, "manor", settle_serf);
}

Test(drain, actors_with_nowhere_to_go)
{
    realm_open(2, 1, ETCD, "manor: { type: Manor, tick_hz: 0 }");
    run_in(A, "manor", settle_serf);
    expect_refusal(A, TRP_UNREACHABLE, "the scene manor cannot leave: no scene of its type");
    CHECK_EQ(node_of_id(B, 7), A);
}

static void refuse_then_admit(const char *scenes)
{
    realm_open(2, 1, ETCD, scenes);
    run_in(A, "home", settle_serf);
    admits_nobody = true;
    expect_refusal(A, TRP_DENIED, "the scene home cannot leave");
    CHECK_EQ(node_of_id(B, 7), A);
    admits_nobody = false;
    drain_and_stop(A);
    CHECK_EQ(node_of_id(B, 7), B);
}

Test(drain, an_actor_that_is_turned_away_and_a_second_try)
{
    refuse_then_admit("home: { type: Manor, tick_hz: 0 }\n"
                      "  refuge: { type: Manor, node: b, tick_hz: 0 }");
}

Test(drain, likewise_in_a_transient_scene)
{
    refuse_then_admit("home: { type: Field, tick_hz: 0 }");
}

Test(drain, shards_with_nowhere_to_go)
{
    realm_open(2, 1, ETCD "location: { nodes: [a, c] }\n", "");
    CHECK_OK(run_on(B, settle_serf));
    expect_refusal(A, TRP_UNREACHABLE, "location shards");
    join(C);
    drain_and_stop(A);
    CHECK_EQ(node_of_id(C, 7), B);
}

/* It would otherwise look for ids on a node that has stopped. */
Test(drain, waits_until_all_know_where_the_shards_have_gone)
{
    realm_open(3, 1,
               "cluster: { etcd: 'http://etcd', lease_ms: 60000 }\n"
               "location: { shards: 1, nodes: [a, b] }\n",
               "");
    CHECK_OK(run_on(B, settle_serf));
    trp_node_cut(nodes[C], nullptr);
    expect_refusal(A, TRP_TIMED_OUT, "another does not answer");
    trp_node_mend(nodes[C], nullptr);
    drain_and_stop(A);
    CHECK_EQ(node_of_id(C, 7), B);
}

static trp_instance old_instance;

static trp_status settle_and_note(void *scene)
{
    TRP_TRY(settle_serf(scene));
    old_instance = trp_instance_of(trp_child(scene, Serf, 7));
    return TRP_OK;
}

static trp_status call_old_instance(void *stage)
{
    return trp_call(old_instance, ASK(0, 0), nullptr);
}

/* The stop would otherwise cut short the time for which they are promised to work. */
Test(drain, outlasts_the_forwarding_of_old_instance_ids)
{
    realm_open(2, 0, ETCD, "home: { type: Field, tick_hz: 0 }");
    run_in(A, "home", settle_and_note);
    CHECK_OK(trp_node_drain(nodes[A], &(trp_error){}));
    CHECK_EQ(run_on(B, call_old_instance), TRP_NOT_FOUND);
    CHECK_EQ(node_of_id(B, 7), B);
}
