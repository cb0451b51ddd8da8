/* The frames between a client and the gate. See docs/protocol.md. */
#pragma once

#include <endian.h>

#include "io/stream.h"

enum {
    FRAME_LENGTH_BYTES = 4,
    FRAME_HEADER_BYTES = 8, /* Opcode, status and call: the least that a length can be. */
    FRAME_PREFIX_BYTES = FRAME_LENGTH_BYTES + FRAME_HEADER_BYTES,
    FRAME_OPCODE_ERROR = 0,
    FRAME_OPCODE_PING = 1,
    FRAME_OPCODE_PONG = 2,
    FRAME_OPCODE_RESUME = 96,
    FRAME_OPCODE_RESUMED = 97,
    FRAME_OPCODE_ACKNOWLEDGE = 98,
    FRAME_OPCODE_GOODBYE = 99,
};

struct frame {
    uint16_t opcode;
    uint16_t status;
    uint32_t call;
    uint32_t body_size;
    const uint8_t *body;
};

/* Reads the frame at the start of `bytes`; its body points into them. `*consumed` is 0 if it is
 * not all there yet. As soon as the length field is, a length over `max_length` gives
 * TRP_TOO_LARGE and one under 8 gives TRP_BAD_MESSAGE. */
TRP_CHECKED trp_status trp__frame_read(const uint8_t *bytes, size_t size, uint32_t max_length,
                                       struct frame *frame, size_t *consumed);

static inline size_t frame_wire_size(const struct frame *frame)
{
    return FRAME_PREFIX_BYTES + (size_t)frame->body_size;
}

/* Of a frame that this side has written, with its length field. */
static inline size_t frame_size(const uint8_t *frame)
{
    uint32_t length;
    memcpy(&length, frame, sizeof length);
    return sizeof length + le32toh(length);
}

/* Each writes the header of `frame`, and returns where its `body_size` bytes go. Ignores `body`. */
uint8_t *trp__frame_begin(uint8_t *bytes, const struct frame *frame);
uint8_t *trp__frame_write(struct stream *stream, const struct frame *frame);
/* Writes `body` too. */
void trp__frame_send(struct stream *stream, const struct frame *frame);
