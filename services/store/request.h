/* One thing that a worker asks of the store: queries that are run in order, in one transaction. It
 * is the committer's from when it is queued until it is returned. */
#pragma once

#include "runtime/errand.h"
#include "services/store/database.h"

enum {
    /* Of the data in a request or its answer, so that either fits a link between nodes. */
    MAX_REQUEST_BYTES = 4 * TRP_MAX_STORED_BYTES
};

struct part {
    struct query query;
    uint32_t partners; /* How many of the next parts are saves that stand or fall with this. */

    /* For a save of this node's: the handles of the entity, which it pins, and of its trp_stored;
     * and how many trades that had joined by then. Otherwise 0. */
    uint64_t owner, ownership;
    uint32_t trades;
};

/* Who takes a request once it is answered. */
enum request_recipient {
    RECIPIENT_WORKER,
    RECIPIENT_BLOCKED_THREAD, /* See trp__committer_run_query. */
    RECIPIENT_NONE,           /* The committer frees it. */
};

/* What became of a request in a batch that the store has answered. */
enum request_outcome {
    OUTCOME_COMMITTED,
    OUTCOME_REPEAT,   /* It is to run again, through no fault of its own. */
    OUTCOME_LOCKED,   /* Another transaction holds one of its rows. */
    OUTCOME_REJECTED, /* By a constraint, a trigger or a corrupt page. */
};

struct request {
    struct link link;
    size_t bytes;
    bool is_final;   /* Nobody will ask again, as its entity is leaving. It outlasts failures. */
    bool is_foreign; /* No handler of this node made it, so the tally leaves it out. */
    bool in_doubt;   /* It was sent to the store's node, and may get there even after failing. */
    bool is_probe;   /* The committer made it, to test the store. */
    enum request_recipient recipient;
    /* TRP_OK if it was committed, whether or not its queries matched. */
    trp_status status;

    enum request_outcome outcome;
    uint32_t failed_part; /* The index of the query that was locked or rejected. */
    /* See deferral.h. Each is 0 until it applies. */
    uint64_t deferred_since_ns, retry_time_ns;
    trp_id awaited_id; /* With `is_foreign` and no parts: it waits only for requests of this id. */

    uint64_t place;
    /* On the worker, before any caller resumes. May be null. */
    void (*conclude)(struct runtime *runtime, const struct request *request);
    void *context;     /* For that. It is freed with the request. */
    struct wait *wait; /* The worker's alone. Null once either side has let go. */

    /* With none, it only shows that all before it have been committed. */
    uint32_t count;
    struct part parts[];
};

static inline struct request *request_of(struct link *link)
{
    return container_of(link, struct request, link);
}

struct request *trp__request_create(uint32_t count);
void trp__request_free(struct request *request);

/* Any thread. Returns a request with a copy of `query`, which has no data. `key` is copied. */
struct request *trp__request_create_for_query(const struct query *query);

/* For whoever runs a batch. Sets OUTCOME_REPEAT on the requests that have not failed. */
void trp__requests_mark_rolled_back(struct link *requests);

/* For the committer: hands each back to its worker, keeping their order. */
void trp__requests_return(struct host *host, struct link *requests);

/* Queues it for no one to wait on. Takes it only if it succeeds.
 *
 * Returns: TRP_UNREACHABLE if the node has no store, or TRP_OVERLOADED. */
TRP_CHECKED trp_status trp__request_submit(struct runtime *runtime, struct request *request);

/* In a handler: queues a request, whose `conclude` is to answer the handler's call. Always takes
 * it. The handler returns the status, which is never TRP_UNREACHABLE. */
TRP_CHECKED trp_status trp__request_submit_for_caller(struct runtime *runtime,
                                                      struct request *request);

/* Waits for a request that has just been submitted, after wait_prepare. If that succeeds, the
 * caller has it back, and frees it. Otherwise it is gone. */
TRP_CHECKED trp_status trp__request_await(struct runtime *runtime, struct request *request,
                                          struct wait *wait, trp_wait_options options);

/* Runs a query that has no data, and waits. `key` is borrowed. Any data found is in the arena.
 * Returns TRP_NOT_FOUND only if the store answered that nothing matches. */
TRP_CHECKED trp_status trp__query_run(struct query *query, trp_wait_options options);

/* Waits until all that this node has queued so far has been committed. */
TRP_CHECKED trp_status trp__requests_await_earlier(void);
