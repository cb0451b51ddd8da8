/* A task's arena. Each piece is an allocation of its own: jemalloc makes that cheap, a task that
 * needs none pays nothing, and ASan catches any pointer that outlives the task. */
#include <stdio.h>

#include "runtime/arena.h"
#include "runtime/borrowed.h"

static void *take(size_t size)
{
    struct task *task = runtime_here()->task;
    struct trp_arena_block *block = must(malloc(sizeof *block + MIN(size, PTRDIFF_MAX / 2)));
    block->older = task->arena;
    block->size = size;
    task->arena = block;
    task->untidy = true;
    return block->bytes;
}

void *trp_alloc(size_t size)
{
    return memset(take(size), 0, size);
}

void *trp__keep(const void *body, size_t size)
{
    return memcpy(take(size), body, size);
}

char *trp_format(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text;
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (length < 0)
        trp__panic("cannot format \"%s\"", format);
    char *kept = trp__keep(text, (size_t)length + 1);
    free(text);
    return kept;
}

trp_arena_position trp_arena_mark(void)
{
    return runtime_here()->task->arena;
}

void trp_arena_rewind(trp_arena_position mark)
{
    struct runtime *runtime = runtime_here();
    struct task *task = runtime->task;
    if (task->arena != mark && runtime->registry->has_owning_state)
        trp__borrowed_copy(runtime, task, mark);
    while (task->arena != mark) {
        struct trp_arena_block *block = task->arena;
        task->arena = block->older;
        free(block);
    }
}
