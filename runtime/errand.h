/* Work that another thread hands to a worker, through its mailbox. */
#pragma once

#include "runtime/host.h"

struct errand {
    /* Runs on the worker, outside any task. It may suspend. */
    void (*arrive)(struct runtime *runtime, struct errand *errand);
};

/* Any thread. The errand must last until it has arrived. */
void trp__errand_send(struct host *host, uint64_t place, struct errand *errand);

/* Takes a CONTROL_ERRAND. */
static inline void errand_receive(struct runtime *runtime, void *body)
{
    struct errand *errand = *(struct errand **)body;
    errand->arrive(runtime, errand);
}

/* As trp__host_run, on each worker's root scene in turn. `function` may not fail. */
void trp__host_run_on_each(struct host *host, trp_status (*function)(void *root, void *argument),
                           void *argument);
