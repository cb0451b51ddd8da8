#include "services/elastic/partition.h"

#include <string.h>
#include <xxhash.h>

#include "scheduler/base.h"
#include "services/elastic/enrolment.h"
#include "services/elastic/records.h"

enum {
    /* The search is exponential at worst. Past this bound, the best set so far is kept. */
    MAX_SEARCH_STEPS = 20000
};

struct search {
    node_set broken_links[SEAT_COUNT]; /* By node. */
    node_set gates;
    uint32_t by_age[SEAT_COUNT]; /* The members, oldest first. */
    uint32_t node_count;
    node_set best;
    uint32_t step_count;
};

/* It never falls when a node is added, so it also bounds every subset. */
static uint32_t compute_score(const struct search *search, node_set kept)
{
    uint32_t gate_count = (uint32_t)__builtin_popcountg(kept & search->gates);
    return (gate_count ? 1U << 20 : 0) + ((uint32_t)__builtin_popcountg(kept) << 10) + gate_count;
}

/* The nodes of `kept` before `index` have no broken link within it. An older node is kept before it
 * is left out, and only a higher score replaces `best`, so age decides a tie. */
static void search_from(struct search *search, uint32_t index, node_set kept)
{
    while (index < search->node_count && !(kept & node_set_of(search->by_age[index]) &&
                                           kept & search->broken_links[search->by_age[index]]))
        index++;
    if (++search->step_count > MAX_SEARCH_STEPS ||
        compute_score(search, kept) <= compute_score(search, search->best))
        return;
    if (index == search->node_count) {
        search->best = kept;
        return;
    }
    uint32_t node = search->by_age[index];
    search_from(search, index + 1, kept & ~search->broken_links[node]);
    search_from(search, index + 1, kept & ~node_set_of(node));
}

/* Null unless `from` reports the present member `to` as unreachable. */
static const struct notarial_record *find_report(const struct snapshot *snapshot, uint32_t from,
                                                 uint32_t to)
{
    const struct notarial_record *report = trp__snapshot_find(snapshot, UNREACHABLE_KEY, from, to);
    const struct notarial_record *seat =
        report ? trp__snapshot_find(snapshot, NODE_KEY, to) : nullptr;
    return seat && strtoull(report->value, nullptr, 10) == seat->term ? report : nullptr;
}

/* Returns the number of members. */
static uint32_t list_members_by_age(const struct snapshot *snapshot, uint32_t *members)
{
    uint64_t terms[SEAT_COUNT];
    uint32_t member_count = 0;
    for (uint32_t node = 0; node < SEAT_COUNT; node++) {
        const struct notarial_record *seat = trp__snapshot_find(snapshot, NODE_KEY, node);
        if (!seat)
            continue;
        terms[node] = seat->term;
        uint32_t index = member_count++;
        for (; index && terms[members[index - 1]] > seat->term; index--)
            members[index] = members[index - 1];
        members[index] = node;
    }
    return member_count;
}

static bool has_reports(const struct snapshot *snapshot)
{
    for (size_t i = 0; i < snapshot->count; i++)
        if (strncmp(snapshot->records[i].key, UNREACHABLE_PREFIX, strlen(UNREACHABLE_PREFIX)) == 0)
            return true;
    return false;
}

struct partition trp__partition_read(const struct snapshot *snapshot)
{
    struct partition partition = {};
    if (!has_reports(snapshot))
        return partition;
    struct search *search = must(calloc(1, sizeof *search));
    search->node_count = list_members_by_age(snapshot, search->by_age);
    node_set members = 0;
    for (uint32_t i = 0; i < search->node_count; i++) {
        uint32_t node = search->by_age[i];
        members |= node_set_of(node);
        if (trp__seat_has_gate(snapshot, node))
            search->gates |= node_set_of(node);
        for (uint32_t j = 0; j < search->node_count; j++) {
            uint32_t other = search->by_age[j];
            const struct notarial_record *report = find_report(snapshot, node, other);
            if (node == other || !report || !find_report(snapshot, other, node))
                continue;
            search->broken_links[node] |= node_set_of(other);
            partition.involved |= node_set_of(node);
            uint64_t fields[] = {partition.digest, node, other, report->term};
            partition.digest = XXH3_64bits(fields, sizeof fields) | 1;
        }
    }
    search_from(search, 0, members);
    partition.evicted = members & ~search->best;
    free(search);
    return partition;
}

bool trp__partition_is_confirmed(const struct snapshot *snapshot, const struct partition *partition)
{
    for (uint32_t node = 0; node < SEAT_COUNT; node++) {
        if (!(partition->involved & node_set_of(node)))
            continue;
        const struct notarial_record *confirmation =
            trp__snapshot_find(snapshot, PARTITION_KEY, node);
        if (!confirmation || strtoull(confirmation->value, nullptr, 10) != partition->digest)
            return false;
    }
    return partition->digest;
}
