/* Retries the steps of a node's start that depend on a server or on free disk space. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include <troupe/node.h>

struct start_retry {
    pthread_mutex_t lock;
    trp_error last_error;          /* Under the lock. Empty unless a step is being retried. */
    uint64_t deadline_ns;          /* 0 until the first failure. The starting thread's alone. */
    atomic_bool is_stop_requested; /* Through the control socket. */
};

/* Returns TRP_UNREACHABLE for a transient error, after which it may be called again. */
typedef trp_status start_step(trp_node *node, void *argument, trp_error *error);

/* For the thread that starts the node. Runs `step` until it ends with no transient error, and logs
 * the first such error. A simulated node makes one attempt.
 *
 * Returns: the step's status; TRP_FAILED after trp_node_options.start_timeout_ms; or TRP_CANCELLED
 *          if the node is asked to stop. */
TRP_CHECKED trp_status trp__node_retry_step(trp_node *node, start_step *step, void *argument,
                                            trp_error *error);

/* Any thread. A copy of the error for which a step is being retried; empty if none is. */
trp_error trp__node_get_retry_error(trp_node *node);

/* Any thread. Whether the program, or the control socket during the start, has asked for a stop. */
bool trp__node_is_stop_requested(const trp_node *node);
