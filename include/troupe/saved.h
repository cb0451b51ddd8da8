/* State that leaves with its entity: in a move, or as a snapshot.
 *
 *     TRP_COMPONENT(Bag, { Game__BagState state; });
 *     TRP_SAVED(Bag, state);
 *
 *     Game__BagState__set_label(&self->state, request->label);
 *
 * Like types, these declarations may stand in a header that several files or modules share. */
#pragma once

#include <troupe/entity.h>
#include <troupe/owned.h>

/* Makes `field`, which is a protobuf message, the saved state of a component or actor type. The
 * runtime sets it to its defaults before any system runs, and frees what it points at after the
 * last. It owns its strings, lists and nested messages, so change those only through the generated
 * functions that owned.h lists. A type has one such field at most. */
#define TRP_SAVED(Type, field)                                                            \
    enum {                                                                                \
        Type##__is_saved_twice                                                            \
    };                                                                                    \
    TRP__DECLARE(.kind = TRP__SAVED, .name = #field, .type = &Type##__type,               \
                 .detail = &(const struct trp__saved){TRP__SHAPE_OF(&((Type *)0)->field), \
                                                      offsetof(Type, field)})

/* Alone, leaves entities of the type, and all below them, out of a packed tree; a root comes back
 * zeroed. With TRP_SAVED, the type's other fields come back zeroed, for Deserialize to rebuild. */
#define TRP_TRANSIENT(Type) \
    TRP__DECLARE(.kind = TRP__TRANSIENT, .name = #Type, .type = &Type##__type)

/* Packs an entity with its components and children: their types, ids, names and saved state. Runs
 * no system and changes nothing.
 *
 * Ownership: `bytes->data` is in the arena.
 * Returns:   with the reason in `error`, TRP_INVALID_ARGUMENT for a scene, or a type with fields
 *            that are neither saved nor transient; TRP_TOO_LARGE for state nested over 100 deep;
 *            TRP_CANCELLED if the entity is disposed; TRP_ALREADY_EXISTS if one of them has a
 *            component both alive and in the form in which it was kept while its type was unknown.
 */
TRP_API TRP_CHECKED trp_status trp_pack(const void *entity, ProtobufCBinaryData *bytes,
                                        trp_error *error);

/* Rebuilds a packed tree, whose root is a Type, below `parent`: as a component if it was one, else
 * as a child. Runs Deserialize, and not Awake. `out` is a Type ** or null.
 *
 * Ownership: `bytes` is borrowed until the call returns.
 * Returns:   with the reason in `error` and nothing made, TRP_BAD_MESSAGE for damaged bytes;
 *            TRP_INVALID_ARGUMENT for a newer format, or types or fields that do not fit;
 *            TRP_NOT_FOUND if no module declares the root's type; or what trp_create and trp_add
 *            return. */
#define trp_unpack(parent, Type, out, bytes, error) \
    trp__unpack_as(parent, &Type##__type, TRP__OUT(Type, out), bytes, error)

/* The rest serves the macros above. */

TRP_API TRP_CHECKED trp_status trp__unpack_as(void *parent, const trp_type *type, void **out,
                                              ProtobufCBinaryData bytes, trp_error *error);

struct trp__saved {
    const struct trp__shape *shape;
    size_t offset;
};
