/* A watch on node a follows an actor from b to c to d, over links of different latencies. */
#include "services/elastic/realm.h"

REALM_SUITE(redirects);

enum {
    ID = 7,
    SEED_COUNT = 60,
};

TRP_ACTOR(Watcher, {});
TAKES_CUES(Watcher);

static unsigned notice_count;

static trp_status count_notice(Watcher *self, const trp_ended *ended)
{
    notice_count++;
    return TRP_OK;
}
TRP_ENDED(Watcher, count_notice);

static trp_status watch_id(void *watcher)
{
    trp_watch(watcher, (trp_id)ID);
    return TRP_OK;
}

static trp_status create_watcher(void *stage)
{
    return trp_call(TRP_NEW(Watcher, trp_instance_of(stage)), CUE(watch_id), nullptr);
}

static trp_status move_twice(void *stage)
{
    TRP_TRY(trp_move((trp_id)ID, trp_scene_find("c")));
    return trp_move((trp_id)ID, trp_scene_find("d"));
}

static void watch_and_move(uint64_t seed)
{
    notice_count = 0;
    realm_open(NODES, seed, "workers: 1\nlocation: { nodes: d }\n", "");
    CHECK_OK(run_on(B, settle_serf));
    CHECK_OK(run_on(A, create_watcher));
    advance(SETTLING_MS);
    CHECK_OK(run_on(C, move_twice));
    advance(SETTLING_MS);
}

Test(redirects, a_watch_fires_only_with_the_node_that_has_its_actor)
{
    for (uint64_t seed = 1; seed <= SEED_COUNT; seed++) {
        watch_and_move(seed);
        CHECK_OK(stop(B));
        CHECK_OK(stop(C));
        advance(SETTLING_MS);
        CHECK_EQ(notice_count, 0);
        crash(D);
        advance(SETTLING_MS);
        CHECK_EQ(notice_count, 1);
        realm_close();
    }
}
