/* All of a node's figures at one moment, for /metrics, the dashboard and `troupe ctl top`. A worker
 * walks its scenes and backlogs for this, but never its entities. */
#include <unistd.h>

#include "runtime/backlog.h"
#include "runtime/task.h"
#include "services/admin/describe.h"
#include "services/node/node.h"
#include "services/store/committer.h"

enum {
    LISTED_SCENES = 48, /* Of each worker. */
    LISTED_BACKLOGS = 10,
};

/* jemalloc's, if the program has that. */
extern int mallctl(const char *name, void *old, size_t *old_size, void *new, size_t new_size)
    __attribute__((weak, visibility("default")));

static json_t *describe_histogram(const struct histogram *histogram)
{
    json_t *counts = json_array();
    for (size_t i = 0; i < HISTOGRAM_BUCKETS; i++)
        json_array_append_new(counts, json_integer((json_int_t)histogram->counts[i]));
    return json_pack("{so sI}", "counts", counts, "total_ns", (json_int_t)histogram->total_ns);
}

/* On each worker */

static json_t *describe_outcomes(const uint64_t outcomes[OUTCOME_COUNT])
{
    json_t *described = json_object();
    set_number(described, "ok", outcomes[TRP_OK]);
    for (trp_status status = TRP_OK + 1; status < (trp_status)OUTCOME_APPLICATION; status++)
        set_number(described, trp_status_text(status), outcomes[status]);
    set_number(described, "application", outcomes[OUTCOME_APPLICATION]);
    return described;
}

static json_t *list_handlers(const struct runtime *runtime)
{
    json_t *handlers = json_array();
    TABLE_EACH(struct table_pointer, entry, &runtime->meters.by_name) {
        const struct meter *meter = entry->value;
        const struct trp__declaration *declared = meter->declaration;
        const char *message =
            declared->kind == TRP__HANDLER
                ? trp__registry_message_name(runtime->registry, declared_opcode(declared))
                : "";
        json_array_append_new(handlers,
                              json_pack("{ss ss ss sI sI}", "handler", declared->name, "type",
                                        declared->type ? declared->type->name : "", "message",
                                        message, "runs", (json_int_t)meter->runs, "sampled_ns",
                                        (json_int_t)meter->sampled_ns));
    }
    return handlers;
}

static void add_scenes(const struct runtime *runtime, json_t *figures)
{
    json_t *scenes = json_array();
    size_t scene_count = 0, entities = 0;
    LIST_EACH(link, &runtime->scenes) {
        const struct scene *scene = container_of(link, struct scene, link);
        entities += scene->entity_count;
        if (scene->root && scene_count++ < LISTED_SCENES)
            json_array_append_new(scenes, trp__describe_scene(runtime, scene));
    }
    set_number(figures, "scene_count", scene_count);
    set_number(figures, "entities", entities);
    json_object_set_new(figures, "scenes", scenes);
}

static void add_backlogs(const struct runtime *runtime, json_t *figures)
{
    const struct entity *longest[LISTED_BACKLOGS + 1] = {};
    size_t total_bytes = 0;
    LIST_EACH(link, &runtime->backlogs) {
        const struct entity *actor = trp__backlog_actor(link);
        size_t bytes = trp__backlog_size(actor), rank = LISTED_BACKLOGS;
        for (; rank && bytes > (longest[rank - 1] ? trp__backlog_size(longest[rank - 1]) : 0);
             rank--)
            longest[rank] = longest[rank - 1];
        longest[rank] = actor;
        total_bytes += bytes;
    }
    json_t *backlogs = json_array();
    for (size_t i = 0; i < LISTED_BACKLOGS && longest[i]; i++) {
        const struct task *task = trp__task_blocking(longest[i]);
        json_array_append_new(
            backlogs, json_pack("{so sI ss?}", "actor", trp__describe_entity(runtime, longest[i]),
                                "bytes", (json_int_t)trp__backlog_size(longest[i]), "behind",
                                task ? task->declaration->name : nullptr));
    }
    set_number(figures, "backlog_messages", runtime->backlogged);
    set_number(figures, "backlog_bytes", total_bytes);
    json_object_set_new(figures, "backlogs", backlogs);
}

static void add_counters(const struct runtime *runtime, json_t *figures)
{
    const struct meters *meters = &runtime->meters;
    set_number(figures, "messages", meters->messages[0] + meters->messages[1]);
    set_number(figures, "messages_by_id", meters->messages[1]);
    set_number(figures, "batches", runtime->worker.post.batches_read);
    set_number(figures, "undelivered", runtime->undelivered);
    set_number(figures, "suspended", runtime->worker.fibers.detached);
    set_number(figures, "location_misses", meters->location_misses);
    set_number(figures, "location_lookups", meters->location_lookups);
    set_number(figures, "routes", runtime->routes.table.count);
    set_number(figures, "moves", meters->moves);
    set_number(figures, "failed_moves", meters->failed_moves);
    set_number(figures, "skipped_ticks", meters->skipped_ticks);
    json_object_set_new(figures, "ticks", describe_histogram(&meters->ticks));
    json_object_set_new(figures, "calls", describe_outcomes(meters->calls));
    json_object_set_new(figures, "client_calls", describe_outcomes(meters->client_calls));
}

/* They are left with the observer, so that those of a worker that is always late count too. */
static bool give_figures(struct inquiry *inquiry)
{
    struct runtime *runtime = inquiry->runtime;
    struct observer *observer = inquiry->observer;
    json_t *figures = json_object();
    trp__meters_gather(&runtime->meters, runtime->registry);
    add_counters(runtime, figures);
    add_scenes(runtime, figures);
    add_backlogs(runtime, figures);
    json_object_set_new(figures, "handlers", list_handlers(runtime));

    pthread_mutex_lock(&observer->lock);
    json_t *older = observer->workers[runtime->worker.index].figures;
    observer->workers[runtime->worker.index].figures = figures;
    pthread_mutex_unlock(&observer->lock);
    json_decref(older);
    return true;
}

/* On the asker's thread */

static void add_latest_figures(struct observer *observer, size_t index, json_t *worker)
{
    pthread_mutex_lock(&observer->lock);
    json_t *figures = json_deep_copy(observer->workers[index].figures);
    pthread_mutex_unlock(&observer->lock);
    json_object_update_new(worker, figures ?: json_object());
}

static void sum_handlers(json_t *by_name, const json_t *handlers)
{
    size_t i;
    json_t *each;
    json_array_foreach(handlers, i, each) {
        json_t *name = json_sprintf("%s %s %s", text_at(each, "type"), text_at(each, "handler"),
                                    text_at(each, "message"));
        const json_t *sum = json_object_get(by_name, json_string_value(name));
        set_number(each, "runs", number_at(each, "runs") + number_at(sum, "runs"));
        set_number(each, "sampled_ns",
                   number_at(each, "sampled_ns") + number_at(sum, "sampled_ns"));
        json_object_set(by_name, json_string_value(name), each);
        json_decref(name);
    }
}

/* Handlers and backlogs belong to the node as a whole. */
static void add_workers(struct observer *observer, json_t *overview, const json_t *silent)
{
    json_t *workers = json_object_get(overview, "workers"), *by_name = json_object();
    json_t *handlers = json_array(), *backlogs = json_array(), *each;
    size_t i;
    json_array_foreach(workers, i, each) {
        add_latest_figures(observer, i, each);
        json_object_set_new(each, "answered", json_true());
        sum_handlers(by_name, json_object_get(each, "handlers"));
        json_array_extend(backlogs, json_object_get(each, "backlogs"));
        json_object_del(each, "handlers");
        json_object_del(each, "backlogs");
    }
    json_array_foreach(silent, i, each)
        json_object_set_new(json_array_get(workers, (size_t)number_at(each, "worker")), "answered",
                            json_false());
    const char *name;
    json_object_foreach(by_name, name, each)
        json_array_append(handlers, each);
    json_decref(by_name);
    trp__json_rank(handlers, "sampled_ns");
    trp__json_rank(backlogs, "bytes");
    json_object_set_new(overview, "handlers", handlers);
    json_object_set_new(overview, "backlogs", backlogs);
}

static void add_store(struct observer *observer, json_t *overview)
{
    if (!observer->node->committer)
        return;
    struct committer_tally tally = trp__committer_tally(observer->node->committer);
    json_object_set_new(overview, "store_commits", describe_histogram(&tally.commits));
    set_number(overview, "store_failed_commits", tally.failed_commits);
    set_number(overview, "store_queued_bytes", tally.queued_bytes);
    set_number(overview, "store_lost", tally.lost);
}

static void add_process(json_t *overview)
{
    char line[128];
    FILE *statm = fopen("/proc/self/statm", "re");
    const char *pages = statm && fgets(line, sizeof line, statm) ? strchr(line, ' ') : nullptr;
    if (pages)
        set_number(overview, "resident_bytes", strtoull(pages, nullptr, 10) * getpagesize());
    if (statm)
        fclose(statm);

    size_t allocated, size = sizeof allocated;
    if (mallctl && mallctl("epoch", nullptr, nullptr, &(uint64_t){1}, sizeof(uint64_t)) == 0 &&
        mallctl("stats.allocated", &allocated, &size, nullptr, 0) == 0)
        set_number(overview, "allocated_bytes", allocated);

    struct timespec used;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used);
    set_number(overview, "cpu_ns", (uint64_t)used.tv_sec * NS_PER_SECOND + used.tv_nsec);
}

json_t *trp__observe_overview(struct observer *observer)
{
    trp_node *node = observer->node;
    json_t *survey = trp__survey(observer, give_figures, nullptr);
    json_t *overview = trp__observe_status(node);
    add_workers(observer, overview, json_object_get(survey, "silent"));
    json_decref(survey);
    add_store(observer, overview);
    add_process(overview);
    set_number(overview, "sessions", node->gate_site.session_count);
    set_number(overview, "log_dropped", trp__log_dropped(node->log));
    json_object_set_new(overview, "problems", trp__observe_problems(node));
    return overview;
}
