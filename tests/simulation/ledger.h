/* What a simulated swarm has done, and the promises that it is held to. One thread runs all of it,
 * so the actors write here directly. */
#pragma once

#include <stdatomic.h>

#include "support/node.h"

enum {
    WALKERS = 24, /* Ever born in one run. */
    POSTS = 3,
    GROUPS = 2,
    FIRST_ID = 1000,
};

struct stream {
    uint64_t sent, received;
};

struct walker_record {
    bool born; /* It is registered and in its groups. */
    bool ended;
    bool usurped; /* Another actor has been granted its id. */
    unsigned copies;
    trp_instance instance;
    unsigned node; /* The index of the node that it was last on. */
    uint64_t handled, gifts;
    unsigned alarms_set, alarms_rung;
    struct stream from[WALKERS];
    bool is_member[GROUPS];
    uint64_t joined_at[GROUPS][WALKERS], heard[GROUPS][WALKERS];
    bool watches[WALKERS];
    trp_instance watched_as[WALKERS];
    unsigned notices[WALKERS];
};

struct ledger {
    struct walker_record walkers[WALKERS];
    uint32_t walker_count;
    trp_instance posts[POSTS]; /* Actors that never move, and are addressed by instance. */
    struct stream to_post[POSTS][WALKERS];
    uint64_t shouted[GROUPS][WALKERS];
    uint64_t waits_open;
    uint64_t departures, arrivals, renewals;
    uint64_t messages;
    atomic_uint group_loss_log_count; /* The logs have threads of their own. */
    uint64_t trace;                   /* A hash of all that has been handled, with the times. */
    bool winding_down, stopping;
    bool lossy;           /* A node or a link has failed, so mail and actors may be lost. */
    bool is_prompt;       /* No chain of delays comes near the life of a forwarder. */
    bool has_lost_a_node; /* Though perhaps in good order. */
};

extern struct ledger ledger;

/* Fails unless `number` is the stream's next. */
void ledger_receive(struct stream *stream, uint64_t number);
void ledger_hear(struct walker_record *walker, uint32_t group, uint32_t from, uint64_t number);

/* When nothing is under way any more. */
void ledger_audit(void);
