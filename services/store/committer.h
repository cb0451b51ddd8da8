/* The store's thread, and the node's one queue of requests.
 *
 * The thread commits all that has gathered as one transaction, so saves share their wait for the
 * disk. Workers join the queue directly, under a lock that is never held during I/O. So whoever
 * learns that an entity has left, by any path, finds its last save ahead in the queue.
 *
 * A request that fails by itself is deferred, and holds up only those of its own ids: deferral.h.
 *
 * A simulated node has no such thread. It commits between its steps, to SQLite in memory. Nor has a
 * node whose store is on another: its courier takes the batches there. */
#pragma once

#include "services/node/config.h"
#include "services/store/request.h"

constexpr uint64_t STORE_RETRY_NS = 250 * NS_PER_MS;

struct committer;
struct membership;

/* For trp__committer_start. */
enum store_open_flag {
    STORE_OPEN_NOW = 1,   /* Otherwise the first request opens the database. */
    STORE_MUST_EXIST = 2, /* A missing store is an error, and none is created. */
};

/* `config` and `log` must outlive it. `open_flags` is a set of store_open_flag.
 *
 * Returns: TRP_FAILED if the store cannot be opened now and a later attempt may succeed, or
 *          TRP_INVALID_ARGUMENT if it needs an operator, as database_open does. */
TRP_CHECKED trp_status trp__committer_start(const struct config *config, struct log *log,
                                            struct simulation *simulation, unsigned open_flags,
                                            struct committer **started, trp_error *error);
/* Before the first request: where answers go, and whose lease it commits under, if anybody's. */
void trp__committer_attach(struct committer *self, struct host *host,
                           struct membership *membership);

/* Any thread. False if the queue is full or stopped, which it never is for a final request. */
TRP_CHECKED bool trp__committer_queue(struct committer *self, struct request *request);

/* Any thread but a worker, after trp__committer_attach and before trp__committer_free. Runs a query
 * that has no data, blocks until it is committed, and sets `matched` and `number`. `type` must be
 * null or outlive the committer. trp__committer_stop ends the wait. In a simulation it runs the
 * steps; called from a chore there, it reaches only a store on its own node.
 *
 * Returns: TRP_UNREACHABLE if the store has failed or the committer has stopped, TRP_OVERLOADED or
 *          TRP_TIMED_OUT. After a failure the query may or may not have been committed. */
TRP_CHECKED trp_status trp__committer_run_query(struct committer *self, struct query *query,
                                                uint32_t timeout_ms);

/* Any thread. False from a failed transaction until writes succeed again, and once it is stopped.
 * Outside a simulation, a store that has been opened is probed when idle, every 2.5 s. */
bool trp__committer_is_available(struct committer *self);

/* For the thread that crashes a simulated node. No request that is queued, now or later, is written
 * or reported as lost, and trp__committer_stop does not wait. Takes null. */
void trp__committer_abandon(struct committer *self);

/* Any thread, in a cluster. Whether this node has a save of the id that is not yet answered. */
bool trp__committer_is_saving(struct committer *self, trp_id id);

/* Any thread. Logs an entity that has left without being saved, and counts it. */
void trp__committer_report_loss(struct committer *self, const char *type, trp_id id,
                                const char *reason);

struct committer_tally {
    uint64_t asked, answered; /* This node's requests that are not final. */
    uint64_t lost;
    uint64_t queued_bytes, failed_commits;
    struct histogram commits;
};
struct committer_tally trp__committer_tally(struct committer *self);

/* Once the scenes have ended, while the workers still run. Keeps trying final requests for
 * `patience_ms`, and reports those that are left as lost.
 *
 * Returns: all the losses since it started. */
uint64_t trp__committer_stop(struct committer *self, uint32_t patience_ms);
/* After the workers have ended. Takes null. */
void trp__committer_free(struct committer *self);

/* For the courier, one batch at a time. Returns false if no request is due. */
bool trp__committer_take_batch(struct committer *self, struct link *batch);
/* For the courier, once the store has answered and each request has its `outcome`. `reason` is read
 * if one was locked or rejected. */
void trp__committer_end_batch(struct committer *self, struct link *batch, const trp_error *reason);
/* For the courier, if the store as a whole has failed. */
void trp__committer_fail_batch(struct committer *self, struct link *batch, const trp_error *error);
bool trp__committer_has_requests(struct committer *self);
/* For the courier. The time until trp__committer_take_batch has a batch even if no request is
 * added, or NEVER. */
uint64_t trp__committer_get_idle_ns(struct committer *self);
