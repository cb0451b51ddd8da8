/* Decides when an outage of the store begins and ends, and when to probe the store. For the
 * committer, with its lock held. */
#pragma once

#include "services/store/request.h"

/* Longer than an owner waits to repeat a failed save, so that a probe does not end an outage in
 * which only its own small write succeeds. */
constexpr uint64_t PROBE_INTERVAL_NS = 2500 * NS_PER_MS;

/* Zero but for `probe_time_ns` at first. */
struct outage_tracker {
    bool is_active;
    uint64_t probe_time_ns;    /* When the next probe is due, or NEVER. */
    size_t failed_write_bytes; /* Of the largest batch that has failed in this outage. */
};

/* Records the outcome of a batch. A failure begins an outage. A committed write ends it, if it is
 * as large as those that failed or nothing has failed for PROBE_INTERVAL_NS: a full disk still
 * serves reads, and often small writes.
 *
 * Returns: whether `is_active` has changed. */
bool trp__outage_record_batch(struct outage_tracker *self, struct link *batch, bool is_committed,
                              uint64_t now_ns);

/* Returns a request that reads or, during an outage, writes. The committer frees it. */
struct request *trp__outage_create_probe(struct outage_tracker *self);
