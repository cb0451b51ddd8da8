/* A round is a marker to other workers and back. Once it is over, all that this worker had sent
 * before it has reached a handler or a backlog, has bounced back here, or is lost with its contact.
 * And all that those workers had sent here before it has arrived.
 *
 * It goes to this node's workers, and to those of other nodes that have had mail since the last. A
 * wide one goes to all. Everybody who asks at about one time shares a round. */
#pragma once

#include "scheduler/worker.h"

struct runtime;

enum round_reach {
    ROUND_NARROW,
    ROUND_WIDE,
};

struct rounds {
    struct link present, next; /* Jobs. */
    enum round_reach next_reach;
    uint32_t unanswered;
    struct job begin;
};

void trp__rounds_init(struct rounds *rounds);

/* Has the job run after a round that begins later than now. */
void trp__round_await(struct runtime *runtime, struct job *job, enum round_reach reach);

/* Likewise for the running task. Only cancellation ends it early. */
TRP_CHECKED trp_status trp__round_wait(struct runtime *runtime, enum round_reach reach);

/* Takes a CONTROL_ROUND_BACK, or does without it. */
void trp__round_answered(struct runtime *runtime, struct peer *peer, uint64_t group_mark);
