#include "scheduler/worker.h"

#include <inttypes.h>
#include <stdio.h>
#include <xxhash.h>

constexpr uint64_t PHASE_BUDGET_NS = 250 * NS_PER_US;
constexpr uint64_t SLOW_STRIDE_NS = 20 * NS_PER_US;
constexpr uint64_t BEHIND_NS = NS_PER_MS;    /* Mail that has waited this long is late. */
constexpr uint64_t SPIN_NS = 40 * NS_PER_US; /* About what it costs to sleep and be woken. */
constexpr uint64_t TRIM_PERIOD_NS = 200 * NS_PER_MS;

enum {
    FIRST_STRIDE = 4,
    MAX_READINGS = 2048, /* Ends a phase under a clock that stands still. */
    SPINS_PER_READING = 64,
};

static void begin_phase(struct worker *worker, int32_t stride)
{
    worker->pace = (struct pace){
        .left = stride,
        .stride = stride,
        .readings_left = MAX_READINGS,
        .phase_end_ns = worker->now_ns + PHASE_BUDGET_NS,
    };
}

bool trp__worker_check_pace(struct worker *worker)
{
    struct pace *pace = &worker->pace;
    if (pace->spent)
        return false;
    uint64_t before_ns = worker->now_ns;
    pace->slow = worker_read_clock(worker) - before_ns > SLOW_STRIDE_NS;
    if (pace->slow)
        trp__post_flush(&worker->post);
    pace->spent = worker->now_ns >= pace->phase_end_ns || --pace->readings_left == 0;
    pace->stride = pace->slow || worker->time_each_mail ? 1 : MIN(pace->stride * 4, MAX_STRIDE);
    pace->left = pace->spent ? 0 : pace->stride;
    return !pace->spent;
}

/* The time at which there is next something to do, sockets aside. */
static uint64_t next_work_ns(const struct worker *worker)
{
    if (post_has_mail(&worker->post) || !list_empty(&worker->jobs))
        return 0;
    return trp__timers_next_ns(&worker->timers);
}

/* Returns whether mail or a socket came up before `until_ns`. */
static bool spin(struct worker *worker, uint64_t until_ns)
{
    while (worker->now_ns < until_ns) {
        for (int i = 0; i < SPINS_PER_READING; i++)
            if (!mailbox_empty(&worker->post.mailbox) || worker->poller->ready(worker->poller))
                return true;
        worker_read_clock(worker);
    }
    return false;
}

/* The one place that blocks. */
static void sleep_until(struct worker *worker, uint64_t until_ns)
{
    if (until_ns > worker_read_clock(worker) && mailbox_sleep_begin(&worker->post.mailbox))
        worker->poller->poll(worker->poller,
                             until_ns == NEVER ? WAIT_FOREVER : until_ns - worker->now_ns);
    mailbox_sleep_end(&worker->post.mailbox);
    worker_read_clock(worker);
}

static void ring(struct doorbell *doorbell)
{
    ck_pr_fence_memory();
    if (atomic_load_explicit(&doorbell->awaited, memory_order_relaxed) &&
        atomic_exchange(&doorbell->awaited, false))
        sem_post(&doorbell->ring);
}

static void wait_for_work(struct worker *worker)
{
    uint64_t until_ns = next_work_ns(worker);
    if (worker->single_step || until_ns <= worker->now_ns)
        return;
    struct pulse *pulse = &worker->pulse;
    uint64_t since_ns = worker->now_ns;
    atomic_store_explicit(&pulse->idle_since_ns, since_ns, memory_order_relaxed);
    bool sleeps = !worker->may_spin || !spin(worker, MIN(until_ns, worker->now_ns + SPIN_NS));
    if (sleeps)
        sleep_until(worker, until_ns);
    uint64_t total_ns = atomic_load_explicit(&pulse->idle_total_ns, memory_order_relaxed);
    atomic_store_explicit(&pulse->idle_since_ns, NEVER, memory_order_relaxed);
    atomic_store_explicit(&pulse->idle_total_ns, total_ns + worker->now_ns - since_ns,
                          memory_order_relaxed);
    if (sleeps && worker->watchdog)
        ring(worker->watchdog);
}

static void poll_sockets(struct worker *worker)
{
    bool busy = worker->poller->ready(worker->poller);
    worker->poller->poll(worker->poller, 0);
    if (busy)
        worker_read_clock(worker);
}

/* Whoever was being served when the budget ran out is a sample, weighted by time, of who is using
 * it up. That needs no bookkeeping for each actor, and a wrong guess costs its victim one step. */
static void catch_up(struct worker *worker)
{
    worker->behind = worker->pace.spent && worker->now_ns - worker->collected_ns > BEHIND_NS;
    if (worker->behind)
        worker->hooks->defer_last_receiver(worker);
    worker->time_each_mail = worker->behind && worker->pace.slow;
}

static void deliver_mail(struct worker *worker)
{
    struct post *post = &worker->post;
    while (worker->pace.left > 0 || trp__worker_check_pace(worker)) {
        if (post->cursor != post->end) {
            worker->hooks->deliver(worker);
            if (fibers_detached(&worker->fibers))
                return;
        } else if (post_read_own(post)) {
            worker->collected_ns = worker->now_ns;
        } else if (!trp__post_read_next(post)) {
            if (!trp__post_collect(post))
                break;
            worker->collected_ns = worker->now_ns;
            trp__post_read_next(post);
        }
    }
    catch_up(worker);
}

static void run_jobs(struct worker *worker)
{
    while (!list_empty(&worker->jobs) && worker_keep_pace(worker)) {
        struct job *job = container_of(list_pop(&worker->jobs), struct job, link);
        job->run(job);
        if (fibers_detached(&worker->fibers))
            return;
    }
}

static void fire_timers(struct worker *worker)
{
    while (worker_keep_pace(worker) && trp__timers_advance(&worker->timers, worker->now_ns))
        if (fibers_detached(&worker->fibers))
            return;
}

static void trim_stacks(struct timer *timer)
{
    trp__fibers_trim(&container_of(timer, struct worker, trim)->fibers);
}

static void settle(struct worker *worker)
{
    worker->hooks->settle(worker);
    trp__post_flush(&worker->post);
    if (worker->fibers.spare_count > SPARE_FIBERS_KEPT && !timer_armed(&worker->trim))
        timer_after(&worker->timers, &worker->trim, TRIM_PERIOD_NS);
}

enum phase {
    PHASE_SOCKETS,
    PHASE_MAIL,
    PHASE_JOBS,
    PHASE_TIMERS
};

/* When a handler suspends, another fiber enters here and carries on with the same phase. So the
 * phases keep their state in the worker, and a detached fiber leaves at once. */
static void run_loop(struct fibers *fibers)
{
    struct worker *worker = container_of(fibers, struct worker, fibers);
    for (;;) {
        switch (worker->phase) {
        case PHASE_SOCKETS:
            wait_for_work(worker);
            poll_sockets(worker);
            begin_phase(worker, worker->time_each_mail ? 1 : FIRST_STRIDE);
            worker->phase = PHASE_MAIL;
            break;
        case PHASE_MAIL:
            deliver_mail(worker);
            if (fibers_detached(fibers))
                return;
            begin_phase(worker, FIRST_STRIDE);
            worker->phase = PHASE_JOBS;
            break;
        case PHASE_JOBS:
            run_jobs(worker);
            if (fibers_detached(fibers))
                return;
            trp__timers_admit(&worker->timers, worker_read_clock(worker));
            begin_phase(worker, FIRST_STRIDE);
            worker->phase = PHASE_TIMERS;
            break;
        default:
            fire_timers(worker);
            if (fibers_detached(fibers))
                return;
            settle(worker);
            worker->phase = PHASE_SOCKETS;
            if (worker->single_step || (worker->stopping && fibers->detached == 0))
                return;
        }
    }
}

void trp__worker_run(struct worker *worker)
{
    worker->single_step = false;
    worker_read_clock(worker);
    trp__fibers_enter(&worker->fibers);
}

uint64_t trp__worker_step(struct worker *worker)
{
    worker->single_step = true;
    worker_read_clock(worker);
    trp__fibers_enter(&worker->fibers);
    return next_work_ns(worker);
}

void trp__worker_init(struct worker *worker, const struct worker_options *options,
                      const struct worker_hooks *hooks)
{
    *worker = (struct worker){
        .hooks = hooks,
        .clock = options->clock,
        .log = options->log,
        .random = options->seed,
        .index = options->index,
        .may_spin = options->may_spin,
        .pulse.idle_since_ns = NEVER,
    };
    list_init(&worker->jobs);
    timer_init(&worker->trim, trim_stacks);
    trp__fibers_init(&worker->fibers, run_loop, options->stack_bytes, options->max_suspended);
    trp__post_init(&worker->post, options->first_place, options->count, options->index,
                   options->window_bytes, options->transport);
    trp__timers_init(&worker->timers, worker_read_clock(worker));
}

void trp__worker_free(struct worker *worker)
{
    trp__post_free(&worker->post);
    trp__fibers_free(&worker->fibers);
}

uint64_t trp__worker_idle_ns(const struct worker *worker, uint64_t now_ns)
{
    uint64_t since_ns = atomic_load_explicit(&worker->pulse.idle_since_ns, memory_order_relaxed);
    return atomic_load_explicit(&worker->pulse.idle_total_ns, memory_order_relaxed) +
           (now_ns - MIN(now_ns, since_ns));
}

uint64_t trp__worker_random(struct worker *worker)
{
    worker->random++;
    return XXH3_64bits(&worker->random, sizeof worker->random);
}

void trp__worker_warn(struct worker *worker, struct log_limit *limit, const char *format, ...)
{
    if (worker->now_ns < limit->next_ns) {
        limit->skipped++;
        return;
    }
    char text[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    if (limit->skipped)
        trp__log(worker->log, TRP_WARNING, "%s (and %" PRIu64 " more like it)", text,
                 limit->skipped);
    else
        trp__log(worker->log, TRP_WARNING, "%s", text);
    *limit = (struct log_limit){.next_ns = worker->now_ns + NS_PER_SECOND};
}
