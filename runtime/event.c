/* Events and queries. Their handlers run within the task that publishes or invokes. */
#include "runtime/routine.h"
#include "runtime/task.h"

TRP__INLINE const struct declarations *listeners_to(const struct scene *scene,
                                                    const trp_type *event)
{
    static const struct trp__declaration *end;
    static const struct declarations none = {.all = &end};
    const struct listeners *listeners =
        table_find(&scene->listeners, event->key, sizeof *listeners);
    return listeners ? &listeners->declared : &none;
}

static TRP__COLD void start_waiting_listener(struct entity *root,
                                             const struct trp__declaration *listener,
                                             const void *event)
{
    trp__routine_go_with(root, trp__key_of(listener->name), listener->value, event);
}

void trp__publish(void *entity, const trp_type *type, const void *event)
{
    struct runtime *runtime = runtime_here();
    const struct scene *scene = entity_of(entity)->store->scene;
    struct entity *root = scene->root;
    const struct trp__declaration **next = listeners_to(scene, type)->all;
    struct task *task = runtime->task;
    bool may_wait = task->may_wait;
    task->may_wait = false;
    /* Unrolled, so that few handlers share a call site and the processor can predict each. */
#pragma GCC unroll 4
    for (const struct trp__declaration *listener; (listener = *next++);) {
        trp_status status = TRP_OK;
        if (likely(listener->kind == TRP__LISTENER))
            status = handler_run(listener, root->data, (void *)event, 0);
        else
            start_waiting_listener(root, listener, event);
        if (unlikely(status != TRP_OK))
            trp__log_failure(runtime, listener, entity_of(entity), status);
        if (unlikely(root->state & ENTITY_BURIED))
            break;
    }
    task->may_wait = may_wait;
}

trp_status trp__publish_wait(void *entity, const trp_type *type, const void *event)
{
    struct runtime *runtime = runtime_here();
    const struct task *task = runtime->task;
    if (!task->may_wait)
        return TRP_CANNOT_WAIT;
    if (task_is_cancelled(task))
        return TRP_CANCELLED;
    const struct scene *scene = entity_of(entity)->store->scene;
    struct entity *root = scene->root;
    const struct declarations *declared = listeners_to(scene, type);
    /* A reload during a wait frees the list, though not the handlers. */
    uint32_t count = declared->count;
    const struct trp__declaration **listeners =
        must(calloc(count + 1, sizeof(const struct trp__declaration *)));
    for (uint32_t i = 0; i < count; i++)
        listeners[i] = declared->all[i];

    /* It is the handlers' `self`, so it must outlast their waits. */
    root->tasks++;
    trp_status first_failure = TRP_OK;
    for (uint32_t i = 0; i < count && !task_is_cancelled(task); i++) {
        trp_status status = handler_run(listeners[i], root->data, (void *)event, 0);
        if (status != TRP_OK)
            trp__log_failure(runtime, listeners[i], entity_of(task->self), status);
        first_failure = first_failure ?: status;
    }
    if (--root->tasks == 0 && root->state & ENTITY_BURIED)
        entity_bury(runtime, root);
    free(listeners);
    return task_is_cancelled(task) ? TRP_CANCELLED : first_failure;
}

trp_status trp__invoke(void *entity, const trp_type *type, uint32_t key, const void *query,
                       void *result)
{
    const struct trp__declaration *handler =
        table_get(&runtime_here()->registry->invoked, invocation_key(type, key));
    return handler ? ((trp__invoked *)handler->function)(entity, query, result) : TRP_NOT_FOUND;
}
