/* A worker's loop: one step of named phases, each with a budget of time. */
#pragma once

#include <semaphore.h>
#include <stdatomic.h>

#include "scheduler/fiber.h"
#include "scheduler/log.h"
#include "scheduler/poller.h"
#include "scheduler/post.h"
#include "scheduler/timers.h"

struct worker;

/* What the layer above does for the loop. */
struct worker_hooks {
    /* Handles the mail at `post.cursor`, up to `pace.left` pieces. It moves the cursor and counts
     * each before handling it, and returns at once if that leaves the fiber detached. */
    void (*deliver)(struct worker *worker);
    /* The worker is behind, and the receiver of the last piece is the likeliest cause. */
    void (*defer_last_receiver)(struct worker *worker);
    /* The end of a step, when no handler is running. It may not suspend. */
    void (*settle)(struct worker *worker);
};

/* Work to do soon, in turn. */
struct job {
    struct link link;
    void (*run)(struct job *job); /* It may suspend. */
};

enum {
    MAX_STRIDE = 64
};

/* The clock is too dear to read after each piece of work. A phase reads it after a stride of
 * pieces, which grows while they prove quick and falls to one when they do not. */
struct pace {
    int32_t left; /* Pieces until the next reading. */
    int32_t stride;
    uint32_t readings_left;
    bool slow; /* The last stride was. */
    bool spent;
    uint64_t phase_end_ns;
};

/* Where a thread that only watches workers sleeps while all of them do. It sets `awaited`, fences
 * and looks at their mailboxes; a worker that wakes marks its mailbox, fences and looks here. */
struct doorbell {
    atomic_bool awaited;
    sem_t ring;
};

struct worker_options {
    uint32_t index, count;
    uint64_t first_place;
    bool may_spin;
    uint64_t window_bytes;
    size_t stack_bytes;
    uint32_t max_suspended;
    uint64_t seed;
    const struct clock *clock;
    struct transport *transport;
    struct log *log;
};

/* What other threads may see of a worker. Relaxed: the figures publish nothing else. */
struct pulse {
    _Atomic uint64_t beat_ns;       /* Its last reading of the clock. */
    _Atomic uint64_t idle_since_ns; /* NEVER while it is at work. */
    _Atomic uint64_t idle_total_ns; /* Up to that time. */
    /* Set by the watchdog, to have the clock read after this handler. Any reading clears it. */
    atomic_bool late;
};

/* Other threads touch only `post.mailbox`, `pulse` and the poller's `wake`. */
struct worker {
    struct pace pace;
    struct fibers fibers;
    const struct worker_hooks *hooks;
    struct poller *poller;
    const struct clock *clock;
    struct log *log;
    uint64_t now_ns;       /* At the last reading of the clock. */
    uint64_t collected_ns; /* When the mail now being read was collected. */
    struct link jobs;
    uint64_t random;
    uint32_t index;
    uint8_t phase;
    bool may_spin;
    bool single_step;
    bool behind; /* The last mail phase ended with late mail still unread. */
    bool time_each_mail;
    bool stopping; /* Set it to have trp__worker_run return, once nothing is suspended. */
    struct timer trim;
    struct pulse pulse;
    struct doorbell *watchdog; /* Rung when the worker wakes. May be null. */
    struct post post;
    struct timers timers;
};

/* `poller` is set later, on the worker's thread. */
void trp__worker_init(struct worker *worker, const struct worker_options *options,
                      const struct worker_hooks *hooks);
void trp__worker_free(struct worker *worker);

/* Steps, sleeping when there is nothing to do, until the worker is stopping. */
void trp__worker_run(struct worker *worker);
/* One step that never sleeps. Returns the time at which there is next something to do. */
uint64_t trp__worker_step(struct worker *worker);

/* Any thread. Takes the batch, and wakes the worker if it sleeps. */
static inline void worker_receive(struct worker *worker, struct batch *batch)
{
    if (trp__mailbox_push(&worker->post.mailbox, &batch->entry))
        worker->poller->wake(worker->poller);
}

static inline uint64_t worker_read_clock(struct worker *worker)
{
    worker->now_ns = worker->clock->now_ns(worker->clock);
    atomic_store_explicit(&worker->pulse.beat_ns, worker->now_ns, memory_order_relaxed);
    atomic_store_explicit(&worker->pulse.late, false, memory_order_relaxed);
    return worker->now_ns;
}

static inline bool worker_is_late(const struct worker *worker)
{
    return atomic_load_explicit(&worker->pulse.late, memory_order_relaxed);
}

/* The time, for measuring slow handlers: the last reading, unless the watchdog has been by. */
static inline uint64_t worker_rough_now_ns(struct worker *worker)
{
    return unlikely(worker_is_late(worker)) ? worker_read_clock(worker) : worker->now_ns;
}

static inline void job_init(struct job *job, void (*run)(struct job *job))
{
    list_init(&job->link);
    job->run = run;
}

/* Puts the job last in line, out of any list that it was in. */
static inline void worker_schedule(struct worker *worker, struct job *job)
{
    list_remove(&job->link);
    list_append(&worker->jobs, &job->link);
}

bool trp__worker_check_pace(struct worker *worker);

/* Counts one piece of work, and returns whether the phase has time for another. */
static inline bool worker_keep_pace(struct worker *worker)
{
    return --worker->pace.left > 0 || trp__worker_check_pace(worker);
}

/* Any thread. About how long the worker has had nothing to do, in all, by `now_ns`. */
uint64_t trp__worker_idle_ns(const struct worker *worker, uint64_t now_ns);

uint64_t trp__worker_random(struct worker *worker);

/* Lets one kind of warning through once a second. Zero is ready. */
struct log_limit {
    uint64_t next_ns;
    uint64_t skipped;
};

void trp__worker_warn(struct worker *worker, struct log_limit *limit, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
