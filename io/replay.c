#include "io/replay.h"

uint8_t *trp__replay_add(struct replay *replay, const struct frame *frame)
{
    replay->sent++;
    return trp__frame_begin(buffer_append(&replay->frames, frame_wire_size(frame)), frame);
}

static void send_tail(const struct buffer *frames, size_t size, struct stream *stream)
{
    if (size > 0)
        memcpy(trp__stream_write(stream, size), buffer_bytes(frames) + buffer_size(frames) - size,
               size);
}

void trp__replay_send_last(const struct replay *replay, const struct frame *frame,
                           struct stream *stream)
{
    send_tail(&replay->frames, frame_wire_size(frame), stream);
}

void trp__replay_send_all(const struct replay *replay, struct stream *stream)
{
    send_tail(&replay->frames, buffer_size(&replay->frames), stream);
}

static void forget_oldest(struct replay *replay)
{
    trp__buffer_consume(&replay->frames, frame_size(buffer_bytes(&replay->frames)));
    replay->forgotten++;
}

void trp__replay_trim(struct replay *replay, size_t max_bytes)
{
    while (buffer_size(&replay->frames) > max_bytes)
        forget_oldest(replay);
}

static bool apply_acknowledgement(struct replay *replay, uint64_t received)
{
    if (received > replay->sent)
        return false;
    replay->acknowledged = MAX(replay->acknowledged, received);
    while (replay->forgotten < received)
        forget_oldest(replay);
    return true;
}

bool trp__replay_skip(struct replay *replay, uint64_t received)
{
    return received >= replay->forgotten && apply_acknowledgement(replay, received);
}

bool trp__replay_acknowledged(struct replay *replay, const struct frame *frame)
{
    uint64_t received;
    if (frame->body_size != sizeof received)
        return false;
    memcpy(&received, frame->body, sizeof received);
    return apply_acknowledgement(replay, le64toh(received));
}

void trp__replay_count(struct replay *replay, const struct frame *frame, struct stream *stream)
{
    replay->received++;
    replay->unacknowledged_bytes += frame_wire_size(frame);
    if (!stream || replay->unacknowledged_bytes < RESUME_ACKNOWLEDGE_BYTES)
        return;
    replay->unacknowledged_bytes = 0;
    uint64_t received = htole64(replay->received);
    trp__frame_send(stream, &(struct frame){.opcode = FRAME_OPCODE_ACKNOWLEDGE,
                                            .body_size = sizeof received,
                                            .body = (const uint8_t *)&received});
}
