/* All the workers of one node: their threads, and what they share. No path that a message takes
 * writes to any of that. */
#pragma once

#include <xxhash.h>

#include "runtime/contact.h"
#include "runtime/job.h"
#include "runtime/runtime.h"
#include "runtime/simulation.h"
#include "scheduler/cpus.h"

enum {
    MAX_WORKERS = 1024,
    DEFAULT_MAX_TIMERS = 1 << 23,
    DEFAULT_MAX_OWED = 1 << 22,
};

struct host_options {
    uint32_t workers;
    const char *node_name;
    uint32_t node, node_count; /* This one's number, among those of the cluster; or 0 and 0. */
    uint64_t run;              /* Odd, and random. */
    struct roster *roster;     /* The first. The workers take references of their own. */
    struct carrier *carrier;
    const struct registry *registry;
    struct log *log;
    struct id_source *ids;
    uint32_t shard_count;
    uint32_t route_capacity;
    uint32_t window_bytes, backlog_bytes, max_suspended, stack_bytes;
    uint32_t slow_handler_ms;
    uint32_t max_timers, max_owed; /* On each worker. 0 for the default. */
    uint32_t first_generation;     /* 0 for a random one. */
    struct simulation *simulation; /* With it there are no threads and no pollers. */

    /* Both run on the worker's own thread. The first returns null if it fails. */
    struct poller *(*open_poller)(void *context, uint32_t worker);
    void (*close_poller)(void *context, uint32_t worker);
    void *context;
};

struct host {
    struct transport between_threads, *transport;
    const struct clock *clock;
    struct simulation *simulation; /* Or null. */
    struct host_options options;
    uint64_t first_place;
    struct runtime **runtimes;
    trp_instance *roots;
    trp_instance *shards; /* Of the location directory; zero on other nodes. Set before all else. */
    trp_instance waker;   /* Of stored actors. Likewise, or zero if there is no store. */
    const struct registry *_Atomic registry; /* The newest. */
    _Atomic uint64_t *group_bitmap;
    struct jobs jobs;
    struct watchdog *watchdog;
    struct doorbell doorbell; /* The watchdog's. */
    pthread_t *threads;
    pthread_barrier_t barrier;
};

static inline uint32_t host_shard_index(const struct host *host, trp_id id)
{
    return (uint32_t)(XXH3_64bits(&id, sizeof id) % host->options.shard_count);
}

/* The rest is for threads that are not workers. */

/* What the options point at must outlive the host. Null if a poller could not be opened. */
struct host *trp__host_start(const struct host_options *options);

/* Blocks until the semaphore has been posted. In a simulation, this is when the workers run. */
void trp__host_await(struct host *host, sem_t *done);

/* Likewise, for a time. */
void trp__host_pause(struct host *host, uint64_t duration_ns);

/* Runs a function as a coroutine of an actor, and blocks until it returns. */
TRP_CHECKED trp_status trp__host_run(struct host *host, trp_instance actor,
                                     trp_status (*function)(void *self, void *argument),
                                     void *argument);

/* Has every worker switch to another registry, between two messages and before it reads any mail
 * from a worker that has switched, and run its Load systems. Blocks until all have; the old
 * registry may then be freed, though its modules must stay mapped. One call at a time.
 *
 * Returns: the longest that a worker paused for it, in nanoseconds. */
uint64_t trp__host_switch(struct host *host, const struct registry *registry);

/* From now on, moves that have not begun fail as shutting down. */
void trp__host_refuse_moves(struct host *host);

/* Blocks until no mail is left anywhere, or the time is up. Returns whether none is. */
bool trp__host_drain(struct host *host, uint64_t timeout_ns);

/* Cancels every wait, lets those tasks return, so that they can undo what is half done, and then
 * disposes every scene but the roots. */
void trp__host_end_scenes(struct host *host);

/* After that: ends the threads and frees the host. */
void trp__host_stop(struct host *host);
