/* A queue of bytes in one piece. All zeroes is an empty buffer, and an empty one holds no memory.
 * Any sequence of calls takes time in proportion to the bytes appended. */
#pragma once

#include <stdint.h>
#include <string.h>

#include "scheduler/base.h"

struct buffer {
    uint8_t *memory;
    size_t start, end, capacity;
};

static inline size_t buffer_size(const struct buffer *buffer)
{
    return buffer->end - buffer->start;
}

/* The buffer must not be empty. */
static inline uint8_t *buffer_bytes(const struct buffer *buffer)
{
    return buffer->memory + buffer->start;
}

/* Moves the bytes to memory that fits them and at least `room` more. */
void trp__buffer_refit(struct buffer *buffer, size_t room);

/* Returns `size` new bytes at the end, for the caller to fill in. */
static inline uint8_t *buffer_append(struct buffer *buffer, size_t size)
{
    if (unlikely(size >= buffer->capacity - buffer->end))
        trp__buffer_refit(buffer, size);
    buffer->end += size;
    return buffer->memory + buffer->end - size;
}

static inline void buffer_add(struct buffer *buffer, const void *bytes, size_t size)
{
    if (size > 0)
        memcpy(buffer_append(buffer, size), bytes, size);
}

/* Moves all of `from` to the end of `buffer`. */
void trp__buffer_move(struct buffer *buffer, struct buffer *from);
/* Drops `size` bytes from the front. The rest may move. */
void trp__buffer_consume(struct buffer *buffer, size_t size);
void trp__buffer_clear(struct buffer *buffer);
