#include "services/store/request.h"

#include "runtime/wait.h"
#include "services/node/node.h"
#include "services/store/committer.h"
#include "services/store/stragglers.h"

/* One worker's share of a batch. */
struct delivery {
    struct errand errand;
    struct link requests;
};

static void finish(struct runtime *runtime, struct request *request)
{
    if (request->conclude)
        request->conclude(runtime, request);
    struct wait *wait = request->wait;
    request->wait = nullptr;
    if (wait)
        wait_resume(runtime, wait);
    else
        trp__request_free(request);
}

static void deliver(struct runtime *runtime, struct errand *errand)
{
    struct delivery *delivery = container_of(errand, struct delivery, errand);
    while (!list_empty(&delivery->requests))
        finish(runtime, request_of(list_pop(&delivery->requests)));
    free(delivery);
}

void trp__requests_return(struct host *host, struct link *requests)
{
    struct delivery **deliveries = must(calloc(host->options.workers, sizeof *deliveries));
    while (!list_empty(requests)) {
        struct request *request = request_of(list_pop(requests));
        struct delivery **delivery = &deliveries[request->place - host->first_place];
        if (!*delivery) {
            *delivery = must(malloc(sizeof **delivery));
            (*delivery)->errand.arrive = deliver;
            list_init(&(*delivery)->requests);
        }
        list_append(&(*delivery)->requests, &request->link);
    }
    for (uint32_t i = 0; i < host->options.workers; i++)
        if (deliveries[i])
            trp__errand_send(host, host->first_place + i, &deliveries[i]->errand);
    free(deliveries);
}

void trp__requests_mark_rolled_back(struct link *requests)
{
    LIST_EACH(link, requests)
        if (request_of(link)->outcome == OUTCOME_COMMITTED)
            request_of(link)->outcome = OUTCOME_REPEAT;
}

struct request *trp__request_create(uint32_t count)
{
    struct request *request = must(calloc(1, sizeof *request + count * sizeof *request->parts));
    request->count = count;
    return request;
}

struct request *trp__request_create_for_query(const struct query *query)
{
    struct request *request = trp__request_create(1);
    request->parts[0].query = *query;
    request->parts[0].query.key = query->key ? must(strdup(query->key)) : nullptr;
    return request;
}

void trp__request_free(struct request *request)
{
    for (uint32_t i = 0; i < request->count; i++) {
        free(request->parts[i].query.key);
        free(request->parts[i].query.data.data);
    }
    free(request->context);
    free(request);
}

trp_status trp__request_submit(struct runtime *runtime, struct request *request)
{
    struct committer *committer = node_here()->committer;
    if (!committer)
        return TRP_UNREACHABLE;
    request->place = runtime->place;
    request->bytes = sizeof *request;
    for (uint32_t i = 0; i < request->count; i++)
        request->bytes += sizeof(struct part) + request->parts[i].query.data.capacity;
    return trp__committer_queue(committer, request) ? TRP_OK : TRP_OVERLOADED;
}

trp_status trp__request_submit_for_caller(struct runtime *runtime, struct request *request)
{
    request->is_foreign = true;
    if (trp__request_submit(runtime, request) != TRP_OK) {
        trp__request_free(request);
        return TRP_FAILED;
    }
    runtime->task->mail.flags &= (uint16_t)~MAIL_CALL;
    return TRP_OK;
}

trp_status trp__request_await(struct runtime *runtime, struct request *request, struct wait *wait,
                              trp_wait_options options)
{
    wait->awaits = "the store";
    request->wait = wait;
    trp_status status = trp__wait_suspend(runtime, wait, wait_timeout_ns(options));
    if (request->wait) {
        request->wait = nullptr;
        return status;
    }
    status = status ?: request->status;
    if (status != TRP_OK)
        trp__request_free(request);
    return status;
}

/* The caller has it back only if this succeeds. */
static trp_status run_request(struct runtime *runtime, struct request *request,
                              trp_wait_options options)
{
    struct wait wait;
    trp_status status = wait_prepare(runtime, &wait) ?: trp__request_submit(runtime, request);
    if (status == TRP_OK)
        return trp__request_await(runtime, request, &wait, options);
    trp__request_free(request);
    return status;
}

trp_status trp__requests_await_earlier(void)
{
    struct request *request = trp__request_create(0);
    TRP_TRY(run_request(runtime_here(), request, (trp_wait_options){}));
    trp__request_free(request);
    return TRP_OK;
}

trp_status trp__query_run(struct query *query, trp_wait_options options)
{
    struct runtime *runtime = runtime_here();
    if (runtime->contacts && query->statement != SQL_FIND)
        TRP_TRY(trp__stragglers_await(runtime, query->id, &options));
    struct request *request = trp__request_create_for_query(query);
    const struct query *copy = &request->parts[0].query;
    TRP_TRY(run_request(runtime, request, options));
    query->matched = copy->matched;
    query->number = copy->number;
    if (copy->data.size)
        query->data = (struct packed){.data = trp__keep(copy->data.data, copy->data.size),
                                      .size = copy->data.size};
    trp__request_free(request);
    return query->matched ? TRP_OK : TRP_NOT_FOUND;
}
