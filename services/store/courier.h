/* Takes a node's batches of requests to the node that has the store, one at a time, where the clerk
 * commits each as a whole.
 *
 * It works on the first worker, and is neither an actor nor a coroutine, since it has the last
 * saves to deliver when those have all ended. */
#pragma once

#include "services/store/committer.h"

struct courier;

/* The caller frees it, after the workers have ended. */
struct courier *trp__courier_create(struct committer *committer, const struct config *config,
                                    struct host *host);

/* Any thread. There is something in the queue. */
void trp__courier_rouse(struct courier *self);

/* Blocks until the queue is empty, or has been failing for `patience_ms`. It then takes no more. */
void trp__courier_stop(struct courier *self, uint32_t patience_ms);
/* As trp__courier_stop, but fails the batch in flight without waiting for its answer. */
void trp__courier_abort(struct courier *self);
