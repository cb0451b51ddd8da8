/* Keeps a node from serving while its lease is in doubt, and ends it once it may not continue.
 *
 * Each worker blocks between two messages, after it has queued the saves of its changed entities.
 * That is safe without a lease, since the store rejects the save of an owner that has been
 * replaced. See docs/elastic.md. Thread: any, and no call blocks, except as noted. */
#pragma once

#include "scheduler/pool.h"
#include "services/elastic/notary.h"
#include "services/node/node.h"

/* Its owner sets `node`, `notary` and `lease_end_ns`, and zeroes the rest. */
struct fence {
    trp_node *node;
    struct notary *notary;
    _Atomic uint64_t lease_end_ns; /* The lease is certain to last until then. */
    atomic_bool is_stopping;
    const char *_Atomic exit_reason; /* Null until trp__fence_terminate. */
    atomic_uint saved_worker_count;

    /* In a simulation. */
    struct pool_work simulated_save, simulated_exit;
    uint64_t pause_end_ns;       /* Of the trp_node_pause that was in effect at the last lapse. */
    struct occurrence pause_end; /* Planned if `simulated_save` has to wait for that. */
};

/* Whether the node may serve now. */
bool trp__fence_has_lease(const struct fence *fence);

/* For the notary's `renewed` event. Suspended workers continue. */
void trp__fence_extend_lease(struct fence *fence, uint64_t lease_end_ns);

/* For the notary's `lapsed` event, once the host runs. Suspends the workers until the next renewal.
 */
void trp__fence_suspend_workers(struct fence *fence);

/* Once the host runs. The workers handle no further message: they cancel all waits and queue final
 * saves. When the store has those, the lease is revoked and the process exits with status 1. A
 * simulated node stays paused instead. `reason` is static, and is logged. Safe to repeat. */
void trp__fence_terminate(struct fence *fence, const char *reason);

/* For the thread that stops the node. If the lease is in doubt now or later, the node terminates.
 */
void trp__fence_begin_stop(struct fence *fence);

/* For the thread that stops the node, before `fence` is freed. Blocks for ever if the process is
 * about to exit. */
void trp__fence_close(struct fence *fence);
