#include "io/buffer.h"

#include <assert.h>
#include <string.h>

enum {
    MIN_CAPACITY = 512
};

void trp__buffer_refit(struct buffer *buffer, size_t room)
{
    size_t size = buffer_size(buffer);
    /* At least as much room as there are bytes, so that appending pays for the next move. */
    size_t capacity = size + (room > size ? room : size);
    if (capacity < MIN_CAPACITY)
        capacity = MIN_CAPACITY;

    uint8_t *memory = must(malloc(capacity));
    if (size > 0)
        memcpy(memory, buffer_bytes(buffer), size);
    free(buffer->memory);
    *buffer = (struct buffer){.memory = memory, .end = size, .capacity = capacity};
}

void trp__buffer_move(struct buffer *buffer, struct buffer *from)
{
    if (!buffer->memory) {
        *buffer = *from;
        *from = (struct buffer){};
    } else if (from->memory) {
        buffer_add(buffer, buffer_bytes(from), buffer_size(from));
        trp__buffer_clear(from);
    }
}

void trp__buffer_consume(struct buffer *buffer, size_t size)
{
    assert(size <= buffer_size(buffer));
    buffer->start += size;
    if (buffer_size(buffer) == 0)
        trp__buffer_clear(buffer);
    else if (buffer->capacity > MIN_CAPACITY && buffer_size(buffer) < buffer->capacity / 8)
        trp__buffer_refit(buffer, 0); /* The tail of a burst must not pin the burst's memory. */
}

void trp__buffer_clear(struct buffer *buffer)
{
    free(buffer->memory);
    *buffer = (struct buffer){};
}
