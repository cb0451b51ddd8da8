#include "services/node/retry.h"

#include <unistd.h>

#include "services/node/node.h"

enum {
    DEFAULT_START_TIMEOUT_MS = 30000,
    MIN_BACKOFF_MS = 50,
    MAX_BACKOFF_MS = 2000,
    STOP_POLL_US = 10000,
};

static uint64_t get_time_ns(void)
{
    return trp__monotonic_clock.now_ns(&trp__monotonic_clock);
}

static void set_retry_error(struct start_retry *retry, const trp_error *error)
{
    pthread_mutex_lock(&retry->lock);
    retry->last_error = *error;
    pthread_mutex_unlock(&retry->lock);
}

trp_error trp__node_get_retry_error(trp_node *node)
{
    pthread_mutex_lock(&node->retry.lock);
    trp_error error = node->retry.last_error;
    pthread_mutex_unlock(&node->retry.lock);
    return error;
}

bool trp__node_is_stop_requested(const trp_node *node)
{
    const trp_node_options *options = &node->plan.options;
    return node->retry.is_stop_requested ||
           (options->is_stop_requested && options->is_stop_requested(options->stop_context));
}

/* Returns TRP_OK if another attempt is due. */
static trp_status wait_for_next_attempt(trp_node *node, uint32_t backoff_ms)
{
    uint32_t timeout_ms = node->plan.options.start_timeout_ms ?: DEFAULT_START_TIMEOUT_MS;
    if (!node->retry.deadline_ns)
        node->retry.deadline_ns =
            timeout_ms == UINT32_MAX ? NEVER : get_time_ns() + ns_from_ms(timeout_ms);
    for (uint64_t due_ns = get_time_ns() + ns_from_ms(backoff_ms);; usleep(STOP_POLL_US)) {
        if (trp__node_is_stop_requested(node))
            return TRP_CANCELLED;
        if (get_time_ns() >= node->retry.deadline_ns)
            return TRP_FAILED;
        if (get_time_ns() >= due_ns)
            return TRP_OK;
    }
}

trp_status trp__node_retry_step(trp_node *node, start_step *step, void *argument, trp_error *error)
{
    trp_status status = step(node, argument, error);
    if (status != TRP_UNREACHABLE)
        return status;
    if (node->plan.config.simulated)
        return TRP_FAILED;
    trp__log(node->log, TRP_WARNING, "cannot start yet, and will retry: %s", error->text);
    for (uint32_t backoff_ms = MIN_BACKOFF_MS; status == TRP_UNREACHABLE;
         backoff_ms = MIN(2 * backoff_ms, MAX_BACKOFF_MS)) {
        set_retry_error(&node->retry, error);
        status = wait_for_next_attempt(node, backoff_ms) ?: step(node, argument, error);
    }
    set_retry_error(&node->retry, &(trp_error){});
    return status;
}
