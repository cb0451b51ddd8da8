/* A node's links to the others. See docs/cluster.md.
 *
 * One thread keeps a control connection to each node, and with it begins and ends the runtime's
 * contacts. It carries no mail: each worker has lanes of its own for that.
 *
 * Thread: the one that starts and stops the node, except as noted. */
#pragma once

#include "io/address.h"
#include "runtime/contact.h"
#include "services/node/plan.h"

struct cluster;
struct log;

/* The settings for its links, or null if none is encrypted. Returns TRP_INVALID_ARGUMENT in a build
 * without TLS. */
TRP_CHECKED trp_status trp__cluster_make_tls(const struct config *config,
                                             const struct secret *secret, struct tls **tls,
                                             trp_error *error);

/* Takes the node's port, but accepts nothing yet. The plan and the log must outlive the cluster.
 * Returns TRP_ALREADY_EXISTS if the port is in use. */
TRP_CHECKED trp_status trp__cluster_open(const struct plan *plan, struct log *log,
                                         struct cluster **cluster, trp_error *error);
/* For the host's options. */
struct carrier *trp__cluster_carrier(struct cluster *cluster);
/* On each worker, before the start: where its lanes are to be. */
void trp__cluster_use_io(struct cluster *cluster, uint32_t worker, struct io *io);
/* On a worker: how many of its streams are lanes. Takes null. */
uint32_t trp__cluster_lane_count(struct cluster *cluster);

/* Once the host's shards are open. */
TRP_CHECKED trp_status trp__cluster_start(struct cluster *cluster, struct host *host,
                                          trp_error *error);
/* Blocks until every node is in contact, or the time is up. It logs who is missing. */
void trp__cluster_await_all(struct cluster *cluster, uint32_t timeout_ms);
/* Any thread, once every worker has switched to `registry`: later contacts are told of its
 * messages. */
void trp__cluster_announce(struct cluster *cluster, const struct registry *registry);

/* A node number of an elastic cluster, and who has it. Zero if nobody does. */
struct seat {
    uint64_t first_place;
    bool encrypted; /* Connections to it are. */
    char name[NODE_NAME_BYTES_MAX + 1], address[MEMBER_ADDRESS_BYTES];
};

/* This node as the others are to see it, but for `first_place`. */
struct seat trp__cluster_own_seat(const struct cluster *cluster);
/* Any thread, one call at a time, between the start and the stop. Ends the contacts with those who
 * have gone, then gives the host the roster, and then seeks those who have come. Takes `seats`, of
 * which there are SEAT_COUNT, and the reference to `roster`. */
void trp__cluster_follow(struct cluster *cluster, struct seat *seats, struct roster *roster);

/* While the workers still run: delivers what they have sent, unless that takes longer than the
 * timeout, and ends every contact. Safe without a start. */
void trp__cluster_stop(struct cluster *cluster);
/* After the workers have ended. Takes null. */
void trp__cluster_free(struct cluster *cluster);

/* Any thread. "HOST:PORT", with the real port. */
const char *trp__cluster_address(const struct cluster *cluster);

enum member_state {
    MEMBER_ABSENT, /* No node has this number. */
    MEMBER_UNREACHABLE,
    MEMBER_IN_CONTACT,
    MEMBER_SELF,
};

struct member_report {
    struct seat seat; /* `first_place` is 0 unless the cluster is elastic. */
    enum member_state state;
    uint32_t workers;  /* 0 while it is unreachable. */
    uint64_t contacts; /* How many have begun. */
    uint64_t since_ns; /* When its state last changed, on the monotonic clock. */
    char trouble[256]; /* Why it is unreachable, if that is known. */
};

/* Any thread, workers too. `node` is below the host's `node_count`. */
struct member_report trp__cluster_report(struct cluster *cluster, uint32_t node);
/* "absent", "unreachable", "in contact" or "self". */
const char *trp__member_state_text(enum member_state state);
