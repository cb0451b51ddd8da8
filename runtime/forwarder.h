/* Where actors have gone, for mail to the instance ids that they had here. Mail by id needs none of
 * this, since it bounces.
 *
 * Forwarders end a generation at a time. Each outlasts a pause and a round that both began after it
 * did, so it gets all that was sent before its move was over. */
#pragma once

#include "scheduler/worker.h"
#include <troupe/actor.h>

struct runtime;
struct envelope;

struct forwarders {
    struct table young, old; /* By the handle that the actor had. */
    struct timer pause;
    struct job sweep;
};

void trp__forwarders_init(struct forwarders *forwarders);
void trp__forwarders_free(struct forwarders *forwarders);

void trp__forwarder_add(struct runtime *runtime, uint64_t handle, trp_instance to);

/* Passes the mail on, and returns true, if its actor has moved lately. */
bool trp__forward(struct runtime *runtime, struct envelope *envelope, const void *body);
