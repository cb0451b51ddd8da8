/* A configured scene of an elastic cluster, as one node's steward sees it: starting it here when
 * its post has been won, and handing it on when another node has that. All is on the first worker.
 *
 * A scene is provisional, and accepts no moves, until its start handler and the start of its node
 * have succeeded. If its predecessor still runs, it is not listed before then either. */
#pragma once

#include "runtime.troupe.h"
#include "services/elastic/deal.h"
#include "services/node/node.h"

TRP_COMPONENT(trp_duty, {
    const Troupe__SceneSpec *spec;
    int32_t worker;    /* -1 for the least loaded. */
    bool is_transient; /* It can run beside its successor. */
    const struct post_lot *lot;
    trp_instance scene; /* Zero unless it runs here. */
    uint64_t term;      /* Under which it last did. */
    bool has_listing;   /* `scene` has been listed. */
    bool is_confirmed;  /* `scene` is no longer provisional. */
    bool busy;          /* A coroutine is starting it, confirming it or handing it on. */
    uint64_t retry_ns;  /* After a failure, nothing begins before then. */
    trp_status failure; /* Of its last start. */
    uint32_t failure_count;
    trp_status setback; /* Of the last try at handing it on, or of its successor's start. */
    uint32_t setback_count;
    uint64_t failure_term; /* Of the successor's last failure that has been counted. */
});

/* Begins whatever is due. Returns whether to look again soon. */
bool trp__duty_attend(trp_duty *self, bool may_start, bool has_node_started);

/* Whether this node has the post, and has yet to start the scene under its present term. */
bool trp__duty_is_start_pending(const trp_duty *self);

/* Whether the name of the scene leads to one that runs, as far as this worker knows. */
bool trp__duty_is_listed(const trp_duty *self);

/* Moves its actors to other nodes and ends it, but leaves it listed. Waits. */
TRP_CHECKED trp_status trp__duty_retire(trp_duty *duty);
