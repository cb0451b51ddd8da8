/* Frames and acknowledgements. Each frame that is read is written again as it came, and each
 * acknowledgement leaves exactly the frames that it does not count. */
#include "fuzz.h"
#include "io/replay.h"

enum {
    MAX_LENGTH = 300,
    KEPT_BYTES = 1000,
};

static void check_kept(const struct replay *replay)
{
    uint64_t count = 0;
    for (size_t at = 0; at < buffer_size(&replay->frames); count++)
        at += frame_size(buffer_bytes(&replay->frames) + at);
    assert(count == replay->sent - replay->forgotten);
}

static void take(struct replay *replay, const struct frame *frame, const uint8_t *bytes,
                 size_t size)
{
    uint8_t *body = trp__replay_add(replay, frame);
    memcpy(body, frame->body, frame->body_size);
    assert(memcmp(body + frame->body_size - size, bytes, size) == 0);
    trp__replay_trim(replay, KEPT_BYTES);

    uint64_t forgotten = replay->forgotten;
    if (frame->opcode == FRAME_OPCODE_ACKNOWLEDGE && !trp__replay_acknowledged(replay, frame))
        assert(replay->forgotten == forgotten);
    check_kept(replay);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct replay replay = {};
    struct frame frame;
    size_t length, partial;
    while (trp__frame_read(data, size, MAX_LENGTH, &frame, &length) == TRP_OK && length > 0) {
        assert(length <= size && length <= FRAME_LENGTH_BYTES + MAX_LENGTH);
        trp_status status =
            trp__frame_read(data, length - 1, MAX_LENGTH, &(struct frame){}, &partial);
        assert(status == TRP_OK && partial == 0);
        take(&replay, &frame, data, length);
        data += length;
        size -= length;
    }
    trp__buffer_clear(&replay.frames);
    return 0;
}
