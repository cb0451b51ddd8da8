#include "services/store/stragglers.h"

#include "runtime.troupe.h"
#include "runtime/root.h"
#include "runtime/wait.h"
#include "services/node/node.h"
#include "services/store/committer.h"

/* Never as unreachable, which would mean that this node's saves need not be waited for. */
static void report(struct runtime *runtime, const struct request *request)
{
    trp__mail_answer_status(runtime, request->context,
                            request->status == TRP_OK ? TRP_OK : TRP_FAILED);
}

static trp_status await_own_saves(trp_root *, const Troupe__AwaitSaves *question)
{
    struct runtime *runtime = runtime_here();
    struct committer *committer = node_here()->committer;
    if (!committer || !trp__committer_is_saving(committer, question->id))
        return TRP_OK;
    struct request *request = trp__request_create(0);
    request->awaited_id = question->id;
    request->conclude = report;
    request->context = must(malloc(sizeof(struct envelope)));
    *(struct envelope *)request->context = runtime->task->mail;
    return trp__request_submit_for_caller(runtime, request);
}
TRP_HANDLER(trp_root, Troupe__AwaitSaves, await_own_saves);

/* A node that goes out of reach is not waited for. If it has such a save, that will be refused. */
static trp_status judge(const trp_request *requests, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        trp_status status = requests[i].status;
        if (status != TRP_OK && status != TRP_UNREACHABLE)
            return status == TRP_FAILED || status == TRP_NOT_FOUND ? TRP_UNREACHABLE : status;
    }
    return TRP_OK;
}

trp_status trp__stragglers_await(struct runtime *runtime, trp_id id, trp_wait_options *options)
{
    uint32_t node_count = runtime->host->options.node_count, count = 0;
    trp_request *requests = must(calloc(node_count, sizeof *requests));
    Troupe__AwaitSaves question = {.id = id};
    for (uint32_t node = 0; node < node_count; node++) {
        const struct contact *contact = runtime->contacts[node];
        if (contact)
            requests[count++] = TRP_REQUEST(
                trp__root_at(runtime, contact->first_place + id % contact->worker_count), &question,
                nullptr);
    }
    uint64_t deadline_ns = ns_after(trp_now_ns(), wait_timeout_ns(*options));
    trp_status status = trp__call_all(requests, count, *options);
    status = status == TRP_CANCELLED ? status : judge(requests, count);
    free(requests);
    options->timeout_ms = (deadline_ns - MIN(deadline_ns, trp_now_ns())) / NS_PER_MS ?: 1;
    return status;
}
