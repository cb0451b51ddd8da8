#include "services/admin/reloader.h"

#include <semaphore.h>

#include "scheduler/thread.h"
#include "services/node/node.h"

/* Requests pile up only behind a stuck worker or table. Further ones are refused as overloaded. */
enum {
    WAITING_MAX = 64
};

struct reloader {
    trp_node *node;
    pthread_t thread;
    struct pool_work chore;
    pthread_mutex_t lock; /* For the rest. Never held during a reload, since workers take it. */
    pthread_cond_t changed;
    struct link waiting;
    uint32_t waiting_count;
    bool stopping;
};

static trp_status refuse_as_stopping(struct reload_request *request)
{
    return trp__fail(&request->report.error, TRP_SHUTTING_DOWN, "the node is stopping");
}

/* Null when there will be no more. */
static struct reload_request *next_request(struct reloader *reloader, bool *stopping)
{
    pthread_mutex_lock(&reloader->lock);
    while (!reloader->waiting_count && !reloader->stopping)
        pthread_cond_wait(&reloader->changed, &reloader->lock);
    struct reload_request *request = nullptr;
    if (reloader->waiting_count) {
        reloader->waiting_count--;
        request = container_of(list_pop(&reloader->waiting), struct reload_request, link);
    }
    *stopping = reloader->stopping;
    pthread_mutex_unlock(&reloader->lock);
    return request;
}

static bool serve_one(struct reloader *reloader)
{
    bool stopping;
    struct reload_request *request = next_request(reloader, &stopping);
    if (!request)
        return false;
    request->status = stopping ? refuse_as_stopping(request)
                               : trp__node_reload(reloader->node, request->file, &request->report);
    request->done(request);
    return true;
}

static void *serve(void *reloader)
{
    trp__thread_unblock_signals(); /* It runs the constructors and load functions of modules. */
    while (serve_one(reloader))
        continue;
    return nullptr;
}

/* In a simulation, chores stand in for the thread. */

static void serve_as_chore(struct pool_work *chore, bool)
{
    serve_one(container_of(chore, struct reloader, chore));
}

static void serve_on(struct pool_work *chore)
{
    struct reloader *reloader = container_of(chore, struct reloader, chore);
    if (reloader->waiting_count && list_empty(&chore->link))
        trp__simulation_defer(reloader->node->host->simulation, chore);
}

struct reloader *trp__reloader_start(trp_node *node)
{
    struct reloader *reloader = must(malloc(sizeof *reloader));
    *reloader = (struct reloader){
        .node = node,
        .chore = {.run = serve_as_chore, .done = serve_on},
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .changed = PTHREAD_COND_INITIALIZER,
    };
    list_init(&reloader->waiting);
    list_init(&reloader->chore.link);
    if (!node->host->simulation)
        reloader->thread = trp__thread_start("troupe-reload", ANY_CPU, serve, reloader);
    return reloader;
}

void trp__reloader_stop(struct reloader *reloader)
{
    pthread_mutex_lock(&reloader->lock);
    reloader->stopping = true;
    pthread_cond_signal(&reloader->changed);
    pthread_mutex_unlock(&reloader->lock);
    struct simulation *simulation = reloader->node->host->simulation;
    if (!simulation)
        pthread_join(reloader->thread, nullptr);
    while (simulation && reloader->waiting_count)
        trp__simulation_step(simulation, NEVER);
}

void trp__reloader_free(struct reloader *reloader)
{
    pthread_cond_destroy(&reloader->changed);
    pthread_mutex_destroy(&reloader->lock);
    free(reloader);
}

bool trp__reloader_submit(struct reloader *reloader, struct reload_request *request)
{
    pthread_mutex_lock(&reloader->lock);
    bool accepted = !reloader->stopping && reloader->waiting_count < WAITING_MAX;
    if (accepted) {
        list_append(&reloader->waiting, &request->link);
        reloader->waiting_count++;
        pthread_cond_signal(&reloader->changed);
    } else if (reloader->stopping) {
        request->status = refuse_as_stopping(request);
    } else {
        request->status = trp__fail(&request->report.error, TRP_OVERLOADED,
                                    "%d reloads are waiting already", WAITING_MAX);
    }
    pthread_mutex_unlock(&reloader->lock);
    if (reloader->node->host->simulation)
        serve_on(&reloader->chore);
    return accepted;
}

struct blocking_request {
    struct reload_request request;
    sem_t done;
};

static void unblock(struct reload_request *request)
{
    sem_post(&container_of(request, struct blocking_request, request)->done);
}

trp_status trp_node_reload(trp_node *node, const char *file, trp_reload_report *report)
{
    if (trp__runtime)
        return trp__fail(&report->error, TRP_CANNOT_WAIT, "on a worker, use trp_reload");
    struct blocking_request blocking = {.request = {.file = file, .done = unblock}};
    sem_init(&blocking.done, 0, 0);
    if (trp__reloader_submit(node->reloader, &blocking.request))
        trp__host_await(node->host, &blocking.done);
    sem_destroy(&blocking.done);
    *report = blocking.request.report;
    return blocking.request.status;
}
