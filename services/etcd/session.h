/* A session owns a node's records in etcd, so that a lease that expires deletes nothing by itself.
 *
 * The records are attached to the session's own etcd lease, which does not expire, and so is the
 * key sessions/ID. The key heartbeats/ID is attached to the short lease that the node renews. When
 * that key is gone, the first of two transactions wins:
 *
 *   - The node puts it back under a new lease, and continues. No other node has seen a change.
 *   - Another node puts a fence in its place, and then revokes the session with all its records.
 *
 * Thread: any but a worker. Each call blocks, and no other request may be under way on `channel`.
 */
#pragma once

#include "services/elastic/notary.h"
#include "services/etcd/channel.h"

/* Creates a session with a heartbeat under `lease_id`. The caller ends `*session_id` with
 * trp__etcd_revoke_lease, or leaves that to the other nodes. */
TRP_CHECKED trp_status trp__session_create(struct channel *channel, uint64_t lease_id,
                                           uint64_t deadline_ns, uint64_t *session_id,
                                           trp_error *error);

/* Attaches the session's heartbeat to `lease_id`. Safe to repeat with the same `lease_id`.
 *
 * Returns: TRP_NOT_FOUND if the session is fenced or gone; or the failure of the request. */
TRP_CHECKED trp_status trp__session_resume(struct channel *channel, uint64_t session_id,
                                           uint64_t lease_id, uint64_t deadline_ns);

/* Counts the sessions in `snapshot` that have no heartbeat, other than `own_id`. If `may_revoke`,
 * it also tries to revoke each. */
size_t trp__sessions_expire(struct channel *channel, const struct snapshot *snapshot,
                            uint64_t own_id, bool may_revoke, uint64_t deadline_ns);

/* Removes and frees the keys of sessions and heartbeats in `snapshot`. Does not block. */
void trp__sessions_filter_snapshot(struct snapshot *snapshot);
