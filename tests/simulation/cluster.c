#include "cluster.h"

#include <string.h>

#include "ledger.h"

enum {
    MEETING_MS = 10000,
    LEASE_MS = 50,
    DRAIN_TRIES = 20,
    EVICTION_MS = 5000,
};

static char configuration[2048];
static trp_node *nodes[MOST_NODES];
static unsigned count;
static bool elastic;

/* A run expects warnings, and no error. */
static void filter_log(void *context, trp_log_level level, const char *text)
{
    if (level == TRP_ERROR)
        log_capture(context, level, text);
    else if (strstr(text, "was not delivered to any group members"))
        ledger.group_loss_log_count++;
}

static void start(unsigned index, trp_simulation simulation)
{
    char name[16];
    snprintf(name, sizeof name, "n%u", index);
    trp_node_options options = {.text = configuration,
                                .node = count > 1 ? name : nullptr,
                                .simulation = &simulation,
                                .log = filter_log};
    trp_error error;
    if (node_try_start(options, &error) != TRP_OK)
        check_failed(__FILE__, __LINE__, error.text);
    nodes[index] = test_node;
    test_node = nodes[0];
}

void cluster_start(const char *text, unsigned node_count, bool is_elastic,
                   trp_simulation simulation)
{
    count = node_count;
    elastic = is_elastic;
    char *end = stpcpy(stpcpy(configuration, text), count > 1 ? "nodes:\n" : "");
    for (unsigned i = 0; count > 1 && i < count; i++)
        end += sprintf(end, "  n%u: {}\n", i);
    if (elastic)
        sprintf(end,
                "cluster: { etcd: 'http://etcd', lease_ms: %d, timeout_ms: 100 }\n"
                "gate: { node: n0 }\n", /* So that n0 is never evicted. */
                LEASE_MS);
    for (unsigned i = 0; i < count; i++) {
        unsigned index = (simulation.seed + i) % count;
        start(index, simulation);
        simulation.beside = nodes[index];
    }
    if (count > 1)
        trp_node_advance(test_node, MEETING_MS);
}

/* Frees the nodes that have been evicted, as their supervisor would. */
static void remove_exited_nodes(void)
{
    for (unsigned i = 1; i < count; i++)
        if (nodes[i] && trp_node_has_exited(nodes[i]))
            cluster_crash(i);
}

void cluster_stop(void)
{
    remove_exited_nodes();
    for (unsigned i = 1; i < count; i++)
        if (nodes[i])
            CHECK_OK(trp_node_stop(nodes[i]));
    node_stop();
    memset(nodes, 0, sizeof nodes);
}

trp_node *cluster_node(uint64_t dice)
{
    remove_exited_nodes();
    return nodes[dice % count] ?: nodes[0];
}

/* Cuts those whose bit is set from the rest, and mends all other links. */
static void split(uint64_t side)
{
    for (unsigned a = 0; a < count; a++)
        for (unsigned b = 0; b < a; b++)
            if (nodes[a] && nodes[b])
                ((side >> a ^ side >> b) & 1 ? trp_node_cut : trp_node_mend)(nodes[a], nodes[b]);
}

void cluster_crash(unsigned index)
{
    trp_node_crash(nodes[index]);
    nodes[index] = nullptr;
}

static void crash_or_restart(unsigned index)
{
    if (nodes[index])
        cluster_crash(index);
    else
        start(index, (trp_simulation){.beside = nodes[0]});
}

/* It comes back within its lease, or when it has stopped serving, or not at all. */
static void cut_off_from_etcd(unsigned index, uint64_t dice)
{
    trp_node_cut(nodes[index], nullptr);
    if (dice & 1)
        split(1U << index);
    trp_node_advance(test_node, dice & 2 ? LEASE_MS / 2 : LEASE_MS + 1);
    if (dice & 4)
        crash_or_restart(index);
    else
        trp_node_mend(nodes[index], nullptr);
}

void cluster_renew(uint64_t dice)
{
    unsigned index = 1 + dice % (count - 1);
    trp_error error;
    ledger.has_lost_a_node = true;
    /* Zones turn some walkers away, and all those on other nodes may have been disposed. */
    for (int i = 0; nodes[index] && i < DRAIN_TRIES; i++) {
        if (trp_node_drain(nodes[index], &error) != TRP_OK)
            continue;
        CHECK_OK(trp_node_stop(nodes[index]));
        start(index, (trp_simulation){.beside = nodes[0]});
        ledger.renewals++;
        return;
    }
}

void cluster_befall(uint64_t dice)
{
    ledger.lossy = true;
    trp_node *node = cluster_node(dice >> 8), *other = cluster_node(dice >> 16);
    unsigned choice = dice % 16, victim = 1 + (dice >> 8) % (count - 1);
    if (elastic && nodes[victim] && (dice >> 32) % 4 == 0) {
        cut_off_from_etcd(victim, dice >> 40);
        return;
    }
    if (elastic && (dice >> 32) % 32 == 1) {
        split(dice >> 40);
        trp_node_advance(test_node, EVICTION_MS);
        return;
    }
    if (choice < 6)
        trp_node_cut(node, other);
    if (choice >= 2 && choice < 8)
        trp_node_mend(node, other);
    else if (choice == 8)
        split(dice >> 24);
    else if (choice == 9)
        split(0);
    else if (choice == 10)
        trp_node_pause(node, (dice >> 24) % 20);
    else if (choice > 10)
        crash_or_restart(victim);
    if (choice > 12)
        crash_or_restart(victim);
}

void cluster_heal(void)
{
    remove_exited_nodes();
    if (elastic) /* Or a node could be evicted while another starts. */
        split(0);
    for (unsigned i = 1; i < count; i++)
        if (!nodes[i])
            crash_or_restart(i);
    split(0);
}
