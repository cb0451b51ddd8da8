/* Holds a lease in etcd, on a thread of its own.
 *
 * A renewal leaves on every beat, whether or not the last has been answered, so that neither a slow
 * etcd nor a dead connection holds up the next. After a beat with no answer, one goes to every URL,
 * and the first to answer becomes the preferred one.
 *
 * The lease carries the heartbeat of a session (session.h). If etcd lets it expire, the thread
 * takes another and resumes the session. It is lost only when the session is. */
#pragma once

#include "scheduler/log.h"
#include "services/elastic/notary.h"
#include "services/etcd/channel.h"

enum lease_state {
    LEASE_HELD,
    LEASE_LAPSED,
    LEASE_LOST,
};

struct lease {
    uint64_t session_id; /* The etcd lease to which records are attached. */
    uint32_t granted_ms; /* The TTL that etcd granted at first. */
    _Atomic uint64_t id;
    struct log *log;
    pthread_t thread;

    /* The thread's own. */
    struct channel channel;
    bool has_heartbeat; /* The session's heartbeat is known to be attached to `id`. */
    unsigned unanswered_beats;
    bool reported_unreachable;
    trp_error failure; /* The latest since a renewal. */

    /* The thread writes the first four under the lock, which is held during each event. */
    pthread_mutex_t lock;
    enum lease_state state;
    uint64_t until_ns;
    uint64_t renewed_ns;   /* When the last renewal was received. */
    uint64_t grace_end_ns; /* After an outage, other nodes have until then to resume. */
    struct notary_events events;
    void *context;
};

/* Asks for a lease that outlasts any outage shorter than `lease_ms`. Only TRP_OK leaves something
 * to close. `gateway` and `log` must outlive it. */
TRP_CHECKED trp_status trp__lease_open(struct lease *lease, struct gateway *gateway,
                                       struct log *log, uint64_t deadline_ns, trp_error *error);
/* Tells the state so far on the caller's thread, and what follows on the lease's. */
void trp__lease_follow(struct lease *lease, const struct notary_events *events, void *context);
/* Any thread. Whether this node may revoke sessions that have no heartbeat: false during and just
 * after an outage, which may have made all leases expire together. */
bool trp__lease_may_revoke_others(struct lease *lease);
/* Any thread but the lease's. Sends the `lost` event, unless that has been sent, and ends the
 * events. Renewals continue. */
void trp__lease_report_loss(struct lease *lease);
/* Any thread but a worker. Gives up the session and the lease, if etcd answers soon. */
void trp__lease_revoke(struct lease *lease);
/* Ends the events, and gives the lease up if etcd answers soon. */
void trp__lease_close(struct lease *lease);
