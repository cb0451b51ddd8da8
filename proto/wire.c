#include "proto/wire.h"

#include "proto/memory.h"

/* Holds most actors. */
enum {
    FIRST_CAPACITY = 1024
};

void trp__output_grow(struct output *output, size_t room)
{
    size_t wanted = 2 * (output->size + room);
    output->capacity = wanted < FIRST_CAPACITY ? FIRST_CAPACITY : wanted;
    output->data =
        or_abort(output->data ? realloc(output->data, output->capacity) : malloc(output->capacity));
}

void trp__output_widen(struct output *output, size_t contents)
{
    size_t size = output->size - contents, extra = (63 - __builtin_clzll(size)) / 7;
    output_reserve(output, extra);
    uint8_t *start = output->data + contents;
    memmove(start + extra, start, size);
    put_varint(start - 1, size);
    output->size += extra;
}
