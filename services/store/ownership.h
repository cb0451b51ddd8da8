/* The right to save an entity, which it has from being created in the store or loaded from it. */
#pragma once

#include "runtime.troupe.h"
#include "runtime/pack.h"

/* A component of the entity. Moves carry its state; like all of the runtime's own components, it
 * is no part of what is stored. */
TRP_COMPONENT(trp_stored, {
    Troupe__Ownership state;
    struct trp_stored *partner; /* The next in its trade's ring, or null. */
    size_t last_size;
    uint32_t trades;
    uint32_t open_save_count; /* While there are any, the digest may not be the store's. */
    bool retrying;
});

static inline struct entity *owner_of(const trp_stored *stored)
{
    return entity_of(stored)->parent;
}

/* `data` is what the store holds now, or null. */
TRP_CHECKED trp_status trp__ownership_take(struct entity *entity, uint64_t epoch,
                                           const struct packed *data);

/* The entity, if it had that right, lives on as one that is not stored. */
void trp__ownership_drop(struct entity *entity);

/* On the entity's worker, in or outside a task. Does a periodic save now: queues a save if `entity`
 * has the right to one and its state has changed. It runs no module code and does not wait. */
void trp__ownership_save_if_changed(struct entity *entity);

/* Whether the store could hold this key, which may be null. */
bool trp__key_fits(const char *key);
