/* Threads for work that blocks, behind a bounded queue. */
#pragma once

#include <stdint.h>

#include "scheduler/list.h"

struct pool_work {
    struct link link;
    /* On a thread of the pool. With `closing`, it should only clean up. */
    void (*run)(struct pool_work *work, bool closing);
    /* Follows, once the work has given up its place, so whoever hears of its end finds room. */
    void (*done)(struct pool_work *work);
};

struct pool;

/* Not from a worker, since the threads would inherit its core. */
struct pool *trp__pool_open(const char *name, uint32_t threads, uint32_t queue_limit);
/* Blocks until all of its work has been run. */
void trp__pool_close(struct pool *pool);

/* Any thread; it takes a lock that is never held for long. Returns false if the queue is full. */
bool trp__pool_submit(struct pool *pool, struct pool_work *work);
