/* One query through the committer's queue, for a thread that may block. */
#include "services/store/committer_state.h"

/* With the lock held, which it releases meanwhile. */
static void step_simulation(struct committer *self, uint64_t deadline_ns)
{
    bool serves_queue = !self->courier && get_due_time_ns(self) <= get_node_time_ns(self);
    pthread_mutex_unlock(&self->lock);
    if (serves_queue) /* The caller may be a chore, and chores do not nest. */
        trp__committer_run_chore(&self->chore, false);
    else
        trp__host_pause(self->host, MIN(NS_PER_MS, deadline_ns - get_node_time_ns(self)));
    pthread_mutex_lock(&self->lock);
}

/* Returns whether the request was answered. If not, the committer frees it. */
static bool wait_for_answer(struct committer *self, struct request *request, uint32_t timeout_ms)
{
    uint64_t deadline_ns = get_node_time_ns(self) + ns_from_ms(timeout_ms);
    pthread_mutex_lock(&self->lock);
    while (request->recipient != RECIPIENT_NONE && get_node_time_ns(self) < deadline_ns) {
        if (self->simulation)
            step_simulation(self, deadline_ns);
        else
            wait_for_signal(self, &self->caller_changed, deadline_ns);
    }
    bool is_answered = request->recipient == RECIPIENT_NONE;
    request->recipient = RECIPIENT_NONE;
    pthread_mutex_unlock(&self->lock);
    return is_answered;
}

/* Takes `request`, whose results it copies to `query`. */
static trp_status run_blocking_request(struct committer *self, struct request *request,
                                       struct query *query, uint32_t timeout_ms)
{
    trp_status status;
    if (!trp__committer_queue(self, request)) {
        pthread_mutex_lock(&self->lock);
        status =
            self->give_up_ns == NEVER && !self->is_abandoned ? TRP_OVERLOADED : TRP_UNREACHABLE;
        pthread_mutex_unlock(&self->lock);
    } else if (wait_for_answer(self, request, timeout_ms)) {
        status = request->status;
        query->matched = request->parts[0].query.matched;
        query->number = request->parts[0].query.number;
    } else {
        return TRP_TIMED_OUT;
    }
    trp__request_free(request);
    return status;
}

static void count_blocked_callers(struct committer *self, int change)
{
    pthread_mutex_lock(&self->lock);
    self->blocked_caller_count += (uint32_t)change;
    pthread_cond_broadcast(&self->caller_changed);
    pthread_mutex_unlock(&self->lock);
}

trp_status trp__committer_run_query(struct committer *self, struct query *query,
                                    uint32_t timeout_ms)
{
    struct request *request = trp__request_create_for_query(query);
    request->recipient = RECIPIENT_BLOCKED_THREAD;
    request->is_foreign = true;
    count_blocked_callers(self, 1);
    trp_status status = run_blocking_request(self, request, query, timeout_ms);
    count_blocked_callers(self, -1);
    return status;
}
