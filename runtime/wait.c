#include "runtime/wait.h"

#include "runtime.troupe.h"
#include "runtime/deadlock.h"
#include "runtime/tick.h"

enum {
    SUSPENDED_SHARES = 4, /* So that one unordered actor cannot use up a worker's stacks. */
    /* Beyond limits.suspended, for the runtime's own tasks. It covers the activations and the
     * moves of a drain that a worker has under way at once. */
    RESERVED_STACK_COUNT = 2048,
};

static bool reserve_module_stack(struct fibers *fibers, const struct task *task)
{
    return entity_of(task->self)->tasks < fibers->max_detached / SUSPENDED_SHARES &&
           trp__fibers_reserve(fibers);
}

/* A scene's start handler counts as the runtime's, since the scene is down without it. A push that
 * waits does not: it is accepted without waiting. */
static bool is_runtime_task(const struct task *task)
{
    enum trp__declaration_kind kind = task->declaration->kind;
    return kind != TRP__FALLBACK && kind != TRP__WAITING_LISTENER &&
           (entity_of(task->self)->store->kind->is_internal ||
            task->mail.opcode == Troupe__BeginScene__type.opcode ||
            trp__declaration_is_builtin(task->declaration));
}

static TRP__COLD bool reserve_runtime_stack(struct fibers *fibers, const struct task *task)
{
    return is_runtime_task(task) &&
           fibers->detached < (uint64_t)fibers->max_detached + RESERVED_STACK_COUNT &&
           trp__fibers_reserve_unlimited(fibers);
}

trp_status trp__wait_check(struct runtime *runtime)
{
    struct fibers *fibers = &runtime->worker.fibers;
    const struct task *task = runtime->task;
    if (!task->may_wait)
        return TRP_CANNOT_WAIT;
    if (task_is_cancelled(task) || runtime->refuses_waits)
        return TRP_CANCELLED;
    if (!task->held && !reserve_module_stack(fibers, task) && !reserve_runtime_stack(fibers, task))
        return TRP_OVERLOADED;
    return TRP_OK;
}

void trp__wait_job(struct job *job)
{
    wait_resume(trp__runtime, container_of(job, struct wait, job));
}

void trp__wait_timer(struct timer *deadline)
{
    struct runtime *runtime = trp__runtime;
    struct wait *wait = container_of(deadline, struct wait, deadline);
    if (wait->beyond_ns == 0) {
        wait->status = TRP_TIMED_OUT;
        wait_resume(runtime, wait);
        return;
    }
    /* After a stall it catches up in one go. A wait that holds nobody up can be in no cycle. */
    bool holds_up = wait->task->to_blocked.previous || wait->task->locks;
    /* A timer with no delay is due at the wheel's last turn, which may be long before the wait. */
    uint64_t reached_ns = MAX(deadline->due_ns, wait->started_ns);
    uint64_t step_ns = MIN(
        wait->beyond_ns, holds_up ? runtime->worker.now_ns - reached_ns + PROBE_PERIOD_NS : NEVER);
    wait->beyond_ns -= step_ns;
    trp__timer_at(&runtime->worker.timers, deadline, ns_after(reached_ns, step_ns));
    if (holds_up)
        trp__deadlock_probe(runtime, wait);
}

trp_status trp__wait_suspend(struct runtime *runtime, struct wait *wait, uint64_t timeout_ns)
{
    return wait_suspend(runtime, wait, timeout_ns);
}

trp_status trp_sleep_ms(uint64_t duration_ms)
{
    struct runtime *runtime = runtime_here();
    struct wait wait;
    TRP_TRY(wait_prepare(runtime, &wait));
    wait.awaits = "the end of a sleep";
    trp_status status = trp__wait_suspend(runtime, &wait, ns_from_ms(duration_ms));
    return status == TRP_TIMED_OUT ? TRP_OK : status;
}

trp_status trp_next_tick(void)
{
    struct runtime *runtime = runtime_here();
    struct scene *scene = entity_of(runtime->task->self)->store->scene;
    struct wait wait;
    TRP_TRY(wait_prepare(runtime, &wait));
    if (!scene->info.tick_hz)
        return TRP_INVALID_ARGUMENT;
    wait.awaits = "the next tick";
    trp__tick_await(runtime, scene, &wait.job);
    return trp__wait_suspend(runtime, &wait, DEFAULT_TIMEOUT_NS);
}

struct awaiter {
    struct tie tie;
    struct wait wait;
    uint32_t type;
    void *out;
};

static void awaited_entity_disposed(struct runtime *runtime, struct tie *tie)
{
    wait_end(runtime, &container_of(tie, struct awaiter, tie)->wait, TRP_CANCELLED);
}

trp_status trp__await(void *entity, const trp_type *type, void *out, trp_wait_options options)
{
    struct runtime *runtime = runtime_here();
    struct awaiter awaiter = {.type = type->key, .out = out};
    TRP_TRY(wait_prepare(runtime, &awaiter.wait));
    if (trp_disposed(entity))
        return TRP_CANCELLED;
    awaiter.wait.awaits = type->name;
    tie_to(entity_of(entity), &awaiter.tie, awaited_entity_disposed);
    trp_status status = trp__wait_suspend(runtime, &awaiter.wait, wait_timeout_ns(options));
    tie_undo(&awaiter.tie);
    return status;
}

uint32_t trp__notify(void *entity, const trp_type *type, const void *value)
{
    uint32_t count = 0;
    for (struct tie *tie = entity_of(entity)->ties;
         (tie = tie_of_kind(tie, awaited_entity_disposed)); tie = tie->next) {
        struct awaiter *awaiter = container_of(tie, struct awaiter, tie);
        if (awaiter->type != type->key || awaiter->wait.task->cancelled)
            continue;
        if (awaiter->out)
            memcpy(awaiter->out, value, type->size);
        tie_undo(tie);
        wait_end(runtime_here(), &awaiter->wait, TRP_OK);
        count++;
    }
    return count;
}
