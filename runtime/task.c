#include "runtime/task.h"

#include <inttypes.h>

#include "runtime/backlog.h"
#include "runtime/lock.h"
#include "runtime/move.h"
#include "runtime/reply.h"
#include "runtime/wait.h"

void trp__log_failure(struct runtime *runtime, const struct trp__declaration *declaration,
                      const struct entity *self, trp_status status)
{
    if (status == TRP_CANCELLED)
        return;
    /* Each has a limit of its own, so that one that keeps failing hides no other. */
    struct failure_log *log =
        table_find(&runtime->failure_logs, (uintptr_t)declaration, sizeof *log)
            ?: trp__table_add(&runtime->failure_logs, (uintptr_t)declaration, sizeof *log);
    trp__worker_warn(&runtime->worker, &log->limit, "%s failed on %s: %s (%d)", declaration->name,
                     trp__entity_describe(self).text, trp_status_text(status), (int)status);
}

void trp__task_cancel(struct runtime *runtime, struct task *task)
{
    task->cancelled = true;
    if (task->held && task->wait)
        worker_schedule(&runtime->worker, &task->wait->job);
}

static void self_disposed(struct runtime *runtime, struct tie *tie)
{
    trp__task_cancel(runtime, container_of(tie, struct task, to_self));
}

void trp__tasks_cancel_all(struct runtime *runtime)
{
    runtime->refuses_waits = true;
    for (uint32_t i = 0; i < runtime->slots.count; i++) {
        const struct entity *entity = &runtime->slots.entities[i];
        if (entity->state & ENTITY_GONE)
            continue;
        for (struct tie *tie = entity->ties; (tie = tie_of_kind(tie, self_disposed));
             tie = tie->next)
            self_disposed(runtime, tie);
    }
}

static void blocked_actor_disposed(struct runtime *runtime, struct tie *tie)
{
    trp__task_cancel(runtime, container_of(tie, struct task, to_blocked));
}

static void hold_self(struct task *task)
{
    task->held = entity_of(task->self);
    task->held->tasks++;
    tie_to(task->held, &task->to_self, self_disposed);
}

static void let_self_go(struct runtime *runtime, struct task *task)
{
    tie_undo(&task->to_self);
    if (--task->held->tasks == 0 && task->held->state & ENTITY_BURIED)
        entity_bury(runtime, task->held);
}

void trp__task_hold(struct runtime *runtime, struct task *task)
{
    task->untidy = true;
    task->started_ns = runtime->worker.now_ns;
    task->waited_ns = 0;
    hold_self(task);
    task->to_blocked.previous = nullptr;
    struct entity *actor = task->mail.flags & MAIL_QUEUES
                               ? slots_find(&runtime->slots, task->mail.to.handle)
                               : nullptr;
    if (actor && (!actor->store->kind->of[TRP__UNORDERED].count ||
                  task->mail.opcode == Troupe__Move__type.opcode)) {
        tie_to(actor, &task->to_blocked, blocked_actor_disposed);
        actor->state |= ENTITY_BUSY;
        entity_update_bars(actor);
    }
}

struct task *trp__task_next_on(const struct entity *entity, const struct task *after)
{
    struct tie *tie = tie_of_kind(after ? after->to_self.next : entity->ties, self_disposed);
    return tie ? container_of(tie, struct task, to_self) : nullptr;
}

trp_status trp__task_run_briefly(struct runtime *runtime,
                                 const struct trp__declaration *declaration, struct entity *root,
                                 void *body)
{
    struct task *outer = runtime->task, task;
    task_init(&task, false);
    task.self = root->data;
    task.declaration = declaration;
    task.mail = (struct envelope){.to = entity_instance(runtime, root)};
    task_enter(runtime, &task);
    trp_status status = handler_run(declaration, task.self, body, 0);
    trp_arena_rewind(nullptr);
    runtime->task = outer;
    return status;
}

struct task *trp__task_blocking(const struct entity *actor)
{
    struct tie *tie =
        actor->state & ENTITY_BUSY ? tie_of_kind(actor->ties, blocked_actor_disposed) : nullptr;
    return tie ? container_of(tie, struct task, to_blocked) : nullptr;
}

trp_status trp__task_continue(struct runtime *runtime, const struct trp__declaration *handler,
                              struct entity *self, void *body, size_t size)
{
    struct task *task = runtime->task;
    task->self = self->data;
    task->declaration = handler;
    meter_of(&runtime->meters, handler)->runs++;
    if (task->held) {
        let_self_go(runtime, task);
        hold_self(task);
    }
    return handler_run(handler, self->data, body, size);
}

static void report(struct runtime *runtime, struct task *task, trp_status status)
{
    bool told = task->mail.flags & MAIL_PUT_OFF
                    ? trp_reply_status(trp__reply_token_of(&task->mail), status) == TRP_OK
                    : trp__mail_answer_status(runtime, &task->mail, status);
    if (!told && status != TRP_OK)
        trp__log_failure(runtime, task->declaration, entity_of(task->self), status);
    struct entity *actor = slots_find(&runtime->slots, task->mail.to.handle);
    if (status != TRP_OK && task->mail.flags & MAIL_TO_NEW && actor)
        trp__entity_dispose(runtime, actor);
}

/* A run that is shorter than the watchdog's period is caught in proportion to its length, and a
 * longer one always. */
void trp__task_take_sample(struct runtime *runtime, const struct task *task)
{
    uint64_t before_ns = runtime->worker.now_ns;
    uint64_t elapsed_ns = worker_read_clock(&runtime->worker) - before_ns;
    meter_of(&runtime->meters, task->declaration)->sampled_ns +=
        MAX(elapsed_ns, watchdog_period_ns(runtime->slow_ns));
}

void trp__task_log_if_slow(struct runtime *runtime, const struct task *task)
{
    uint64_t started_ns = task->held ? task->started_ns : runtime->worker.now_ns;
    uint64_t total_ns = task_stop_clock(runtime, task) - started_ns;
    /* A coroutine may well last for hours. */
    if (total_ns < runtime->slow_ns || (task->held && !(task->mail.flags & MAIL_QUEUES)))
        return;
    uint64_t waited_ns = task->held ? task->waited_ns : 0;
    trp__worker_warn(&runtime->worker, &runtime->slow_log,
                     "%s on %s was slow: %" PRIu64 " ms running and %" PRIu64 " ms waiting",
                     task->declaration->name, trp__entity_describe(entity_of(task->self)).text,
                     (total_ns - waited_ns) / NS_PER_MS, waited_ns / NS_PER_MS);
}

void trp__task_finish(struct runtime *runtime, struct task *task, trp_status status)
{
    trp__task_log_if_slow(runtime, task);
    if (task->move)
        status = trp__move_follow(runtime, task, status);
    if (status != TRP_OK || task->mail.flags & MAIL_CALL)
        report(runtime, task, status);
    while (task->locks)
        trp__lock_release(runtime, task->locks);
    if (task->arena)
        trp_arena_rewind(nullptr);
    task->untidy = false;
    if (!task->held)
        return;
    if (task->to_blocked.previous) {
        tie_undo(&task->to_blocked);
        if (!runtime->refuses_waits) /* Or its backlog would begin work that cannot be finished. */
            trp__backlog_release(runtime, slots_at(&runtime->slots, task->mail.to.handle),
                                 ENTITY_BUSY);
    }
    let_self_go(runtime, task);
}

trp_instance trp_sender(void)
{
    return runtime_here()->task->mail.from;
}
