/* What the control socket can be asked. A new command is a row here and one in cli/ctl.c. None may
 * wait for longer than an observer does: one that takes more answers later, from another thread. */

#include "runtime/root.h"
#include "services/admin/control.h"
#include "services/admin/observer.h"
#include "services/admin/reloader.h"
#include "services/node/drain.h"

struct order {
    int client;
    const char *argument; /* May be null. */
    json_int_t token;
};

static void status(trp_node *node, struct order order)
{
    trp__control_answer(order.client, trp__observe_status(node));
}

static void top(trp_node *node, struct order order)
{
    trp__control_answer(order.client, trp__observe_overview(node->observer));
}

static void scenes(trp_node *node, struct order order)
{
    trp__control_answer(order.client, trp__observe_scenes(node->observer, order.argument));
}

static void waits(trp_node *node, struct order order)
{
    trp__control_answer(order.client, trp__observe_waits(node->observer));
}

/* Takes `answer`. Only when every worker has looked is it known that there is no such thing. */
static void answer_if_found(struct order order, json_t *answer, const char *what)
{
    if (count_at(answer, "found") || count_at(answer, "silent")) {
        trp__control_answer(order.client, answer);
        return;
    }
    if (number_at(answer, "omitted"))
        trp__control_refuse(order.client, TRP_OVERLOADED, "its worker has too many traces");
    else
        trp__control_refuse(order.client, TRP_NOT_FOUND,
                            "no %s on this node has the id or scene name \"%s\"", what,
                            order.argument);
    json_decref(answer);
}

static void inspect(trp_node *node, struct order order)
{
    answer_if_found(order, trp__observe_entity(node->observer, order.argument), "entity");
}

static void trace(trp_node *node, struct order order)
{
    answer_if_found(order, trp__observe_mail(node->observer, order.argument, order.token), "actor");
}

static void log_level(trp_node *node, struct order order)
{
    trp_log_level level = order.argument ? TRP_DEBUG : trp__log_level(node->log);
    while (order.argument && strcmp(trp__log_level_name(level), order.argument) != 0) {
        if (level++ == TRP_ERROR) {
            trp__control_refuse(order.client, TRP_INVALID_ARGUMENT,
                                "expected debug, info, warning or error, not \"%.80s\"",
                                order.argument);
            return;
        }
    }
    trp__log_set_level(node->log, level);
    trp__control_answer(order.client, json_pack("{ss}", "level", trp__log_level_name(level)));
}

struct client_request {
    struct reload_request request;
    int client;
};

static void answer_reload(struct reload_request *request)
{
    struct client_request *asked = container_of(request, struct client_request, request);
    const trp_reload_report *report = &request->report;
    if (request->status == TRP_OK)
        trp__control_answer(asked->client,
                            json_pack("{sI sI}", "number", (json_int_t)report->number, "pause_ns",
                                      (json_int_t)report->pause_ns));
    else
        trp__control_refuse(asked->client, request->status, "reload refused: %s",
                            report->error.text);
    free((char *)request->file);
    free(asked);
}

static void reload(trp_node *node, struct order order)
{
    const char *file = order.argument;
    struct client_request *asked = must(malloc(sizeof *asked));
    *asked = (struct client_request){
        .request = {.file = file ? must(strdup(file)) : nullptr, .done = answer_reload},
        .client = order.client,
    };
    if (!trp__reloader_submit(node->reloader, &asked->request))
        answer_reload(&asked->request);
}

static trp_status drain_for_client(trp_root *self, const Troupe__DrainNode *request)
{
    trp_error error;
    trp_status status = trp__node_drain(self, &error);
    if (status == TRP_OK)
        trp__control_answer(request->client, json_object());
    else
        trp__control_refuse(request->client, status, "drain failed: %s", error.text);
    return TRP_OK;
}
TRP_HANDLER(trp_root, Troupe__DrainNode, drain_for_client);

static void drain(trp_node *node, struct order order)
{
    trp_status status =
        trp_node_send(node, node->host->roots[0], &(Troupe__DrainNode){.client = order.client});
    if (status != TRP_OK)
        trp__control_refuse(order.client, status, "drain failed: %s", trp_status_text(status));
}

static void stop(trp_node *node, struct order order)
{
    int client = order.client;
    const trp_node_options *options = &node->plan.options;
    if (!options->on_stop) {
        trp__control_refuse(client, TRP_DENIED, "the node's program takes no requests to stop");
        return;
    }
    if (!trp__control_answer_when_stopped(node->control, client))
        trp__control_refuse(client, TRP_OVERLOADED, "too many are waiting for the node to stop");
    trp__log(node->log, TRP_INFO, "asked to stop through the control socket");
    options->on_stop(options->stop_context);
    node->retry.is_stop_requested = true;
}

static const struct command {
    const char *name;
    void (*run)(trp_node *node, struct order order);
    bool needs_argument, runs_without_workers;
} commands[] = {
    {"status", status, .runs_without_workers = true},
    {"top", .run = top},
    {"scenes", .run = scenes},
    {"inspect", inspect, .needs_argument = true},
    {"waits", .run = waits},
    {"trace", trace, .needs_argument = true},
    {"log-level", log_level, .runs_without_workers = true},
    {"reload", .run = reload},
    {"stop", stop, .runs_without_workers = true},
    {"drain", .run = drain},
};

void trp__control_execute(trp_node *node, int client, const json_t *request)
{
    const char *name;
    struct order order = {.client = client};
    json_error_t error;
    if (json_unpack_ex((json_t *)request, &error, JSON_STRICT, "{ss s?s s?I}", "command", &name,
                       "argument", &order.argument, "token", &order.token) != 0) {
        trp__control_refuse(client, TRP_BAD_MESSAGE, "bad request: %s", error.text);
        return;
    }
    for (size_t i = 0; i < count_of(commands); i++) {
        if (strcmp(commands[i].name, name) != 0)
            continue;
        if (commands[i].needs_argument && !order.argument)
            trp__control_refuse(client, TRP_BAD_MESSAGE, "%s needs an argument", name);
        else if (!commands[i].runs_without_workers && !node->has_workers)
            trp__control_refuse(client, TRP_UNREACHABLE, "the node has not started its workers");
        else
            commands[i].run(node, order);
        return;
    }
    trp__control_refuse(client, TRP_NOT_FOUND, "the node has no command \"%.80s\"", name);
}
