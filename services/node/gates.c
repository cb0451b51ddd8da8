#include "services/node/gates.h"

#include <string.h>
#include <unistd.h>

#include "services/cluster/cluster.h"
#include "services/gate/gate.h"
#include "services/node/node.h"

static const char *const entrance_keys[ENTRANCE_COUNT] = {
    [ENTRANCE_TCP] = "gate.listen",
    [ENTRANCE_WEBSOCKET] = "gate.websocket",
    [ENTRANCE_TLS] = "gate.tls.listen",
    [ENTRANCE_TLS_WEBSOCKET] = "gate.tls.websocket",
};

/* The plan */

static const trp_message_type *find_message(const struct registry *registry, const char *text)
{
    char *end;
    unsigned long opcode = strtoul(text, &end, 10);
    if (!*end)
        return opcode <= UINT16_MAX ? registry_message(registry, (uint16_t)opcode) : nullptr;
    for (opcode = TRP_FIRST_USER_OPCODE; opcode <= UINT16_MAX; opcode++) {
        const trp_message_type *type = registry_message(registry, (uint16_t)opcode);
        if (type && strcmp(type->descriptor->name, text) == 0)
            return type;
    }
    return nullptr;
}

static bool has_scene(const struct plan *plan, const char *name)
{
    for (uint32_t i = plan->first_configured; i < plan->scene_count; i++)
        if (strcmp(plan->scenes[i].name, name) == 0)
            return true;
    for (uint32_t i = 0; i < plan->far_scene_count; i++)
        if (strcmp(plan->far_scenes[i].name, name) == 0)
            return true;
    return false;
}

static trp_status add_route(struct plan *plan, const struct gate_route *route, trp_error *error)
{
    const char *name = route->message.value;
    const trp_message_type *type = find_message(plan->code.registry, name);
    if (!has_scene(plan, route->scene))
        return trp__fail(error, TRP_INVALID_ARGUMENT, "there is no scene \"%s\"", route->scene);
    if (!type)
        return trp__fail(error, TRP_INVALID_ARGUMENT,
                         "no module declares a message with the full name or opcode \"%s\"", name);
    if (!type->client)
        return trp__fail(error, TRP_INVALID_ARGUMENT, "%s is not marked for clients", name);
    if (table_get(&plan->gate_routes, type->opcode))
        return trp__fail(error, TRP_INVALID_ARGUMENT, "%s has a route already", name);
    table_put(&plan->gate_routes, type->opcode, route->scene);
    return TRP_OK;
}

trp_status trp__gates_load_tls(const struct gate_config *config, struct tls **tls, trp_error *error)
{
    *tls = nullptr;
    if (!config->certificate.value ||
        trp__tls_for_server(config->certificate.value, config->key.value, tls, error) == TRP_OK)
        return TRP_OK;
    return trp__blame(config->certificate.origin, error);
}

trp_status trp__gates_check_tls_dates(const struct gate_config *config, struct tls *tls,
                                      trp_error *error)
{
    if (!tls || trp__tls_check_dates(tls, error) == TRP_OK)
        return TRP_OK;
    return trp__blame(config->certificate.origin, error);
}

trp_status trp__gates_plan(struct plan *plan, trp_error *error)
{
    const struct gate_routes *routes = &plan->config.gate.routes;
    for (uint32_t i = 0; i < routes->count; i++)
        if (add_route(plan, &routes->all[i], error) != TRP_OK)
            return trp__blame(routes->all[i].message.origin, error);
    return trp__gates_load_tls(&plan->config.gate, &plan->tls, error);
}

/* The ports */

static trp_status listen_once(trp_node *node, const struct config_text *address, trp_error *error)
{
    struct gate_site *site = &node->gate_site;
    ptrdiff_t entrance = address - site->config->addresses;
    return trp__address_listen(address->value, &site->listening_fds[entrance],
                               site->addresses[entrance], error);
}

trp_status trp__gates_bind(trp_node *node, trp_error *error)
{
    const struct gate_config *config = &node->plan.config.gate;
    node->gate_site = (struct gate_site){
        .config = config,
        .routes = &node->plan.gate_routes,
        .websocket = {config->max_frame_bytes, config->origins},
        .listening_fds = {[0 ... ENTRANCE_COUNT - 1] = -1},
    };
    for (enum entrance entrance = 0; entrance < ENTRANCE_COUNT; entrance++)
        TRP_TRY(trp__node_acquire(node, &config->addresses[entrance], listen_once, error));
    return TRP_OK;
}

void trp__gates_unbind(trp_node *node)
{
    const struct gate_site *site = &node->gate_site;
    for (enum entrance entrance = 0; site->config && entrance < ENTRANCE_COUNT; entrance++)
        if (site->listening_fds[entrance] >= 0)
            close(site->listening_fds[entrance]);
}

const char *trp_node_address(const trp_node *node, const char *key)
{
    const struct gate_site *site = &node->gate_site;
    if (node->cluster && strcmp(key, "cluster") == 0)
        return trp__cluster_address(node->cluster);
    for (enum entrance entrance = 0; entrance < ENTRANCE_COUNT; entrance++)
        if (strcmp(key, entrance_keys[entrance]) == 0 && site->addresses[entrance][0])
            return site->addresses[entrance];
    return strcmp(key, "admin.listen") == 0 && *node->admin.address ? node->admin.address : nullptr;
}

const char *trp_node_gate_address(const trp_node *node)
{
    return trp_node_address(node, entrance_keys[ENTRANCE_TCP]);
}

/* The scenes */

trp_status trp__gates_run(trp_node *node, trp_status (*function)(void *gate, void *argument),
                          void *argument)
{
    for (uint32_t i = node->plan.first_gate; i < node->plan.first_configured; i++)
        TRP_TRY(trp__host_run(node->host, node->scenes[i], function, argument));
    return TRP_OK;
}

static trp_status prepare(void *gate, void *argument)
{
    trp_node *node = argument;
    trp__gate_prepare(gate, node->ios[trp_scene_info_of(gate)->worker].io, &node->gate_site);
    if (!((trp_gate *)gate)->tls) /* A reload may have come first. */
        trp__gate_use_tls(gate, node->plan.tls);
    return TRP_OK;
}

/* Plain TCP comes last, since scripts wait for its line. */
static trp_status listen_on_first(void *gate, void *argument)
{
    const struct gate_site *site = argument;
    if (trp_scene_info_of(gate)->index > 0)
        return TRP_OK;
    trp__gate_listen(gate);
    for (int entrance = ENTRANCE_COUNT - 1; entrance >= 0; entrance--)
        if (site->listening_fds[entrance] >= 0)
            trp_log(TRP_INFO, "%s listening on %s",
                    entrance == ENTRANCE_TCP ? "gate" : entrance_keys[entrance],
                    site->addresses[entrance]);
    return TRP_OK;
}

trp_status trp__gates_open(trp_node *node, trp_error *error)
{
    /* There is no older certificate to keep, and the node's other work does not depend on it. */
    trp_error dates;
    if (trp__gates_check_tls_dates(&node->plan.config.gate, node->plan.tls, &dates) != TRP_OK)
        trp__log(node->log, TRP_ERROR, "%s; replace it and reload", dates.text);
    if (trp__gates_run(node, prepare, node) != TRP_OK ||
        trp__gates_run(node, listen_on_first, &node->gate_site) != TRP_OK)
        return trp__fail(error, TRP_FAILED, "a module disposed the gate");
    return TRP_OK;
}

static trp_status use_tls(void *gate, void *tls)
{
    trp__gate_use_tls(gate, tls);
    return TRP_OK;
}

void trp__gates_use_tls(trp_node *node, struct tls *tls)
{
    if (tls)
        trp__gates_run(node, use_tls, tls);
}
