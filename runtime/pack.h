/* An entity tree as bytes, in the form of proto/packed.proto. No function here runs a system, and
 * each writes `error` only if it fails. The statuses are those of trp_pack and trp_unpack. */
#pragma once

#include <string.h>

#include "runtime/entity.h"

/* Zero is empty. The owner frees `data`. */
struct packed {
    uint8_t *data;
    size_t size, capacity;
};

/* Of a whole packed tree, which ends with it. */
static inline uint64_t packed_checksum(const struct packed *packed)
{
    uint64_t checksum;
    memcpy(&checksum, packed->data + packed->size - sizeof checksum, sizeof checksum);
    return checksum;
}

/* For a move. Replaces the contents of `out`. The tree that they unpack to has the same entities
 * in the same order, but for those that are left out. */
TRP_CHECKED trp_status trp__pack(const struct entity *root, struct packed *out, trp_error *error);

/* For bytes that outlive the entity. What was set aside because its type was unknown comes to life
 * wherever they are unpacked with that type. They leave out the runtime's own components, and any
 * descendant that has a component of the type `kept_apart`, which may be 0. */
TRP_CHECKED trp_status trp__pack_snapshot(const struct entity *root, uint32_t kept_apart,
                                          struct packed *out, trp_error *error);

/* Leaves the tree dormant, for trp__entity_revive. If it fails, nothing is made. */
TRP_CHECKED trp_status trp__unpack(struct runtime *runtime, struct entity *parent,
                                   const uint8_t *data, size_t size, struct entity **root,
                                   trp_error *error);

/* Gives a dormant tree the contents of a later packing of the same root. */
TRP_CHECKED trp_status trp__unpack_again(struct runtime *runtime, struct entity *root,
                                         const uint8_t *data, size_t size, trp_error *error);

/* Whether an entity is left out, with all below it, unless it is the root. */
bool trp__pack_leaves_out(const struct entity *entity);
