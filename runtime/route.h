/* A worker's cache of where ids live, and the mail that waits while it finds out.
 *
 * Mail to an id goes down its route like any other. A route changes in one way only: it is closed,
 * a marker goes down it, and new mail is held until the marker is back. Mail that found a dead
 * incarnation has bounced back ahead of the marker, so it can be put before the held mail. Then the
 * directory is asked, and all of it is sent on in its first order. Eviction is the same, with
 * nothing to send at the end. If the directory has no such id, the store may wake its actor.
 * Nothing here polls, except for a shard that is changing hands. */
#pragma once

#include "runtime/round.h"
#include "scheduler/table.h"
#include <troupe/actor.h>

struct runtime;
struct envelope;

struct route {
    trp_id id;
    trp_instance to;
    struct hold *hold; /* While the route is closed. */
};

struct routes {
    struct table table;
    struct table senders;
    size_t capacity; /* Of open routes. */
    size_t closed;
    size_t held_bytes; /* By all closed routes. */
    bool refused;      /* A send has been, since a route last opened. */
    struct timer pruning;
};

void trp__routes_init(struct routes *routes, size_t capacity);

static inline const struct route *routes_find_open(const struct routes *routes, trp_id id)
{
    const struct route *route = table_find(&routes->table, id, sizeof *route);
    return route && !route->hold ? route : nullptr;
}

enum admission {
    MAY_BE_REFUSED,
    /* Admission is decided once, at the first sender. What skips it must be bounded in some other
     * way, as replies are by their calls. */
    ALWAYS_ACCEPTED,
};

/* Takes mail for an id that has no open route. */
trp__room trp__route_hold(struct runtime *runtime, const struct envelope *envelope,
                          enum admission admission);
void trp__route_bounced(struct runtime *runtime, const struct envelope *envelope, const void *body);

/* Waits until all that an actor of this worker has sent, by any kind of address, has reached a
 * handler or a backlog, or has failed. Mail that stays held for the default timeout fails this. */
TRP_CHECKED trp_status trp__routes_settle(struct runtime *runtime, uint64_t sender,
                                          enum round_reach reach);

/* Gives up every route to the node, and waits until the mail on them has arrived or bounced. */
TRP_CHECKED trp_status trp__routes_shun_node(struct runtime *runtime, uint32_t node);

/* Contact has ended, so nothing more can bounce back from there. */
void trp__routes_forget_node(struct runtime *runtime, uint32_t node);

void trp__routes_free(struct runtime *runtime);
