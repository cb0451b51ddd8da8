/* One owner for an id, through failures that are placed exactly. */
#include "realm.h"

REALM_SUITE(owners);

#define SHARD_ON_C "location: { shards: 1, nodes: [c] }\n"

static bool has_ended;
static trp_status outcome;

static trp_status send_serf_to_b(Stage *self)
{
    outcome = trp_move((trp_id)7, trp_scene_find("b"));
    has_ended = true;
    return TRP_OK;
}
TRP_ROUTINE(Stage, send_serf_to_b);

static trp_status begin_move(void *stage)
{
    trp_go((Stage *)stage, send_serf_to_b);
    return TRP_OK;
}

/* Only one node runs at a time, so a turn takes the move one hop further at most. */
static void give_turn(int runner)
{
    for (int node = A; node <= C; node++)
        trp_node_pause(nodes[node], node == runner ? 0 : SETTLING_MS);
    advance(1);
    CHECK(serfs_alive <= 1);
}

/* Returns whether the move had ended before the crash. */
static bool crash_amid_move(const char *settings, int victim, int turns)
{
    realm_open(4, 0, settings, "");
    CHECK_OK(run_on(A, settle_serf));
    has_ended = false;
    give_turn(D);
    CHECK_OK(run_on(D, begin_move));
    for (int turn = 0; turn < turns; turn++)
        give_turn(turn % 3);
    bool was_late = has_ended;
    CHECK(!was_late || outcome == TRP_OK);
    crash(victim);
    for (int node = A; node <= C; node++)
        if (nodes[node])
            trp_node_pause(nodes[node], 0);
    advance(TAKEOVER_MS);
    CHECK(has_ended && serfs_alive <= 1);
    CHECK(serfs_alive || victim != C);

    join(victim);
    advance(SETTLING_MS);
    int owner = node_of_id(D, 7);
    CHECK_EQ(owner != -1, serfs_alive);
    for (int node = A; node <= C; node++)
        CHECK_EQ(node_of_id(node, 7), owner);
    CHECK_EQ(run_on(D, settle_serf), owner == -1 ? TRP_OK : TRP_ALREADY_EXISTS);
    realm_close();
    return was_late;
}

static void crash_each_at_each_step(const char *settings)
{
    for (int victim = A; victim <= C; victim++) {
        int turns = 0;
        while (!crash_amid_move(settings, victim, turns))
            CHECK(++turns < 100);
        CHECK(turns > 6);
    }
}

Test(owners, the_source_the_target_or_the_shard_dies_at_each_step_of_a_move)
{
    crash_each_at_each_step(SHARD_ON_C);
}

Test(owners, likewise_in_an_elastic_cluster)
{
    crash_each_at_each_step(ETCD SHARD_ON_C);
}

enum {
    IDS = 40
};

static int winners[IDS + 1];
static unsigned racing;

static trp_status register_all(Stage *self)
{
    for (trp_id id = 1; id <= IDS; id++) {
        Serf *serf;
        CHECK_OK(trp_create(self, Serf, &serf, .id = id));
        if (trp_register(serf) == TRP_OK) {
            CHECK_EQ(winners[id], -1);
            winners[id] = node_of(self);
        } else {
            trp_dispose(serf);
        }
    }
    racing--;
    return TRP_OK;
}
TRP_ROUTINE(Stage, register_all);

static trp_status race(void *stage)
{
    racing++;
    trp_go((Stage *)stage, register_all);
    return TRP_OK;
}

static void await_racers(void)
{
    AWAIT_WITH(advance(100), !racing, "the races end");
}

Test(owners, a_cut_between_two_nodes_amid_registrations_leaves_one_on_which_all_agree)
{
    unsigned cuts_in_time = 0;
    for (uint64_t seed = 1; seed <= 10; seed++) {
        memset(winners, -1, sizeof winners);
        realm_open(4, seed, seed % 2 ? ETCD : "", "");
        for (int node = A; node <= B; node++)
            CHECK_OK(run_on(node, race));
        advance(seed % 3);
        cuts_in_time += racing > 0;
        trp_node_cut(nodes[A], nodes[B]);
        await_racers();
        trp_node_mend(nodes[A], nodes[B]);
        advance(SETTLING_MS);
        CHECK_OK(run_on(C, race));
        await_racers();
        for (trp_id id = 1; id <= IDS; id++)
            for (int node = A; node <= C; node++)
                CHECK(winners[id] != -1 && node_of_id(node, id) == winners[id]);
        realm_close();
    }
    CHECK(cuts_in_time >= 5);
}
