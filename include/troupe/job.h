/* Work that blocks, on a pool of threads that are not workers.
 *
 *     TRP_POOL(hashing, .threads = 2, .queue = 64);
 *     TRP_VALUE(Hash, { char *password; char digest[32]; });
 *
 *     static trp_status compute(Hash *job) { ... }
 *     static void release(Hash *job) { free(job->password); }
 *     TRP_JOB(Hash, hashing, compute, release);
 *     ...
 *     Hash job = {.password = strdup(request->password)};
 *     trp_status status = trp_run_job(Hash, &job);
 *     release(&job); */
#pragma once

#include <troupe/actor.h>

/* Zero means the default. A pool keeps the options that it was first loaded with. */
typedef struct trp_pool_options {
    uint32_t threads; /* 1 */
    uint32_t queue;   /* Jobs that may wait for a thread: 1,024. */
} trp_pool_options;

/* Pools are known by name, so several files and modules can share one. */
#define TRP_POOL(pool, ...) static const trp_pool_options pool##__pool = {__VA_ARGS__}

/* `run` is `trp_status run(Job *)`. It is called on a thread of the pool, where it may block, but
 * may touch no entity and call nothing that is for workers. `release` is `void release(Job *)` or
 * null, and frees what a job owns when its caller is no longer there to. The thread blocks no
 * signal, so neither does a child process, and a system call may fail with EINTR. */
#define TRP_JOB(Job, pool, run, release)                               \
    TRP__REQUIRE_SIGNATURE(run, trp_status (*)(Job *));                \
    static trp_status Job##__run(void *trp__job)                       \
    {                                                                  \
        return run(trp__job);                                          \
    }                                                                  \
    static void Job##__release(void *trp__job)                         \
    {                                                                  \
        void (*trp__release)(Job *) = release;                         \
        if (trp__release)                                              \
            trp__release(trp__job);                                    \
    }                                                                  \
    TRP__DECLARE(.kind = TRP__JOB, .name = #run, .type = &Job##__type, \
                 .detail =                                             \
                     &(const struct trp__job){#pool, &pool##__pool, Job##__run, Job##__release})

/* Runs a copy of `*job`, waits, and copies it back. Any trp_wait_options follow.
 *
 * Ownership: the job must own all that it points at. If the wait ends first, `*job` is zeroed and
 *            the copy goes to `release` later. So the caller always owns what is in `*job`.
 * Returns:   the job's status; TRP_OVERLOADED if the queue is full; or any failure of a wait. */
#define trp_run_job(Job, job, ...) \
    trp__run_job(&Job##__type, _Generic((job), Job *: (job)), (trp_wait_options){__VA_ARGS__})

/* The rest serves the macros above. */

struct trp__job {
    const char *pool_name;
    const trp_pool_options *pool;
    trp_status (*run)(void *job);
    void (*release)(void *job);
};

TRP_API TRP_CHECKED trp_status trp__run_job(const trp_type *type, void *job,
                                            trp_wait_options options);
