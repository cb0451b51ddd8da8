#include "scheduler/pool.h"

#include <stdio.h>

#include "scheduler/base.h"
#include "scheduler/thread.h"

struct pool {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    struct link queue;
    /* Both count the work that is running too. The first rises only under the lock. */
    _Atomic uint64_t unfinished;
    uint64_t limit;
    bool closing;
    uint32_t thread_count;
    pthread_t threads[];
};

static void *serve(void *argument)
{
    struct pool *pool = argument;
    pthread_mutex_lock(&pool->lock);
    while (!pool->closing || !list_empty(&pool->queue)) {
        if (list_empty(&pool->queue)) {
            pthread_cond_wait(&pool->changed, &pool->lock);
            continue;
        }
        struct pool_work *work = container_of(list_pop(&pool->queue), struct pool_work, link);
        bool closing = pool->closing;
        pthread_mutex_unlock(&pool->lock);
        work->run(work, closing);
        pool->unfinished--;
        work->done(work);
        pthread_mutex_lock(&pool->lock);
    }
    pthread_mutex_unlock(&pool->lock);
    return nullptr;
}

struct pool *trp__pool_open(const char *name, uint32_t threads, uint32_t queue_limit)
{
    struct pool *pool = must(malloc(sizeof *pool + threads * sizeof(pthread_t)));
    *pool = (struct pool){
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .changed = PTHREAD_COND_INITIALIZER,
        .limit = (uint64_t)threads + queue_limit,
        .thread_count = threads,
    };
    list_init(&pool->queue);
    char short_name[16]; /* All that the kernel keeps. */
    snprintf(short_name, sizeof short_name, "%s", name);
    for (uint32_t i = 0; i < threads; i++)
        pool->threads[i] = trp__thread_start(short_name, ANY_CPU, serve, pool);
    return pool;
}

void trp__pool_close(struct pool *pool)
{
    pthread_mutex_lock(&pool->lock);
    pool->closing = true;
    pthread_cond_broadcast(&pool->changed);
    pthread_mutex_unlock(&pool->lock);
    for (uint32_t i = 0; i < pool->thread_count; i++)
        pthread_join(pool->threads[i], nullptr);
    free(pool);
}

bool trp__pool_submit(struct pool *pool, struct pool_work *work)
{
    pthread_mutex_lock(&pool->lock);
    bool fits = pool->unfinished < pool->limit;
    if (fits) {
        pool->unfinished++;
        list_append(&pool->queue, &work->link);
    }
    pthread_mutex_unlock(&pool->lock);
    if (fits)
        pthread_cond_signal(&pool->changed);
    return fits;
}
