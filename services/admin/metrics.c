/* An overview in Prometheus's text format. A new metric is a figure there, a row here and a row in
 * the manual. Label values are numbers, statuses, and names from source code or of nodes, and never
 * users'. */
#include <locale.h>
#include <string.h>

#include "services/admin/survey.h"
#include "services/cluster/cluster.h"

enum scope {
    NODE,
    WORKER,
    HANDLER,
    PEER, /* Another node. */
};

static const struct metric {
    enum scope scope;
    const char *name, *key;
    double unit; /* Of the figure, in the metric's. */
    const char *help;
} metrics[] = {
    {NODE, "troupe_uptime_seconds", "uptime_ms", 1e-3, "Time since the node started."},
    {NODE, "troupe_reloads_total", "reloads", 1, "Reloads that took effect."},
    {NODE, "troupe_sessions", "sessions", 1, "Clients' sessions."},
    {NODE, "troupe_log_dropped_lines_total", "log_dropped", 1, "Lines that the log dropped."},
    {NODE, "troupe_store_commit_seconds", "store_commits", 1, "Time that commits took."},
    {NODE, "troupe_store_failed_commits_total", "store_failed_commits", 1, "Commits that failed."},
    {NODE, "troupe_store_queued_bytes", "store_queued_bytes", 1, "Requests not yet committed."},
    {NODE, "troupe_store_lost_total", "store_lost", 1, "Entities that left and were not saved."},
    {NODE, "troupe_allocated_bytes", "allocated_bytes", 1, "Memory in use, by jemalloc's count."},
    {NODE, "process_resident_memory_bytes", "resident_bytes", 1, "Resident memory."},
    {NODE, "process_cpu_seconds_total", "cpu_ns", 1e-9, "Processor time of all threads."},
    {WORKER, "troupe_worker_answered", "answered", 1, "0 if its counts are from an earlier time."},
    {WORKER, "troupe_worker_idle_seconds_total", "idle_ms", 1e-3, "Time with nothing to do."},
    {WORKER, "troupe_worker_stalled_seconds", "stalled_ms", 1e-3, "Time away from its loop."},
    {WORKER, "troupe_scenes", "scene_count", 1, "Scenes, with the runtime's own."},
    {WORKER, "troupe_entities", "entities", 1, "Entities, with actors and components."},
    {WORKER, "troupe_messages_total", "messages", 1, "Messages whose turn came at an actor."},
    {WORKER, "troupe_batches_total", "batches", 1, "Batches of mail read."},
    {WORKER, "troupe_undelivered_messages_total", "undelivered", 1, "Sends that reached nobody."},
    {WORKER, "troupe_backlog_messages", "backlog_messages", 1, "Messages that wait at actors."},
    {WORKER, "troupe_backlog_bytes", "backlog_bytes", 1, "Size of the messages that wait."},
    {WORKER, "troupe_suspended_handlers", "suspended", 1, "Handlers and routines that wait."},
    {WORKER, "troupe_calls_total", "calls", 1, "Calls by modules that have ended."},
    {WORKER, "troupe_client_calls_total", "client_calls", 1, "Calls by clients that have ended."},
    {WORKER, "troupe_location_messages_total", "messages_by_id", 1, "Messages that came by id."},
    {WORKER, "troupe_location_misses_total", "location_misses", 1, "Sends with no cached route."},
    {WORKER, "troupe_location_lookups_total", "location_lookups", 1, "Questions to the directory."},
    {WORKER, "troupe_location_routes", "routes", 1, "Routes in the cache."},
    {WORKER, "troupe_moves_total", "moves", 1, "Actors that moved out of its scenes."},
    {WORKER, "troupe_failed_moves_total", "failed_moves", 1, "Moves that began and were undone."},
    {WORKER, "troupe_tick_seconds", "ticks", 1, "Time that scenes' ticks took."},
    {WORKER, "troupe_tick_overruns_total", "skipped_ticks", 1, "Ticks skipped for lack of time."},
    {HANDLER, "troupe_handler_runs_total", "runs", 1, "Runs of a handler, routine or system."},
    {HANDLER, "troupe_handler_seconds_total", "sampled_ns", 1e-9, "Its running time, sampled."},
    {PEER, "troupe_peer_in_contact", "in_contact", 1, "1 if that node can be reached."},
    {PEER, "troupe_peer_contacts_total", "contacts", 1, "Contacts with it that have begun."},
};

/* Each label ends with a comma, which the last one loses. */
struct labels {
    char text[1024];
};

static struct labels with_label(struct labels labels, const char *name, const char *value)
{
    size_t used = strlen(labels.text);
    snprintf(labels.text + used, sizeof labels.text - used, "%s=\"%.300s\",", name, value);
    return labels;
}

static void write_sample(FILE *out, const struct metric *metric, const char *suffix,
                         struct labels labels, double value)
{
    fprintf(out, "%s%s", metric->name, suffix);
    if (*labels.text)
        fprintf(out, "{%.*s}", (int)strlen(labels.text) - 1, labels.text);
    fprintf(out, " %.15g\n", value);
}

static void write_histogram(FILE *out, const struct metric *metric, struct labels labels,
                            const json_t *histogram)
{
    double count = 0;
    for (size_t i = 0; i < HISTOGRAM_BUCKETS; i++) {
        char bound[32] = "+Inf";
        if (histogram_bound_ns(i) != NEVER)
            snprintf(bound, sizeof bound, "%g", (double)histogram_bound_ns(i) / 1e9);
        count += json_number_value(json_array_get(json_object_get(histogram, "counts"), i));
        write_sample(out, metric, "_bucket", with_label(labels, "le", bound), count);
    }
    write_sample(out, metric, "_sum", labels, (double)number_at(histogram, "total_ns") / 1e9);
    write_sample(out, metric, "_count", labels, count);
}

static bool is_histogram(const json_t *figure)
{
    return json_object_get(figure, "counts");
}

/* A figure is a number, a truth, a histogram, or a number for each outcome. */
static void write_figure(FILE *out, const struct metric *metric, struct labels labels,
                         json_t *figure)
{
    const char *outcome;
    json_t *count;
    if (is_histogram(figure))
        write_histogram(out, metric, labels, figure);
    else if (json_is_object(figure))
        json_object_foreach(figure, outcome, count)
            write_figure(out, metric, with_label(labels, "outcome", outcome), count);
    else
        write_sample(out, metric, "", labels,
                     json_is_true(figure) ? 1 : json_number_value(figure) * metric->unit);
}

static struct labels labels_of(enum scope scope, const json_t *subject)
{
    struct labels labels = {""};
    if (scope == WORKER)
        snprintf(labels.text, sizeof labels.text, "worker=\"%lld\",", number_at(subject, "worker"));
    if (scope == PEER)
        labels = with_label(labels, "peer", text_at(subject, "name"));
    static const char *const names[] = {"type", "handler", "message"};
    for (size_t i = 0; scope == HANDLER && i < count_of(names); i++)
        labels = with_label(labels, names[i], text_at(subject, names[i]));
    return labels;
}

static void write_metric(FILE *out, const struct metric *metric, const json_t *subjects)
{
    bool introduced = false;
    size_t i;
    const json_t *subject;
    json_array_foreach(subjects, i, subject) {
        json_t *figure = json_object_get(subject, metric->key);
        if (!figure)
            continue;
        if (!introduced)
            fprintf(out, "# HELP %s %s\n# TYPE %s %s\n", metric->name, metric->help, metric->name,
                    is_histogram(figure)             ? "histogram"
                    : strstr(metric->name, "_total") ? "counter"
                                                     : "gauge");
        introduced = true;
        write_figure(out, metric, labels_of(metric->scope, subject), figure);
    }
}

/* The caller owns the list. */
static json_t *list_peers(const json_t *overview)
{
    json_t *peers = json_array(), *node;
    size_t i;
    json_array_foreach(json_object_get(overview, "nodes"), i, node) {
        const char *state = text_at(node, "state");
        if (strcmp(state, trp__member_state_text(MEMBER_SELF)) == 0)
            continue;
        bool in_contact = strcmp(state, trp__member_state_text(MEMBER_IN_CONTACT)) == 0;
        json_t *peer = json_copy(node);
        json_object_set_new(peer, "in_contact", json_boolean(in_contact));
        json_array_append_new(peers, peer);
    }
    return peers;
}

void trp__metrics_write(const json_t *overview, FILE *out)
{
    /* A program may have chosen a locale that writes a comma for the point. */
    locale_t plain = must(newlocale(LC_ALL_MASK, "C", nullptr)), before = uselocale(plain);
    json_t *subjects[] = {
        [NODE] = json_pack("[O]", overview),
        [WORKER] = json_object_get(overview, "workers"),
        [HANDLER] = json_object_get(overview, "handlers"),
        [PEER] = list_peers(overview),
    };
    for (size_t i = 0; i < count_of(metrics); i++)
        write_metric(out, &metrics[i], subjects[metrics[i].scope]);
    json_decref(subjects[NODE]);
    json_decref(subjects[PEER]);
    uselocale(before);
    freelocale(plain);
}
