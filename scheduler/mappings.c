#include "scheduler/mappings.h"

#include <fcntl.h>
#include <pthread.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "scheduler/base.h"
#include "scheduler/clock.h"

enum {
    DEFAULT_LIMIT = 65530, /* The kernel's, for a process without /proc. */
    RESERVE_DIVISOR = 8,
    MAX_RESERVE = 8192,
    /* A count stays valid for this many times the processor time that it took. */
    VALIDITY_FACTOR = 50,
};

/* The kernel reports the number of entries only by listing them. So entries of stacks are tracked
 * exactly, and the others are assumed to be as many as at the last count. */
static struct {
    pthread_mutex_t lock;
    int64_t limit, stack_count, other_count;
    uint64_t expires_ns;
} table = {.lock = PTHREAD_MUTEX_INITIALIZER, .limit = DEFAULT_LIMIT};

static uint64_t read_clock_ns(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * NS_PER_SECOND + (uint64_t)now.tv_nsec;
}

/* NOLINTBEGIN(clang-analyzer-unix.BlockInCriticalSection): the lock keeps other threads from adding
 * stacks during a count, which would make it wrong by thousands. */

/* Returns 0 on failure. Neither this nor count_entries allocates, since the table may be full. */
static int64_t read_limit(void)
{
    char text[32] = "";
    int fd = open("/proc/sys/vm/max_map_count", O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return 0;
    ssize_t size = read(fd, text, sizeof text - 1);
    close(fd);
    return size > 0 ? strtol(text, nullptr, 10) : 0;
}

/* Returns 0 on failure. */
static int64_t count_entries(void)
{
    int fd = open("/proc/thread-self/maps", O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return 0;
    char text[4096];
    int64_t line_count = 0;
    ssize_t size;
    while ((size = read(fd, text, sizeof text)) > 0)
        for (char *at = text; (at = memchr(at, '\n', (size_t)(text + size - at))); at++)
            line_count++;
    close(fd);
    return size == 0 ? line_count : 0;
}

/* NOLINTEND(clang-analyzer-unix.BlockInCriticalSection) */

static void recount_table(void)
{
    uint64_t start_ns = read_clock_ns(CLOCK_THREAD_CPUTIME_ID);
    table.limit = read_limit() ?: table.limit;
    int64_t entry_count = count_entries();
    if (entry_count)
        table.other_count = entry_count - table.stack_count;
    uint64_t cost_ns = read_clock_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns;
    table.expires_ns = read_clock_ns(CLOCK_MONOTONIC) + VALIDITY_FACTOR * cost_ns;
}

static struct mapping_usage get_usage(bool must_recount)
{
    pthread_mutex_lock(&table.lock);
    if (must_recount || read_clock_ns(CLOCK_MONOTONIC) >= table.expires_ns)
        recount_table();
    struct mapping_usage usage = {
        .limit = table.limit,
        .free_count = table.limit - table.stack_count - table.other_count,
        .stack_count = table.stack_count,
        .reserve = MIN(table.limit / RESERVE_DIVISOR, MAX_RESERVE),
    };
    pthread_mutex_unlock(&table.lock);
    return usage;
}

struct mapping_usage trp__mappings_estimate_usage(void)
{
    return get_usage(false);
}

struct mapping_usage trp__mappings_measure_usage(void)
{
    return get_usage(true);
}

void trp__mappings_record_stack_entries(int delta)
{
    pthread_mutex_lock(&table.lock);
    table.stack_count += delta;
    pthread_mutex_unlock(&table.lock);
}
