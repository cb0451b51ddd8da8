/* A node's pools and kinds of job. They outlive reloads, so the list only grows. */
#pragma once

#include "runtime/registry.h"

struct jobs {
    struct job_kind *_Atomic kinds;
};

/* Set on a thread of a pool while it runs a job, for the report of a fault. */
extern thread_local const struct trp__declaration *trp__running_job;

/* Not on a worker, and one call at a time. Opens new pools, and has jobs that have not yet begun
 * run the registry's code. */
void trp__jobs_declare(struct jobs *jobs, const struct registry *registry);

/* When nothing waits for a job any more, but the workers still run. Blocks until all have ended. */
void trp__jobs_close(struct jobs *jobs);
