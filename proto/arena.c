#include "proto/arena.h"

#include <stdlib.h>

enum {
    BLOCK_BYTES = 64 << 10,
    /* Anything larger gets a block of its own, so that little of a shared one is wasted. */
    SHARED_MAX_BYTES = BLOCK_BYTES / 8,
};

struct arena_block {
    struct arena_block *older;
    char memory[];
};

static void allocate_from(struct arena *arena, char *memory, size_t size)
{
    arena->next = memory;
    arena->end = memory + size;
    ASAN_POISON_MEMORY_REGION(memory, size);
}

void trp__arena_reset(struct arena *arena, size_t budget)
{
    while (arena->blocks) {
        struct arena_block *block = arena->blocks;
        arena->blocks = block->older;
        free(block);
    }
    arena->budget = budget;
    allocate_from(arena, arena->resident, sizeof arena->resident);
}

static char *add_block(struct arena *arena, size_t size)
{
    struct arena_block *block = size <= arena->budget ? malloc(sizeof *block + size) : nullptr;
    if (!block)
        return nullptr;
    arena->budget -= size;
    block->older = arena->blocks;
    arena->blocks = block;
    return block->memory;
}

void *trp__arena_grow(struct arena *arena, size_t size)
{
    if (size > SHARED_MAX_BYTES)
        return add_block(arena, size);
    char *memory = add_block(arena, BLOCK_BYTES);
    if (!memory)
        return nullptr;
    allocate_from(arena, memory, BLOCK_BYTES);
    return arena_allocate(arena, size);
}
