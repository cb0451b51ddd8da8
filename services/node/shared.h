/* The settings and tables of one registry, which lie in its `shared`. */
#pragma once

#include "runtime/registry.h"
#include "services/node/config.h"
#include <troupe/settings.h>

struct shared_entry {
    uint64_t key;
    void *value;
    const struct trp__declaration *declared;
    void (*release)(const struct shared_entry *entry);
};

static inline struct shared_entry *shared_find(const struct registry *registry, uint64_t key)
{
    return table_find(&registry->shared, key, sizeof(struct shared_entry));
}

static inline void shared_add(struct registry *registry, struct shared_entry entry)
{
    *(struct shared_entry *)trp__table_add(&registry->shared, entry.key, sizeof entry) = entry;
}

/* Fills a registry that no worker has seen. The scenes are those of `running`, and the values come
 * from `latest`; at start-up the two are the same. After a failure, too, the caller releases it. */
TRP_CHECKED trp_status trp__shared_load(struct registry *registry, const struct config *running,
                                        const struct config *latest, trp_error *error);
/* Takes over what `registry` no longer declares, since suspended code may still ask for it. */
void trp__shared_inherit(struct registry *registry, const struct registry *previous);
/* Frees all but what `heir`, which may be null, has inherited. */
void trp__shared_release(struct registry *registry, const struct registry *heir);

/* The two halves of trp__shared_load. */
TRP_CHECKED trp_status trp__settings_load(struct registry *registry, const struct config *running,
                                          const struct config *latest, trp_error *error);
TRP_CHECKED trp_status trp__tables_load(struct registry *registry, const char *folder,
                                        trp_error *error);
