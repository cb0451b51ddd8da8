#include "proto/codec.h"

#include <stdlib.h>
#include <string.h>

#include "proto/arena.h"
#include "proto/memory.h"
#include "proto/scan.h"

/* Two bytes on the wire can ask for a struct of any size, so a message gets memory in proportion
 * to its length. The ratio admits a list of small, empty messages, with protobuf-c's own notes on
 * each; the allowance admits a short message of many large structs. */
enum {
    MEMORY_PER_WIRE_BYTE = 64,
    MEMORY_ALLOWANCE_BYTES = 256 << 10,
};

struct codec {
    ProtobufCAllocator allocator;
    struct arena arena;
};

static void *allocate(void *arena, size_t size)
{
    return arena_allocate(arena, size);
}

static void leave_for_reset(void *, void *)
{
}

struct codec *trp__codec_create(void)
{
    struct codec *codec = or_abort(calloc(1, sizeof *codec));
    codec->allocator = (ProtobufCAllocator){allocate, leave_for_reset, &codec->arena};
    return codec;
}

void trp__codec_destroy(struct codec *codec)
{
    if (codec)
        trp__arena_reset(&codec->arena, 0);
    free(codec);
}

trp_status trp__codec_decode(struct codec *codec, const trp_message_type *type,
                             const uint8_t *bytes, size_t size, const ProtobufCMessage **message)
{
    trp__arena_reset(&codec->arena, MEMORY_ALLOWANCE_BYTES + MEMORY_PER_WIRE_BYTE * size);
    const ProtobufCMessage *decoded = nullptr;
    if (trp__scan(&codec->arena, type->descriptor, bytes, size))
        decoded = protobuf_c_message_unpack(type->descriptor, &codec->allocator, size, bytes);
    if (!decoded) {
        trp__arena_reset(&codec->arena, 0);
        return TRP_BAD_MESSAGE;
    }
    *message = decoded;
    return TRP_OK;
}

const ProtobufCMessage *trp__codec_open(struct codec *codec, const trp_message_type *type,
                                        const void *body, size_t body_size)
{
    struct arena *arena = &codec->arena;
    trp__arena_reset(arena, SIZE_MAX);
    ProtobufCMessage *message = or_abort(arena_allocate(arena, type->descriptor->sizeof_message));
    if (type->flat)
        type->open(message, (void *)body);
    else
        type->open(message, memcpy(or_abort(arena_allocate(arena, body_size)), body, body_size));
    return message;
}
