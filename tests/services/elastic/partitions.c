/* Members that reach etcd but not each other. */
#include "realm.h"

REALM_SUITE(partitions);

#define GATES "gate: { node: [a, b, c] }\n"
#define FIELDS "field: { type: Field, count: 4, tick_hz: 0 }"

enum {
    EVICTION_MS = 3 * LEASE_MS
};

/* A bit for each node that has exited. */
static unsigned get_exited_nodes(void)
{
    unsigned exited = 0;
    for (int node = 0; node < NODES; node++)
        exited |= (unsigned)(nodes[node] && trp_node_has_exited(nodes[node])) << node;
    return exited;
}

static void expect_service(int node)
{
    for (trp_id id = 100; id < 200; id++)
        CHECK_EQ(call_id(node, id), TRP_NOT_FOUND);
    CHECK(node_of_scene(node, "field.0") != -1 && node_of_scene(node, "field.1") != -1 &&
          node_of_scene(node, "field.2") != -1 && node_of_scene(node, "field.3") != -1);
}

Test(partitions, the_younger_of_two_is_evicted_and_the_other_serves)
{
    for (uint64_t seed = 1; seed <= 3; seed++) {
        realm_open(2, seed, ETCD GATES, FIELDS);
        trp_node_cut(nodes[A], nodes[B]);
        advance(EVICTION_MS);
        CHECK_EQ(get_exited_nodes(), 1 << B);
        expect_service(A);
        realm_close();
    }
}

Test(partitions, an_isolated_node_is_evicted_even_if_its_links_fail_one_after_another)
{
    realm_open(3, 1, ETCD GATES, FIELDS);
    trp_node_cut(nodes[A], nodes[C]);
    advance(LEASE_MS / 2);
    trp_node_cut(nodes[A], nodes[B]);
    advance(EVICTION_MS);
    CHECK_EQ(get_exited_nodes(), 1 << A);
    expect_service(C);
}

Test(partitions, the_only_node_with_a_gate_stays)
{
    realm_open(3, 1, ETCD "gate: { node: c }\n", FIELDS);
    trp_node_cut(nodes[C], nodes[A]);
    trp_node_cut(nodes[C], nodes[B]);
    advance(2 * EVICTION_MS);
    CHECK_EQ(get_exited_nodes(), 1 << A | 1 << B);
    expect_service(C);
}

Test(partitions, one_that_heals_in_time_evicts_nobody)
{
    realm_open(2, 1, ETCD GATES, FIELDS);
    for (int i = 0; i < 3; i++) {
        trp_node_cut(nodes[A], nodes[B]);
        advance(LEASE_MS);
        trp_node_mend(nodes[A], nodes[B]);
        advance(SETTLING_MS);
    }
    CHECK_EQ(get_exited_nodes(), 0);
}

Test(partitions, nobody_is_evicted_for_a_node_that_dies_or_pauses_after_its_report)
{
    for (int pauses = 0; pauses <= 1; pauses++) {
        realm_open(2, 1, ETCD GATES, FIELDS);
        trp_node_cut(nodes[A], nodes[B]);
        advance(LEASE_MS);
        if (pauses)
            trp_node_pause(nodes[A], 2 * EVICTION_MS);
        else
            crash(A);
        advance(EVICTION_MS);
        CHECK_EQ(get_exited_nodes(), 0);
        trp_node_pause(nodes[pauses ? A : B], 0);
        realm_close();
    }
}

static unsigned answered_count, failed_count;

static trp_status look_up_ids(Stage *self)
{
    for (trp_id id = 100; trp_sleep_ms(100) == TRP_OK; id++) {
        trp_status status = trp_call(id, ASK(0, 0), nullptr);
        answered_count += status == TRP_NOT_FOUND;
        failed_count += status == TRP_UNREACHABLE;
    }
    return TRP_OK;
}
TRP_ROUTINE(Stage, look_up_ids);

static trp_status start_lookups(void *stage)
{
    trp_go((Stage *)stage, look_up_ids);
    return TRP_OK;
}

/* It joins before the survivor has taken over its shards. */
Test(partitions, an_evicted_node_that_restarts_does_not_disturb_the_survivor)
{
    realm_open(2, 1, ETCD GATES, FIELDS);
    trp_node_cut(nodes[A], nodes[B]);
    AWAIT_WITH(advance(1), get_exited_nodes(), "an eviction");
    CHECK_OK(run_on(A, start_lookups));
    trp_node_pause(nodes[A], SETTLING_MS);
    trp_node_cut(nodes[A], nodes[B]); /* It applies to the next node with that number. */
    CHECK_OK(stop(B));
    CHECK_EQ(try_join(B, &(trp_error){}), TRP_FAILED);
    CHECK_EQ(get_exited_nodes(), 0);
    CHECK(answered_count > 200 && failed_count < 5);
}
