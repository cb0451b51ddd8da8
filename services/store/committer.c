#include "services/store/committer.h"

#include <inttypes.h>

#include "services/store/committer_state.h"
#include "services/store/courier.h"

/* A lock that is released sooner is not logged. */
constexpr uint64_t LOCK_WARNING_NS = 250 * NS_PER_MS;
constexpr uint64_t WARNING_INTERVAL_NS = 60 * NS_PER_SECOND;

enum {
    BATCH_BYTES = 16 << 20, /* Bounds how long a transaction holds its locks. */
};

struct open_saves {
    trp_id id;
    uint64_t count;
};

/* With the lock held. */
static void count_saves(struct committer *self, const struct request *request, int change)
{
    if (!self->config->cluster.node_count)
        return;
    for (uint32_t i = 0; i < request->count && request->parts[i].owner; i++) {
        trp_id id = request->parts[i].query.id;
        struct open_saves *saves = table_find(&self->open_saves, id, sizeof *saves)
                                       ?: trp__table_add(&self->open_saves, id, sizeof *saves);
        if ((saves->count += (uint64_t)change) == 0)
            trp__table_remove(&self->open_saves, saves, sizeof *saves);
    }
}

bool trp__committer_is_saving(struct committer *self, trp_id id)
{
    pthread_mutex_lock(&self->lock);
    bool is_saving = table_find(&self->open_saves, id, sizeof(struct open_saves));
    pthread_mutex_unlock(&self->lock);
    return is_saving;
}

bool trp__committer_has_requests(struct committer *self)
{
    pthread_mutex_lock(&self->lock);
    bool has_requests = !list_empty(&self->queue);
    pthread_mutex_unlock(&self->lock);
    return has_requests;
}

uint64_t trp__committer_get_idle_ns(struct committer *self)
{
    pthread_mutex_lock(&self->lock);
    uint64_t due_ns = get_due_time_ns(self), current_ns = get_node_time_ns(self);
    pthread_mutex_unlock(&self->lock);
    return due_ns == NEVER ? NEVER : due_ns - MIN(due_ns, current_ns);
}

/* With the lock held. Takes an answered request that no worker waits for out of its list. */
static void release_request(struct committer *self, struct request *request)
{
    list_remove(&request->link);
    if (request->recipient == RECIPIENT_NONE) {
        trp__request_free(request);
        return;
    }
    request->recipient = RECIPIENT_NONE;
    pthread_cond_broadcast(&self->caller_changed);
}

void trp__committer_answer_requests(struct committer *self, struct link *requests, bool committed)
{
    size_t awaited = 0, own = 0;
    /* The room comes back first, since an answer often brings the next request. */
    pthread_mutex_lock(&self->lock);
    LIST_EACH(link, requests) {
        struct request *request = request_of(link);
        request->status = committed ? request->status : TRP_UNREACHABLE;
        self->queued_bytes -= request->bytes;
        count_saves(self, request, -1);
        awaited += !request->is_final && !request->is_probe;
        own += !request->is_final && !request->is_foreign;
        if (request->recipient != RECIPIENT_WORKER)
            release_request(self, request);
    }
    self->answered += awaited;
    self->expected = committed ? self->asked + awaited : self->answered + 1;
    pthread_mutex_unlock(&self->lock);
    if (!list_empty(requests))
        trp__requests_return(self->host, requests);
    pthread_mutex_lock(&self->lock);
    self->tally.answered += own;
    pthread_mutex_unlock(&self->lock);
}

/* With the lock held. */
static void take_requests(struct committer *self, struct link *batch, struct link *expired)
{
    if (self->is_abandoned) {
        self->queue_due_ns = NEVER;
        return;
    }
    if (self->deferral.request_count) {
        struct batch_selection selection = {
            .now_ns = get_node_time_ns(self),
            .max_bytes = BATCH_BYTES,
            /* A stop does not give up on retries that are succeeding. */
            .may_retry = self->batch_taken_ns < self->give_up_ns || self->deferral.doubling_count,
            .batch = batch,
            .expired = expired,
        };
        trp__deferral_select(&self->deferral, &self->queue, &selection);
        self->queue_due_ns = list_empty(batch) ? selection.due_ns : 0;
        return;
    }
    if (self->queued_bytes <= BATCH_BYTES)
        list_splice(batch, &self->queue);
    for (size_t bytes = 0; bytes < BATCH_BYTES && !list_empty(&self->queue);) {
        bytes += request_of(self->queue.next)->bytes;
        list_append(batch, list_pop(&self->queue));
    }
}

bool trp__committer_take_batch(struct committer *self, struct link *batch)
{
    struct link expired;
    list_init(batch);
    list_init(&expired);
    self->batch_taken_ns = get_monotonic_ns();
    pthread_mutex_lock(&self->lock);
    bool is_probe_due = self->batch_taken_ns >= get_probe_time_ns(self);
    if (!is_probe_due || !self->outage.is_active)
        take_requests(self, batch, &expired);
    if (is_probe_due && list_empty(batch))
        list_append(batch, &trp__outage_create_probe(&self->outage)->link);
    pthread_mutex_unlock(&self->lock);
    if (!list_empty(&expired))
        trp__committer_answer_requests(self, &expired, false);
    return !list_empty(batch);
}

void trp__committer_fail_requests(struct committer *self, struct link *batch)
{
    struct link failed;
    list_init(&failed);
    pthread_mutex_lock(&self->lock);
    list_splice(batch, &self->queue);
    while (!list_empty(batch)) {
        struct request *request = request_of(list_pop(batch));
        request->outcome = OUTCOME_COMMITTED;
        list_append(request->is_final ? &self->queue : &failed, &request->link);
    }
    self->queue_due_ns = 0;
    pthread_mutex_unlock(&self->lock);
    trp__committer_answer_requests(self, &failed, false);
}

void trp__committer_report_unsaved(struct committer *self, struct link *requests, bool committed)
{
    LIST_EACH(link, requests) {
        const struct request *request = request_of(link);
        for (uint32_t i = 0; request->is_final && i < request->count; i++) {
            const struct query *query = &request->parts[i].query;
            if (!committed || !query_saved(query))
                trp__committer_report_loss(self, query->type, query->id,
                                           committed ? "it was deleted, or has a newer owner"
                                                     : self->error.text);
        }
    }
}

/* `failure` is null if the batch was committed. */
static void record_batch(struct committer *self, struct link *batch, const trp_error *failure)
{
    pthread_mutex_lock(&self->lock);
    self->failing = failure;
    bool has_changed =
        trp__outage_record_batch(&self->outage, batch, !failure, get_node_time_ns(self));
    if (failure)
        self->tally.failed_commits++;
    else if (!request_of(batch->next)->is_probe)
        histogram_add(&self->tally.commits, get_monotonic_ns() - self->batch_taken_ns);
    pthread_mutex_unlock(&self->lock);
    if (has_changed && failure)
        trp__log(self->log, TRP_ERROR, "the store has failed: %s", failure->text);
    else if (has_changed)
        trp__log(self->log, TRP_INFO, "the store is back");
}

void trp__committer_fail_batch(struct committer *self, struct link *batch, const trp_error *error)
{
    record_batch(self, batch, error);
    self->error = *error;
    trp__committer_fail_requests(self, batch);
}

static bool has_failed_alone(const struct request *request)
{
    return request->outcome == OUTCOME_LOCKED || request->outcome == OUTCOME_REJECTED;
}

static void warn_of_failed_request(struct committer *self, const struct request *request)
{
    uint64_t current_ns = get_node_time_ns(self);
    bool is_brief_lock = request->outcome == OUTCOME_LOCKED &&
                         current_ns < (request->deferred_since_ns ?: current_ns) + LOCK_WARNING_NS;
    if (is_brief_lock || current_ns < self->next_warning_ns)
        return;
    self->next_warning_ns = current_ns + WARNING_INTERVAL_NS;
    const struct query *query = &request->parts[request->failed_part].query;
    trp__log(self->log, TRP_WARNING, "a request to the store for %s %" PRIu64 " %s: %s",
             query->type && *query->type ? query->type : "id", query->id,
             request->outcome == OUTCOME_LOCKED ? "waits for a row lock" : "is rejected",
             self->error.text);
}

/* Returns requests that were not committed to the front of the queue. That moves them only past
 * requests on which they do not depend. One that is rejected fails, unless it is final. */
static void requeue_requests(struct committer *self, struct link *requests)
{
    struct link rejected;
    list_init(&rejected);
    pthread_mutex_lock(&self->lock);
    LIST_EACH(link, requests) {
        struct request *request = request_of(link);
        if (request->outcome == OUTCOME_REJECTED && !request->is_final) {
            list_remove(link);
            list_append(&rejected, link);
            continue;
        }
        if (has_failed_alone(request))
            trp__deferral_add(&self->deferral, request, get_node_time_ns(self));
        else
            request->retry_time_ns = 0;
        request->outcome = OUTCOME_COMMITTED;
    }
    list_splice(requests, &self->queue);
    list_splice(&self->queue, requests);
    self->queue_due_ns = 0;
    self->failing = false;
    pthread_mutex_unlock(&self->lock);
    trp__committer_answer_requests(self, &rejected, false);
}

void trp__committer_end_batch(struct committer *self, struct link *batch, const trp_error *reason)
{
    const struct request *first = request_of(batch->next);
    if (first->is_probe && has_failed_alone(first)) {
        if (first->outcome == OUTCOME_REJECTED)
            trp__committer_fail_batch(self, batch, reason);
        else /* A lock that has been released within the timeout is no outage. */
            trp__committer_answer_requests(self, batch, false);
        return;
    }
    struct link uncommitted;
    list_init(&uncommitted);
    bool has_reason = false;
    LIST_EACH(link, batch) {
        if (request_of(link)->outcome == OUTCOME_COMMITTED)
            continue;
        if (!has_reason && has_failed_alone(request_of(link))) {
            has_reason = true;
            self->error = *reason;
            warn_of_failed_request(self, request_of(link));
        }
        list_remove(link);
        list_append(&uncommitted, link);
    }
    if (!list_empty(batch)) {
        record_batch(self, batch, nullptr);
        trp__committer_report_unsaved(self, batch, true);
        trp__committer_answer_requests(self, batch, true);
    }
    if (!list_empty(&uncommitted))
        requeue_requests(self, &uncommitted);
}

/* With the lock held. Other nodes must not keep one that has stopped busy, but they may wait for
 * its last saves. */
static bool admits(const struct committer *self, const struct request *request)
{
    if (request->is_final)
        return true;
    return self->queued_bytes < self->config->store.queue_bytes && !self->ended &&
           !self->is_abandoned && (self->give_up_ns == NEVER || !request->count);
}

bool trp__committer_queue(struct committer *self, struct request *request)
{
    pthread_mutex_lock(&self->lock);
    bool admitted = admits(self, request);
    if (admitted) {
        self->queued_bytes += request->bytes;
        self->asked += !request->is_final;
        self->tally.asked += !request->is_final && !request->is_foreign;
        count_saves(self, request, 1);
        list_append(&self->queue, &request->link);
        self->queue_due_ns = 0;
    }
    bool is_awaited = self->asked >= self->expected;
    bool awaits_retry = self->failing && request->is_final;
    pthread_mutex_unlock(&self->lock);
    if (!admitted)
        return false;
    if (self->courier && !awaits_retry)
        trp__courier_rouse(self->courier);
    else if (self->has_thread && is_awaited)
        pthread_cond_signal(&self->changed);
    else if (!self->courier && !self->has_thread && list_empty(&self->chore.link))
        trp__simulation_defer(self->host->simulation, &self->chore);
    return true;
}

bool trp__committer_is_available(struct committer *self)
{
    pthread_mutex_lock(&self->lock);
    bool is_available = !self->outage.is_active && !self->ended && !self->is_abandoned;
    pthread_mutex_unlock(&self->lock);
    return is_available;
}

void trp__committer_report_loss(struct committer *self, const char *type, trp_id id,
                                const char *reason)
{
    trp__log(self->log, TRP_ERROR, "%s %" PRIu64 " could not be saved: %s", type, id, reason);
    pthread_mutex_lock(&self->lock);
    self->tally.lost++;
    pthread_mutex_unlock(&self->lock);
}

struct committer_tally trp__committer_tally(struct committer *self)
{
    pthread_mutex_lock(&self->lock);
    struct committer_tally tally = self->tally;
    tally.queued_bytes = self->queued_bytes;
    pthread_mutex_unlock(&self->lock);
    return tally;
}
