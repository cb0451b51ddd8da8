/* Group messages that cannot reach a node. tests/simulation checks those to members that move. */
#include "services/elastic/realm.h"

REALM_SUITE(groups);

enum {
    MESSAGE_COUNT = 5
};

static trp_status send_to_group(void *stage)
{
    for (int i = 0; i < MESSAGE_COUNT; i++)
        TRP_TRY(trp_group_send((trp_group){1}, NOTE(0, 0)));
    return TRP_OK;
}

Test(groups, a_send_that_misses_a_node_is_counted_and_logged)
{
    realm_open(NODES, 0, "workers: 1\n", "");
    CHECK_OK(run_on(A, send_to_group));
    trp_node_cut(nodes[A], nodes[C]);
    advance(SETTLING_MS);
    CHECK_OK(run_on(A, send_to_group));
    trp_node_mend(nodes[A], nodes[C]);
    advance(SETTLING_MS);
    CHECK_OK(run_on(A, send_to_group));
    CHECK_OK(stop(A));
    CHECK_EQ(log_count("test.Note was not delivered to any group members on node number 2"), 1);
    CHECK_EQ(log_count("5 messages"), 1);
}
