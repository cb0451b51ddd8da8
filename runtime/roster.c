#include "runtime/roster.h"

struct roster *trp__roster_create(uint32_t node_count, uint32_t shard_count)
{
    struct roster *roster = must(calloc(1, sizeof *roster + shard_count * sizeof *roster->shards));
    roster->references = 1;
    roster->node_count = node_count;
    roster->members = must(calloc(MAX(node_count, 1), sizeof *roster->members));
    for (uint32_t i = 0; i < shard_count; i++)
        roster->shards[i].node = NO_NODE;
    return roster;
}

void trp__roster_release(struct roster *roster)
{
    if (!roster || atomic_fetch_sub(&roster->references, 1) != 1)
        return;
    free(roster->members);
    free(roster);
}
