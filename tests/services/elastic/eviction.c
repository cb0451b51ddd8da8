/* The choice of the nodes to evict, against an exhaustive search. */
#include <criterion/criterion.h>
#include <stdio.h>
#include <string.h>

#include "scheduler/base.h"
#include "services/elastic/partition.h"
#include "services/elastic/records.h"

TestSuite(eviction, .timeout = 120);

static int compare_keys(const void *left, const void *right)
{
    return strcmp(((const struct notarial_record *)left)->key,
                  ((const struct notarial_record *)right)->key);
}

/* Node N has the term N + 1. Bit TO of `reports[FROM]` is a report about TO. */
static struct partition read_partition(uint32_t node_count, const node_set *reports, node_set gates)
{
    struct snapshot snapshot = {
        must(calloc((size_t)node_count * (node_count + 1), sizeof *snapshot.records)), 0};
    for (uint32_t from = 0; from < node_count; from++) {
        struct notarial_record *seat = &snapshot.records[snapshot.count++];
        seat->term = from + 1;
        cr_assert(asprintf(&seat->key, NODE_KEY, from) > 0 &&
                  asprintf(&seat->value, "{\"gates\":%d}", (int)(gates >> from & 1)) > 0);
        for (uint32_t to = 0; to < node_count; to++) {
            if (!(reports[from] >> to & 1))
                continue;
            struct notarial_record *report = &snapshot.records[snapshot.count++];
            must(asprintf(&report->key, UNREACHABLE_KEY, from, to) > 0 &&
                         asprintf(&report->value, "%u", to + 1) > 0
                     ? report
                     : nullptr);
        }
    }
    qsort(snapshot.records, snapshot.count, sizeof *snapshot.records, compare_keys);
    struct partition partition = trp__partition_read(&snapshot);
    trp__snapshot_free(&snapshot);
    return partition;
}

static bool is_connected(uint32_t node_count, const node_set *reports, node_set kept)
{
    for (uint32_t node = 0; node < node_count; node++)
        if (kept >> node & 1 && kept & reports[node])
            return false;
    return true;
}

Test(eviction, keeps_a_largest_connected_set_in_every_graph_of_five_nodes)
{
    constexpr uint32_t node_count = 5;
    constexpr uint32_t all = (1 << node_count) - 1;
    for (unsigned graph = 0; graph < 1 << 10; graph++) {
        node_set reports[node_count] = {};
        for (uint32_t from = 0, link = 0; from < node_count; from++) {
            for (uint32_t to = 0; to < from; to++, link++) {
                reports[from] |= (node_set)(graph >> link & 1) << to;
                reports[to] |= (node_set)(graph >> link & 1) << from;
            }
        }
        int largest_count = 0;
        for (unsigned kept = 0; kept <= all; kept++)
            if (is_connected(node_count, reports, kept))
                largest_count = MAX(largest_count, __builtin_popcount(kept));
        unsigned kept = all & ~(unsigned)read_partition(node_count, reports, 0).evicted;
        cr_assert(is_connected(node_count, reports, kept), "graph %u", graph);
        cr_assert_eq(__builtin_popcount(kept), largest_count, "graph %u", graph);
    }
}

Test(eviction, a_tie_goes_to_more_gates_and_then_to_the_oldest_node)
{
    const node_set halves[] = {0b1100, 0b1100, 0b0011, 0b0011};
    cr_expect(read_partition(4, halves, 0).evicted == 0b1100);
    cr_expect(read_partition(4, halves, 0b1101).evicted == 0b0011);
    cr_expect(read_partition(4, halves, 0b1001).evicted == 0b1100);
}

Test(eviction, a_report_from_one_end_alone_evicts_nobody)
{
    struct partition partition = read_partition(3, (node_set[]){0b110, 0b100, 0}, 0);
    cr_expect(!partition.digest && !partition.evicted);
}

Test(eviction, ends_for_the_largest_cluster_with_a_broken_link_at_each_node)
{
    constexpr uint32_t node_count = SEAT_COUNT - 2;
    node_set reports[node_count];
    for (uint32_t node = 0; node < node_count; node++)
        reports[node] = node_set_of(node ^ 1);
    node_set evicted = read_partition(node_count, reports, 0).evicted;
    cr_expect(is_connected(node_count, reports, ~evicted));
    cr_expect_eq(__builtin_popcountg(evicted), (int)node_count / 2);
}
