#include "services/etcd/lease.h"

#include "scheduler/base.h"
#include "scheduler/thread.h"
#include "services/etcd/lease_requests.h"
#include "services/etcd/session.h"

enum {
    BEAT_MS = 300,
    /* An outage may begin a beat after a renewal, and end a beat before the next. */
    SLACK_MS = 1000,
    /* Taken off the lease: time to act on a lapse, and a thousandth for a clock that runs fast. */
    MARGIN_MS = 100,
    SURE_MS_PER_SECOND = 999,
    BEATS_UNTIL_UNREACHABLE = 3,
    REVOKE_TIMEOUT_MS = 500,
    RESUME_TIMEOUT_MS = 3000,
    OUTAGE_MS = 1000, /* A gap between renewals that is this long counts as an outage. */
    GRACE_MS = 2000,  /* Several beats, for another node to take a new lease. */
};

static uint64_t read_ttl_seconds(const struct etcd_reply *reply)
{
    return MIN(trp__etcd_number(reply->json, "TTL"), UINT32_MAX);
}

static uint64_t sure_until_ns(const struct etcd_reply *reply)
{
    uint64_t seconds = read_ttl_seconds(reply);
    return seconds ? reply->asked_ns + ns_from_ms(seconds * SURE_MS_PER_SECOND - MARGIN_MS) : 0;
}

static void tell(const struct lease *lease, enum lease_state state)
{
    if (state == LEASE_HELD)
        lease->events.renewed(lease->context, lease->until_ns);
    else if (state == LEASE_LAPSED)
        lease->events.lapsed(lease->context);
    else
        lease->events.lost(lease->context);
}

static void enter(struct lease *lease, enum lease_state state, uint64_t until_ns)
{
    pthread_mutex_lock(&lease->lock);
    lease->state = state;
    lease->until_ns = until_ns;
    if (state == LEASE_HELD) {
        uint64_t now_ns = etcd_now_ns();
        if (now_ns - lease->renewed_ns >= ns_from_ms(OUTAGE_MS))
            lease->grace_end_ns = now_ns + ns_from_ms(GRACE_MS);
        lease->renewed_ns = now_ns;
    }
    if (lease->events.renewed)
        tell(lease, state);
    if (state == LEASE_LOST)
        lease->events = (struct notary_events){};
    pthread_mutex_unlock(&lease->lock);
}

static void beat(struct lease *lease)
{
    if (lease->unanswered_beats >= BEATS_UNTIL_UNREACHABLE && !lease->reported_unreachable) {
        lease->reported_unreachable = true;
        trp__log(lease->log, TRP_WARNING, "etcd is unreachable: %s",
                 *lease->failure.text ? lease->failure.text : "it does not answer");
    }
    const struct gateway *gateway = lease->channel.gateway;
    struct etcd_request renewal = trp__etcd_create_renewal(lease->id);
    unsigned preferred = gateway->preferred;
    uint64_t now_ns = etcd_now_ns();
    for (unsigned url = 0; url < gateway->url_count; url++)
        if (url == preferred || lease->unanswered_beats)
            trp__channel_send(&lease->channel, &renewal, url, now_ns);
    json_decref(renewal.json);
    lease->unanswered_beats++;
}

/* Sets `id`. The caller owns the `json` of `reply`. */
static trp_status grant(struct lease *lease, uint64_t deadline_ns, struct etcd_reply *reply,
                        trp_error *error)
{
    uint32_t seconds = howmany(lease->channel.gateway->config->lease_ms + SLACK_MS, 1000);
    uint64_t id;
    TRP_TRY(trp__etcd_grant_lease(&lease->channel, seconds, deadline_ns, &id, reply, error));
    lease->id = id;
    lease->has_heartbeat = false;
    return TRP_OK;
}

/* The next renewal resumes the session. After a failure, it finds the old lease gone again. */
static void replace_expired_lease(struct lease *lease)
{
    if (lease->state == LEASE_HELD)
        enter(lease, LEASE_LAPSED, lease->until_ns);
    trp__channel_cancel_all(&lease->channel);
    struct etcd_reply reply;
    if (grant(lease, etcd_now_ns() + ns_from_ms(RESUME_TIMEOUT_MS), &reply, &lease->failure) !=
        TRP_OK)
        return;
    json_decref(reply.json);
    beat(lease);
}

static bool resume_session(struct lease *lease)
{
    trp__channel_cancel_all(&lease->channel);
    trp_status status = trp__session_resume(&lease->channel, lease->session_id, lease->id,
                                            etcd_now_ns() + ns_from_ms(RESUME_TIMEOUT_MS));
    if (status == TRP_NOT_FOUND)
        enter(lease, LEASE_LOST, lease->until_ns);
    if (status == TRP_OK)
        trp__log(lease->log, TRP_INFO,
                 "the lease had expired, but no node had taken over: resumed under a new lease");
    return lease->has_heartbeat = status == TRP_OK;
}

static void take_renewal(struct lease *lease, const struct etcd_reply *reply)
{
    if (reply->status != TRP_OK) {
        lease->failure = reply->reason;
        if (lease->state == LEASE_LAPSED && trp__gateway_is_replaced(lease->channel.gateway)) {
            trp__log(lease->log, TRP_ERROR, "etcd has been replaced: its cluster id has changed");
            enter(lease, LEASE_LOST, lease->until_ns);
        }
        return;
    }
    uint64_t until_ns = sure_until_ns(reply);
    if (!until_ns) {
        replace_expired_lease(lease);
        return;
    }
    if (!lease->has_heartbeat && !resume_session(lease))
        return;
    if (until_ns <= MAX(lease->until_ns, etcd_now_ns()))
        return;
    enter(lease, LEASE_HELD, until_ns);
    if (lease->reported_unreachable)
        trp__log(lease->log, TRP_INFO, "etcd is reachable again");
    lease->channel.gateway->preferred = reply->url;
    lease->unanswered_beats = 0;
    lease->reported_unreachable = false;
    *lease->failure.text = '\0';
}

static void *keep(void *argument)
{
    struct lease *lease = argument;
    uint64_t beat_ns = 0;
    while (lease->state != LEASE_LOST && !lease->channel.interrupted) {
        struct etcd_reply reply;
        uint64_t lapse_ns = lease->state == LEASE_HELD ? lease->until_ns : NEVER;
        bool answered = trp__channel_wait(&lease->channel, MIN(beat_ns, lapse_ns), &reply);
        uint64_t now_ns = etcd_now_ns();
        if (now_ns >= lapse_ns)
            enter(lease, LEASE_LAPSED, lease->until_ns);
        if (answered) {
            take_renewal(lease, &reply);
            json_decref(reply.json);
        } else if (now_ns >= beat_ns) {
            beat(lease);
            beat_ns = now_ns + ns_from_ms(BEAT_MS);
        }
    }
    return nullptr;
}

static trp_status open_session(struct lease *lease, uint64_t deadline_ns, trp_error *error)
{
    struct etcd_reply reply;
    TRP_TRY(grant(lease, deadline_ns, &reply, error));
    lease->granted_ms = (uint32_t)MIN(read_ttl_seconds(&reply) * 1000, UINT32_MAX);
    lease->until_ns = sure_until_ns(&reply);
    json_decref(reply.json);
    TRP_TRY(
        trp__session_create(&lease->channel, lease->id, deadline_ns, &lease->session_id, error));
    lease->has_heartbeat = true;
    lease->renewed_ns = etcd_now_ns();
    if (lease->until_ns < lease->renewed_ns + ns_from_ms(BEAT_MS))
        return trp__fail(error, TRP_UNREACHABLE, "etcd granted the lease too late");
    return TRP_OK;
}

trp_status trp__lease_open(struct lease *lease, struct gateway *gateway, struct log *log,
                           uint64_t deadline_ns, trp_error *error)
{
    *lease = (struct lease){.log = log, .lock = PTHREAD_MUTEX_INITIALIZER};
    trp__channel_init(&lease->channel, gateway);
    trp_status status = open_session(lease, deadline_ns, error);
    if (status == TRP_OK)
        lease->thread = trp__thread_start("etcd-lease", ANY_CPU, keep, lease);
    else
        trp__channel_free(&lease->channel);
    return status;
}

void trp__lease_follow(struct lease *lease, const struct notary_events *events, void *context)
{
    pthread_mutex_lock(&lease->lock);
    lease->events = *events;
    lease->context = context;
    tell(lease, LEASE_HELD);
    if (lease->state != LEASE_HELD)
        tell(lease, lease->state);
    if (lease->state == LEASE_LOST)
        lease->events = (struct notary_events){};
    pthread_mutex_unlock(&lease->lock);
}

bool trp__lease_may_revoke_others(struct lease *lease)
{
    pthread_mutex_lock(&lease->lock);
    uint64_t now_ns = etcd_now_ns();
    bool may_revoke = lease->state == LEASE_HELD && now_ns >= lease->grace_end_ns &&
                      now_ns - lease->renewed_ns < ns_from_ms(OUTAGE_MS);
    pthread_mutex_unlock(&lease->lock);
    return may_revoke;
}

void trp__lease_report_loss(struct lease *lease)
{
    pthread_mutex_lock(&lease->lock);
    if (lease->events.lost)
        tell(lease, LEASE_LOST);
    lease->events = (struct notary_events){};
    pthread_mutex_unlock(&lease->lock);
}

void trp__lease_revoke(struct lease *lease)
{
    uint64_t deadline_ns = etcd_now_ns() + ns_from_ms(REVOKE_TIMEOUT_MS);
    struct channel channel;
    trp__channel_init(&channel, lease->channel.gateway);
    trp__etcd_revoke_lease(&channel, lease->session_id, deadline_ns);
    trp__etcd_revoke_lease(&channel, lease->id, deadline_ns);
    trp__channel_free(&channel);
}

void trp__lease_close(struct lease *lease)
{
    trp__channel_interrupt(&lease->channel);
    pthread_join(lease->thread, nullptr);
    trp__lease_revoke(lease);
    trp__channel_free(&lease->channel);
    pthread_mutex_destroy(&lease->lock);
}
