#include "services/etcd/session.h"

#include <inttypes.h>
#include <string.h>

#include "scheduler/base.h"
#include "services/etcd/lease_requests.h"
#include "services/etcd/records.h"

#define SESSION_PREFIX "sessions/"
#define HEARTBEAT_PREFIX "heartbeats/"
#define FENCE_VALUE "fenced"

constexpr uint64_t SESSION_TTL_SECONDS = UINT64_C(50) * 365 * 24 * 60 * 60;

struct session_key {
    char text[48];
};

static struct session_key format_key(const char *prefix, uint64_t session_id)
{
    struct session_key key;
    snprintf(key.text, sizeof key.text, "%s%" PRIu64, prefix, session_id);
    return key;
}

static const char *get_cluster_name(const struct channel *channel)
{
    return channel->gateway->config->name.value;
}

/* Returns TRP_NOT_FOUND if a condition of `request` is false. */
static trp_status run_transaction(struct channel *channel, struct etcd_request request,
                                  uint64_t deadline_ns, trp_error *error)
{
    struct etcd_reply reply;
    trp_status status = trp__channel_call(channel, request, deadline_ns, &reply);
    bool succeeded = json_is_true(json_object_get(reply.json, "succeeded"));
    json_decref(reply.json);
    *error = reply.reason;
    return status ?: succeeded ? TRP_OK : TRP_NOT_FOUND;
}

trp_status trp__session_create(struct channel *channel, uint64_t lease_id, uint64_t deadline_ns,
                               uint64_t *session_id, trp_error *error)
{
    struct etcd_reply reply;
    TRP_TRY(trp__etcd_grant_lease(channel, SESSION_TTL_SECONDS, deadline_ns, session_id, &reply,
                                  error));
    json_decref(reply.json);
    const char *cluster = get_cluster_name(channel);
    struct etcd_request request = trp__records_make(cluster, 0, nullptr, 0);
    trp__records_add_put(&request, cluster, format_key(SESSION_PREFIX, *session_id).text, "",
                         *session_id);
    trp__records_add_put(&request, cluster, format_key(HEARTBEAT_PREFIX, *session_id).text, "",
                         lease_id);
    trp_status status = run_transaction(channel, request, deadline_ns, error);
    if (status != TRP_OK)
        trp__etcd_revoke_lease(channel, *session_id, deadline_ns);
    return status;
}

/* A transaction that requires the session to exist. */
static struct etcd_request create_transaction(const char *cluster, uint64_t session_id)
{
    struct etcd_request request = trp__records_make(cluster, 0, nullptr, 0);
    trp__records_require_lease(&request, cluster, format_key(SESSION_PREFIX, session_id).text,
                               session_id, true);
    return request;
}

trp_status trp__session_resume(struct channel *channel, uint64_t session_id, uint64_t lease_id,
                               uint64_t deadline_ns)
{
    const char *cluster = get_cluster_name(channel);
    struct session_key heartbeat = format_key(HEARTBEAT_PREFIX, session_id);
    struct etcd_request request = create_transaction(cluster, session_id);
    /* Only a fence is attached to the session's own lease. */
    trp__records_require_lease(&request, cluster, heartbeat.text, session_id, false);
    trp__records_add_put(&request, cluster, heartbeat.text, "", lease_id);
    return run_transaction(channel, request, deadline_ns, &(trp_error){});
}

static bool fence_session(struct channel *channel, uint64_t session_id, uint64_t deadline_ns)
{
    const char *cluster = get_cluster_name(channel);
    struct session_key heartbeat = format_key(HEARTBEAT_PREFIX, session_id);
    struct etcd_request request = create_transaction(cluster, session_id);
    trp__records_require_lease(&request, cluster, heartbeat.text, 0, true);
    trp__records_add_put(&request, cluster, heartbeat.text, FENCE_VALUE, session_id);
    return run_transaction(channel, request, deadline_ns, &(trp_error){}) == TRP_OK;
}

static bool has_prefix(const char *key, const char *prefix)
{
    return strncmp(key, prefix, strlen(prefix)) == 0;
}

size_t trp__sessions_expire(struct channel *channel, const struct snapshot *snapshot,
                            uint64_t own_id, bool may_revoke, uint64_t deadline_ns)
{
    size_t expired_count = 0;
    for (size_t i = 0; i < snapshot->count; i++) {
        const char *key = snapshot->records[i].key;
        if (!has_prefix(key, SESSION_PREFIX))
            continue;
        uint64_t id = strtoull(key + strlen(SESSION_PREFIX), nullptr, 10);
        const struct notarial_record *heartbeat =
            trp__snapshot_find(snapshot, "%s", format_key(HEARTBEAT_PREFIX, id).text);
        bool is_fenced = heartbeat && strcmp(heartbeat->value, FENCE_VALUE) == 0;
        if (id == own_id || (heartbeat && !is_fenced))
            continue;
        expired_count++;
        if (may_revoke && (is_fenced || fence_session(channel, id, deadline_ns)))
            trp__etcd_revoke_lease(channel, id, deadline_ns);
    }
    return expired_count;
}

void trp__sessions_filter_snapshot(struct snapshot *snapshot)
{
    size_t kept_count = 0;
    for (size_t i = 0; i < snapshot->count; i++) {
        struct notarial_record record = snapshot->records[i];
        if (has_prefix(record.key, SESSION_PREFIX) || has_prefix(record.key, HEARTBEAT_PREFIX)) {
            free(record.key);
            free(record.value);
        } else {
            snapshot->records[kept_count++] = record;
        }
    }
    snapshot->count = kept_count;
}
