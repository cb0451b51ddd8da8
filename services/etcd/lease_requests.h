/* Requests about etcd leases. Thread: any but a worker. */
#pragma once

#include "services/etcd/channel.h"

/* The request to renew a lease. The caller owns its `json`. */
struct etcd_request trp__etcd_create_renewal(uint64_t lease_id);

/* Blocks, with no other request under way on `channel`. With TRP_OK it sets `*lease_id`, which is
 * not 0, and the caller owns the `json` of `reply`. */
TRP_CHECKED trp_status trp__etcd_grant_lease(struct channel *channel, uint64_t ttl_seconds,
                                             uint64_t deadline_ns, uint64_t *lease_id,
                                             struct etcd_reply *reply, trp_error *error);

/* Blocks, with no other request under way on `channel`. Deletes the lease and the keys that are
 * attached to it, if etcd answers by `deadline_ns`. */
void trp__etcd_revoke_lease(struct channel *channel, uint64_t lease_id, uint64_t deadline_ns);
