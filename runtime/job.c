#include "runtime/job.h"

#include "runtime/errand.h"
#include "runtime/wait.h"
#include "scheduler/pool.h"
#include "scheduler/thread.h"

enum {
    DEFAULT_QUEUE = 1024
};

struct job_kind {
    struct job_kind *next;
    uint32_t type;
    const char *pool_name;
    struct pool *pool;
    bool owns_pool;
    const struct trp__declaration *_Atomic declaration;
};

struct blocking_job {
    struct pool_work work;
    struct errand done;
    struct job_kind *kind;
    struct host *host;
    uint64_t place;
    void *value;
    trp_status status;           /* Written by the pool before `done` is sent. */
    const struct trp__job *code; /* Likewise. */
    atomic_bool abandoned;       /* Relaxed: it only spares work that nobody wants. */
    struct wait *wait;           /* The worker's alone. */
};

thread_local const struct trp__declaration *trp__running_job;

static struct job_kind *kind_of(struct jobs *jobs, uint32_t type)
{
    struct job_kind *kind = jobs->kinds;
    while (kind && kind->type != type)
        kind = kind->next;
    return kind;
}

static void add_kind(struct jobs *jobs, const struct trp__declaration *declaration)
{
    const struct trp__job *code = declaration->detail;
    struct job_kind *kind = must(malloc(sizeof *kind));
    *kind = (struct job_kind){
        .next = jobs->kinds,
        .type = declaration->type->key,
        .pool_name = code->pool_name,
        .declaration = declaration,
    };
    for (const struct job_kind *other = kind->next; other && !kind->pool; other = other->next)
        if (strcmp(other->pool_name, kind->pool_name) == 0)
            kind->pool = other->pool;
    kind->owns_pool = !kind->pool;
    if (kind->owns_pool)
        kind->pool = trp__pool_open(kind->pool_name, code->pool->threads ?: 1,
                                    code->pool->queue ?: DEFAULT_QUEUE);
    jobs->kinds = kind;
}

void trp__jobs_declare(struct jobs *jobs, const struct registry *registry)
{
    const struct declarations *declared = &registry->of[TRP__JOB];
    for (uint32_t i = 0; i < declared->count; i++) {
        struct job_kind *kind = kind_of(jobs, declared->all[i]->type->key);
        if (kind)
            kind->declaration = declared->all[i];
        else
            add_kind(jobs, declared->all[i]);
    }
}

void trp__jobs_close(struct jobs *jobs)
{
    for (struct job_kind *kind = jobs->kinds; kind; kind = kind->next)
        if (kind->owns_pool)
            trp__pool_close(kind->pool);
    while (jobs->kinds) {
        struct job_kind *kind = jobs->kinds;
        jobs->kinds = kind->next;
        free(kind);
    }
}

static void run(struct pool_work *work, bool closing)
{
    struct blocking_job *job = container_of(work, struct blocking_job, work);
    trp__thread_unblock_signals();
    trp__running_job = job->kind->declaration;
    job->code = trp__running_job->detail;
    bool wanted = !closing && !atomic_load_explicit(&job->abandoned, memory_order_relaxed);
    job->status = wanted ? job->code->run(job->value) : TRP_CANCELLED;
    trp__running_job = nullptr;
}

static void hand_back(struct pool_work *work)
{
    struct blocking_job *job = container_of(work, struct blocking_job, work);
    trp__errand_send(job->host, job->place, &job->done);
}

static void finish(struct runtime *runtime, struct errand *done)
{
    struct blocking_job *job = container_of(done, struct blocking_job, done);
    struct wait *wait = job->wait;
    job->wait = nullptr;
    if (wait)
        wait_resume(runtime, wait);
    else
        job->code->release(job->value);
    free(job->value);
    free(job);
}

trp_status trp__run_job(const trp_type *type, void *value, trp_wait_options options)
{
    struct runtime *runtime = runtime_here();
    struct wait wait;
    TRP_TRY(wait_prepare(runtime, &wait));
    wait.awaits = "a blocking job";
    struct job_kind *kind = kind_of(&runtime->host->jobs, type->key);
    if (!kind)
        return TRP_NOT_FOUND;

    struct blocking_job *job = must(malloc(sizeof *job));
    *job = (struct blocking_job){
        .work = {.run = run, .done = hand_back},
        .done.arrive = finish,
        .kind = kind,
        .host = runtime->host,
        .place = runtime->place,
        .value = memcpy(allocate_value(type), value, type->size),
        .wait = &wait,
    };
    if (runtime->host->simulation) {
        trp__simulation_defer(runtime->host->simulation, &job->work);
    } else if (!trp__pool_submit(kind->pool, &job->work)) {
        free(job->value);
        free(job);
        return TRP_OVERLOADED;
    }
    trp_status status = trp__wait_suspend(runtime, &wait, wait_timeout_ns(options));
    if (!job->wait) {
        memcpy(value, job->value, type->size);
        return status ?: job->status;
    }
    job->wait = nullptr;
    atomic_store_explicit(&job->abandoned, true, memory_order_relaxed);
    memset(value, 0, type->size);
    return status;
}
