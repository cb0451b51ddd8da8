#pragma once

#include "support/seed.h"

#include "schemas.troupe.h"

size_t random_below(size_t limit);

/* One of the test schemas' types. */
const trp_message_type *random_type(void);

/* A whole protobuf-c message, for protobuf_c_message_free_unpacked. */
ProtobufCMessage *random_message(const ProtobufCMessageDescriptor *descriptor);

/* The message on the wire. The caller frees `data`. */
ProtobufCBinaryData packed(const void *message);

/* Whether the message packs to `expected`. */
bool packs_to(const void *message, ProtobufCBinaryData expected);
