#include "services/node/config_gate.h"

#include <string.h>
#include <sys/resource.h>

#include "scheduler/base.h"

enum {
    MOST_CONNECTIONS = 100000,
    SPARE_DESCRIPTORS = 256, /* For the store, a reload and `troupe ctl`. */
};

/* By the hard limit, which a node raises its own to. */
uint32_t trp__config_most_connections(const struct config *)
{
    struct rlimit limit = {.rlim_max = RLIM_INFINITY};
    getrlimit(RLIMIT_NOFILE, &limit);
    return (uint32_t)MIN(limit.rlim_max - MIN(limit.rlim_max / 2, SPARE_DESCRIPTORS),
                         MOST_CONNECTIONS);
}

static trp_status read_tls(const struct config_slot *slot)
{
    const struct gate_config *gate = &slot->config->gate;
    TRP_TRY(trp__config_section.read(slot));
    if (!slot->node->first)
        return TRP_OK;
    if (!gate->certificate.value || !gate->key.value)
        return trp__config_missing(slot->node, gate->certificate.value ? "key" : "certificate",
                                   slot->error);
    if (!gate->addresses[ENTRANCE_TLS].value && !gate->addresses[ENTRANCE_TLS_WEBSOCKET].value)
        return trp__config_fault(slot->node, slot->error, "listen or websocket is required");
    return TRP_OK;
}

static void release_tls(const struct config_key *key, void *field)
{
    trp__config_section.release(key, field);
}

/* One text stands for a list of one. */
static const struct config_node *first_item(const struct config_node *list)
{
    return list->kind == CONFIG_TEXT ? list : list->first;
}

static const struct config_node *next_item(const struct config_node *list,
                                           const struct config_node *item)
{
    return item == list ? nullptr : item->next;
}

/* As a browser sends it: a scheme and a host, with no path. */
static bool is_origin(const char *text)
{
    const char *separator = strstr(text, "://");
    return strcmp(text, "*") == 0 || strcmp(text, "null") == 0 ||
           (separator && separator > text && separator[3] && !strpbrk(separator + 3, "/* "));
}

static trp_status read_origins(const struct config_slot *slot)
{
    const struct config_node *list = slot->node;
    if (list->kind == CONFIG_MAP)
        return trp__config_expected(slot, "a list of origins");
    char **origin = *(char ***)slot->field = must(calloc(list->child_count + 2, sizeof *origin));
    for (const struct config_node *each = first_item(list); each; each = next_item(list, each)) {
        struct config_slot item = trp__config_item(slot, each, nullptr);
        if (each->kind != CONFIG_TEXT || !is_origin(each->text))
            return trp__config_expected(&item, "an origin such as https://example.com, or \"*\"");
        *origin++ = must(strdup(each->text));
    }
    return TRP_OK;
}

static void release_origins(const struct config_key *, void *field)
{
    char **origins = *(char ***)field;
    for (char **each = origins; each && *each; each++)
        free(*each);
    free(origins);
}

static trp_status read_routes_to(const struct config_slot *slot, const struct config_node *list)
{
    struct gate_routes *routes = slot->field;
    struct config_slot whole = trp__config_item(slot, list, nullptr);
    if (list->kind == CONFIG_MAP || !first_item(list))
        return trp__config_expected(&whole, "a list of messages or opcodes");
    for (const struct config_node *each = first_item(list); each; each = next_item(list, each)) {
        routes->all = array_make_room(routes->all, routes->count, sizeof *routes->all);
        struct gate_route *route = &routes->all[routes->count++];
        *route = (struct gate_route){.scene = must(strdup(list->key))};
        struct config_slot item = trp__config_item(slot, each, &route->message);
        TRP_TRY(trp__config_text.read(&item));
    }
    return TRP_OK;
}

static trp_status read_routes(const struct config_slot *slot)
{
    if (slot->node->kind == CONFIG_TEXT || slot->node->kind == CONFIG_LIST)
        return trp__config_expected(slot, "messages by scene, as in \"chat: [app.Say]\"");
    for (const struct config_node *each = slot->node->first; each; each = each->next)
        TRP_TRY(read_routes_to(slot, each));
    return TRP_OK;
}

static void release_routes(const struct config_key *key, void *field)
{
    struct gate_routes *routes = field;
    for (uint32_t i = 0; i < routes->count; i++) {
        free(routes->all[i].scene);
        trp__config_release_text(key, &routes->all[i].message);
    }
    free(routes->all);
}

const struct config_type trp__config_gate_tls = {read_tls, release_tls};
const struct config_type trp__config_gate_origins = {read_origins, release_origins};
const struct config_type trp__config_gate_routes = {read_routes, release_routes};
