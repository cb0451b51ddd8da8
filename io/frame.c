#include "io/frame.h"

#include <assert.h>

/* As on the wire, little-endian. It is read and written in place and field by field, since a copy
 * of the whole would have to wait for its parts to be stored. */
struct __attribute__((packed, may_alias)) prefix {
    uint32_t length;
    uint16_t opcode;
    uint16_t status;
    uint32_t call;
};
static_assert(sizeof(struct prefix) == FRAME_PREFIX_BYTES, "no padding");

trp_status trp__frame_read(const uint8_t *bytes, size_t size, uint32_t max_length,
                           struct frame *frame, size_t *consumed)
{
    const struct prefix *prefix = (const void *)bytes;
    *consumed = 0;
    if (size < FRAME_LENGTH_BYTES)
        return TRP_OK;
    uint32_t length = le32toh(prefix->length);
    if (length > max_length)
        return TRP_TOO_LARGE;
    if (length < FRAME_HEADER_BYTES)
        return TRP_BAD_MESSAGE;
    if (size - FRAME_LENGTH_BYTES < length)
        return TRP_OK;

    *frame = (struct frame){
        .opcode = le16toh(prefix->opcode),
        .status = le16toh(prefix->status),
        .call = le32toh(prefix->call),
        .body_size = length - FRAME_HEADER_BYTES,
        .body = bytes + sizeof *prefix,
    };
    *consumed = FRAME_LENGTH_BYTES + (size_t)length;
    return TRP_OK;
}

uint8_t *trp__frame_begin(uint8_t *bytes, const struct frame *frame)
{
    assert(frame->body_size <= UINT32_MAX - FRAME_HEADER_BYTES);
    struct prefix *prefix = (void *)bytes;
    prefix->length = htole32(FRAME_HEADER_BYTES + frame->body_size);
    prefix->opcode = htole16(frame->opcode);
    prefix->status = htole16(frame->status);
    prefix->call = htole32(frame->call);
    return bytes + sizeof *prefix;
}

uint8_t *trp__frame_write(struct stream *stream, const struct frame *frame)
{
    return trp__frame_begin(trp__stream_write(stream, frame_wire_size(frame)), frame);
}

void trp__frame_send(struct stream *stream, const struct frame *frame)
{
    uint8_t *body = trp__frame_write(stream, frame);
    if (frame->body_size > 0)
        memcpy(body, frame->body, frame->body_size);
}
