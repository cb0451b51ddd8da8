/* Between the protobuf wire format and messages, for bytes that nobody vouches for. */
#pragma once

#include <troupe/message.h>

/* Scratch memory for one message at a time. It belongs to one thread. */
struct codec;

struct codec *trp__codec_create(void);
void trp__codec_destroy(struct codec *codec);

/* Decodes in time and memory proportional to `size`, on a small stack.
 *
 * Ownership: `*message` lasts until the next call on the codec.
 * Returns:   TRP_BAD_MESSAGE for malformed bytes, invalid UTF-8 or a NUL in a string, or nesting
 *            that is too deep. */
TRP_CHECKED trp_status trp__codec_decode(struct codec *codec, const trp_message_type *type,
                                         const uint8_t *bytes, size_t size,
                                         const ProtobufCMessage **message);

/* A whole message, fit for protobuf-c to pack, from a body that is left unchanged. It lasts until
 * the next call on the codec. */
const ProtobufCMessage *trp__codec_open(struct codec *codec, const trp_message_type *type,
                                        const void *body, size_t body_size);
