/* One worker's coroutines.
 *
 * The worker's loop runs on a fiber, and calls handlers like any function. When a handler suspends
 * it keeps that fiber, and a spare one takes over as the loop. So a handler that never waits costs
 * a plain call. A fiber that has been left behind in this way is *detached*: once its handler ends
 * it must return through the loop's old frames without touching the loop's state. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "scheduler/sanitizers.h"

enum {
    SPARE_FIBERS_KEPT = 16
};

/* Lives at the top of its own stack. */
struct fiber {
    void *context;
    struct fiber *next_spare;
    struct fibers *fibers;
    void *mapping;
    const void *stack;
    size_t stack_size;
    bool has_guard_mapping; /* Its guard is a mapping of its own, from mprotect. */
    void *asan_frames, *tsan_fiber;
};

struct fibers {
    struct fiber *running, *loop;
    struct fiber *spare;
    uint32_t spare_count;
    uint32_t unneeded; /* The lowest `spare_count` since the last trim. */
    uint32_t detached, max_detached;
    uint32_t created;
    size_t stack_bytes;
    /* Carries the loop on. Returns when it is done or detached. */
    void (*run_loop)(struct fibers *fibers);
    struct fiber thread;
};

void trp__fibers_init(struct fibers *fibers, void (*run_loop)(struct fibers *fibers),
                      size_t stack_bytes, uint32_t max_detached);
/* None may be detached. */
void trp__fibers_free(struct fibers *fibers);

/* From the thread's own stack: runs the loop until it is done. */
void trp__fibers_enter(struct fibers *fibers);

static inline bool fibers_detached(const struct fibers *fibers)
{
    return fibers->running != fibers->loop;
}

/* Whether the running fiber may suspend: false if `max_detached` or more are detached, or if it
 * needs a new stack and the process is down to its reserve of mappings (see mappings.h). */
bool trp__fibers_reserve(struct fibers *fibers);

/* Like trp__fibers_reserve, but ignores `max_detached`, so `detached` can exceed it. It may also
 * use half of the reserve of mappings. For the runtime's own tasks, on the thread that owns
 * `fibers`. */
bool trp__fibers_reserve_unlimited(struct fibers *fibers);

/* Makes a spare fiber the loop. Follows a successful reservation. */
void trp__fibers_detach(struct fibers *fibers);

/* Unmaps some stacks that have not been needed since the last call. */
void trp__fibers_trim(struct fibers *fibers);

/* Calls `function` on a temporary stack of `stack_bytes`, for a recursion too deep for the caller's
 * own. Any thread. `function` must not suspend. */
void trp__call_on_new_stack(size_t stack_bytes, void (*function)(void *argument), void *argument);

/* From Boost.Context, whose own header is C++. */
struct context_transfer {
    void *context, *data;
};
struct context_transfer jump_fcontext(void *to, void *data);
void *make_fcontext(void *stack_top, size_t size, void (*entry)(struct context_transfer));

static inline void fiber_arrive(struct fiber *self, struct context_transfer transfer)
{
    struct fiber *from = transfer.data;
    from->context = transfer.context;
    (void)self;
    UNDER_ASAN(__sanitizer_finish_switch_fiber(self->asan_frames, &from->stack, &from->stack_size));
}

/* Inlined, because each frame that is open across a switch costs a mispredicted return. */
static inline __attribute__((always_inline)) void fiber_switch(struct fibers *fibers,
                                                               struct fiber *to)
{
    struct fiber *self = fibers->running;
    fibers->running = to;
    UNDER_ASAN(__sanitizer_start_switch_fiber(&self->asan_frames, to->stack, to->stack_size));
    UNDER_TSAN(__tsan_switch_to_fiber(to->tsan_fiber, 0));
    fiber_arrive(self, jump_fcontext(to->context, self));
}

/* Returns when the loop switches back to this fiber. Follows a successful reservation. */
static inline __attribute__((always_inline)) void fiber_suspend(struct fibers *fibers)
{
    if (!fibers_detached(fibers))
        trp__fibers_detach(fibers);
    fiber_switch(fibers, fibers->loop);
}
