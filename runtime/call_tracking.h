/* Which node has each open call, so that the call fails when contact with that node ends.
 *
 * The caller's worker tags a call with the node that it sends it to. Another worker that passes the
 * call on, by a move or a forward, stays responsible for it until a receipt has confirmed its
 * arrival: it then sends the caller a CONTROL_REDIRECT, and fails the call if the link fails first.
 *
 * Redirects come from different workers, so they arrive in any order. Each pass raises the hop
 * count that travels with the call, and the caller ignores a redirect with a lower count than its
 * tag's.
 *
 * Thread: every function is for the worker that owns `runtime`. */
#pragma once

#include <troupe/actor.h>

struct runtime;
struct envelope;

/* Frees the unconfirmed transfers, once the worker has ended. */
void trp__call_transfers_free(struct runtime *runtime);

/* `request` is about to leave for `place`, on a node that is in contact. Returns the envelope to
 * send: `request`, or the caller's `copy` with a higher hop count. */
const struct envelope *trp__call_track_hop(struct runtime *runtime, const struct envelope *request,
                                           uint64_t place, struct envelope *copy);

/* The same for a call that leaves within a commit, and whose hop count has been raised. */
void trp__call_track_transfer(struct runtime *runtime, const struct envelope *request,
                              uint64_t place);

/* `request` has bounced back to this worker. */
void trp__call_track_bounce(struct runtime *runtime, const struct envelope *request);

/* Tells the caller at once that `request->to`, an actor of this worker, has the call. */
void trp__call_send_redirect(struct runtime *runtime, const struct envelope *request);

/* Takes a CONTROL_REDIRECT. */
void trp__call_handle_redirect(struct runtime *runtime, const struct envelope *redirect);

/* Contact has ended: fails this worker's calls that the node has. */
void trp__calls_fail_at(struct runtime *runtime, uint32_t node);
