/* Between the wire format and messages that own their memory, as saved state does.
 *
 * protobuf-c's own codec measures before it packs, scans before it unpacks, cannot unpack into a
 * struct that exists or leave room in a list, and has no limit on depth. */
#pragma once

#include "proto/owned.h"
#include "proto/wire.h"

/* Counting the outermost message. It is the limit of protobuf's own parsers. */
enum {
    STATE_MAX_DEPTH = 100
};

/* Appends the message's fields, unknown ones too. Fails if it is nested too deeply. */
TRP_CHECKED bool trp__state_encode(struct output *output, message_descriptor *descriptor,
                                   const void *message);

/* The same, with `max_depth` in place of STATE_MAX_DEPTH. Any thread. It recurses for each level,
 * so the caller provides the stack. */
TRP_CHECKED bool trp__state_encode_to_depth(struct output *output, message_descriptor *descriptor,
                                            const void *message, uint32_t max_depth);

/* Merges bytes into a whole message, in time and memory proportional to their size. A field that
 * is unknown, or has another wire type than the schema's, is kept as unknown.
 *
 * Fails for malformed bytes, a NUL in a string or nesting that is too deep. The message then holds
 * part of them, and can be released as usual. */
TRP_CHECKED bool trp__state_decode(ProtobufCMessage *message, struct span bytes);

/* Decodes a message that a node has encoded, perhaps with another version of the schema. Any
 * thread; the caller provides the stack for `max_depth` levels, and owns the result.
 *
 * Returns null where trp__state_decode fails, and for a field whose wire type has changed. */
ProtobufCMessage *trp__state_decode_new(message_descriptor *descriptor, struct span bytes,
                                        uint32_t max_depth);

/* Frees a result of trp__state_decode_new, which is not null. Any thread. */
void trp__state_free(ProtobufCMessage *message);
