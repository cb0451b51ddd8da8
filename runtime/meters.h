/* What a worker counts about its own work. Nothing here is shared: whoever wants the figures sends
 * the worker an errand.
 *
 * Handlers are not timed. The watchdog marks a busy worker as late about a hundred times a second,
 * and whatever is running then is charged for the whole period when it ends or waits. */
#pragma once

#include "runtime/registry.h"
#include "scheduler/histogram.h"

enum {
    /* The runtime's statuses, and then one for all others. */
    OUTCOME_APPLICATION = TRP_CANNOT_WAIT + 1,
    OUTCOME_COUNT,
};

/* Of one handler, routine or system. A reload that keeps its name keeps its meter. */
struct meter {
    const struct trp__declaration *declaration;
    uint64_t runs, sampled_ns;
    /* See runtime/borrowed.h. */
    struct scan_budget {
        uint64_t used_until_ns;
        bool has_found_pointer; /* From then on, every run is scanned. */
    } local_scans, tree_scans;
};

/* A worker's copy of an entry in a kind's handlers. The count lies beside the pointer that dispatch
 * has just read, and is all that the fast path pays for being measured. */
struct handler_entry {
    const struct trp__declaration *handler;
    uint64_t runs[2]; /* Not yet in its meter. The second is of mail that was sent to an id. */
};

struct meters {
    struct table entries;        /* struct handler_entry[], by the key of their type. */
    struct table by_name;        /* struct meter, by a hash of what it is declared as. */
    struct table by_declaration; /* The same, for those that have run since the last reload. */

    uint64_t messages[2]; /* As `runs`. */
    uint64_t calls[OUTCOME_COUNT], client_calls[OUTCOME_COUNT];
    uint64_t location_misses, location_lookups;
    uint64_t moves, failed_moves;
    uint64_t skipped_ticks;
    struct histogram ticks;
};

struct meter *trp__meter_add(struct meters *meters, const struct trp__declaration *declaration);

static inline struct meter *meter_of(struct meters *meters,
                                     const struct trp__declaration *declaration)
{
    struct meter *meter = table_get(&meters->by_declaration, (uintptr_t)declaration);
    return likely(meter) ? meter : trp__meter_add(meters, declaration);
}

/* Returns `status`. */
static inline trp_status count_outcome(uint64_t outcomes[OUTCOME_COUNT], trp_status status)
{
    outcomes[MIN((unsigned)status, OUTCOME_APPLICATION)]++;
    return status;
}

/* The kind's handlers, by the index of their message. They last until trp__meters_unbind. */
struct handler_entry *trp__meters_bind(struct meters *meters, const struct registry *registry,
                                       const struct kind *kind);
/* Moves the entries' counts to the meters and to `messages`, which are then up to date. */
void trp__meters_gather(struct meters *meters, const struct registry *registry);
/* Before the worker leaves the registry. */
void trp__meters_unbind(struct meters *meters, const struct registry *registry);
void trp__meters_free(struct meters *meters);
