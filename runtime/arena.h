/* A task's arena, as a list of allocations, newest first. Only arena.c changes it. */
#pragma once

#include <stddef.h>

/* The task that it is listed in owns it. */
struct trp_arena_block {
    struct trp_arena_block *older;
    size_t size; /* Of `bytes`. */
    alignas(max_align_t) char bytes[];
};
