/* Which members are evicted when some reach etcd but not each other. It follows from a snapshot
 * alone, so nodes agree on it without a leader.
 *
 * A link counts as broken only if both its ends report it. A member that is dead, paused or still
 * joining reports nothing, and so has nobody evicted. */
#pragma once

#include "services/elastic/notary.h"
#include "services/node/config.h"

/* Bit N stands for the node number N. */
typedef unsigned _BitInt(SEAT_COUNT) node_set;

/* The set that has only `node`. */
static inline node_set node_set_of(uint32_t node)
{
    return (node_set)1 << node;
}

struct partition {
    uint64_t digest;   /* Identifies the reports of broken links. 0 if there is no such link. */
    node_set involved; /* The ends of those links. */
    node_set evicted;  /* Some of those, and never all. */
};

/* Any thread. Keeps a fully connected set of members: one with a gate if there is any, then the
 * largest, then the one with most gates, then the one with the oldest members. */
struct partition trp__partition_read(const struct snapshot *snapshot);

/* Any thread. Whether every involved node has confirmed that `partition`, which is from `snapshot`,
 * has lasted. That shows that all were alive at the end of their wait. */
bool trp__partition_is_confirmed(const struct snapshot *snapshot,
                                 const struct partition *partition);
