#include "services/store/courier.h"

#include "runtime.troupe.h"
#include "runtime/call.h"

constexpr uint64_t STOP_POLL_NS = NS_PER_MS;

struct courier {
    struct committer *committer;
    const struct config *config;
    struct host *host;
    struct errand errand;
    atomic_bool roused; /* The errand is on its way. It publishes nothing: the queue has a lock. */

    struct link batch; /* Empty unless the call is open. */
    struct call call;
    uint64_t call_number;
    struct timer retry, idle_timer;
    uint64_t give_up_ns;
    bool stopped;
};

/* `reason` follows the node's name. */
static void fail(struct runtime *runtime, struct courier *self, const char *reason)
{
    trp_error error;
    trp__fail(&error, TRP_UNREACHABLE, "node %s %s",
              config_node_name(self->config, self->config->store.node), reason);
    trp__committer_fail_batch(self->committer, &self->batch, &error);
    timer_after(&runtime->worker.timers, &self->retry, STORE_RETRY_NS);
}

static Troupe__Query describe(const struct part *part)
{
    const struct query *query = &part->query;
    return (Troupe__Query){
        .statement = query->statement,
        .id = query->id,
        .epoch = query->epoch,
        .type = (char *)(query->type ?: ""),
        .has_key = query->key != nullptr,
        .key = {query->key ? strlen(query->key) : 0, (uint8_t *)query->key},
        .data = {query->data.size, query->data.data},
        .partners = part->partners,
    };
}

static void send_batch(struct runtime *runtime, struct courier *self, trp_instance clerk)
{
    size_t count = 0;
    LIST_EACH(link, &self->batch)
        count += request_of(link)->count;
    Troupe__Query *all = must(calloc(count + 1, sizeof *all));
    Troupe__Queries message = {.queries = must(calloc(count + 1, sizeof(Troupe__Query *)))};
    LIST_EACH(link, &self->batch) {
        for (uint32_t i = 0; i < request_of(link)->count; i++, message.n_queries++) {
            all[message.n_queries] = describe(&request_of(link)->parts[i]);
            message.queries[message.n_queries] = &all[message.n_queries];
        }
    }
    const trp_message_type *type = TRP_MESSAGE_TYPE(&message);
    struct envelope envelope = mail_addressed((trp_instance){.place = runtime->place},
                                              trp__at_instance(clerk), type->opcode, 0);
    envelope.size = (uint32_t)type->measure(&message); /* It may be larger than a module's. */
    type->flatten(&message, trp__call_post(runtime, &self->call, &envelope));
    self->call_number = envelope.call;
    free(message.queries);
    free(all);
}

static void set_out(struct runtime *runtime, struct courier *self)
{
    if (self->stopped || !list_empty(&self->batch))
        return;
    timer_cancel(&self->retry);
    timer_cancel(&self->idle_timer);
    if (!trp__committer_take_batch(self->committer, &self->batch)) {
        uint64_t idle_ns = trp__committer_get_idle_ns(self->committer);
        if (idle_ns != NEVER)
            timer_after(&runtime->worker.timers, &self->idle_timer, idle_ns);
        return;
    }
    const struct contact *contact = runtime->contacts[self->config->store.node];
    if (contact)
        send_batch(runtime, self, trp__root_at(runtime, contact->first_place));
    else
        fail(runtime, self, "is out of reach");
}

static void note_results(struct courier *self, Troupe__Result *const *results)
{
    LIST_EACH(link, &self->batch) {
        struct request *request = request_of(link);
        for (uint32_t i = 0; i < request->count; i++) {
            const Troupe__Result *result = *results++;
            struct query *query = &request->parts[i].query;
            query->matched = result->matched;
            query->number = result->number;
            if (result->data.len)
                trp__query_set_data(query, result->data.data, result->data.len);
            if (result->left_out) /* Only loads give data, and a load can be repeated. */
                request->outcome = OUTCOME_REPEAT;
        }
    }
}

/* `index` counts the queries of the whole batch. */
static void record_rejection(struct courier *self, uint32_t index, trp_error *reason)
{
    trp__fail(reason, TRP_FAILED, "the database on node %s rejects it, and the log there says why",
              config_node_name(self->config, self->config->store.node));
    trp__requests_mark_rolled_back(&self->batch);
    LIST_EACH(link, &self->batch) {
        struct request *request = request_of(link);
        if (index < request->count) {
            request->outcome = OUTCOME_REJECTED;
            request->failed_part = index;
            return;
        }
        index -= request->count;
    }
}

static void fail_in_doubt(struct runtime *runtime, struct courier *self, const char *reason)
{
    LIST_EACH(link, &self->batch)
        request_of(link)->in_doubt = true;
    fail(runtime, self, reason);
}

static void answered(struct runtime *runtime, struct call *call, struct mail *reply)
{
    struct courier *self = container_of(call, struct courier, call);
    if (reply_status(reply) == TRP_UNREACHABLE) {
        fail_in_doubt(runtime, self, "is out of reach");
    } else if (reply_status(reply) != TRP_OK) {
        fail(runtime, self, "is stopping or overloaded, or its log says why it cannot commit");
    } else {
        Troupe__Results message;
        TRP_MESSAGE_TYPE(&message)->open(&message, reply->body);
        trp_error reason = {};
        if (message.rejected_query)
            record_rejection(self, message.rejected_query - 1, &reason);
        else
            note_results(self, message.results);
        trp__committer_end_batch(self->committer, &self->batch, &reason);
        set_out(runtime, self);
    }
}

static void retry(struct timer *timer)
{
    set_out(runtime_here(), container_of(timer, struct courier, retry));
}

static void handle_idle_timeout(struct timer *timer)
{
    set_out(runtime_here(), container_of(timer, struct courier, idle_timer));
}

static void wake_up(struct runtime *runtime, struct errand *errand)
{
    struct courier *self = container_of(errand, struct courier, errand);
    self->roused = false;
    set_out(runtime, self);
}

void trp__courier_rouse(struct courier *self)
{
    if (!atomic_exchange(&self->roused, true))
        trp__errand_send(self->host, self->host->first_place, &self->errand);
}

struct courier *trp__courier_create(struct committer *committer, const struct config *config,
                                    struct host *host)
{
    struct courier *self = must(malloc(sizeof *self));
    *self = (struct courier){committer, config, host, {wake_up}, .call.answered = answered};
    list_init(&self->batch);
    timer_init(&self->retry, retry);
    timer_init(&self->idle_timer, handle_idle_timeout);
    return self;
}

/* Stopping */

static trp_status try_at_once(void *, void *courier)
{
    set_out(runtime_here(), courier);
    return TRP_OK;
}

static trp_status stop_now(void *, void *courier)
{
    struct runtime *runtime = runtime_here();
    struct courier *self = courier;
    if (!list_empty(&self->batch)) {
        handles_close(&runtime->calls, self->call_number);
        fail_in_doubt(runtime, self, "does not answer");
    }
    timer_cancel(&self->retry);
    timer_cancel(&self->idle_timer);
    self->stopped = true;
    return TRP_OK;
}

/* A batch that is out when the patience ends has as long again as a database would. */
static trp_status stop_if_done(void *root, void *courier)
{
    struct courier *self = courier;
    uint64_t now_ns = runtime_here()->worker.now_ns;
    bool is_busy = list_empty(&self->batch)
                       ? now_ns < self->give_up_ns && trp__committer_has_requests(self->committer)
                       : now_ns < self->give_up_ns + ns_from_ms(self->config->store.timeout_ms);
    return is_busy ? TRP_TIMED_OUT : stop_now(root, self);
}

void trp__courier_abort(struct courier *self)
{
    (void)!trp__host_run(self->host, self->host->roots[0], stop_now, self);
}

void trp__courier_stop(struct courier *self, uint32_t patience_ms)
{
    struct host *host = self->host;
    self->give_up_ns = host->clock->now_ns(host->clock) + ns_from_ms(patience_ms);
    (void)!trp__host_run(host, host->roots[0], try_at_once, self);
    while (trp__host_run(host, host->roots[0], stop_if_done, self) == TRP_TIMED_OUT)
        trp__host_pause(host, STOP_POLL_NS);
}
