/* Memory for one message at a time, with a budget, all given back at once. */
#pragma once

#include <sanitizer/asan_interface.h>
#include <stddef.h>

/* Holds most messages, which then cost no call to malloc. */
enum {
    ARENA_RESIDENT_BYTES = 64 << 10
};

struct arena {
    char *next, *end;           /* The free part of the newest block. Both are 8-byte aligned. */
    size_t budget;              /* The bytes that further blocks may take. */
    struct arena_block *blocks; /* Newest first. */
    alignas(8) char resident[ARENA_RESIDENT_BYTES];
};

/* Frees every allocation, and lets the arena grow by `budget` bytes. A zeroed arena is ready for
 * this, and one that has just been reset owns nothing. */
void trp__arena_reset(struct arena *arena, size_t budget);

void *trp__arena_grow(struct arena *arena, size_t size);

/* Aligned to 8 bytes. Null when the budget or the machine's memory has run out. */
static inline void *arena_allocate(struct arena *arena, size_t size)
{
    size_t aligned = (size + 7) & ~(size_t)7;
    if (aligned > (size_t)(arena->end - arena->next))
        return trp__arena_grow(arena, aligned);
    void *memory = arena->next;
    arena->next += aligned;
    ASAN_UNPOISON_MEMORY_REGION(memory, size);
    return memory;
}
