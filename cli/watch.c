/* This polls, since inotify would lose a build folder that is deleted and made again, and hears
 * nothing from a folder that is shared with another machine. */
#include "watch.h"

#include <string.h>
#include <sys/stat.h>

#include "scheduler/base.h"
#include "scheduler/clock.h"

enum {
    PERIOD_MS = 200
};

/* Zeroed for a file that is missing. */
struct version {
    uint64_t inode, size, changed_ns;
};

struct file {
    const char *path;
    struct version seen;
};

static uint64_t ns_of(struct timespec time)
{
    return (uint64_t)time.tv_sec * NS_PER_SECOND + (uint64_t)time.tv_nsec;
}

static struct version version_of(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return (struct version){};
    return (struct version){status.st_ino, (uint64_t)status.st_size, ns_of(status.st_ctim)};
}

/* Returns false at a stop. */
static bool pause_for_a_period(sem_t *stop)
{
    struct timespec end;
    clock_gettime(CLOCK_REALTIME, &end);
    uint64_t end_ns = ns_of(end) + ns_from_ms(PERIOD_MS);
    end = (struct timespec){(time_t)(end_ns / NS_PER_SECOND), (long)(end_ns % NS_PER_SECOND)};
    return sem_timedwait(stop, &end) != 0;
}

void watch_files(trp_node *node, const char *configuration, struct timespec since, sem_t *stop)
{
    uint32_t count = 1;
    while (trp_node_module(node, count - 1))
        count++;
    struct file *files = must(calloc(count, sizeof *files));
    bool is_due = false;
    for (uint32_t i = 0; i < count; i++) {
        files[i].path = i ? trp_node_module(node, i - 1) : configuration;
        files[i].seen = version_of(files[i].path);
        is_due |= files[i].seen.changed_ns > ns_of(since);
    }

    /* A build is taken to be over when all of the files are there, and have rested for a period. */
    while (pause_for_a_period(stop)) {
        bool is_at_rest = true;
        for (uint32_t i = 0; i < count; i++) {
            struct version now = version_of(files[i].path);
            bool has_changed = memcmp(&now, &files[i].seen, sizeof now) != 0;
            files[i].seen = now;
            is_due |= has_changed;
            is_at_rest &= !has_changed && now.size > 0;
        }
        /* The log gives the outcome. What is refused is not tried again until it changes. */
        if (is_due && is_at_rest)
            is_due = trp_node_reload(node, nullptr, &(trp_reload_report){}) == TRP_OVERLOADED;
    }
    free(files);
}
