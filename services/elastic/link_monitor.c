#include "services/elastic/link_monitor.h"

#include "services/elastic/membership.h"
#include "services/elastic/records.h"
#include "services/node/node.h"

/* So that a member that has just joined, or a link that returns at once, costs no record. */
constexpr uint64_t REPORT_DELAY_NS = 400 * NS_PER_MS;

enum {
    MIN_PARTITION_MS = 2000 /* Twice the longest backoff between two attempts to connect. */
};

void trp__link_monitor_read_snapshot(struct link_monitor *monitor, const struct snapshot *snapshot)
{
    for (uint32_t node = monitor->number_end; node < SEAT_COUNT; node++)
        if (trp__snapshot_find(snapshot, NODE_KEY, node))
            monitor->number_end = node + 1;
    struct partition partition = trp__partition_read(snapshot);
    if (partition.digest != monitor->partition.digest)
        monitor->partition_since_ns = trp_now_ns();
    monitor->partition = partition;
}

/* A partition gets as long to heal as a dead node gets to return. */
static uint64_t get_partition_timeout_ns(void)
{
    const trp_node *node = node_here();
    uint32_t lease_ms = trp__membership_notary(node->membership)->lease_ms;
    return ns_from_ms(MAX(MAX(lease_ms, node->plan.config.cluster.timeout_ms), MIN_PARTITION_MS));
}

/* Returns false if `node` is involved in the partition, and the report about it is out of date. */
static bool update_report(struct link_monitor *monitor, const struct snapshot *snapshot,
                          uint32_t node, struct petition *petition)
{
    const struct runtime *runtime = runtime_here();
    uint32_t own_number = runtime->host->options.node;
    const struct notarial_record *seat = trp__snapshot_find(snapshot, NODE_KEY, node);
    uint64_t seat_term = seat && node != own_number && !runtime->contacts[node] ? seat->term : 0;
    auto outage = &monitor->outages[node];
    if (outage->seat_term != seat_term)
        *outage = (typeof(*outage)){seat_term, trp_now_ns()};
    bool is_reported = seat_term && trp_now_ns() - outage->since_ns >= REPORT_DELAY_NS;
    return trp__petition_set_number(petition, snapshot, is_reported ? seat_term : 0,
                                    UNREACHABLE_KEY, own_number, node) ||
           !(monitor->partition.involved & node_set_of(node));
}

bool trp__link_monitor_update(struct link_monitor *monitor, const struct snapshot *snapshot,
                              struct petition *petition)
{
    const struct partition *partition = &monitor->partition;
    uint32_t own_number = runtime_here()->host->options.node;
    bool has_lasted = partition->involved & node_set_of(own_number) &&
                      trp_now_ns() - monitor->partition_since_ns >= get_partition_timeout_ns();
    for (uint32_t node = 0; node < monitor->number_end; node++)
        has_lasted &= update_report(monitor, snapshot, node, petition);
    trp__petition_set_number(petition, snapshot, has_lasted ? partition->digest : 0, PARTITION_KEY,
                             own_number);
    return has_lasted && partition->evicted & node_set_of(own_number) &&
           trp__partition_is_confirmed(snapshot, partition);
}
