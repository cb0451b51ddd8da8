/* What the nodes of an elastic cluster agree through: records that last as long as the lease of the
 * node that made them. etcd is the real one, and a simulation has its own.
 *
 * Thread: any but a worker, since each call blocks, for a few seconds at most. A call that returns
 * TRP_UNREACHABLE may still take effect, even later. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include <troupe/status.h>

struct notarial_record {
    char *key, *value; /* Text. Keys are relative to the cluster's prefix. */
    uint64_t term;     /* When it was made. It only rises from one record of a key to the next. */
};

/* All records, as they were at one moment. */
struct snapshot {
    struct notarial_record *records; /* In order of key. */
    size_t count;
};

void trp__snapshot_free(struct snapshot *snapshot);

/* The record whose key the format spells, or null. */
const struct notarial_record *trp__snapshot_find(const struct snapshot *snapshot,
                                                 const char *format, ...)
    __attribute__((format(printf, 2, 3)));

enum {
    MAX_RECORDS_AT_ONCE = 64,
    RECORD_KEY_BYTES = 512,
};

/* Whether a call that failed with `status` may succeed later with the same configuration. */
static inline bool is_transient_error(trp_status status)
{
    return status == TRP_UNREACHABLE || status == TRP_OVERLOADED;
}

/* They come on the notary's own threads, and those of one kind come one at a time. */
struct notary_events {
    /* Takes a snapshot that is newer than the last. One follows every change, soon. */
    void (*changed)(void *context, struct snapshot snapshot);
    /* The lease is certain to last until then, on the monotonic clock. */
    void (*renewed)(void *context, uint64_t until_ns);
    /* That time has come with no renewal, or the lease has expired. It may yet be renewed. */
    void (*lapsed)(void *context);
    /* The lease has ended for good, or the records' history has been lost. It is the last event
     * about the lease. */
    void (*lost)(void *context);
};

struct notary {
    /* The caller frees the snapshot. */
    trp_status (*list)(struct notary *notary, struct snapshot *snapshot);
    /* Makes all of them, or else none: TRP_ALREADY_EXISTS if any key is taken. Terms are ignored.
     */
    trp_status (*make)(struct notary *notary, const struct notarial_record *records, size_t count);
    /* Removes each that still has that term. Values are ignored. */
    trp_status (*remove)(struct notary *notary, const struct notarial_record *records,
                         size_t count);
    /* Advances a counter that outlives all leases, and is no record. Its first value is 1. */
    trp_status (*count)(struct notary *notary, const char *counter, uint64_t *value);
    /* Once. The first snapshot follows soon, and `renewed` comes before this returns. */
    void (*follow)(struct notary *notary, const struct notary_events *events, void *context);
    /* Gives up the lease, and with it every record. Other calls may be under way. */
    void (*revoke)(struct notary *notary);
    /* Ends the events, gives up the lease and frees the notary. No other call may be under way. */
    void (*close)(struct notary *notary);

    uint32_t lease_ms; /* The TTL that was granted, which may exceed cluster.lease_ms. */
};
