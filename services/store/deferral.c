#include "services/store/deferral.h"

/* A retry is delayed by as long as the request has waited so far, within these bounds. */
constexpr uint64_t MIN_RETRY_DELAY_NS = 10 * NS_PER_MS;
constexpr uint64_t MAX_RETRY_DELAY_NS = 250 * NS_PER_MS;

/* The size of a batch of retries, which doubles with each batch until a request fails again. */
enum {
    MIN_RETRY_BATCH_REQUESTS = 32,
    MAX_RETRY_BATCH_DOUBLINGS = 10,
};

void trp__deferral_add(struct deferral *self, struct request *request, uint64_t now_ns)
{
    self->request_count += !request->retry_time_ns;
    request->deferred_since_ns = request->deferred_since_ns ?: now_ns;
    uint64_t waited_ns = now_ns - request->deferred_since_ns;
    request->retry_time_ns = now_ns + MIN(MAX(waited_ns, MIN_RETRY_DELAY_NS), MAX_RETRY_DELAY_NS);
    self->doubling_count = 0;
}

/* The requests that one pass over the queue has left in it so far. */
struct skipped_requests {
    struct table entity_ids;
    uint32_t count;
};

/* 0 for a query that is ordered with no other. */
static trp_id get_entity_id(const struct query *query)
{
    return query->statement == SQL_FIND || query->statement == SQL_RESERVE_IDS ? 0 : query->id;
}

static bool has_entity_id(const struct skipped_requests *skipped, trp_id id)
{
    return id && table_find(&skipped->entity_ids, id, sizeof id);
}

static bool depends_on_skipped(const struct skipped_requests *skipped,
                               const struct request *request)
{
    if (request->count == 0)
        return request->is_foreign ? has_entity_id(skipped, request->awaited_id) : skipped->count;
    for (uint32_t i = 0; i < request->count; i++)
        if (has_entity_id(skipped, get_entity_id(&request->parts[i].query)))
            return true;
    return false;
}

static void skip_request(struct skipped_requests *skipped, const struct request *request)
{
    skipped->count++;
    for (uint32_t i = 0; i < request->count; i++) {
        trp_id id = get_entity_id(&request->parts[i].query);
        if (id && !has_entity_id(skipped, id))
            trp__table_add(&skipped->entity_ids, id, sizeof id);
    }
}

static void move_request(struct link *list, struct link *link)
{
    list_remove(link);
    list_append(list, link);
}

static void select_retries_of_round(const struct deferral *self, struct link *queue,
                                    struct batch_selection *selection)
{
    size_t max_request_count = (size_t)MIN_RETRY_BATCH_REQUESTS << self->doubling_count;
    struct skipped_requests skipped = {};
    size_t bytes = 0, request_count = 0;
    LIST_EACH(link, queue) {
        const struct request *request = request_of(link);
        if (bytes >= selection->max_bytes || request_count == max_request_count)
            break;
        if (!request->retry_time_ns || request->retry_time_ns > self->round_start_ns ||
            depends_on_skipped(&skipped, request)) {
            skip_request(&skipped, request);
            continue;
        }
        bytes += request->bytes;
        request_count++;
        move_request(selection->batch, link);
    }
    trp__table_free(&skipped.entity_ids);
}

/* A round retries each request that was due at its start once, so that those at the front of the
 * queue cannot starve the rest. */
static void select_retries(struct deferral *self, struct link *queue,
                           struct batch_selection *selection)
{
    select_retries_of_round(self, queue, selection);
    if (list_empty(selection->batch)) {
        self->round_start_ns = selection->now_ns;
        select_retries_of_round(self, queue, selection);
    }
    if (!list_empty(selection->batch))
        self->doubling_count = MIN(self->doubling_count + 1, MAX_RETRY_BATCH_DOUBLINGS);
}

static void select_ordinary_requests(struct deferral *self, struct link *queue,
                                     struct batch_selection *selection)
{
    struct skipped_requests skipped = {};
    size_t bytes = 0;
    uint32_t deferred_count = 0;
    LIST_EACH(link, queue) {
        struct request *request = request_of(link);
        bool is_dependent = depends_on_skipped(&skipped, request);
        if (!is_dependent && !request->retry_time_ns) {
            if (bytes < selection->max_bytes)
                move_request(selection->batch, link);
            else
                skip_request(&skipped, request);
            bytes += request->bytes;
            continue;
        }
        request->deferred_since_ns = request->deferred_since_ns ?: selection->now_ns;
        uint64_t expiry_ns =
            request->is_final ? NEVER : request->deferred_since_ns + self->timeout_ns;
        if (expiry_ns <= selection->now_ns) {
            move_request(selection->expired, link);
            continue;
        }
        selection->due_ns = MIN(selection->due_ns, expiry_ns);
        if (!is_dependent && selection->may_retry)
            selection->due_ns = MIN(selection->due_ns, request->retry_time_ns);
        deferred_count += request->retry_time_ns != 0;
        skip_request(&skipped, request);
    }
    self->request_count = deferred_count;
    trp__table_free(&skipped.entity_ids);
}

void trp__deferral_select(struct deferral *self, struct link *queue,
                          struct batch_selection *selection)
{
    bool retries_first = selection->may_retry && !self->was_retry;
    selection->due_ns = NEVER;
    if (retries_first)
        select_retries(self, queue, selection);
    if (list_empty(selection->batch))
        select_ordinary_requests(self, queue, selection);
    if (list_empty(selection->batch) && selection->may_retry && !retries_first)
        select_retries(self, queue, selection);
    self->was_retry =
        !list_empty(selection->batch) && request_of(selection->batch->next)->retry_time_ns;
    /* A batch of retries that fails as a whole comes back without trp__deferral_add. */
    self->request_count = MAX(self->request_count, self->was_retry);
}
