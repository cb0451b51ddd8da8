/* Fills protobuf messages from a map in the tree, by their descriptors. */
#pragma once

#include <protobuf-c/protobuf-c.h>

#include "proto/fields.h"
#include "services/node/config_tree.h"

/* A message's type and those that it lies within, to end a walk over a recursive schema. */
struct lineage {
    const ProtobufCMessageDescriptor *type;
    const struct lineage *outer;
};

static inline bool lineage_has(const struct lineage *lineage,
                               const ProtobufCMessageDescriptor *type)
{
    return lineage && (lineage->type == type || lineage_has(lineage->outer, type));
}

/* A message of defaults. Those within it are there too, unless they are recursive or in a oneof.
 * The caller frees it with protobuf_c_message_free_unpacked, even if filling it fails. */
ProtobufCMessage *trp__config_new_message(const ProtobufCMessageDescriptor *type);

/* Each new message takes the keys that it has fields for, and a key that none has is a fault. */
TRP_CHECKED trp_status trp__config_fill(const struct config_node *map,
                                        ProtobufCMessage *const *messages, size_t count,
                                        trp_error *error);

/* For a field that is no message. `value` is where one of its type goes, and is overwritten. */
TRP_CHECKED trp_status trp__config_read_scalar(const struct config_node *node,
                                               const ProtobufCFieldDescriptor *field, void *value,
                                               trp_error *error);
