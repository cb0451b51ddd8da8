#include "services/store/clerk.h"

#include "runtime.troupe.h"
#include "runtime/root.h"
#include "runtime/task.h"
#include "services/store/committer.h"

constexpr uint64_t LEAVERS_POLL_NS = 5 * NS_PER_MS;
/* For the notices of nodes that were told to stop at the same moment as this one. */
constexpr uint64_t NOTICE_NS = 100 * NS_PER_MS;

/* The context of a request. */
struct order {
    struct envelope call;
    char types[]; /* Its queries point here. */
};

static void send_reply(struct runtime *runtime, const struct envelope *call, Troupe__Results *reply)
{
    const trp_message_type *type = TRP_MESSAGE_TYPE(reply);
    void *body = trp__mail_answer(runtime, call, type->opcode, type->measure(reply));
    if (body)
        type->flatten(reply, body);
}

/* Never as unreachable, which would mean that the queries may yet be run. */
static void send_results(struct runtime *runtime, const struct request *request)
{
    const struct envelope *call = &((const struct order *)request->context)->call;
    if (request->outcome == OUTCOME_REJECTED) {
        send_reply(runtime, call, &(Troupe__Results){.rejected_query = request->failed_part + 1});
        return;
    }
    if (request->status != TRP_OK) {
        trp__mail_answer_status(runtime, call, TRP_FAILED);
        return;
    }
    Troupe__Result *all = must(calloc(request->count + 1, sizeof *all));
    Troupe__Results reply = {.n_results = request->count,
                             .results = must(calloc(request->count + 1, sizeof(Troupe__Result *)))};
    size_t room = MAX_REQUEST_BYTES;
    for (uint32_t i = 0; i < request->count; i++) {
        const struct query *query = &request->parts[i].query;
        size_t size = statement_gives_data(query->statement) ? query->data.size : 0;
        all[i] = (Troupe__Result){
            .matched = query_saved(query), .number = query->number, .left_out = size > room};
        if (size <= room) {
            all[i].data = (ProtobufCBinaryData){size, query->data.data};
            room -= size;
        }
        reply.results[i] = &all[i];
    }
    send_reply(runtime, call, &reply);
    free(reply.results);
    free(all);
}

static struct request *copy_queries(const Troupe__Queries *message, const struct envelope *call)
{
    size_t size = sizeof(struct order);
    for (size_t i = 0; i < message->n_queries; i++)
        size += strlen(message->queries[i]->type) + 1;
    struct request *request = trp__request_create((uint32_t)message->n_queries);
    struct order *order = request->context = must(malloc(size));
    order->call = *call;
    char *type = order->types;
    for (uint32_t i = 0; i < request->count; i++) {
        const Troupe__Query *from = message->queries[i];
        struct query *query = &request->parts[i].query;
        *query = (struct query){from->statement, from->id, from->epoch, .type = type};
        type = stpcpy(type, from->type) + 1;
        if (from->has_key)
            query->key = must(strndup((const char *)from->key.data ?: "", from->key.len));
        if (from->data.len)
            trp__query_set_data(query, from->data.data, from->data.len);
        request->parts[i].partners = from->partners;
    }
    return request;
}

static trp_status take_order(trp_root *, const Troupe__Queries *message, Troupe__Results *)
{
    struct runtime *runtime = runtime_here();
    struct request *request = copy_queries(message, &runtime->task->mail);
    request->conclude = send_results;
    return trp__request_submit_for_caller(runtime, request);
}
TRP_HANDLER(trp_root, Troupe__Queries, take_order);

/* Stopping */

/* A child of the root, for a node that was stopping while it had this contact. */
TRP_COMPONENT(trp_leaver, { uint32_t node, contact; });

/* Forgets those that have gone, and returns TRP_NOT_FOUND if that was all. */
static trp_status find_leaver(void *root, void *)
{
    trp_status status = TRP_NOT_FOUND;
    TRP_EACH_CHILD(root, trp_leaver, leaver) {
        const struct contact *contact = runtime_here()->contacts[leaver->node];
        if (contact && contact->number == leaver->contact)
            status = TRP_OK;
        else
            trp_dispose(leaver);
    }
    return status;
}

static trp_status note_leaver(trp_root *self, const Troupe__Leaving *)
{
    const struct contact *contact = runtime_here()->contacts[place_node(trp_sender().place)];
    if (contact) {
        trp_leaver *leaver;
        TRP_TRY(trp_create(self, trp_leaver, &leaver));
        *leaver = (trp_leaver){contact->node, contact->number};
    }
    find_leaver(self, nullptr);
    return TRP_OK;
}
TRP_HANDLER(trp_root, Troupe__Leaving, note_leaver);

static trp_status send_notice(void *root, void *)
{
    struct runtime *runtime = runtime_here();
    const struct contact *contact = runtime->contacts[node_here()->plan.config.store.node];
    if (contact)
        mail_notify(runtime, trp_instance_of(root), trp__root_at(runtime, contact->first_place),
                    &(Troupe__Leaving){});
    return TRP_OK;
}

void trp__clerk_give_notice(trp_node *node)
{
    if (config_store_is_elsewhere(&node->plan.config))
        (void)!trp__host_run(node->host, node->host->roots[0], send_notice, nullptr);
}

static trp_status find_customer(void *, void *)
{
    const struct runtime *runtime = runtime_here();
    for (uint32_t node = 0; node < runtime->host->options.node_count; node++)
        if (runtime->contacts[node] && runtime->registry->of[TRP__STORED].count)
            return TRP_OK;
    return TRP_NOT_FOUND;
}

/* A leaver has limits.shutdown_ms to drain its mail, and as long again to save. */
void trp__clerk_serve_leavers(trp_node *node)
{
    const struct config *config = &node->plan.config;
    struct host *host = node->host;
    if (config->store.url.value || config_is_elastic(config) || config_store_is_elsewhere(config) ||
        trp__host_run(host, host->roots[0], find_customer, nullptr) != TRP_OK)
        return;
    uint64_t deadline_ns = host->clock->now_ns(host->clock) + 2 * ns_from_ms(config->shutdown_ms);
    trp__host_pause(host, NOTICE_NS);
    while (host->clock->now_ns(host->clock) < deadline_ns &&
           trp__host_run(host, host->roots[0], find_leaver, nullptr) == TRP_OK)
        trp__host_pause(host, LEAVERS_POLL_NS);
}
