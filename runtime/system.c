#include "runtime/system.h"

#include "runtime/backlog.h"
#include "runtime/task.h"
#include "runtime/tick.h"

static void sweep(struct runtime *runtime, const struct trp__declaration *system,
                  void *const *queue, size_t count, const void *argument)
{
    struct task *outer = runtime->task, task;
    task_init(&task, false);
    task.self = nullptr;
    task.declaration = system;
    task.mail = (struct envelope){};
    task_enter(runtime, &task);
    ((trp__sweep *)system->function)(queue, count, &task.self, argument);
    if (unlikely(worker_is_late(&runtime->worker)) && !outer && task.self)
        trp__task_log_if_slow(runtime, &task);
    if (task.arena)
        trp_arena_rewind(nullptr);
    runtime->task = outer;
}

void trp__systems_sweep(struct runtime *runtime, const struct declarations *systems,
                        void *const *queue, size_t count)
{
    for (uint32_t i = 0; i < systems->count && count; i++) {
        meter_of(&runtime->meters, systems->all[i])->runs++;
        sweep(runtime, systems->all[i], queue, count, nullptr);
    }
}

void trp__systems_run(struct runtime *runtime, const struct declarations *systems,
                      struct entity *entity, const struct trp__arguments *arguments)
{
    /* If one of them disposes the entity, its Destroy has run, and must be the last. */
    for (uint32_t i = 0; i < systems->count && !(entity->state & ENTITY_BURIED); i++) {
        const struct trp__declaration *system = systems->all[i];
        if (!system->value || (arguments && arguments->type->key == system->value->key))
            sweep(runtime, system, &entity->data, 1, arguments ? arguments->value : nullptr);
    }
}

void trp__system_failed(trp_status status)
{
    struct runtime *runtime = runtime_here();
    trp__log_failure(runtime, runtime->task->declaration, entity_of(runtime->task->self), status);
}

void trp_changed(void *data)
{
    struct entity *entity = entity_of(data);
    if (entity->state & (ENTITY_GONE | ENTITY_CHANGING | ENTITY_DORMANT))
        return;
    entity->state |= ENTITY_CHANGING;
    entity_run_systems(runtime_here(), entity, TRP__CHANGE, nullptr);
    entity->state &= (uint16_t)~ENTITY_CHANGING;
}

static void revive_one(struct runtime *runtime, struct entity *entity)
{
    trp__backlog_release(runtime, entity, ENTITY_DORMANT);
    if (entity->store->ticks)
        trp__tick_enqueue(runtime, entity);
    entity_run_systems(runtime, entity, TRP__DESERIALIZE, nullptr);
}

/* Deserialize may change the tree, so it runs on a list that is made first. */
trp_status trp__entity_revive(struct runtime *runtime, struct entity *root)
{
    struct handle_list descendants = {};
    for (struct entity *entity = entity_deepest_first(root); entity != root;
         entity = entity_after(entity))
        handle_list_add(&descendants, entity->handle);
    for (size_t i = 0; i < descendants.count; i++) {
        struct entity *entity = slots_find(&runtime->slots, descendants.handles[i]);
        if (entity)
            revive_one(runtime, entity);
    }
    free(descendants.handles);
    if (!(root->state & ENTITY_GONE))
        revive_one(runtime, root);
    return root->state & ENTITY_GONE ? TRP_CANCELLED : TRP_OK;
}
