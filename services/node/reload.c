/* One reload. Everything that can fail comes before the switch, and changes nothing. */
#include <inttypes.h>
#include <string.h>

#include "services/cluster/cluster.h"
#include "services/node/gates.h"
#include "services/node/node.h"
#include "services/node/store_ids.h"

static trp_status choose_files(const struct config *config, const char *file, const char **paths,
                               trp_error *error)
{
    uint32_t chosen = 0;
    for (uint32_t i = 0; i < config->module_count; i++) {
        const char *configured = config->modules[i].value;
        if (file && strcmp(basename(file), basename(configured)) != 0)
            continue;
        paths[i] = file && strchr(file, '/') ? file : configured;
        chosen++;
    }
    if (file && chosen != 1)
        return trp__fail(error, TRP_INVALID_ARGUMENT, "%s module has the file name \"%s\"",
                         chosen ? "more than one" : "no", basename(file));
    return TRP_OK;
}

/* At the top, or under scenes.NAME. */
static bool is_settings(const struct config_node *node)
{
    return strcmp(node->key, "settings") == 0 && (node->depth == 1 || node->depth == 3);
}

static void log_not_applied(struct log *log, const struct config_node *node, const char *change)
{
    char *origin = trp__config_origin(node);
    trp__log(log, TRP_WARNING, "%s: %s, which takes a restart; a reload applies only settings",
             origin, change);
    free(origin);
}

static void log_differences(struct log *log, const struct config_node *running,
                            const struct config_node *latest)
{
    if (strcmp(running->text ?: "", latest->text ?: "") != 0) {
        log_not_applied(log, latest, "changed");
        return;
    }
    for (const struct config_node *each = latest->first; each; each = each->next) {
        const struct config_node *before = trp__config_find(running, each->key);
        if (is_settings(each))
            continue;
        if (before)
            log_differences(log, before, each);
        else
            log_not_applied(log, each, "added");
    }
    for (const struct config_node *each = running->first; each; each = each->next) {
        struct config_node gap = trp__config_stand_in(latest, each->key);
        if (!is_settings(each) && !trp__config_find(latest, each->key))
            log_not_applied(log, &gap, "removed");
    }
}

static trp_status prepare(trp_node *node, const char *const *paths, struct code *next,
                          trp_error *error)
{
    const struct plan *plan = &node->plan;
    struct config latest;
    TRP_TRY(trp__config_load(&plan->options, &latest, error));
    trp_status status = trp__code_prepare(next, &plan->code, paths, &plan->config, &latest, error);
    if (status == TRP_OK)
        log_differences(node->log, plan->config.tree, latest.tree);
    trp__config_free(&latest);
    return status;
}

trp_status trp__node_reload(trp_node *node, const char *file, trp_reload_report *report)
{
    const struct config *config = &node->plan.config;
    const char **paths = must(calloc(config->module_count + 1, sizeof *paths));
    struct code next;
    struct tls *tls = nullptr;
    trp_status status = choose_files(config, file, paths, &report->error);
    if (status == TRP_OK)
        status = trp__gates_load_tls(&config->gate, &tls, &report->error);
    if (status == TRP_OK)
        status = trp__gates_check_tls_dates(&config->gate, tls, &report->error);
    if (status == TRP_OK)
        status = prepare(node, paths, &next, &report->error);
    free(paths);
    if (status == TRP_OK)
        trp__gates_use_tls(node, tls);
    trp__tls_release(tls);
    if (status != TRP_OK) {
        trp__log(node->log, TRP_ERROR, "reload refused: %s", report->error.text);
        return status;
    }

    bool has_stored_types = next.registry->of[TRP__STORED].count;
    if (has_stored_types && node->committer && !node->store_ids && !node->simulation) {
        node->store_ids = trp__store_ids_create(node);
        trp__store_ids_start(node->store_ids);
    }
    report->pause_ns = trp__host_switch(node->host, next.registry);
    if (node->cluster)
        trp__cluster_announce(node->cluster, next.registry);
    trp__code_replace(&node->plan.code, &next);
    report->number = ++node->reloads;
    trp__log(node->log, TRP_INFO, "reload %" PRIu64 " of %s: the longest pause was %.3f ms",
             report->number, file ?: "all modules", (double)report->pause_ns / NS_PER_MS);
    return TRP_OK;
}
