/* A node's place in an elastic cluster: its number, its ids and its lease. See docs/elastic.md.
 *
 * Thread: the one that starts and stops the node, except as noted. */
#pragma once

#include "runtime/host.h"
#include "services/elastic/petition.h"

struct membership;

/* Takes a lease and the lowest free number, which it puts in `options` with the first roster. It
 * waits for a node of the same name to lose its lease. The node must outlive `*membership`.
 *
 * Returns: TRP_INVALID_ARGUMENT if the cluster cannot have this node; TRP_UNREACHABLE for a
 * transient etcd error; or TRP_FAILED. After an error `*membership` is null, and the call may be
 * repeated with the same `options`. */
TRP_CHECKED trp_status trp__membership_join(trp_node *node, const trp_node *beside,
                                            struct host_options *options,
                                            struct membership **membership, trp_error *error);

/* From now on the links, the workers and the steward hear of each change. */
void trp__membership_follow(struct membership *self);

/* The node is stopping. If its lease is in doubt now or later, it saves and exits. Returns whether
 * it is still following. */
bool trp__membership_give_notice(struct membership *self);
/* Before the links stop. Safe to repeat. */
void trp__membership_unfollow(struct membership *self);
/* Gives up the lease, and with it every record. Takes null. */
void trp__membership_end(struct membership *self);

/* Any thread. Whether the lease is certain to be valid now. True if `self` is null. */
bool trp__membership_has_lease(struct membership *self);

/* Any thread, while it follows. The node saves its stored actors, gives up its lease and exits. */
void trp__membership_evict(struct membership *self);

/* Any thread. Whether the node has begun to exit, as after an eviction. False if `self` is null. */
bool trp__membership_has_terminated(const struct membership *self);

/* On the first worker. Has it carried out on another thread, unless one is under way; snapshots
 * show what comes of it. Always takes it, with its texts. Returns whether it went. */
bool trp__membership_petition(struct membership *self, struct petition *petition);

/* Any thread. The membership owns it. */
struct notary *trp__membership_notary(const struct membership *self);
