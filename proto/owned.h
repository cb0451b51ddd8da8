/* How messages own their memory: what <troupe/owned.h> and the decoder are built from.
 *
 * Each string, run of bytes, list and nested message is an allocation of its own, unless it is the
 * field's default. A list has room for its count rounded up to a power of two. */
#pragma once

#include <troupe/owned.h>

#include "proto/fields.h"

/* A blank message, for a field to own. */
void *trp__owned_new(message_descriptor *descriptor);

/* Frees what the message points at, and leaves those pointers dangling. */
void trp__owned_release(message_descriptor *descriptor, void *message);

/* Frees a field's value and unsets it. In a oneof, that is whichever member is chosen. */
void trp__owned_vacate(field_descriptor *field, void *message);

/* Adds `count` elements, which is not 0, to a list, and returns the first for the caller to fill.
 */
void *trp__owned_extend(field_descriptor *field, void *message, size_t count);

/* Any thread. Replaces a borrowed value of the field, or one element of it, with a deep copy that
 * the message owns. The original is not freed. */
void trp__owned_adopt_value(field_descriptor *field, void *value);

/* The same for a list whose array is borrowed. */
void trp__owned_adopt_list(field_descriptor *field, void *message);

/* Copies `unknown` to the end of the message's unknown fields. */
void trp__owned_keep_unknown(ProtobufCMessage *message, ProtobufCMessageUnknownField unknown);

ProtobufCBinaryData trp__owned_bytes(const uint8_t *data, size_t size);
