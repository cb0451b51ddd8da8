/* What can be told of a node with no help from its workers, any of which may be stuck. */
#include <unistd.h>

#include "services/admin/survey.h"
#include "services/cluster/cluster.h"
#include "services/elastic/membership.h"
#include "services/node/node.h"
#include "services/store/committer.h"

enum {
    STUCK_MS_IF_UNSET = 1000 /* When `limits.slow_handler_ms` is 0. */
};

static uint64_t now_ns(void)
{
    return trp__monotonic_clock.now_ns(&trp__monotonic_clock);
}

static const char *state_of(trp_node *node)
{
    static const char *const states[] = {
        [NODE_STARTING] = "starting",
        [NODE_RUNNING] = "running",
        [NODE_STOPPING] = "stopping",
    };
    return states[atomic_load(&node->state)];
}

json_t *trp__observe_pulse(trp_node *node, uint32_t index)
{
    const struct worker *worker = &node->host->runtimes[index]->worker;
    const struct pulse *pulse = &worker->pulse;
    uint64_t asked_ns = now_ns();
    bool idle = atomic_load_explicit(&pulse->idle_since_ns, memory_order_relaxed) != NEVER;
    uint64_t beat_ns = atomic_load_explicit(&pulse->beat_ns, memory_order_relaxed);
    uint64_t stalled_ms = idle ? 0 : (asked_ns - MIN(asked_ns, beat_ns)) / NS_PER_MS;
    bool stuck = stalled_ms >= (node->plan.config.slow_handler_ms ?: STUCK_MS_IF_UNSET);

    json_t *described = json_pack("{si sb sb}", "worker", (int)index, "idle", idle, "stuck", stuck);
    set_number(described, "idle_ms", trp__worker_idle_ns(worker, asked_ns) / NS_PER_MS);
    set_number(described, "stalled_ms", stalled_ms);
    struct whereabouts where = trp__watchdog_whereabouts(node->host, index);
    if (*where.text)
        json_object_set_new(described, "where", trp__json_text(where.text));
    return described;
}

static json_t *describe_member(const struct member_report *report)
{
    uint64_t since_ms = (now_ns() - report->since_ns) / NS_PER_MS;
    return json_pack("{so so ss sI si sb sI so}", "name", trp__json_text(report->seat.name),
                     "address", trp__json_text(report->seat.address), "state",
                     trp__member_state_text(report->state), "since_ms", (json_int_t)since_ms,
                     "workers", (int)report->workers, "encrypted", report->seat.encrypted,
                     "contacts", (json_int_t)report->contacts, "trouble",
                     trp__json_text(report->trouble));
}

/* A node that has no links is a cluster of one. */
static json_t *list_nodes(trp_node *node)
{
    struct member_report report = {
        .state = MEMBER_SELF, .workers = node->plan.config.workers, .since_ns = node->started_ns};
    snprintf(report.seat.name, sizeof report.seat.name, "%s", node->host->options.node_name);
    if (!node->cluster)
        return json_pack("[o]", describe_member(&report));
    json_t *nodes = json_array();
    for (uint32_t i = 0; i < node->host->options.node_count; i++) {
        report = trp__cluster_report(node->cluster, i);
        if (report.state != MEMBER_ABSENT)
            json_array_append_new(nodes, describe_member(&report));
    }
    return nodes;
}

json_t *trp__observe_status(trp_node *node)
{
    const struct config *config = &node->plan.config;
    json_t *modules = json_array(), *workers = json_array();
    for (uint32_t i = 0; i < config->module_count; i++)
        json_array_append_new(modules, trp__json_text(basename(config->modules[i].value)));
    bool has_workers = node->has_workers;
    for (uint32_t i = 0; has_workers && i < config->workers; i++)
        json_array_append_new(workers, trp__observe_pulse(node, i));
    uint64_t uptime_ms = has_workers ? (now_ns() - node->started_ns) / NS_PER_MS : 0;
    json_t *status = json_pack(
        "{ss so si sI ss? ss? sI so so so}", "state", state_of(node), "node",
        trp__json_text(config_node_name(config, config->cluster.self)), "pid", getpid(),
        "uptime_ms", (json_int_t)uptime_ms, "gate", trp_node_gate_address(node), "admin",
        trp_node_address(node, "admin.listen"), "reloads", (json_int_t)node->reloads, "modules",
        modules, "workers", workers, "nodes", has_workers ? list_nodes(node) : json_array());
    trp_error retry_error = trp__node_get_retry_error(node);
    if (*retry_error.text)
        json_object_set_new(status, "retrying", trp__json_text(retry_error.text));
    return status;
}

json_t *trp__observe_liveness_problems(trp_node *node)
{
    json_t *problems = json_array();
    if (node->state != NODE_RUNNING && !*trp__node_get_retry_error(node).text)
        json_array_append_new(problems, json_sprintf("the node is %s", state_of(node)));
    for (uint32_t i = 0; node->has_workers && i < node->plan.config.workers; i++) {
        json_t *pulse = trp__observe_pulse(node, i);
        const char *where = text_at(pulse, "where");
        if (truth_at(pulse, "stuck"))
            json_array_append_new(problems, json_sprintf("worker %u has been stuck for %lld ms%s%s",
                                                         i, number_at(pulse, "stalled_ms"),
                                                         *where ? " " : "", where));
        json_decref(pulse);
    }
    return problems;
}

static json_t *describe_retry(trp_node *node)
{
    trp_error problem;
    trp__fail(&problem, TRP_UNREACHABLE, "the node is starting: %s",
              trp__node_get_retry_error(node).text);
    return trp__json_text(problem.text);
}

json_t *trp__observe_problems(trp_node *node)
{
    enum node_state state = node->state;
    json_t *problems = trp__observe_liveness_problems(node);
    if (state == NODE_STARTING && !json_array_size(problems))
        json_array_append_new(problems, describe_retry(node));
    if (node->is_draining)
        json_array_append_new(problems, json_string("the node is draining or drained"));
    if (state != NODE_RUNNING)
        return problems;
    if (node->committer && !trp__committer_is_available(node->committer))
        json_array_append_new(problems, json_string("the store is unavailable"));
    if (!trp__membership_has_lease(node->membership))
        json_array_append_new(problems, json_string("the node has no valid etcd lease"));
    return problems;
}
