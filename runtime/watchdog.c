#include "runtime/watchdog.h"

#include <inttypes.h>

#include "runtime/host.h"
#include "scheduler/thread.h"

/* What the watchdog remembers of a worker. */
struct vigil {
    uint64_t beat_ns;
    uint64_t stale_looks;
    bool awaits_sighting;
    /* The last sighting, for other threads, under the lock. */
    uint64_t stuck_beat_ns;
    struct whereabouts stuck;
};

struct watchdog {
    struct host *host;
    pthread_t thread;
    uint64_t period_ns, stuck_looks;
    atomic_bool stopping;
    pthread_mutex_t lock;
    struct vigil vigils[];
};

bool trp__sighting_take(struct runtime *runtime)
{
    struct sighting *sighting = &runtime->sighting;
    if (!atomic_load_explicit(&sighting->wanted, memory_order_acquire))
        return false;
    sighting->beat_ns = atomic_load_explicit(&runtime->worker.pulse.beat_ns, memory_order_relaxed);
    sighting->where = trp__whereabouts(runtime);
    trp__backtrace_take(&sighting->backtrace);
    atomic_store_explicit(&sighting->wanted, false, memory_order_release);
    return true;
}

static void log_stall(const struct host *host, uint32_t index, const char *where)
{
    trp__log(host->options.log, TRP_ERROR, "worker %u has been stuck for over %u ms %s", index,
             host->options.slow_handler_ms, where);
}

static void collect_sighting(struct watchdog *watchdog, uint32_t index)
{
    const struct host *host = watchdog->host;
    struct sighting *sighting = &host->runtimes[index]->sighting;
    struct vigil *vigil = &watchdog->vigils[index];
    if (atomic_load_explicit(&sighting->wanted, memory_order_acquire)) {
        if (vigil->stale_looks == 2 * watchdog->stuck_looks)
            log_stall(host, index, "and does not answer a signal");
        /* The program may have taken the signal for itself, so no answer need ever come. */
        vigil->awaits_sighting =
            vigil->stale_looks && vigil->stale_looks < 2 * watchdog->stuck_looks;
        return;
    }
    vigil->awaits_sighting = false;
    if (sighting->beat_ns != vigil->beat_ns)
        return; /* It had moved on before the signal came. */
    pthread_mutex_lock(&watchdog->lock);
    vigil->stuck_beat_ns = sighting->beat_ns;
    vigil->stuck = sighting->where;
    pthread_mutex_unlock(&watchdog->lock);
    log_stall(host, index, sighting->where.text);
    for (int i = 0; sighting->backtrace.frames[i]; i++)
        trp__log(host->options.log, TRP_ERROR, "worker %u: #%d %s", index, i,
                 trp__frame_describe(sighting->backtrace.frames[i]).text);
}

struct whereabouts trp__watchdog_whereabouts(const struct host *host, uint32_t worker)
{
    const struct vigil *vigil = &host->watchdog->vigils[worker];
    const struct pulse *pulse = &host->runtimes[worker]->worker.pulse;
    struct whereabouts where = {""};
    pthread_mutex_lock(&host->watchdog->lock);
    if (vigil->stuck_beat_ns == atomic_load_explicit(&pulse->beat_ns, memory_order_relaxed))
        where = vigil->stuck;
    pthread_mutex_unlock(&host->watchdog->lock);
    return where;
}

static void look_at(struct watchdog *watchdog, uint32_t index)
{
    struct runtime *runtime = watchdog->host->runtimes[index];
    struct pulse *pulse = &runtime->worker.pulse;
    struct vigil *vigil = &watchdog->vigils[index];
    if (vigil->awaits_sighting)
        collect_sighting(watchdog, index);

    uint64_t beat_ns = atomic_load_explicit(&pulse->beat_ns, memory_order_relaxed);
    bool idle = atomic_load_explicit(&pulse->idle_since_ns, memory_order_relaxed) != NEVER;
    if (!idle)
        atomic_store_explicit(&pulse->late, true, memory_order_relaxed);
    if (idle || beat_ns != vigil->beat_ns) {
        vigil->beat_ns = beat_ns;
        vigil->stale_looks = 0;
        return;
    }
    if (++vigil->stale_looks == watchdog->stuck_looks) {
        vigil->awaits_sighting = true;
        atomic_store_explicit(&runtime->sighting.wanted, true, memory_order_release);
        pthread_kill(watchdog->host->threads[index], STALL_SIGNAL);
    }
}

/* Idle is not enough: a worker that is only spinning goes back to work without ringing. */
static bool all_workers_sleep(const struct host *host)
{
    for (uint32_t i = 0; i < host->options.workers; i++)
        if (!mailbox_consumer_sleeps(&host->runtimes[i]->worker.post.mailbox))
            return false;
    return true;
}

static void park_while_all_sleep(struct host *host)
{
    struct doorbell *doorbell = &host->doorbell;
    if (!all_workers_sleep(host))
        return;
    atomic_store(&doorbell->awaited, true);
    ck_pr_fence_memory();
    /* Whoever has cleared `awaited` rings, and that ring must not cut the next pause short. */
    if (all_workers_sleep(host) || !atomic_exchange(&doorbell->awaited, false))
        sem_wait(&doorbell->ring);
}

/* Looks fall on whole multiples of the period, or they would favour what a worker does on waking.
 * Only trp__watchdog_stop rings meanwhile. */
static void pause_until_next_look(struct watchdog *watchdog)
{
    const struct clock *clock = &trp__monotonic_clock;
    uint64_t until_ns = ns_next_beat(0, watchdog->period_ns, clock->now_ns(clock));
    struct timespec until = {(time_t)(until_ns / NS_PER_SECOND), (long)(until_ns % NS_PER_SECOND)};
    sem_clockwait(&watchdog->host->doorbell.ring, CLOCK_MONOTONIC, &until);
}

static void *keep_watch(void *argument)
{
    struct watchdog *watchdog = argument;
    while (!watchdog->stopping) {
        pause_until_next_look(watchdog);
        bool awaits_sighting = false;
        for (uint32_t i = 0; i < watchdog->host->options.workers; i++) {
            look_at(watchdog, i);
            awaits_sighting |= watchdog->vigils[i].awaits_sighting;
        }
        if (!watchdog->stopping && !awaits_sighting)
            park_while_all_sleep(watchdog->host);
    }
    return nullptr;
}

void trp__watchdog_admit(const struct host *host)
{
    sigset_t admitted;
    sigemptyset(&admitted);
    sigaddset(&admitted, STALL_SIGNAL);
    if (host->options.slow_handler_ms)
        pthread_sigmask(SIG_UNBLOCK, &admitted, nullptr);
}

void trp__watchdog_start(struct host *host)
{
    if (host->simulation)
        return;
    uint64_t slow_ns = host->runtimes[0]->slow_ns;
    struct watchdog *watchdog = host->watchdog =
        must(calloc(1, sizeof *watchdog + host->options.workers * sizeof(struct vigil)));
    watchdog->host = host;
    watchdog->period_ns = watchdog_period_ns(slow_ns);
    watchdog->stuck_looks = (slow_ns - 1) / watchdog->period_ns + 1;
    pthread_mutex_init(&watchdog->lock, nullptr);
    watchdog->thread = trp__thread_start("troupe-watchdog", ANY_CPU, keep_watch, watchdog);
}

void trp__watchdog_stop(struct host *host)
{
    if (!host->watchdog)
        return;
    host->watchdog->stopping = true;
    sem_post(&host->doorbell.ring);
    pthread_join(host->watchdog->thread, nullptr);
    pthread_mutex_destroy(&host->watchdog->lock);
    free(host->watchdog);
    host->watchdog = nullptr;
}
