/* The committer's state, for its three files alone: committer.c has the queue, committer_thread.c
 * commits it, and committer_query.c waits for one request. */
#pragma once

#include "services/store/committer.h"
#include "services/store/deferral.h"
#include "services/store/outage.h"
#include "services/store/transaction.h"

/* The node owns it, from trp__committer_start to trp__committer_free. */
struct committer {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    struct link queue;
    size_t queued_bytes;     /* With the batch that is being committed. */
    struct table open_saves; /* Likewise. Kept only in a cluster. */
    struct committer_tally tally;
    uint64_t asked, answered; /* As in the tally, with other nodes' requests. */
    uint64_t expected;        /* A pause ends early when this many have been asked. */
    uint64_t give_up_ns;      /* NEVER until it is stopped. */
    bool failing, ended, is_abandoned;
    struct outage_tracker outage;
    struct deferral deferral;
    uint64_t queue_due_ns;         /* Until then, all that is queued is deferred. */
    pthread_cond_t caller_changed; /* For the threads in trp__committer_run_query. */
    uint32_t blocked_caller_count;

    /* These belong to the thread, or whatever stands in for it. */
    struct database_connection connection;
    uint64_t batch_taken_ns, pause_until_ns, next_warning_ns;
    trp_error error;

    const struct config *config;
    struct log *log;
    struct host *host;
    struct membership *membership;
    struct simulation *simulation;
    bool has_thread;
    pthread_t thread;
    struct courier *courier; /* Stands in for it if another node has the store. */
    struct pool_work chore;  /* Or else this does, in a simulation. */
};

/* Real time, also in a simulation. */
static inline uint64_t get_monotonic_ns(void)
{
    return trp__monotonic_clock.now_ns(&trp__monotonic_clock);
}

/* Simulated time in a simulation, unlike get_monotonic_ns. */
static inline uint64_t get_node_time_ns(const struct committer *self)
{
    return self->simulation ? self->simulation->clock.now_ns(&self->simulation->clock)
                            : get_monotonic_ns();
}

/* With the lock held. `deadline_ns` may be NEVER. */
static inline void wait_for_signal(struct committer *self, pthread_cond_t *condition,
                                   uint64_t deadline_ns)
{
    struct timespec deadline = {(time_t)(deadline_ns / NS_PER_SECOND),
                                (long)(deadline_ns % NS_PER_SECOND)};
    pthread_cond_clockwait(condition, &self->lock, CLOCK_MONOTONIC, &deadline);
}

/* With the lock held. When the idle store is next probed, or NEVER. */
static inline uint64_t get_probe_time_ns(const struct committer *self)
{
    return self->simulation || self->give_up_ns != NEVER ? NEVER : self->outage.probe_time_ns;
}

/* With the lock held. When trp__committer_take_batch is next worth calling, or NEVER. */
static inline uint64_t get_due_time_ns(const struct committer *self)
{
    return MIN(list_empty(&self->queue) ? NEVER : self->queue_due_ns, get_probe_time_ns(self));
}

/* Without the lock. Returns `requests` to their recipients, who then own them. Unless `committed`,
 * each fails with TRP_UNREACHABLE. */
void trp__committer_answer_requests(struct committer *self, struct link *requests, bool committed);

/* Without the lock. Fails `batch` and the queue, except the final requests, which stay queued. */
void trp__committer_fail_requests(struct committer *self, struct link *batch);

/* Without the lock. Reports each final save in `requests` that was not written as a loss. That is
 * done here and not on the worker, so that it is counted by the time that the thread ends. */
void trp__committer_report_unsaved(struct committer *self, struct link *requests, bool committed);

/* In a simulation, without the lock. Commits all that is due. `chore` is `committer.chore`. */
void trp__committer_run_chore(struct pool_work *chore, bool);
