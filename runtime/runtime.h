/* One worker's share of the actor runtime. Only that worker's thread touches it, but for `inlet`
 * and `sighting`. */
#pragma once

#include "runtime/contact.h"
#include "runtime/directory.h"
#include "runtime/forwarder.h"
#include "runtime/group.h"
#include "runtime/ids.h"
#include "runtime/meters.h"
#include "runtime/registry.h"
#include "runtime/roster.h"
#include "runtime/round.h"
#include "runtime/route.h"
#include "runtime/slots.h"
#include "runtime/turnstile.h"
#include "runtime/watchdog.h"
#include "scheduler/worker.h"

struct failure_log {
    uint64_t declaration;
    struct log_limit limit;
};

struct runtime {
    struct task *task; /* The user code that is running, if any. */
    uint64_t place;
    const struct registry *registry;
    struct slots slots;
    struct handles calls;  /* struct call, awaiting a reply */
    struct handles timers; /* struct routine_timer */
    struct routes routes;
    struct groups groups;
    struct table owed;    /* struct owed_reply, by token. */
    struct table watches; /* By watcher and address. */
    uint64_t serial;      /* Tells apart waits, probes and holdings of locks. */

    bool refuses_waits; /* The node is about to dispose its scenes. */
    uint64_t last_receiver;
    struct link room_waiters; /* Jobs to run when a refused send is worth trying again. */
    struct link deferred;     /* Empty backlogs that stay while the worker is behind. */
    uint64_t backlogged;      /* Letters, in all backlogs. */
    uint32_t backlog_bytes;   /* The limit of one. */

    struct entity *buried; /* To free at the end of the step. Linked by `prev`. */
    bool disposing;
    struct handle_list to_dispose; /* What Destroy systems have asked for meanwhile. */

    struct roster *roster;
    struct contact **contacts; /* By node. Null where there is none. */
    struct transport far_transport;
    struct table greetings;     /* struct greeting */
    uint64_t contact_serial;    /* `serial` when a contact last began or ended. */
    struct link call_transfers; /* See runtime/call_tracking.h. */
    struct rounds rounds;
    struct forwarders forwarders;
    struct turnstile turnstile;
    struct table arrivals;       /* By ticket. */
    const struct entity *moving; /* The actor whose Destroy or Deserialize a move is running. */
    bool moving_is_doomed;       /* A Deserialize below it has disposed it. */
    bool refuses_moves;

    struct link scenes; /* Until their last entities are freed. */
    bool closed;        /* Its scenes have been disposed, and it builds no more. */
    struct directory directory;
    struct id_range ids;
    struct host *host;

    uint64_t undelivered;
    struct log_limit undelivered_log, backlog_log, slow_log, deadlock_log, routine_log;
    struct log_limit store_log, move_log, stored_tree_log, borrowed_log;
    struct table failure_logs;
    uint64_t slow_ns; /* A handler that takes this long is logged. */
    struct link load_entries;
    uint64_t switch_pause_ns, switch_count;
    uint32_t max_timers, max_owed, module_timer_count;
    struct log_limit timers_log, owed_log;
    struct table probed; /* Which deadlock probes have lately passed which waits. */
    uint64_t probed_until_ns;
    struct inlet *inlet;

    struct worker worker;
    struct link backlogs; /* All of them, oldest first. */
    struct meters meters;
    struct sighting sighting;
};

/* Set while a worker's loop runs on this thread. */
extern thread_local struct runtime *trp__runtime;

static inline struct runtime *runtime_here(void)
{
    if (unlikely(!trp__runtime))
        trp__panic("a function that is only for workers was called on another thread");
    return trp__runtime;
}

static inline struct runtime *runtime_of(struct worker *worker)
{
    return container_of(worker, struct runtime, worker);
}

struct runtime *trp__runtime_create(struct host *host, const struct worker_options *options,
                                    uint32_t first_generation);
/* On its own thread, after its loop has ended: disposes what is left. */
void trp__runtime_clear(struct runtime *runtime);
void trp__runtime_free(struct runtime *runtime);

/* On the worker: logs a module's mistake as an error, at most once a second for each `limit`. */
void trp__runtime_log_error(struct runtime *runtime, struct log_limit *limit, const char *format,
                            ...) __attribute__((format(printf, 3, 4)));

/* Lets everything that waits for room try again. */
static inline void runtime_offer_room(struct runtime *runtime)
{
    list_splice(&runtime->worker.jobs, &runtime->room_waiters);
}
