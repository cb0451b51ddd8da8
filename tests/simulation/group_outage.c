#include "group_outage.h"

#include "cluster.h"

enum {
    MAX_SHOUTS = 16, /* Of one walker to one group. */
    MAX_LISTENERS = 64,
    NOTICE_MS = 5000, /* Until every worker knows of the cuts. */
    SETTLING_MS = 600000,
};

/* A bit for each of the phase's shouts, by group and sender. */
typedef uint32_t shout_set[GROUPS][WALKERS];

static struct {
    bool is_running, has_incomplete_shout;
    uint64_t earlier_count[GROUPS][WALKERS];
    uint32_t listener_count;
    shout_set walkers[WALKERS], listeners[MAX_LISTENERS];
} outage;

bool group_outage_may_shout(uint32_t group, uint32_t from)
{
    return ledger.shouted[group][from] - outage.earlier_count[group][from] < MAX_SHOUTS;
}

static void add_shout(shout_set set, const Swarm__Shout *shout)
{
    set[shout->group][shout->from] |=
        1U << (shout->number - outage.earlier_count[shout->group][shout->from] - 1);
}

void group_outage_record_receipt(uint32_t walker, const Swarm__Shout *shout)
{
    if (outage.is_running)
        add_shout(outage.walkers[walker], shout);
}

static trp_status receive_shout(Listener *self, const Swarm__Shout *shout)
{
    add_shout(outage.listeners[trp_scene_info_of(self)->index], shout);
    return TRP_OK;
}
TRP_HANDLER(Listener, Swarm__Shout, receive_shout);

static trp_status join_groups(Listener *self, const Swarm__BeginOutage *)
{
    for (uint32_t group = 0; group < GROUPS; group++)
        TRP_TRY(trp_group_join(self, (trp_group){group + 1}));
    return TRP_OK;
}
TRP_HANDLER(Listener, Swarm__BeginOutage, join_groups);

static trp_status begin_outage(void *, void *start_ns)
{
    outage.listener_count = trp_scene_count(Listener);
    CHECK(outage.listener_count <= MAX_LISTENERS);
    for (uint32_t i = 0; i < outage.listener_count; i++)
        CHECK_OK(trp_call(trp_scene_at(Listener, i), &(Swarm__BeginOutage){}, nullptr));
    *(uint64_t *)start_ns = trp_now_ns() + 3 * NOTICE_MS * UINT64_C(1000000);
    for (uint32_t i = 0; i < ledger.walker_count; i++)
        if (ledger.walkers[i].born && ledger.walkers[i].copies)
            CHECK_OK(
                trp_send((trp_id)FIRST_ID + i, &(Swarm__BeginOutage){.delay_ms = 3 * NOTICE_MS}));
    return TRP_OK;
}

static trp_status sleep_until(void *, void *time_ns)
{
    return trp_sleep_ms((*(uint64_t *)time_ns - trp_now_ns()) / 1000000);
}

static void check_shouts(uint32_t group, uint32_t from)
{
    uint32_t sent = (1U << (ledger.shouted[group][from] - outage.earlier_count[group][from])) - 1;
    uint32_t complete = sent;
    for (uint32_t i = 0; i < outage.listener_count; i++)
        complete &= outage.listeners[i][group][from];
    outage.has_incomplete_shout |= complete != sent;
    for (uint32_t i = 0; i < ledger.walker_count; i++) {
        const struct walker_record *walker = &ledger.walkers[i];
        if (walker->born && walker->copies && walker->is_member[group])
            CHECK_EQ(outage.walkers[i][group][from] & complete, complete);
    }
}

void group_outage_run(uint64_t seed, unsigned node_count)
{
    memset(&outage, 0, sizeof outage);
    memcpy(outage.earlier_count, ledger.shouted, sizeof ledger.shouted);
    outage.is_running = ledger.lossy = true;
    uint64_t start_ns;
    CHECK_OK(trp_node_run(test_node, "home.0", begin_outage, &start_ns));
    trp_node_advance(test_node, NOTICE_MS);
    unsigned isolated = seed % node_count;
    for (unsigned i = 0; i < node_count; i++)
        trp_node_cut(cluster_node(isolated), cluster_node(i));
    CHECK_OK(trp_node_run(test_node, "home.0", sleep_until, &start_ns));
    for (unsigned i = 0; i < node_count; i++) {
        trp_node_advance(test_node, MAX_SHOUTS / node_count);
        trp_node_mend(cluster_node(isolated), cluster_node(i));
    }
    trp_node_advance(test_node, SETTLING_MS);
    outage.is_running = false;
    for (uint32_t group = 0; group < GROUPS; group++)
        for (uint32_t from = 0; from < ledger.walker_count; from++)
            check_shouts(group, from);
}

void group_outage_check_log(void)
{
    CHECK(!outage.has_incomplete_shout || ledger.group_loss_log_count);
    outage.has_incomplete_shout = false;
}
