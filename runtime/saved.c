#include "runtime/saved.h"

#include <string.h>

#include "proto/owned.h"

void trp__saved_init(struct entity *entity)
{
    const struct trp__saved *saved = kind_saved(entity->store->kind);
    saved->shape->descriptor->message_init(saved_state(saved, entity));
}

void trp__saved_free(struct entity *entity)
{
    const struct trp__saved *saved = kind_saved(entity->store->kind);
    ProtobufCMessage *state = saved_state(saved, entity);
    if (!saved->shape->flat || state->unknown_fields)
        trp__owned_release(saved->shape->descriptor, state);
}

static bool agree(const struct trp__saved *a, const struct trp__saved *b)
{
    if (!a || !b)
        return a == b;
    return a->offset == b->offset && a->shape->layout == b->shape->layout &&
           strcmp(a->shape->descriptor->name, b->shape->descriptor->name) == 0;
}

/* A declaration in a header is seen once for each file that includes it. */
static trp_status check_repeats(const struct kind *kind, trp_error *error)
{
    const struct declarations *saved = &kind->of[TRP__SAVED];
    for (uint32_t i = 1; i < saved->count; i++) {
        const struct trp__declaration *first = saved->all[0], *other = saved->all[i];
        if (!agree(first->detail, other->detail))
            return trp__fail(error, TRP_INVALID_ARGUMENT,
                             "%s is saved both as %s (%s:%d) and as a different %s (%s:%d)",
                             kind->type->name, first->name, basename(first->file), first->line,
                             other->name, basename(other->file), other->line);
    }
    return TRP_OK;
}

static trp_status check_waking(const struct kind *kind, trp_error *error)
{
    uint32_t count = kind->of[TRP__WAKES].count;
    if (count == 0 || (count == 1 && kind->of[TRP__STORED].count && kind->type->role == TRP__ACTOR))
        return TRP_OK;
    return trp__fail(error, TRP_INVALID_ARGUMENT,
                     "to wake, %s must be an actor with TRP_STORED and one TRP_WAKES",
                     kind->type->name);
}

static trp_status check_reload(const struct kind *kind, const struct kind *old, trp_error *error)
{
    const struct trp__saved *now = kind_saved(kind), *before = kind_saved(old);
    if (old->of[TRP__STORED].count && !kind->of[TRP__STORED].count)
        return trp__fail(error, TRP_INVALID_ARGUMENT,
                         "the type %s is already loaded with TRP_STORED", kind->type->name);
    if (kind_is_transient(old) && !kind_is_transient(kind) && !now &&
        kind->type->role != TRP__SCENE)
        return trp__fail(error, TRP_INVALID_ARGUMENT,
                         "the type %s is already loaded with TRP_TRANSIENT", kind->type->name);
    if (agree(now, before))
        return TRP_OK;
    if (!now || !before)
        return trp__fail(error, TRP_INVALID_ARGUMENT, "the type %s is already loaded %s TRP_SAVED",
                         kind->type->name, before ? "with" : "without");
    return trp__fail(error, TRP_INVALID_ARGUMENT,
                     "%s, the saved state of %s, differs from the one that is already loaded",
                     now->shape->descriptor->name, kind->type->name);
}

trp_status trp__saved_check(const struct registry *registry, const struct registry *previous,
                            trp_error *error)
{
    TABLE_EACH(struct table_pointer, entry, &registry->kinds) {
        TRP_TRY(check_repeats(entry->value, error));
        TRP_TRY(check_waking(entry->value, error));
        const struct kind *old = previous ? table_get(&previous->kinds, entry->key) : nullptr;
        if (old)
            TRP_TRY(check_reload(entry->value, old, error));
    }
    return TRP_OK;
}
