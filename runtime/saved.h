/* The protobuf state of saved types. */
#pragma once

#include "runtime/entity.h"

/* Null unless the type is saved. */
static inline const struct trp__saved *kind_saved(const struct kind *kind)
{
    return kind->of[TRP__SAVED].count ? kind->of[TRP__SAVED].all[0]->detail : nullptr;
}

static inline ProtobufCMessage *saved_state(const struct trp__saved *saved,
                                            const struct entity *entity)
{
    return (ProtobufCMessage *)((char *)entity->data + saved->offset);
}

static inline bool kind_is_transient(const struct kind *kind)
{
    return kind->of[TRP__TRANSIENT].count && !kind_saved(kind);
}

static inline bool kind_is_packable(const struct kind *kind)
{
    return kind_saved(kind) || kind->of[TRP__TRANSIENT].count || kind->type->size == 0;
}

/* Refuses a type whose fields would vanish without its author having said so. */
static inline trp_status kind_check_packable(const struct kind *kind, trp_error *error)
{
    if (kind_is_packable(kind))
        return TRP_OK;
    return trp__fail(error, TRP_INVALID_ARGUMENT, "%s has neither TRP_SAVED nor TRP_TRANSIENT",
                     kind->type->name);
}

/* For an entity of a saved type, before any system runs on it. */
void trp__saved_init(struct entity *entity);
/* Likewise, just before its memory is freed. */
void trp__saved_free(struct entity *entity);

/* Refuses a type that is saved in two ways, or not as it is in `previous`, which may be null. */
TRP_CHECKED trp_status trp__saved_check(const struct registry *registry,
                                        const struct registry *previous, trp_error *error);
