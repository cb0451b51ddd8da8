/* A task is one run of user code: a handler, a routine or a system. It lives on the stack of the
 * fiber that runs it. */
#pragma once

#include "runtime/entity.h"
#include "runtime/mail.h"

struct task {
    void *self;
    const struct trp__declaration *declaration;
    /* What it is handling. `to` is the actor that it runs for: zero in a system. MAIL_QUEUES says
     * that it has that actor's turn, and MAIL_CALL that a reply is still owed. */
    struct envelope mail;
    bool may_wait;
    bool cancelled;
    bool untidy; /* One of the next four has been set. */
    struct trp_arena_block *arena;
    struct lock *locks;
    struct Troupe__Move *move; /* What it has asked  for its own actor. */
    struct entity *held;       /* `self`, once it has suspended. */

    uint64_t last_created; /* The handle of the last entity with saved state that it made, or 0. */

    /* Valid once it has suspended. */
    struct wait *wait;
    struct tie to_self;
    struct tie to_blocked; /* On the ordered actor whose turn it has, if any. */
    uint64_t started_ns, waited_ns;
};

static inline void task_init(struct task *task, bool may_wait)
{
    task->may_wait = may_wait;
    task->cancelled = task->untidy = false;
    task->arena = nullptr;
    task->locks = nullptr;
    task->move = nullptr;
    task->held = nullptr;
    task->last_created = 0;
}

/* A signal handler may look at the running task at any moment, so it is filled in first. */
TRP__INLINE void task_enter(struct runtime *runtime, struct task *task)
{
    atomic_signal_fence(memory_order_release);
    runtime->task = task;
}

/* Who the running code's mail is from. */
static inline trp_instance task_sender(const struct runtime *runtime)
{
    const struct task *task = runtime->task;
    return task->mail.to.handle
               ? task->mail.to
               : (trp_instance){runtime->place, trp_instance_of(task->self).handle};
}

static inline bool task_is_cancelled(const struct task *task)
{
    return task->cancelled || entity_of(task->self)->state & ENTITY_GONE;
}

TRP__COLD void trp__task_take_sample(struct runtime *runtime, const struct task *task);

/* As worker_rough_now_ns, when a task ends or suspends. A late worker charges it for the time. */
static inline uint64_t task_stop_clock(struct runtime *runtime, const struct task *task)
{
    if (unlikely(worker_is_late(&runtime->worker)))
        trp__task_take_sample(runtime, task);
    return runtime->worker.now_ns;
}

/* At the end of a task that is within no other. */
void trp__task_log_if_slow(struct runtime *runtime, const struct task *task);

/* Answers a call that is still open, reports a failure, and frees the actor for its next mail. */
void trp__task_finish(struct runtime *runtime, struct task *task, trp_status status);

static inline bool task_needs_finishing(const struct runtime *runtime, const struct task *task,
                                        trp_status status)
{
    return status | (task->mail.flags & MAIL_CALL) | task->untidy |
           worker_is_late(&runtime->worker);
}

static inline trp_status handler_run(const struct trp__declaration *handler, void *self, void *body,
                                     size_t size)
{
    return ((trp__handler *)handler->function)(self, body, size);
}

/* Runs a handler or a routine as `task`, which the caller only provides. */
TRP__INLINE void task_run(struct runtime *runtime, struct task *task,
                          const struct trp__declaration *declaration, void *self,
                          const struct envelope *mail, void *body)
{
    task_init(task, true);
    task->self = self;
    task->declaration = declaration;
    task->mail = *mail;
    meter_of(&runtime->meters, declaration)->runs++;
    task_enter(runtime, task);
    trp_status status = handler_run(declaration, self, body, mail->size);
    if (task_needs_finishing(runtime, task, status))
        trp__task_finish(runtime, task, status);
    runtime->task = nullptr;
}

/* Carries the running task on into another handler, which may be on another entity. The old `self`
 * is not to be used afterwards. */
TRP_CHECKED trp_status trp__task_continue(struct runtime *runtime,
                                          const struct trp__declaration *handler,
                                          struct entity *self, void *body, size_t size);

/* At its first suspension: keeps `self` in memory, and holds up an ordered actor's mail. */
void trp__task_hold(struct runtime *runtime, struct task *task);

/* Ends its present wait and all later ones. */
void trp__task_cancel(struct runtime *runtime, struct task *task);

/* Likewise for every task of the worker, and all that start later. */
void trp__tasks_cancel_all(struct runtime *runtime);

/* Steps through the suspended tasks whose `self` is the entity. It starts from null. */
struct task *trp__task_next_on(const struct entity *entity, const struct task *after);

/* Runs a handler's function, which cannot wait, as a task of `root`'s scene. */
TRP_CHECKED trp_status trp__task_run_briefly(struct runtime *runtime,
                                             const struct trp__declaration *declaration,
                                             struct entity *root, void *body);

/* The suspended task that has the actor's turn, or null. */
struct task *trp__task_blocking(const struct entity *actor);

void trp__log_failure(struct runtime *runtime, const struct trp__declaration *declaration,
                      const struct entity *self, trp_status status);
