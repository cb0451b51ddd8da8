#pragma once

#include "runtime/placement.h"

TRP_SCENE(trp_root, {
    struct placement placement;
    /* The names of configured scenes that have been disposed here, for nodes that start later. */
    char **disposed;
    size_t disposed_count;
});

/* Before the worker runs. */
trp_instance trp__root_create(struct runtime *runtime);

/* On the first worker, these keep the lists of scenes in step with another node's. */
void trp__root_greet(struct runtime *runtime, const struct contact *contact);
void trp__root_forget_node(struct runtime *runtime, uint32_t node);

/* On the first worker. Calls the root of each worker of the other nodes in turn, and waits. Those
 * that are out of reach are passed over. */
TRP_CHECKED trp_status trp__roots_call_far(struct runtime *runtime, const trp_message_type *type,
                                           const void *request);

static inline trp_instance first_root(const struct runtime *runtime)
{
    return runtime->host->roots[0];
}

static inline trp_root *root_here(const struct runtime *runtime)
{
    return slots_find(&runtime->slots, runtime->host->roots[runtime->worker.index].handle)->data;
}
