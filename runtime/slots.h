/* What the runtime keeps about each entity, in one array a worker. An entity's handle is its index
 * there and a generation, so finding the target of a message takes no search. The array is
 * reserved whole and never moves. */
#pragma once

#include "runtime/handles.h"
#include "scheduler/base.h"

enum entity_state {
    ENTITY_GONE = 1 << 0,   /* Disposal has begun, or the slot is free. */
    ENTITY_BURIED = 1 << 1, /* Disposal is over. The last task to let go frees it. */
    ENTITY_COMPONENT = 1 << 2,
    ENTITY_ACTOR = 1 << 3,
    ENTITY_BUSY = 1 << 4,      /* An ordered actor with a suspended handler. */
    ENTITY_CLAIMS_ID = 1 << 5, /* It has asked the location directory for its id. */
    ENTITY_REGISTERED = 1 << 6,
    ENTITY_REGISTERING = 1 << 7,
    ENTITY_NEWCOMER = 1 << 8, /* In its store's queue for the next tick. */
    ENTITY_TICKING = 1 << 9,  /* In the queue for the present one. */
    ENTITY_DORMANT = 1 << 10, /* Restored, and not yet revived. */
    ENTITY_CHANGING = 1 << 11,
    ENTITY_INTERCEPTED = 1 << 12, /* An actor with a mailbox of a module's own. */
    ENTITY_BOUNCING = 1 << 13,    /* Some worker's route to it is known to be stale. */
    ENTITY_SEALED = 1 << 14,      /* In a tree that is being moved. */
    ENTITY_SILENCED = 1 << 15,    /* And it has been admitted, so its systems are over. */
};

struct entity {
    /* All that delivering a message reads. */
    alignas(32) uint64_t handle;
    void *data; /* The user's struct, which is preceded by a pointer back to here. */
    uint32_t type;
    uint16_t barred; /* Mail with any of these flags cannot go straight to a handler. */
    uint16_t state;
    struct store *store;

    struct backlog *backlog;
    uint64_t id; /* 0 until it is first asked for. */
    struct entity *parent;
    /* Components, newest first, then children, oldest first. The first's `prev` is the last. */
    struct entity *first, *next, *prev;
    struct tie *ties;
    uint32_t queue_index;
    uint32_t tasks; /* Suspended ones whose `self` this is. */
};

static_assert(sizeof(struct entity) == 96, "most of what an idle actor costs");

struct slots {
    struct entity *entities;
    uint32_t count; /* Ever used. */
    uint32_t first_generation;
    struct entity *free; /* Linked by `prev`. */
    size_t writable_bytes;
};

void trp__slots_init(struct slots *slots, uint32_t first_generation);
void trp__slots_free(struct slots *slots);

/* An entity in which only the handle is set, or null if the worker is full. */
struct entity *trp__slots_take(struct slots *slots);
void trp__slots_release(struct slots *slots, struct entity *entity);

/* The slot that a handle names, even if its entity is gone; null if it has been reused. */
static inline struct entity *slots_at(const struct slots *slots, uint64_t handle)
{
    if (unlikely(handle_index(handle) >= slots->count))
        return nullptr;
    struct entity *entity = &slots->entities[handle_index(handle)];
    return likely(entity->handle == handle) ? entity : nullptr;
}

static inline struct entity *slots_find(const struct slots *slots, uint64_t handle)
{
    struct entity *entity = slots_at(slots, handle);
    return entity && !(entity->state & ENTITY_GONE) ? entity : nullptr;
}
