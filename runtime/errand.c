#include "runtime/errand.h"

#include <semaphore.h>

#include "runtime/task.h"

void trp__errand_send(struct host *host, uint64_t place, struct errand *errand)
{
    struct envelope envelope = {
        .size = sizeof(struct errand *), .opcode = CONTROL_ERRAND, .flags = MAIL_CONTROL};
    struct batch *batch = trp__batch_create(mail_size(&envelope));
    *(struct errand **)mail_pack((struct mail *)batch->bytes, &envelope) = errand;
    host->transport->carry(host->transport, place, batch);
}

struct visit {
    struct errand errand;
    trp_instance actor;
    trp_status (*function)(void *self, void *argument);
    void *argument;
    trp_status status;
    sem_t done;
};

static trp_status call_visitor(void *self, void *body, size_t)
{
    struct visit *visit = body;
    visit->status = visit->function(self, visit->argument);
    return TRP_OK;
}

static void pay_visit(struct runtime *runtime, struct errand *errand)
{
    static const struct trp__declaration declaration = {
        .name = "trp_node_run",
        .function = (trp__function)call_visitor,
    };
    struct visit *visit = container_of(errand, struct visit, errand);
    struct entity *actor = slots_find(&runtime->slots, visit->actor.handle);
    struct task task;
    if (actor)
        task_run(runtime, &task, &declaration, actor->data, &(struct envelope){.to = visit->actor},
                 visit);
    /* So that what it sent is ahead of whatever its caller does next. */
    trp__post_flush(&runtime->worker.post);
    sem_post(&visit->done);
}

trp_status trp__host_run(struct host *host, trp_instance actor,
                         trp_status (*function)(void *self, void *argument), void *argument)
{
    if (actor.place - host->first_place >= host->options.workers)
        return TRP_NOT_FOUND;
    struct visit visit = {{pay_visit}, actor, function, argument, .status = TRP_NOT_FOUND};
    sem_init(&visit.done, 0, 0);
    trp__errand_send(host, actor.place, &visit.errand);
    trp__host_await(host, &visit.done);
    sem_destroy(&visit.done);
    return visit.status;
}

void trp__host_run_on_each(struct host *host, trp_status (*function)(void *root, void *argument),
                           void *argument)
{
    for (uint32_t i = 0; i < host->options.workers; i++)
        if (trp__host_run(host, host->roots[i], function, argument) != TRP_OK)
            trp__panic("worker %u has lost its root scene", i);
}
