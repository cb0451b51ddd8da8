/* One side's half of a session that can be resumed: the frames that it has sent and the other side
 * may lack, and how many it has received. docs/protocol.md describes the exchange. All zeroes is a
 * new one. */
#pragma once

#include "io/frame.h"

enum {
    RESUME_TOKEN_BYTES = 32,
    RESUME_ACKNOWLEDGE_BYTES = 4096, /* Each side acknowledges when it has received this much. */
};

/* The bodies of FRAME_OPCODE_RESUME and FRAME_OPCODE_RESUMED, with little-endian numbers. */
struct __attribute__((packed)) resume_request {
    uint8_t token[RESUME_TOKEN_BYTES];
    uint64_t received;
};
struct __attribute__((packed)) resume_answer {
    uint8_t token[RESUME_TOKEN_BYTES];
    uint64_t received;
    uint32_t grace_ms;
};

/* Such frames are neither counted nor kept. */
static inline bool frame_is_about_resuming(const struct frame *frame)
{
    return frame->opcode >= FRAME_OPCODE_RESUME && frame->opcode <= FRAME_OPCODE_GOODBYE;
}

struct replay {
    struct buffer frames;
    uint64_t forgotten, sent; /* `frames` has those from the first count up to the second. */
    uint64_t acknowledged;    /* The highest count that the other side has reported. */
    uint64_t received;
    size_t unacknowledged_bytes;
};

/* Keeps a frame, and returns where its body goes. */
uint8_t *trp__replay_add(struct replay *replay, const struct frame *frame);
/* Writes the frame just added, now that its body is there. */
void trp__replay_send_last(const struct replay *replay, const struct frame *frame,
                           struct stream *stream);
void trp__replay_send_all(const struct replay *replay, struct stream *stream);
/* Forgets the oldest frames, until the rest take at most `max_bytes`. */
void trp__replay_trim(struct replay *replay, size_t max_bytes);

/* Forgets the frames that the other side says it has. Returns false, with nothing done, unless it
 * can go on from there. */
bool trp__replay_skip(struct replay *replay, uint64_t received);
/* Takes a FRAME_OPCODE_ACKNOWLEDGE. Returns false if it is malformed, or counts unsent frames. */
bool trp__replay_acknowledged(struct replay *replay, const struct frame *frame);
/* Counts a frame as received, and acknowledges when that is due, unless `stream` is null. */
void trp__replay_count(struct replay *replay, const struct frame *frame, struct stream *stream);
