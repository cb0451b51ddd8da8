#include "services/elastic/fence.h"

#include <unistd.h>

#include "runtime/backlog.h"
#include "runtime/errand.h"
#include "runtime/network.h"
#include "runtime/scene.h"
#include "runtime/wait.h"
#include "scheduler/thread.h"
#include "services/store/committer.h"
#include "services/store/ownership.h"

enum {
    POLL_US = 5000
};

#define STOP_REASON "this node is to stop while its lease is in doubt"

bool trp__fence_has_lease(const struct fence *fence)
{
    return !fence->exit_reason &&
           trp__monotonic_clock.now_ns(&trp__monotonic_clock) < fence->lease_end_ns;
}

/* Saving, on a worker and outside any task */

static bool is_stored(const struct entity *entity)
{
    return !(entity->state & ENTITY_GONE) && entity->store->kind->of[TRP__STORED].count;
}

/* Like a periodic save, it skips an actor whose handler is suspended halfway. */
static void save_changed_entities(struct runtime *runtime)
{
    for (uint32_t i = 0; i < runtime->slots.count; i++) {
        struct entity *entity = &runtime->slots.entities[i];
        if (is_stored(entity) && !actor_is_held(entity_actor(entity)))
            trp__ownership_save_if_changed(entity);
    }
}

/* As in an ordinary stop, suspended tasks first return, so that they can undo what is half done.
 * No Destroy system runs, since the entity may be alive on another node. */
static void queue_final_saves(struct runtime *runtime)
{
    trp__tasks_cancel_all(runtime);
    for (uint32_t i = 0; i < runtime->slots.count; i++) {
        const struct entity *entity = &runtime->slots.entities[i];
        for (struct task *task; !(entity->state & ENTITY_GONE) &&
                                (task = trp__task_next_on(entity, nullptr)) && task->wait;)
            wait_resume(runtime, task->wait);
    }
    for (uint32_t i = 0; i < runtime->slots.count; i++)
        if (is_stored(&runtime->slots.entities[i]))
            trp__store_leave(runtime->slots.entities[i].data);
}

/* A real node */

struct suspension {
    struct errand errand;
    struct fence *fence;
};

[[noreturn]] static void block_until_exit(void)
{
    for (;;)
        pause();
}

/* The worker counts as idle meanwhile, and so not as stuck. */
static void suspend_worker(struct runtime *runtime, struct errand *errand)
{
    struct suspension *suspension = container_of(errand, struct suspension, errand);
    struct fence *fence = suspension->fence;
    free(suspension);
    if (trp__fence_has_lease(fence))
        return;
    runtime->worker.pulse.idle_since_ns = runtime->worker.now_ns;
    if (!fence->exit_reason)
        save_changed_entities(runtime);
    for (; !trp__fence_has_lease(fence); usleep(POLL_US)) {
        /* The thread that would stop the node may be waiting for this worker. */
        if (fence->is_stopping || trp__node_is_stop_requested(fence->node))
            trp__fence_terminate(fence, STOP_REASON);
        if (fence->exit_reason) {
            queue_final_saves(runtime);
            fence->saved_worker_count++;
            block_until_exit();
        }
    }
    runtime->worker.pulse.idle_since_ns = NEVER;
    worker_read_clock(&runtime->worker);
}

static void send_suspensions(struct fence *fence)
{
    struct host *host = fence->node->host;
    for (uint32_t i = 0; i < host->options.workers; i++) {
        struct suspension *suspension = must(malloc(sizeof *suspension));
        *suspension = (struct suspension){{suspend_worker}, fence};
        trp__errand_send(host, host->first_place + i, &suspension->errand);
    }
}

static bool have_workers_saved(const struct fence *fence)
{
    return fence->saved_worker_count == fence->node->host->options.workers;
}

static bool is_store_flushed(const struct fence *fence)
{
    return !fence->node->committer || !trp__committer_tally(fence->node->committer).queued_bytes;
}

/* `subject` is what the log blames after limits.shutdown_ms. */
static void wait_until(const struct fence *fence, bool (*condition)(const struct fence *fence),
                       const char *subject)
{
    const struct clock *clock = &trp__monotonic_clock;
    uint32_t timeout_ms = MAX(fence->node->plan.config.shutdown_ms, 1000);
    for (uint64_t deadline_ns = clock->now_ns(clock) + ns_from_ms(timeout_ms); !condition(fence);
         usleep(POLL_US)) {
        if (clock->now_ns(clock) >= deadline_ns) {
            trp__log(fence->node->log, TRP_ERROR,
                     "final saves are lost: %s has not finished within %u ms", subject, timeout_ms);
            return;
        }
    }
}

/* Unlike exit, quick_exit destroys nothing that other threads still use. */
static void *exit_after_saves(void *argument)
{
    const struct fence *fence = argument;
    wait_until(fence, have_workers_saved, "a worker");
    wait_until(fence, is_store_flushed, "the store");
    fence->notary->revoke(fence->notary);
    trp__log_flush(fence->node->log);
    quick_exit(EXIT_FAILURE);
}

/* A simulated node. None of its workers is running, so each is acted on directly. */

static void for_each_simulated_worker(const struct fence *fence,
                                      void (*function)(struct runtime *runtime))
{
    const struct host *host = fence->node->host;
    for (uint32_t i = 0; i < host->options.workers; i++)
        function(trp__runtime = host->runtimes[i]);
    trp__runtime = nullptr;
}

static void run_final_saves(struct fibers *)
{
    queue_final_saves(runtime_here());
}

/* Only the loop's fiber can resume a task. */
static void queue_final_saves_on_fiber(struct runtime *runtime)
{
    struct fibers *fibers = &runtime->worker.fibers;
    auto run_loop = fibers->run_loop;
    fibers->run_loop = run_final_saves;
    trp__fibers_enter(fibers);
    fibers->run_loop = run_loop;
}

static void simulate_save(struct pool_work *work, bool)
{
    struct fence *fence = container_of(work, struct fence, simulated_save);
    for_each_simulated_worker(fence, queue_final_saves_on_fiber);
    /* It follows the committer's chore. */
    trp__simulation_defer(fence->node->simulation, &fence->simulated_exit);
}

static void dispose_scenes(struct runtime *runtime)
{
    trp__scenes_dispose(runtime, false);
}

/* As at a simulated crash, Destroy systems run, to free memory, but nothing leaves the node. */
static void simulate_exit(struct pool_work *work, bool)
{
    struct fence *fence = container_of(work, struct fence, simulated_exit);
    trp_node *node = fence->node;
    fence->notary->revoke(fence->notary);
    trp__network_disconnect(node->host);
    trp__committer_abandon(node->committer);
    for_each_simulated_worker(fence, dispose_scenes);
    trp__simulation_pause(node->simulation, node->host, fence->is_stopping ? 0 : NEVER);
}

static void ignore_completion(struct pool_work *)
{
}

static uint64_t get_remaining_pause_ns(const struct fence *fence)
{
    return fence->pause_end_ns - MIN(fence->pause_end_ns, fence->node->simulation->now_ns);
}

static void simulate_suspension(struct fence *fence)
{
    struct simulation *simulation = fence->node->simulation;
    for (size_t i = 0; i < simulation->worker_count; i++)
        if (simulation->workers[i].runtime->host == fence->node->host)
            fence->pause_end_ns = simulation->workers[i].paused_until_ns;
    if (!get_remaining_pause_ns(fence))
        for_each_simulated_worker(fence, save_changed_entities);
    trp__simulation_pause(simulation, fence->node->host, NEVER);
}

static void end_pause(struct simulation *simulation, struct occurrence *pause_end, bool)
{
    struct fence *fence = container_of(pause_end, struct fence, pause_end);
    pause_end->happen = nullptr;
    trp__simulation_defer(simulation, &fence->simulated_save);
}

/* A node that is paused makes its final saves late, perhaps after another has taken over. */
static void simulate_termination(struct fence *fence)
{
    struct simulation *simulation = fence->node->simulation;
    fence->simulated_save = (struct pool_work){.run = simulate_save, .done = ignore_completion};
    fence->simulated_exit = (struct pool_work){.run = simulate_exit, .done = ignore_completion};
    if (fence->is_stopping || fence->lease_end_ns || !get_remaining_pause_ns(fence)) {
        trp__simulation_defer(simulation, &fence->simulated_save);
        return;
    }
    trp__network_disconnect(fence->node->host);
    fence->pause_end = (struct occurrence){.due_ns = fence->pause_end_ns, .happen = end_pause};
    trp__simulation_plan(simulation, &fence->pause_end);
}

static void finish_simulated_termination(struct fence *fence)
{
    struct simulation *simulation = fence->node->simulation;
    if (fence->pause_end.happen) {
        list_remove(&fence->pause_end.link);
        end_pause(simulation, &fence->pause_end, false);
    }
    while (fence->exit_reason && !list_empty(&simulation->chores))
        trp__simulation_step(simulation, NEVER);
}

/* Either kind */

void trp__fence_extend_lease(struct fence *fence, uint64_t lease_end_ns)
{
    bool had_lapsed = atomic_exchange(&fence->lease_end_ns, lease_end_ns) == 0;
    if (fence->node->simulation && had_lapsed && !fence->exit_reason)
        trp__simulation_pause(fence->node->simulation, fence->node->host,
                              get_remaining_pause_ns(fence));
}

void trp__fence_suspend_workers(struct fence *fence)
{
    trp_node *node = fence->node;
    fence->lease_end_ns = 0;
    if (fence->exit_reason)
        return;
    trp__log(node->log, TRP_WARNING,
             "this node's lease is in doubt, so it serves nobody until etcd answers");
    if (fence->is_stopping) {
        trp__fence_terminate(fence, STOP_REASON);
    } else if (node->simulation) {
        simulate_suspension(fence);
    } else {
        send_suspensions(fence);
    }
}

void trp__fence_terminate(struct fence *fence, const char *reason)
{
    trp_node *node = fence->node;
    if (!atomic_compare_exchange_strong(&fence->exit_reason, &(const char *){}, reason))
        return;
    trp__log(node->log, node->simulation ? TRP_WARNING : TRP_ERROR,
             "%s, so it saves its stored actors and exits", reason);
    if (node->simulation) {
        simulate_termination(fence);
    } else {
        send_suspensions(fence);
        pthread_detach(trp__thread_start("troupe-exit", ANY_CPU, exit_after_saves, fence));
    }
}

/* A simulated node that has terminated runs again, so that it can be freed. */
void trp__fence_begin_stop(struct fence *fence)
{
    trp_node *node = fence->node;
    fence->is_stopping = true;
    if (!node->simulation)
        return;
    if (!trp__fence_has_lease(fence))
        trp__fence_terminate(fence, STOP_REASON);
    finish_simulated_termination(fence);
    trp__simulation_pause(node->simulation, node->host, 0);
}

void trp__fence_close(struct fence *fence)
{
    if (fence->node->simulation)
        finish_simulated_termination(fence);
    else if (fence->exit_reason)
        block_until_exit();
}
