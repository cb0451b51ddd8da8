/* Keeps a request that fails by itself, as on a locked row, from holding up the others.
 *
 * It stays in the queue and is retried in batches of such requests only. A later request is passed
 * over while it shares an id with one that is passed over, so each entity's requests keep their
 * order. A barrier waits for all of them. For the committer, with its lock held. */
#pragma once

#include "services/store/request.h"

/* Zero but for `timeout_ns` at first. */
struct deferral {
    uint64_t timeout_ns;     /* For a request that is not final. */
    uint32_t request_count;  /* Deferred, approximately. With none, the queue is a plain FIFO. */
    bool was_retry;          /* Of the last batch. The two kinds take turns. */
    uint64_t round_start_ns; /* Of the current round of retries. */
    uint32_t doubling_count; /* Batches of retries since a request last failed. */
};

/* Schedules the retry of a request, which the caller returns to the front of the queue. */
void trp__deferral_add(struct deferral *self, struct request *request, uint64_t now_ns);

/* The arguments and results of trp__deferral_select. */
struct batch_selection {
    uint64_t now_ns;
    size_t max_bytes;
    bool may_retry;

    struct link *batch, *expired; /* Empty lists, which receive requests from the queue. */
    uint64_t due_ns;              /* If `batch` stays empty: when to select again, or NEVER. */
};

/* Takes the next batch out of `queue`, and the requests that have waited for `timeout_ns`. */
void trp__deferral_select(struct deferral *self, struct link *queue,
                          struct batch_selection *selection);
