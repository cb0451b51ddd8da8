/* The process's table of memory mappings, whose size is vm.max_map_count. Once it is full, malloc
 * and pthread_create fail, so whatever can be refused instead is refused earlier.
 *
 * All nodes of a process share this state, and any thread may call these functions. They take a
 * lock and may read /proc, so they are for paths that make system calls anyway. */
#pragma once

#include <stdint.h>

/* A snapshot, in entries of the table. */
struct mapping_usage {
    int64_t limit;
    int64_t free_count;
    int64_t stack_count; /* In use by stacks, and released when those become idle. */
    int64_t reserve;     /* How many handlers' stacks must leave free. */
};

/* Returns an estimate. The table is counted again only as often as takes 2% of one thread. */
struct mapping_usage trp__mappings_estimate_usage(void);

/* Counts the table now, which takes tens of milliseconds when it is full. Not for workers. */
struct mapping_usage trp__mappings_measure_usage(void);

/* Records that stacks have taken `delta` more entries, or fewer if it is negative. */
void trp__mappings_record_stack_entries(int delta);
