#include "services/node/shared.h"

#include "runtime/runtime.h"

/* While this thread loads tables, for their load functions to read. */
static thread_local const struct registry *being_loaded;

trp_status trp__shared_load(struct registry *registry, const struct config *running,
                            const struct config *latest, trp_error *error)
{
    TRP_TRY(trp__settings_load(registry, running, latest, error));
    being_loaded = registry;
    trp_status status = trp__tables_load(registry, running->folder, error);
    being_loaded = nullptr;
    return status;
}

void trp__shared_inherit(struct registry *registry, const struct registry *previous)
{
    TABLE_EACH(struct shared_entry, entry, &previous->shared)
        if (!shared_find(registry, entry->key))
            shared_add(registry, *entry);
}

void trp__shared_release(struct registry *registry, const struct registry *heir)
{
    TABLE_EACH(struct shared_entry, entry, &registry->shared)
        if (!heir || shared_find(heir, entry->key)->value != entry->value)
            entry->release(entry);
}

const void *trp__shared_value(uint64_t key)
{
    const struct registry *registry =
        unlikely(!trp__runtime && being_loaded) ? being_loaded : runtime_here()->registry;
    const struct shared_entry *entry = shared_find(registry, key);
    if (unlikely(!entry))
        trp__panic("settings or a table were read by code that is in none of the node's modules");
    return entry->value;
}
