/* Which nodes are in the cluster, and which of them has each shard of the location directory.
 *
 * With nodes from a file it never changes. In an elastic cluster each worker is given one roster
 * after another, and may be ahead of or behind any other worker. */
#pragma once

#include <stdatomic.h>

#include "scheduler/post.h"

#define NO_NODE UINT32_MAX

/* A shard begins each term empty, and is rebuilt from the live actors. */
struct tenure {
    uint32_t node; /* NO_NODE between two terms. */
    uint64_t term; /* The latest that is known. It only rises. */
};

/* It never changes once it has been given to the host. */
struct roster {
    atomic_uint references;
    uint64_t serial; /* 0 for one that is fixed. Otherwise it rises from 1. */
    uint32_t node_count;
    uint64_t *members; /* By node: its first place; or 0. Unused if it is fixed. */
    /* By node: it is a member, but has had no actor yet, so no shard waits for its report. */
    bool is_joining[1 << PLACE_NODE_BITS];
    struct tenure shards[];
};

/* With no members, and no shard held. The caller releases it. */
struct roster *trp__roster_create(uint32_t node_count, uint32_t shard_count);
/* Any thread. Takes null. */
void trp__roster_release(struct roster *roster);

static inline struct roster *roster_share(struct roster *roster)
{
    roster->references++;
    return roster;
}

/* If not, the place is of a run that has ended for good, or that has yet to be heard of. */
static inline bool roster_has(const struct roster *roster, uint64_t place)
{
    uint64_t member = roster->members[place_node(place)];
    return !roster->serial || place_run(member) == place_run(place);
}
