#include "node_loss.h"

#include <string.h>

#include "cluster.h"
#include "swarm.h"

enum {
    NOTICE_MS = 5000,
    MAX_CRASHES = 3,
    MOVES_IN_A_ROW = 3,
};

static bool is_alive(uint32_t walker)
{
    return ledger.walkers[walker].born && ledger.walkers[walker].copies;
}

static trp_status watch_each_other(void *, void *)
{
    for (uint32_t i = 0; i < ledger.walker_count; i++)
        if (is_alive(i))
            CHECK_OK(trp_call((trp_id)FIRST_ID + i, &(Swarm__WatchAll){}, nullptr));
    return trp_sleep_ms(NOTICE_MS);
}

/* Moves in a row have the best chance that their redirects overtake each other. */
static trp_status move_all(void *, void *)
{
    /* A walker's own move renews its watches, so half of them stay. */
    for (uint32_t i = 0; i < ledger.walker_count; i += 2)
        if (is_alive(i))
            CHECK_OK(
                trp_send((trp_id)FIRST_ID + i, &(Swarm__MoveRepeatedly){.count = MOVES_IN_A_ROW}));
    return trp_sleep_ms(MOVES_IN_A_ROW * NOTICE_MS);
}

static void check_loss_of(unsigned node)
{
    static struct walker_record before[WALKERS];
    memcpy(before, ledger.walkers, sizeof before);
    ledger.lossy = true;
    cluster_crash(node);
    trp_node_advance(test_node, NOTICE_MS);
    for (uint32_t i = 0; i < ledger.walker_count; i++) {
        const struct walker_record *watcher = &ledger.walkers[i];
        for (uint32_t other = 0; watcher->copies && other < ledger.walker_count; other++)
            if (watcher->watches[other] && !before[i].notices[other])
                CHECK_EQ(watcher->notices[other], before[other].node == node);
    }
}

void node_loss_run(unsigned node_count)
{
    CHECK_OK(trp_node_run(test_node, "home.0", watch_each_other, nullptr));
    CHECK_OK(trp_node_run(test_node, "home.0", move_all, nullptr));
    for (unsigned node = 1; node < node_count && node <= MAX_CRASHES; node++)
        check_loss_of(node);
}
