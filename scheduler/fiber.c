#include "scheduler/fiber.h"

#include <assert.h>
#include <sys/mman.h>
#include <unistd.h>

#include "scheduler/base.h"
#include "scheduler/mappings.h"

#ifndef MADV_GUARD_INSTALL
#define MADV_GUARD_INSTALL 102 /* Linux 6.13 */
#endif

enum {
    GUARD_BYTES = 64 << 10, /* A whole number of pages on any machine. */
    MAX_TRIMMED_AT_ONCE = 64,
    MAPPINGS_PER_GUARDED_STACK = 2,
    /* Stacks start at different offsets, or their hot ends would all share a few cache sets. */
    STAGGER_BYTES = 64,
    STAGGER_STEPS = 41,
};

static void add_spare(struct fibers *fibers, struct fiber *fiber)
{
    fiber->next_spare = fibers->spare;
    fibers->spare = fiber;
    fibers->spare_count++;
}

static struct fiber *take_spare(struct fibers *fibers)
{
    struct fiber *fiber = fibers->spare;
    fibers->spare = fiber->next_spare;
    fibers->spare_count--;
    fibers->unneeded = MIN(fibers->unneeded, fibers->spare_count);
    return fiber;
}

[[noreturn]] static void fiber_main(struct context_transfer transfer)
{
    struct fibers *fibers = ((struct fiber *)transfer.data)->fibers;
    struct fiber *self = fibers->running;
    fiber_arrive(self, transfer);
    for (;;) {
        fibers->run_loop(fibers);
        if (fibers_detached(fibers)) {
            fibers->detached--;
            add_spare(fibers, self);
            fiber_switch(fibers, fibers->loop);
        } else {
            fiber_switch(fibers, &fibers->thread);
        }
    }
}

static bool create_spare(struct fibers *fibers)
{
    size_t size = GUARD_BYTES + fibers->stack_bytes;
    char *mapping = mmap(nullptr, size, PROT_READ | PROT_WRITE,
                         MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK | MAP_NORESERVE, -1, 0);
    if (mapping == MAP_FAILED)
        return false;
    /* Adjacent stacks merge into one mapping, unless mprotect has to split each into two. */
    bool has_guard_mapping = madvise(mapping, GUARD_BYTES, MADV_GUARD_INSTALL) != 0;
    if (has_guard_mapping && mprotect(mapping, GUARD_BYTES, PROT_NONE) != 0) {
        munmap(mapping, size);
        return false;
    }
    if (has_guard_mapping)
        trp__mappings_record_stack_entries(MAPPINGS_PER_GUARDED_STACK);

    size_t stagger = (size_t)(fibers->created++ % STAGGER_STEPS) * STAGGER_BYTES;
    struct fiber *fiber = (struct fiber *)(mapping + size - stagger) - 1;
    fiber->fibers = fibers;
    fiber->mapping = mapping;
    fiber->has_guard_mapping = has_guard_mapping;
    fiber->stack = mapping + GUARD_BYTES;
    fiber->stack_size = (size_t)((char *)fiber - mapping) - GUARD_BYTES;
    fiber->context = make_fcontext(fiber, fiber->stack_size, fiber_main);
    UNDER_TSAN(fiber->tsan_fiber = __tsan_create_fiber(0));
    add_spare(fibers, fiber);
    return true;
}

/* Whether more than the reserve of mappings, divided by `reserve_divisor`, is free. */
static TRP__COLD bool has_free_mappings(int reserve_divisor)
{
    struct mapping_usage usage = trp__mappings_estimate_usage();
    return usage.free_count > usage.reserve / reserve_divisor;
}

static void destroy(struct fibers *fibers, struct fiber *fiber)
{
    if (fiber->has_guard_mapping)
        trp__mappings_record_stack_entries(-MAPPINGS_PER_GUARDED_STACK);
    UNDER_TSAN(__tsan_destroy_fiber(fiber->tsan_fiber));
    UNDER_ASAN(__asan_unpoison_memory_region(fiber->stack, fiber->stack_size));
    munmap(fiber->mapping, GUARD_BYTES + fibers->stack_bytes);
}

void trp__fibers_init(struct fibers *fibers, void (*run_loop)(struct fibers *fibers),
                      size_t stack_bytes, uint32_t max_detached)
{
    size_t page_bytes = (size_t)getpagesize();
    *fibers = (struct fibers){
        .run_loop = run_loop,
        /* Stacks lie side by side. An odd number of pages apart, they use all of the TLB's sets. */
        .stack_bytes = (howmany(stack_bytes, page_bytes) | 1) * page_bytes,
        .max_detached = max_detached,
        .thread.fibers = fibers,
    };
    if (!create_spare(fibers))
        trp__panic("cannot map a stack of %zu bytes", stack_bytes);
    fibers->loop = take_spare(fibers);
    fibers->running = &fibers->thread;
}

void trp__fibers_free(struct fibers *fibers)
{
    assert(fibers->detached == 0);
    destroy(fibers, fibers->loop);
    while (fibers->spare)
        destroy(fibers, take_spare(fibers));
}

void trp__fibers_enter(struct fibers *fibers)
{
    UNDER_TSAN(fibers->thread.tsan_fiber = __tsan_get_current_fiber());
    fiber_switch(fibers, fibers->loop);
}

bool trp__fibers_reserve(struct fibers *fibers)
{
    return fibers_detached(fibers) ||
           (fibers->detached < fibers->max_detached &&
            (fibers->spare || (has_free_mappings(1) && create_spare(fibers))));
}

bool trp__fibers_reserve_unlimited(struct fibers *fibers)
{
    return fibers_detached(fibers) || fibers->spare ||
           (has_free_mappings(2) && create_spare(fibers));
}

void trp__fibers_detach(struct fibers *fibers)
{
    fibers->loop = take_spare(fibers);
    fibers->detached++;
}

void trp__fibers_trim(struct fibers *fibers)
{
    for (int i = 0; i < MAX_TRIMMED_AT_ONCE && fibers->unneeded > SPARE_FIBERS_KEPT; i++) {
        /* Unmapping a stack that has merged with both of its neighbours adds a mapping. */
        if (!fibers->spare->has_guard_mapping && !has_free_mappings(1))
            break;
        fibers->unneeded--;
        destroy(fibers, take_spare(fibers));
    }
    fibers->unneeded = fibers->spare_count;
}

struct stack_call {
    struct fibers fibers;
    void (*function)(void *argument);
    void *argument;
};

static void run_stack_call(struct fibers *fibers)
{
    struct stack_call *call = container_of(fibers, struct stack_call, fibers);
    call->function(call->argument);
}

void trp__call_on_new_stack(size_t stack_bytes, void (*function)(void *argument), void *argument)
{
    struct stack_call call = {.function = function, .argument = argument};
    trp__fibers_init(&call.fibers, run_stack_call, stack_bytes, 0);
    trp__fibers_enter(&call.fibers);
    trp__fibers_free(&call.fibers);
}
