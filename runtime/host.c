#include "runtime/host.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "runtime/errand.h"

#include "runtime/root.h"
#include "runtime/scene.h"
#include "runtime/task.h"

#include "scheduler/thread.h"

enum {
    DRAIN_POLL_US = 500
};

/* Starting */

static void carry(struct transport *transport, uint64_t place, struct batch *batch)
{
    struct host *host = container_of(transport, struct host, between_threads);
    worker_receive(&host->runtimes[place - host->first_place]->worker, batch);
}

static bool all_pollers_are_open(const struct host *host)
{
    for (uint32_t i = 0; i < host->options.workers; i++)
        if (!host->runtimes[i]->worker.poller)
            return false;
    return true;
}

static void *run_worker(void *argument)
{
    struct runtime *runtime = trp__runtime = argument;
    struct host *host = runtime->host;
    struct worker *worker = &runtime->worker;
    worker->poller = host->options.open_poller(host->options.context, worker->index);
    pthread_barrier_wait(&host->barrier);

    trp__watchdog_admit(host);
    if (all_pollers_are_open(host))
        trp__worker_run(worker);
    trp__runtime_clear(runtime);

    /* Until all have stopped, one may still wake another through its poller. */
    pthread_barrier_wait(&host->barrier);
    if (worker->poller)
        host->options.close_poller(host->options.context, worker->index);
    return nullptr;
}

static void create_runtime(struct host *host, uint32_t index, bool may_spin)
{
    const struct host_options *options = &host->options;
    struct worker_options worker = {
        .index = index,
        .count = options->workers,
        .first_place = host->first_place,
        .may_spin = may_spin,
        .window_bytes = options->window_bytes,
        .stack_bytes = options->stack_bytes,
        .max_suspended = options->max_suspended,
        .seed = random_bits(host->simulation),
        .clock = host->clock,
        .transport = host->transport,
        .log = options->log,
    };
    /* In the lower half, which leaves each slot two thousand million uses. */
    uint32_t generation =
        options->first_generation ?: 1 + (uint32_t)(random_bits(host->simulation) % INT32_MAX);
    host->runtimes[index] = trp__runtime_create(host, &worker, generation);
    host->runtimes[index]->worker.watchdog = &host->doorbell;
    host->roots[index] = trp__root_create(host->runtimes[index]);
}

static void join_threads(struct host *host)
{
    pthread_barrier_wait(&host->barrier);
    for (uint32_t i = 0; i < host->options.workers; i++)
        pthread_join(host->threads[i], nullptr);
}

static void end_simulation(struct host *host)
{
    for (uint32_t i = 0; i < host->options.workers; i++)
        while (host->runtimes[i]->worker.fibers.detached)
            trp__simulation_step(host->simulation, NEVER);
    for (uint32_t i = 0; i < host->options.workers; i++)
        trp__runtime_clear(trp__runtime = host->runtimes[i]);
    trp__runtime = nullptr;
    trp__simulation_leave(host->simulation, host);
}

static void join_and_free(struct host *host)
{
    if (host->simulation)
        end_simulation(host);
    else
        join_threads(host);
    uint64_t undelivered = 0;
    for (uint32_t i = 0; i < host->options.workers; i++) {

        undelivered += host->runtimes[i]->undelivered;
        trp__runtime_free(host->runtimes[i]);
    }
    if (undelivered)
        trp__log(host->options.log, TRP_INFO, "%" PRIu64 " messages in all were not delivered",
                 undelivered);
    trp__signals_release();
    sem_destroy(&host->doorbell.ring);
    pthread_barrier_destroy(&host->barrier);
    free(host->runtimes);
    free(host->roots);
    free(host->shards);
    free(host->group_bitmap);
    free(host->threads);
    free(host);
}

static void start_threads(struct host *host)
{
    const struct host_options *options = &host->options;
    struct cpus cpus;
    trp__cpus_detect(&cpus);
    for (uint32_t i = 0; i < options->workers; i++)
        create_runtime(host, i, options->workers <= cpus.usable);
    for (uint32_t i = 0; i < options->workers; i++) {
        char name[24];
        snprintf(name, sizeof name, "troupe-%u", i);
        /* Under a quota the cores are shared, and every container would pick the same few. */
        int cpu = cpus.usable < cpus.count ? ANY_CPU : (int)cpus.ids[i % MAX(cpus.count, 1)];
        host->threads[i] = trp__thread_start(name, cpu, run_worker, host->runtimes[i]);
    }
    trp__cpus_free(&cpus);

    pthread_barrier_wait(&host->barrier);
}

static void start_simulation(struct host *host)
{
    for (uint32_t i = 0; i < host->options.workers; i++)
        create_runtime(host, i, false);
    trp__simulation_join(host->simulation, host);
}

struct host *trp__host_start(const struct host_options *options)
{
    struct host *host = must(malloc(sizeof *host));
    *host = (struct host){
        .between_threads.carry = carry,
        .transport = &host->between_threads,
        .clock = &trp__monotonic_clock,
        .options = *options,
        .registry = options->registry,
        .group_bitmap = trp__group_bitmap_create(options->workers),

        .runtimes = must(calloc(options->workers, sizeof(struct runtime *))),
        .roots = must(calloc(options->workers, sizeof(trp_instance))),
        .shards = must(calloc(options->shard_count, sizeof(trp_instance))),
        .threads = must(calloc(options->workers, sizeof(pthread_t))),
    };
    trp__signals_claim();
    sem_init(&host->doorbell.ring, 0, 0);
    pthread_barrier_init(&host->barrier, nullptr, options->workers + 1);

    if (options->simulation) {
        host->simulation = options->simulation;
        host->options.carrier = &host->simulation->carrier;
        host->clock = &host->simulation->clock;
        host->transport = &host->simulation->transport;
        host->options.slow_handler_ms = 0;
    }
    host->first_place = place_first(options->node, options->run);
    if (host->simulation)
        start_simulation(host);
    else
        start_threads(host);
    if (!all_pollers_are_open(host)) {
        join_and_free(host);
        return nullptr;
    }
    trp__jobs_declare(&host->jobs, options->registry);
    trp__watchdog_start(host);
    return host;
}

void trp__host_await(struct host *host, sem_t *done)
{
    if (!host->simulation)
        TEMP_FAILURE_RETRY(sem_wait(done));
    while (host->simulation && sem_trywait(done) != 0)
        trp__simulation_step(host->simulation, NEVER);
}

void trp__host_pause(struct host *host, uint64_t duration_ns)
{
    pause_in(host->simulation, duration_ns);
}

/* Stopping */

struct census {
    uint64_t sent, read, backlogged;
};

static trp_status count_mail(void *, void *argument)
{
    struct runtime *runtime = runtime_here();
    struct census *census = argument;
    trp__post_flush(&runtime->worker.post);
    census->sent += runtime->worker.post.batches_sent;
    census->read += runtime->worker.post.batches_read;
    /* A call that has been passed on would fail with this node, until its caller has been told. */
    census->backlogged += runtime->backlogged + !list_empty(&runtime->call_transfers);
    return TRP_OK;
}

/* Workers are counted one after another, so mail can slip between two of them. It cannot do so
 * twice without changing the totals. */
bool trp__host_drain(struct host *host, uint64_t timeout_ns)
{
    const struct clock *clock = host->clock;
    uint64_t deadline_ns = ns_after(clock->now_ns(clock), timeout_ns);
    for (;;) {
        struct census first = {}, second = {};
        trp__host_run_on_each(host, count_mail, &first);
        trp__host_run_on_each(host, count_mail, &second);
        if (first.read == second.sent && !first.backlogged && !second.backlogged)
            return true;
        if (clock->now_ns(clock) >= deadline_ns)
            return false;
        trp__host_pause(host, DRAIN_POLL_US * NS_PER_US);
    }
}

static trp_status dispose_scenes(void *, void *)
{
    trp__scenes_dispose(runtime_here(), false);
    return TRP_OK;
}

static trp_status end_loop(void *, void *)
{
    runtime_here()->worker.stopping = true;
    return TRP_OK;
}

static trp_status refuse_moves(void *, void *)
{
    runtime_here()->refuses_moves = true;
    return TRP_OK;
}

void trp__host_refuse_moves(struct host *host)
{
    trp__host_run_on_each(host, refuse_moves, nullptr);
}

static trp_status cancel_waits(void *, void *)
{
    trp__tasks_cancel_all(runtime_here());
    return TRP_OK;
}

/* An actor that is between two places would miss its Destroy systems. */
static trp_status count_unfinished(void *, void *argument)
{
    *(uint64_t *)argument += runtime_here()->arrivals.count;
    const struct slots *slots = &runtime_here()->slots;
    for (uint32_t i = 0; i < slots->count; i++)
        if (!(slots->entities[i].state & ENTITY_GONE))
            *(uint64_t *)argument += slots->entities[i].tasks;
    return TRP_OK;
}

void trp__host_end_scenes(struct host *host)
{
    trp__host_run_on_each(host, cancel_waits, nullptr);
    for (uint64_t unfinished = 1; unfinished;) {
        unfinished = 0;
        trp__host_run_on_each(host, count_unfinished, &unfinished);
    }
    trp__host_run_on_each(host, dispose_scenes, nullptr);
}

void trp__host_stop(struct host *host)
{
    /* With no actor left to send more, this is brief. It has the rest of the mail counted. */
    trp__host_drain(host, NEVER);
    trp__jobs_close(&host->jobs);
    trp__watchdog_stop(host);
    trp__host_run_on_each(host, end_loop, nullptr);
    join_and_free(host);
}
