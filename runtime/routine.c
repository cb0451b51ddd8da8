/* Timers and coroutines of entities. A coroutine is a timer with no delay that takes no turn. */
#include "runtime/routine.h"

#include "runtime/backlog.h"
#include "runtime/task.h"

struct routine_timer {
    struct timer timer;
    struct tie tie; /* Undone once the timer has ended. */
    struct entity *owner;
    struct task *running;
    void *value;
    uint64_t handle;
    uint64_t period_ns;
    uint32_t routine;
    bool takes_turn;
    bool is_counted; /* Towards limits.timers. */
};

static void destroy(struct routine_timer *timer)
{
    if (timer->value)
        free(timer->value);
    free(timer);
}

/* If it is running, it is freed when it returns. */
static void end(struct runtime *runtime, struct tie *tie)
{
    struct routine_timer *timer = container_of(tie, struct routine_timer, tie);
    timer_cancel(&timer->timer);
    tie_undo(tie);
    handles_close(&runtime->timers, timer->handle);
    runtime->module_timer_count -= timer->is_counted;
    if (!timer->running)
        destroy(timer);
}

void trp__routine_take_turn(struct runtime *runtime, const struct envelope *turn)
{
    struct routine_timer *timer = handles_find(&runtime->timers, turn->call);
    if (!timer)
        return;
    const struct trp__declaration *routine =
        table_get(&runtime->registry->routines, timer->routine);
    if (!routine) {
        trp__worker_warn(&runtime->worker, &runtime->routine_log,
                         "a timer of %s is dropped, because a reload has removed its routine",
                         trp__entity_describe(timer->owner).text);
        end(runtime, &timer->tie);
        return;
    }

    struct task task;
    timer->running = &task;
    task_run(runtime, &task, routine, timer->owner->data,
             &(struct envelope){.to = turn->to, .flags = turn->flags & MAIL_QUEUES}, timer->value);
    timer->running = nullptr;
    if (!timer->tie.previous)
        destroy(timer);
    else if (!timer->period_ns)
        end(runtime, &timer->tie);
    else
        trp__timer_at(&runtime->worker.timers, &timer->timer,
                      ns_next_beat(timer->timer.due_ns, timer->period_ns, runtime->worker.now_ns));
}

void trp__routine_lose_turn(struct runtime *runtime, const struct envelope *turn)
{
    struct routine_timer *timer = handles_find(&runtime->timers, turn->call);
    if (timer)
        trp__timer_at(&runtime->worker.timers, &timer->timer, timer->timer.due_ns);
}

/* A scene's mail does not wait for the timers of everything that happens to be in the scene. */
static bool queues_at(const struct entity *owner, const struct entity *actor)
{
    while (owner->state & ENTITY_COMPONENT)
        owner = owner->parent;
    return actor->parent || owner == actor;
}

static void fire(struct timer *due)
{
    struct runtime *runtime = trp__runtime;
    struct routine_timer *timer = container_of(due, struct routine_timer, timer);
    struct entity *actor = entity_actor(timer->owner);
    bool queues = timer->takes_turn && queues_at(timer->owner, actor);
    struct envelope turn = {
        .to = entity_instance(runtime, actor),
        .call = timer->handle,
        .flags = MAIL_TIMER | (queues ? MAIL_QUEUES : 0),
    };
    /* Nothing starts in a tree that is being moved, unless the move fails. */
    if ((queues || timer->owner->state & ENTITY_SEALED) && !actor_takes_mail_now(actor))
        trp__backlog_append(runtime, actor, runtime->place, &turn, "");
    else
        trp__routine_take_turn(runtime, &turn);
}

static TRP__COLD void log_refusal(struct runtime *runtime, const struct entity *owner)
{
    trp__worker_warn(&runtime->worker, &runtime->timers_log,
                     "a timer or coroutine of %s is refused, because its worker has %u pending",
                     trp__entity_describe(owner).text, runtime->max_timers);
}

static inline struct routine_timer *create(struct runtime *runtime, struct entity *owner,
                                           uint32_t routine, uint64_t period_ns, bool takes_turn)
{
    struct routine_timer *timer = must(malloc(sizeof *timer));
    timer->is_counted = !owner->store->kind->is_internal;
    runtime->module_timer_count += timer->is_counted;
    timer->timer.fire = fire;
    timer->owner = owner;
    timer->running = nullptr;
    timer->value = nullptr;
    timer->handle = handles_issue(&runtime->timers, timer);
    timer->period_ns = period_ns;
    timer->routine = routine;
    timer->takes_turn = takes_turn;
    tie_to(owner, &timer->tie, end);
    return timer;
}

/* Null if the owner is disposed, or the timer is a module's and the worker is full. */
static inline struct routine_timer *start(struct entity *owner, uint32_t routine,
                                          trp_timer_options options, bool takes_turn)
{
    struct runtime *runtime = runtime_here();
    if (owner->state & ENTITY_GONE)
        return nullptr;
    if (unlikely(runtime->module_timer_count >= runtime->max_timers) &&
        !owner->store->kind->is_internal) {
        log_refusal(runtime, owner);
        return nullptr;
    }
    struct routine_timer *timer =
        create(runtime, owner, routine, ns_from_ms(options.every_ms), takes_turn);
    timer_after(&runtime->worker.timers, &timer->timer,
                options.after_ms ? ns_from_ms(options.after_ms) : timer->period_ns);
    return timer;
}

trp_timer trp__timer_start(void *self, uint32_t routine, trp_timer_options options)
{
    struct routine_timer *timer = start(entity_of(self), routine, options, true);
    return (trp_timer){timer ? timer->handle : 0};
}

trp_coroutine trp__go(void *self, uint32_t routine)
{
    struct routine_timer *timer = start(entity_of(self), routine, (trp_timer_options){}, false);
    return (trp_coroutine){timer ? timer->handle : 0};
}

void trp__routine_go_with(struct entity *owner, uint32_t routine, const trp_type *type,
                          const void *value)
{
    struct routine_timer *timer = start(owner, routine, (trp_timer_options){}, false);
    if (timer)
        timer->value = memcpy(allocate_value(type), value, type->size);
}

void trp_timer_cancel(trp_timer handle)
{
    struct runtime *runtime = runtime_here();
    struct routine_timer *timer = handles_find(&runtime->timers, handle.handle);
    if (timer)
        end(runtime, &timer->tie);
}

void trp_cancel(trp_coroutine coroutine)
{
    struct runtime *runtime = runtime_here();
    struct routine_timer *timer = handles_find(&runtime->timers, coroutine.handle);
    if (timer && timer->running)
        trp__task_cancel(runtime, timer->running);
    trp_timer_cancel((trp_timer){coroutine.handle});
}

static struct routine_timer *next_timer(struct tie *tie)
{
    for (; (tie = tie_of_kind(tie, end)); tie = tie->next)
        if (container_of(tie, struct routine_timer, tie)->takes_turn)
            return container_of(tie, struct routine_timer, tie);
    return nullptr;
}

trp_timer trp__timer_of(const void *self, uint32_t routine)
{
    struct routine_timer *timer = next_timer(entity_of(self)->ties);
    while (timer && (timer->routine != routine || (timer->running && !timer->period_ns)))
        timer = next_timer(timer->tie.next);
    return (trp_timer){timer ? timer->handle : 0};
}

bool trp__routine_is_pending_once(const struct entity *owner)
{
    for (struct tie *tie = owner->ties; (tie = tie_of_kind(tie, end)); tie = tie->next) {
        const struct routine_timer *timer = container_of(tie, struct routine_timer, tie);
        if (timer->is_counted && !timer->period_ns)
            return true;
    }
    return false;
}

void trp__timers_stow(struct runtime *runtime, const struct entity *owner, uint32_t number,
                      Troupe__Commit *commit)
{
    struct routine_timer *timer = next_timer(owner->ties);
    if (timer)
        trp__timers_admit(&runtime->worker.timers, worker_read_clock(&runtime->worker));
    for (; timer; timer = next_timer(timer->tie.next))
        Troupe__Commit__append_timers(commit, &(Troupe__MovedTimer){
                                                  .entity = number,
                                                  .routine = timer->routine,
                                                  .due_ns = timer->timer.due_ns,
                                                  .period_ns = timer->period_ns,
                                                  .handle = timer->handle,
                                              });
}

/* Of two that are due together, the older was stowed later. */
static int sooner_first(const void *left, const void *right)
{
    const Troupe__MovedTimer *a = *(Troupe__MovedTimer *const *)left;
    const Troupe__MovedTimer *b = *(Troupe__MovedTimer *const *)right;
    return (a->due_ns != b->due_ns ? a->due_ns < b->due_ns : a > b) ? -1 : 1;
}

/* The turns that came with the actor's mail, by the handles that their timers had. */
static struct table take_turns(const struct entity *actor)
{
    struct table turns = {};
    for (struct letter *letter = trp__backlog_first(actor); letter; letter = letter->next) {
        if (letter->envelope.flags & MAIL_TIMER) {
            table_put(&turns, letter->envelope.call, &letter->envelope);
            letter->envelope.call = 0;
        }
    }
    return turns;
}

void trp__timers_unstow(struct runtime *runtime, struct entity *const *tree, size_t tree_size,
                        const Troupe__Commit *commit)
{
    struct table turns = take_turns(tree[0]);
    /* Another node has another clock. */
    bool is_near = post_near_peer(&runtime->worker.post, trp_sender().place);
    uint64_t then_ns = is_near ? 0 : commit->now_ns, now_ns = is_near ? 0 : trp_now_ns();
    /* Those that are overdue go off in the order in which they are armed. */
    if (commit->n_timers > 1)
        qsort(commit->timers, commit->n_timers, sizeof(Troupe__MovedTimer *), sooner_first);
    for (size_t i = 0; i < commit->n_timers; i++) {
        const Troupe__MovedTimer *moved = commit->timers[i];
        if (moved->entity >= tree_size)
            continue;
        struct routine_timer *timer =
            create(runtime, tree[moved->entity], moved->routine, moved->period_ns, true);
        trp__timer_at(&runtime->worker.timers, &timer->timer,
                      MAX(ns_after(moved->due_ns, now_ns), then_ns) - then_ns);
        struct envelope *turn = table_get(&turns, moved->handle);
        if (turn) {
            timer_cancel(&timer->timer);
            turn->call = timer->handle;
        }
    }
    trp__table_free(&turns);
}
