#include "runtime/lock.h"

#include "runtime/wait.h"

/* A table has no key 0, but users will. This gives up a key that they will not miss instead. */
constexpr uint64_t KEY_MASK = 0x9f6b3c51d2e7a48d;

static void grant(struct runtime *runtime, struct lock *lock, struct task *task)
{
    lock->holder = task;
    lock->hold.serial = ++runtime->serial;
    lock->next_held = task->locks;
    if (lock->next_held)
        lock->next_held->held_from = &lock->next_held;
    lock->held_from = &task->locks;
    task->locks = lock;
    task->untidy = true;
}

void trp__lock_release(struct runtime *runtime, struct lock *lock)
{
    *lock->held_from = lock->next_held;
    if (lock->next_held)
        lock->next_held->held_from = lock->held_from;

    if (list_empty(&lock->waiters)) {
        table_drop(&lock->scene->locks, lock->hold.key);
        free(lock);
        return;
    }
    struct wait *first = container_of(lock->waiters.next, struct wait, job.link);
    grant(runtime, lock, first->task);
    wait_end(runtime, first, TRP_OK);
}

static struct scene *running_scene(const struct runtime *runtime)
{
    return entity_of(runtime->task->self)->store->scene;
}

static struct lock *open_lock(struct runtime *runtime, struct scene *scene, uint64_t key,
                              struct task *holder)
{
    struct lock *lock = must(malloc(sizeof *lock));
    *lock = (struct lock){.scene = scene, .hold.key = key};
    list_init(&lock->waiters);
    table_put(&scene->locks, key, lock);
    grant(runtime, lock, holder);
    return lock;
}

trp_status trp__lock(uint64_t key, trp_lock_hold *hold, trp_wait_options options)
{
    struct runtime *runtime = runtime_here();
    struct scene *scene = running_scene(runtime);
    struct task *task = runtime->task;
    if (hold)
        *hold = (trp_lock_hold){};
    struct wait wait;
    TRP_TRY(wait_prepare(runtime, &wait));
    if ((key ^= KEY_MASK) == 0)
        return TRP_INVALID_ARGUMENT;

    struct lock *lock = table_get(&scene->locks, key);
    if (lock) {
        struct edge edge = {.lock = lock};
        wait.edges = &edge;
        wait.edge_count = 1;
        list_append(&lock->waiters, &wait.job.link);
        trp_status status = trp__wait_suspend(runtime, &wait, wait_timeout_ns(options));
        /* If it was granted and then cancelled, the end of the task passes it on. */
        TRP_TRY(status);
    } else {
        lock = open_lock(runtime, scene, key, task);
    }
    if (hold)
        *hold = lock->hold;
    return TRP_OK;
}

void trp_unlock(trp_lock_hold hold)
{
    struct runtime *runtime = runtime_here();
    struct lock *lock = table_get(&running_scene(runtime)->locks, hold.key);
    if (lock && lock->hold.serial == hold.serial)
        trp__lock_release(runtime, lock);
}

trp_status trp__lock_outlast(struct runtime *runtime, struct task *other, uint64_t timeout_ms)
{
    uint64_t key = trp__worker_random(&runtime->worker) | 1;
    trp_lock_hold hold;
    open_lock(runtime, running_scene(runtime), key, other);
    TRP_TRY(trp_lock(key ^ KEY_MASK, &hold, .timeout_ms = timeout_ms));
    trp_unlock(hold);
    return TRP_OK;
}
