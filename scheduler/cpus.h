/* Which processors this process may use. */
#pragma once

#include <stdint.h>

struct cpus {
    uint32_t count;
    /* How many threads can run at once: `count`, or fewer under a cgroup's quota. At least 1. */
    uint32_t usable;
    /* The process's CPU set, in the order to fill it: one thread of each core comes first. */
    uint32_t *ids;
};

void trp__cpus_detect(struct cpus *cpus);
/* The same, with the cgroup files of /proc and /sys looked for under the folder `root`. */
void trp__cpus_detect_under(const char *root, struct cpus *cpus);
void trp__cpus_free(struct cpus *cpus);
