/* One suspension of a task. Whatever it waits for schedules its job, or resumes it directly. */
#pragma once

#include "runtime/task.h"

/* What a wait depends on, for finding deadlocks: the holder of a lock, or else an actor's answer to
 * a call, or else room at an actor. */
struct edge {
    struct lock *lock;
    trp__address to;
    uint64_t call;
    uint16_t opcode; /* Of what is being sent, for people. */
};

struct wait {
    struct job job;
    struct timer deadline; /* With edges, it also goes off in between, to probe. */
    struct fiber *fiber;
    struct task *task;
    trp_status status;
    uint32_t edge_count;
    const struct edge *edges;
    const char *awaits; /* For people, if it has no edges: "the store". May be null. */
    uint64_t started_ns;
    uint64_t beyond_ns; /* How much later than the timer the real deadline is. */
    uint64_t serial;    /* Set when a probe first comes by. */
};

constexpr uint64_t DEFAULT_TIMEOUT_NS = TRP_DEFAULT_TIMEOUT_MS * NS_PER_MS;
constexpr uint64_t PROBE_PERIOD_NS = 200 * NS_PER_MS;

static inline uint64_t wait_timeout_ns(trp_wait_options options)
{
    return options.timeout_ms ? ns_from_ms(options.timeout_ms) : DEFAULT_TIMEOUT_NS;
}

TRP_CHECKED trp_status trp__wait_check(struct runtime *runtime);
void trp__wait_job(struct job *job);
void trp__wait_timer(struct timer *deadline);

/* Checks that the running task may suspend, before it starts something that it must wait for. */
TRP__INLINE TRP_CHECKED trp_status wait_prepare(struct runtime *runtime, struct wait *wait)
{
    struct task *task = runtime->task;
    if (!task->held || !task->may_wait || task_is_cancelled(task))
        TRP_TRY(trp__wait_check(runtime));
    job_init(&wait->job, trp__wait_job);
    wait->deadline.fire = trp__wait_timer;
    wait->fiber = runtime->worker.fibers.running;
    wait->task = task;
    wait->status = TRP_OK;
    wait->edge_count = 0;
    wait->awaits = nullptr;
    wait->serial = 0;
    return TRP_OK;
}

/* Follows wait_prepare. Returns `wait->status` or TRP_CANCELLED. */
TRP__INLINE TRP_CHECKED trp_status wait_suspend_probing(struct runtime *runtime, struct wait *wait,
                                                        uint64_t timeout_ns,
                                                        uint64_t first_probe_ns)
{
    struct task *task = wait->task;
    if (!task->held)
        trp__task_hold(runtime, task);
    task->wait = wait;
    wait->started_ns = task_stop_clock(runtime, task);
    wait->beyond_ns = timeout_ns - MIN(timeout_ns, first_probe_ns);
    timer_after(&runtime->worker.timers, &wait->deadline, timeout_ns - wait->beyond_ns);

    runtime->task = nullptr;
    fiber_suspend(&runtime->worker.fibers);
    runtime->task = task;

    task->wait = nullptr;
    task->waited_ns += runtime->worker.now_ns - wait->started_ns;
    timer_cancel(&wait->deadline);
    if (unlikely(!list_empty(&wait->job.link)))
        list_remove(&wait->job.link);
    return task->cancelled ? TRP_CANCELLED : wait->status;
}

TRP__INLINE TRP_CHECKED trp_status wait_suspend(struct runtime *runtime, struct wait *wait,
                                                uint64_t timeout_ns)
{
    return wait_suspend_probing(runtime, wait, timeout_ns,
                                wait->edge_count ? PROBE_PERIOD_NS : NEVER);
}

/* The same, for waits that are not worth inlining. */
TRP_CHECKED trp_status trp__wait_suspend(struct runtime *runtime, struct wait *wait,
                                         uint64_t timeout_ns);

/* From the loop, outside any task. Returns when the task has suspended again or ended. */
TRP__INLINE void wait_resume(struct runtime *runtime, struct wait *wait)
{
    fiber_switch(&runtime->worker.fibers, wait->fiber);
}

/* From anywhere: the wait is over, and its task goes on soon. */
static inline void wait_end(struct runtime *runtime, struct wait *wait, trp_status status)
{
    wait->status = status;
    wait->edge_count = 0;
    timer_cancel(&wait->deadline);
    worker_schedule(&runtime->worker, &wait->job);
}
