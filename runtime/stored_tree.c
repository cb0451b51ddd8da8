#include "runtime/stored_tree.h"

#include "runtime/record.h"

/* The component that the store gives to an entity that it saves. */
static const char OWNERSHIP_TYPE[] = "trp_stored";

/* The entity whose saves include `entity`, or null. No such entity has an unpackable one below it.
 */
static const struct entity *find_owner(const struct entity *entity)
{
    for (; entity; entity = entity->parent) {
        const struct kind *kind = entity->store->kind;
        if (kind->of[TRP__STORED].count && entity_component(entity, trp__key_of(OWNERSHIP_TYPE)))
            return entity;
        if (kind_is_transient(kind) || !kind_is_packable(kind))
            break;
    }
    return nullptr;
}

static trp_status reject(struct runtime *runtime, const struct entity *owner,
                         const struct kind *kind, trp_status status, const char *reason)
{
    trp__runtime_log_error(runtime, &runtime->stored_tree_log,
                           "%s cannot be added to %s, which is stored: %s", kind->type->name,
                           trp__entity_describe(owner).text, reason);
    return status;
}

static trp_status check_kind(struct runtime *runtime, const struct entity *owner,
                             const struct kind *kind)
{
    trp_error error;
    trp_status status = kind_check_packable(kind, &error);
    return status == TRP_OK ? TRP_OK : reject(runtime, owner, kind, status, error.text);
}

static bool holds_packed_component(const struct runtime *runtime, const struct entity *holder,
                                   const struct kind *kind)
{
    struct record record;
    for (struct span rest = trp__records_aside(holder); trp__record_read(&rest, &record);)
        if (record.depth == 1 && record.component &&
            trp__record_kind(runtime->registry, &record) == kind)
            return true;
    return false;
}

trp_status trp__stored_tree_check_new(struct runtime *runtime, const struct entity *parent,
                                      const struct kind *kind, bool is_component)
{
    const struct entity *owner = find_owner(parent);
    if (!owner || kind_is_transient(kind))
        return TRP_OK;
    if (is_component && holds_packed_component(runtime, parent, kind))
        return reject(
            runtime, owner, kind, TRP_ALREADY_EXISTS,
            "it has one from before that type was loaded, which returns at its next load");
    return check_kind(runtime, owner, kind);
}

trp_status trp__stored_tree_check_subtree(struct runtime *runtime, const struct entity *parent,
                                          const struct entity *root)
{
    const struct entity *owner = find_owner(parent);
    for (const struct entity *each = owner ? root : nullptr; each;) {
        const struct kind *kind = each->store->kind;
        TRP_TRY(check_kind(runtime, owner, kind));
        each = each->first && !kind_is_transient(kind) ? each->first : entity_skip(root, each);
    }
    return TRP_OK;
}
