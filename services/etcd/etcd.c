#include "services/etcd/etcd.h"

#include <inttypes.h>
#include <string.h>

#include "scheduler/base.h"
#include "scheduler/thread.h"
#include "services/etcd/identity.h"
#include "services/etcd/lease.h"
#include "services/etcd/records.h"
#include "services/etcd/session.h"

enum {
    CALL_TIMEOUT_MS = 5000,
    RETRY_MS = 250,
    LIST_INTERVAL_MS = 50, /* The least, so that a burst of changes costs few lists. */
};

struct etcd {
    struct notary notary;
    const char *cluster;
    struct log *log;
    struct gateway gateway;
    struct lease lease;

    pthread_mutex_t lock;
    trp_error refusal; /* The last that was logged. */

    /* Set by `follow`, and then the follower's own. */
    void (*changed)(void *context, struct snapshot snapshot);
    void *context;
    pthread_t follower;
    struct channel channel;
    uint64_t revision;        /* Of the last snapshot. */
    struct snapshot previous; /* A copy of it, with the keys of sessions. */
    bool is_restored;         /* etcd has lost changes that this node has seen. */
};

static struct etcd *etcd_of(struct notary *notary)
{
    return container_of(notary, struct etcd, notary);
}

static uint64_t after_ms(uint64_t ms)
{
    return etcd_now_ns() + ns_from_ms(ms);
}

/* The lease reports an outage. A refusal is logged here, once however often it is repeated. */
static trp_status report(struct etcd *etcd, const struct etcd_reply *reply)
{
    if (reply->status == TRP_OK || reply->status == TRP_UNREACHABLE)
        return reply->status;
    pthread_mutex_lock(&etcd->lock);
    if (strcmp(etcd->refusal.text, reply->reason.text) != 0)
        trp__log(etcd->log, TRP_ERROR, "%s", reply->reason.text);
    etcd->refusal = reply->reason;
    pthread_mutex_unlock(&etcd->lock);
    return reply->status;
}

/* Calls */

static trp_status call(struct etcd *etcd, struct etcd_request request, struct etcd_reply *reply)
{
    trp__etcd_call(&etcd->gateway, request, after_ms(CALL_TIMEOUT_MS), reply);
    return report(etcd, reply);
}

/* Takes an unfiltered `snapshot`. Returns whether it shows a session that has no heartbeat. */
static bool expire_sessions(struct etcd *etcd, struct channel *channel,
                            const struct snapshot *snapshot)
{
    return trp__sessions_expire(channel, snapshot, etcd->lease.session_id,
                                trp__lease_may_revoke_others(&etcd->lease),
                                after_ms(CALL_TIMEOUT_MS));
}

/* A node that is joining may be the only one left to revoke the sessions of dead members. */
static trp_status list_records(struct notary *notary, struct snapshot *snapshot)
{
    struct etcd *etcd = etcd_of(notary);
    struct etcd_reply reply;
    *snapshot = (struct snapshot){};
    TRP_TRY(call(etcd, trp__records_list(etcd->cluster), &reply));
    trp_status status = trp__records_read(etcd->cluster, reply.json, snapshot);
    json_decref(reply.json);
    struct channel channel;
    trp__channel_init(&channel, &etcd->gateway);
    expire_sessions(etcd, &channel, snapshot);
    trp__channel_free(&channel);
    trp__sessions_filter_snapshot(snapshot);
    return status;
}

static trp_status make_records(struct notary *notary, const struct notarial_record *records,
                               size_t count)
{
    struct etcd *etcd = etcd_of(notary);
    struct etcd_reply reply;
    if (count > MAX_RECORDS_AT_ONCE)
        return TRP_TOO_LARGE;
    TRP_TRY(call(etcd, trp__records_make(etcd->cluster, etcd->lease.session_id, records, count),
                 &reply));
    bool made = json_is_true(json_object_get(reply.json, "succeeded"));
    json_decref(reply.json);
    return made ? TRP_OK : TRP_ALREADY_EXISTS;
}

static trp_status remove_records(struct notary *notary, const struct notarial_record *records,
                                 size_t count)
{
    struct etcd *etcd = etcd_of(notary);
    struct etcd_reply reply;
    if (count > MAX_RECORDS_AT_ONCE)
        return TRP_TOO_LARGE;
    TRP_TRY(call(etcd, trp__records_remove(etcd->cluster, records, count), &reply));
    json_decref(reply.json);
    return TRP_OK;
}

static trp_status advance_counter(struct notary *notary, const char *counter, uint64_t *value)
{
    struct etcd *etcd = etcd_of(notary);
    struct etcd_reply reply;
    TRP_TRY(call(etcd, trp__records_count(etcd->cluster, counter), &reply));
    *value = trp__etcd_number(json_object_get(reply.json, "prev_kv"), "version") + 1;
    json_decref(reply.json);
    return TRP_OK;
}

/* Following. Each snapshot is a list, and a watch says only when to take the next. A watch lasts a
 * few seconds at most, so one that is cut, compacted or silent needs no care of its own. */

/* A list is linearizable, so neither can happen unless etcd has been restored from a backup: the
 * revision falls, or a record that had been deleted is back. */
static bool has_lost_history(const struct etcd *etcd, const struct snapshot *snapshot,
                             uint64_t revision)
{
    for (size_t i = 0; i < snapshot->count; i++) {
        const struct notarial_record *record = &snapshot->records[i];
        if (record->term > etcd->revision || strlen(record->key) >= RECORD_KEY_BYTES)
            continue;
        const struct notarial_record *known =
            trp__snapshot_find(&etcd->previous, "%s", record->key);
        if (!known || known->term != record->term)
            return true;
    }
    return revision < etcd->revision;
}

/* Takes `snapshot`, which was read from `list`. */
static void publish_snapshot(struct etcd *etcd, struct snapshot snapshot, const json_t *list)
{
    uint64_t revision = etcd_revision(list);
    if (has_lost_history(etcd, &snapshot, revision)) {
        trp__log(etcd->log, TRP_ERROR,
                 "etcd has been restored or emptied: its revision %" PRIu64
                 " lacks changes that this node saw at revision %" PRIu64,
                 revision, etcd->revision);
        etcd->is_restored = true;
        trp__snapshot_free(&snapshot);
        trp__lease_report_loss(&etcd->lease);
        return;
    }
    trp__snapshot_free(&etcd->previous);
    etcd->previous = snapshot;
    if (revision == etcd->revision || trp__records_read(etcd->cluster, list, &snapshot) != TRP_OK)
        return;
    etcd->revision = revision;
    trp__sessions_filter_snapshot(&snapshot);
    etcd->changed(etcd->context, snapshot);
}

/* Returns whether `previous` is up to date. */
static bool deliver(struct etcd *etcd)
{
    struct etcd_reply reply;
    struct snapshot snapshot;
    trp__channel_call(&etcd->channel, trp__records_list(etcd->cluster), after_ms(CALL_TIMEOUT_MS),
                      &reply);
    if (report(etcd, &reply) != TRP_OK)
        return false;
    bool is_valid = trp__records_read(etcd->cluster, reply.json, &snapshot) == TRP_OK;
    if (is_valid)
        publish_snapshot(etcd, snapshot, reply.json);
    json_decref(reply.json);
    return is_valid && !etcd->is_restored;
}

/* Returns false if the watch ended for another reason. */
static bool await_change(struct etcd *etcd)
{
    struct etcd_request watch = trp__records_watch(etcd->cluster, etcd->revision);
    struct etcd_reply reply = {};
    trp__channel_send(&etcd->channel, &watch, etcd->gateway.preferred, etcd_now_ns());
    trp__channel_wait(&etcd->channel, NEVER, &reply);
    bool changed = reply.json && !json_object_get(reply.json, "canceled");
    json_decref(watch.json);
    json_decref(reply.json);
    return changed;
}

static void *follow_records(void *argument)
{
    struct etcd *etcd = argument;
    while (!etcd->channel.interrupted && !etcd->is_restored) {
        bool current = deliver(etcd);
        uint64_t listed_ns = etcd_now_ns();
        bool has_expired = current && expire_sessions(etcd, &etcd->channel, &etcd->previous);
        uint64_t pause_ms =
            has_expired || (current && await_change(etcd)) ? LIST_INTERVAL_MS : RETRY_MS;
        trp__channel_wait(&etcd->channel, listed_ns + ns_from_ms(pause_ms), &(struct etcd_reply){});
    }
    return nullptr;
}

static void follow(struct notary *notary, const struct notary_events *events, void *context)
{
    struct etcd *etcd = etcd_of(notary);
    trp__lease_follow(&etcd->lease, events, context);
    etcd->changed = events->changed;
    etcd->context = context;
    trp__channel_init(&etcd->channel, &etcd->gateway);
    etcd->follower = trp__thread_start("etcd-follow", ANY_CPU, follow_records, etcd);
}

/* Opening and closing */

static void etcd_free(struct etcd *etcd)
{
    trp__gateway_free(&etcd->gateway);
    pthread_mutex_destroy(&etcd->lock);
    free(etcd);
}

static void revoke_lease(struct notary *notary)
{
    trp__lease_revoke(&etcd_of(notary)->lease);
}

static void close_notary(struct notary *notary)
{
    struct etcd *etcd = etcd_of(notary);
    if (etcd->changed) {
        trp__channel_interrupt(&etcd->channel);
        pthread_join(etcd->follower, nullptr);
        trp__channel_free(&etcd->channel);
        trp__snapshot_free(&etcd->previous);
    }
    trp__lease_close(&etcd->lease);
    etcd_free(etcd);
}

/* etcd grants a lease to anybody, so it takes a list to show that this node has access. */
static trp_status try_to_join(struct etcd *etcd, trp_error *error)
{
    TRP_TRY(trp__etcd_identify_cluster(&etcd->gateway, error));
    return trp__lease_open(&etcd->lease, &etcd->gateway, etcd->log, after_ms(CALL_TIMEOUT_MS),
                           error);
}

trp_status trp__etcd_open(const struct etcd_config *config, struct log *log, struct notary **notary,
                          trp_error *error)
{
    if (curl_global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK)
        return trp__fail(error, TRP_FAILED, "libcurl cannot start");
    struct etcd *etcd = must(malloc(sizeof *etcd));
    *etcd = (struct etcd){
        .notary = {list_records, make_records, remove_records, advance_counter, follow,
                   revoke_lease, close_notary, .lease_ms = 0},
        .cluster = config->name.value,
        .log = log,
        .lock = PTHREAD_MUTEX_INITIALIZER,
    };
    trp_status status = trp__gateway_init(&etcd->gateway, config, error);
    etcd->gateway.log = log;
    if (status == TRP_OK)
        status = try_to_join(etcd, error);
    etcd->notary.lease_ms = etcd->lease.granted_ms;
    if (status == TRP_OK)
        *notary = &etcd->notary;
    else
        etcd_free(etcd);
    return status;
}
