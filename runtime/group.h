/* Groups. Each worker keeps its own members. So that a send need not go to every worker, the node
 * has a bitmap of which workers have members, for each bucket of group keys; it is written only
 * when a worker gains its first member in a bucket, or loses its last. */
#pragma once

#include <stdatomic.h>

#include "scheduler/table.h"

struct runtime;
struct entity;

struct member_slot {
    struct entity *actor;
    struct group_tie *membership;
    uint64_t joined_after; /* What `sent_here` was then. */
};

struct group {
    uint64_t key;
    struct member_slot *members;
    uint32_t count;
};

struct groups {
    struct table by_key;
    struct table buckets; /* How many groups this worker has in each. */
    /* A delivery can span suspensions and phases. The members that it has yet to reach are the
     * first `unvisited` of `walked`. */
    struct group *walked;
    uint32_t unvisited;
    uint64_t walked_number; /* Among this worker's own sends, or the maximum for another's. */
    /* Numbers for this worker's sends to itself, so that an actor that joins just after one does
     * not get it. */
    uint64_t sent_here, read_here;
};

/* The caller frees it. */
_Atomic uint64_t *trp__group_bitmap_create(uint32_t workers);
void trp__groups_free(struct groups *groups);

/* The keys of its groups, newest first, in the arena. */
uint64_t *trp__groups_of(const struct entity *actor, size_t *count);

bool trp__group_has(uint64_t group, const struct entity *actor);

/* The next member to deliver to, or null at the end. After that a call begins a new delivery. */
static inline struct entity *groups_walk(struct groups *groups, uint64_t key, bool sent_here)
{
    if (!groups->walked) {
        groups->walked = table_get(&groups->by_key, key);
        groups->unvisited = groups->walked ? groups->walked->count : 0;
        groups->walked_number = sent_here ? ++groups->read_here : UINT64_MAX;
    }
    while (groups->unvisited) {
        const struct member_slot *member = &groups->walked->members[--groups->unvisited];
        if (member->joined_after < groups->walked_number)
            return member->actor;
    }
    groups->walked = nullptr;
    return nullptr;
}
