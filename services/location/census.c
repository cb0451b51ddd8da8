#include "services/location/census.h"

#include "runtime/host.h"

struct reporter {
    uint64_t key; /* The node's number plus one. */
    uint64_t run;
    uint32_t count;
    uint64_t workers[MAX_WORKERS / 64];
    bool done;
};

/* With a fixed roster, a shard is as old as its node, which therefore has nothing to report. */
bool trp__census_awaits(const struct census *census, const struct runtime *runtime, uint32_t node)
{
    const struct roster *roster = runtime->roster;
    const struct reporter *reporter = table_find(&census->reporters, node + 1, sizeof *reporter);
    if (!roster->serial)
        return node != runtime->host->options.node && !(reporter && reporter->done);
    return roster->members[node] && !roster->is_joining[node] &&
           !(reporter && reporter->done && reporter->run == place_run(roster->members[node]));
}

void trp__census_count(struct census *census, uint64_t place, uint32_t worker_count)
{
    uint64_t key = place_node(place) + 1, worker = place % (1 << PLACE_WORKER_BITS),
             bit = UINT64_C(1) << worker % 64;
    struct reporter *node = table_find(&census->reporters, key, sizeof *node)
                                ?: trp__table_add(&census->reporters, key, sizeof *node);
    if (node->run != place_run(place))
        *node = (struct reporter){.key = key, .run = place_run(place)};
    node->count += !(node->workers[worker / 64] & bit);
    node->workers[worker / 64] |= bit;
    node->done = node->count == worker_count;
}

void trp__census_clear(struct census *census)
{
    trp__table_free(&census->reporters);
}
