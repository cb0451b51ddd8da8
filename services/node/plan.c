#include "services/node/plan.h"

#include <string.h>

#include "scheduler/base.h"
#include "scheduler/spelling.h"
#include "services/admin/scene.h"
#include "services/cluster/cluster.h"
#include "services/gate/gate.h"
#include "services/location/shard.h"
#include "services/node/config_cluster.h"
#include "services/node/gates.h"
#include "services/node/shared.h"
#include "services/store/waker.h"

static char *copy_text(const char *text)
{
    return text ? must(strdup(text)) : nullptr;
}

static void keep_options(struct plan *plan, const trp_node_options *options)
{
    size_t count = 0;
    while (options->overrides && options->overrides[count])
        count++;
    const char **overrides = must(calloc(count + 1, sizeof *overrides));
    for (size_t i = 0; i < count; i++)
        overrides[i] = copy_text(options->overrides[i]);
    plan->options = *options;
    plan->options.file = copy_text(options->file);
    plan->options.text = copy_text(options->text);
    plan->options.node = copy_text(options->node);
    plan->options.overrides = overrides;
    plan->options.module = options->module ? &plan->code.linked : nullptr;
}

static void free_options(const trp_node_options *options)
{
    for (const char *const *each = options->overrides; *each; each++)
        free((char *)*each);
    free((void *)options->overrides);
    free((char *)options->node);
    free((char *)options->text);
    free((char *)options->file);
}

static void append_scene(Troupe__SceneSpec **scenes, uint32_t *count, Troupe__SceneSpec scene)
{
    *scenes = array_make_room(*scenes, *count, sizeof **scenes);
    (*scenes)[(*count)++] = scene;
}

/* Carried from one group of scenes to the next. */
struct dealer {
    uint32_t next_worker; /* Scenes with no worker of their own are dealt out in turn. */
    uint32_t next_rank;   /* Stays 0 for services. */
};

static void add_scenes(struct plan *plan, const struct scene_config *group, uint32_t type,
                       struct dealer *dealer)
{
    for (uint32_t i = 0; i < group->count; i++) {
        Troupe__SceneSpec scene = TROUPE__SCENE_SPEC__INIT;
        scene.node = dealer->next_rank && config_is_elastic(&plan->config)
                         ? SEAT_COUNT - 1
                         : node_list_deal(&group->nodes, i);
        scene.rank = dealer->next_rank ? dealer->next_rank++ : 0;
        bool is_here = scene.node == plan->config.cluster.self &&
                       !(scene.rank && config_is_elastic(&plan->config));
        if (!is_here && !scene.rank)
            continue;
        scene.name = trp__config_scene_name(group, i);
        scene.type = type;
        scene.index = i;
        scene.zone = group->zone;
        scene.tick_hz = group->tick_hz;
        if (!is_here) {
            append_scene(&plan->far_scenes, &plan->far_scene_count, scene);
            continue;
        }
        scene.worker = group->worker >= 0 ? (uint32_t)group->worker
                                          : dealer->next_worker++ % plan->config.workers;
        append_scene(&plan->scenes, &plan->scene_count, scene);
    }
}

/* It is on this node, unless the group lists others. */
static void add_service(struct plan *plan, const trp_type *type, struct scene_config group)
{
    if (!group.nodes.count)
        group.nodes = (struct node_list){&plan->config.cluster.self, 1};
    group.counted = group.count > 0;
    group.count = MAX(group.count, 1);
    group.worker = -1;
    add_scenes(plan, &group, type->key, &(struct dealer){});
}

/* In an elastic cluster any shard may come to any node, so each has a scene for all. */
static void place_shards(struct plan *plan)
{
    const struct config *config = &plan->config;
    struct scene_config shards = {.name = SHARD_GROUP, .count = config->location_shards};
    if (!config_is_elastic(config)) {
        shards.nodes = config->location_nodes;
        plan->roster = trp__roster_create(config->cluster.node_count, shards.count);
        for (uint32_t i = 0; i < shards.count; i++)
            plan->roster->shards[i] = (struct tenure){node_list_deal(&shards.nodes, i), 1};
    }
    add_service(plan, &trp_location_shard__type, shards);
    plan->own_shard_count = plan->scene_count;
}

static bool is_for_configurations(const struct kind *kind)
{
    return kind->type->role == TRP__SCENE && strncmp(kind->type->name, "trp_", strlen("trp_")) != 0;
}

static void refuse_type(const struct registry *registry, const char *name, trp_error *error)
{
    struct spelling spelling = {.typed = name};
    TABLE_EACH(struct table_pointer, entry, &registry->kinds) {
        const struct kind *kind = entry->value;
        if (is_for_configurations(kind))
            trp__spelling_consider(&spelling, kind->type->name);
    }
    if (spelling.nearest)
        trp__fail(error, TRP_INVALID_ARGUMENT,
                  "no module declares the scene type \"%s\"; did you mean %s?", name,
                  spelling.nearest);
    else
        trp__fail(error, TRP_INVALID_ARGUMENT, "no module declares the scene type \"%s\"", name);
}

static trp_status place_scenes(struct plan *plan, trp_error *error)
{
    const struct config *config = &plan->config;
    place_shards(plan);
    add_service(plan, &trp_admin__type, (struct scene_config){.name = ADMIN_SCENE_NAME});
    if (config_has_store(config))
        add_service(plan, &trp_waker__type, (struct scene_config){.name = "troupe.waker"});
    plan->first_gate = plan->scene_count;
    /* A gate ticks only if a module gives its sessions components with systems. */
    if (gate_is_configured(&config->gate))
        add_service(plan, &trp_gate__type,
                    (struct scene_config){.name = "troupe.gate",
                                          .count = config->workers,
                                          .tick_hz = TRP_DEFAULT_TICK_HZ});
    plan->first_configured = plan->scene_count;

    struct dealer dealer = {.next_rank = 1};
    for (uint32_t i = 0; i < config->scene_count; i++) {
        const struct scene_config *group = &config->scenes[i];
        const struct kind *kind = trp__registry_scene_kind(plan->code.registry, group->type.value);
        if (!kind || !is_for_configurations(kind)) {
            refuse_type(plan->code.registry, group->type.value, error);
            return trp__blame(group->type.origin, error);
        }
        add_scenes(plan, group, kind->type->key, &dealer);
    }
    return TRP_OK;
}

/* With a file on each node, an actor would wake elsewhere without its saves. */
static trp_status check_store(const struct plan *plan, trp_error *error)
{
    const struct config *config = &plan->config;
    const struct declarations *stored = &plan->code.registry->of[TRP__STORED];
    if (!config_is_elastic(config) || config_has_store(config) || !stored->count)
        return TRP_OK;
    return trp__fail(error, TRP_INVALID_ARGUMENT,
                     "%s: %s is stored, and with etcd all nodes must share one database; SQLite "
                     "cannot be that, so set store.url to PostgreSQL",
                     config->cluster.etcd.urls.origin, stored->all[0]->name);
}

static trp_status complete(struct plan *plan, const trp_module *linked, trp_error *error)
{
    TRP_TRY(trp__config_load(&plan->options, &plan->config, error));
    TRP_TRY(trp__secret_load(&plan->config, &plan->secret, error));
    TRP_TRY(trp__cluster_make_tls(&plan->config, plan->secret, &plan->link_tls, error));
    TRP_TRY(trp__code_load(&plan->code, &plan->config, linked, error));
    TRP_TRY(check_store(plan, error));
    TRP_TRY(place_scenes(plan, error));
    TRP_TRY(trp__gates_plan(plan, error));
    return trp__shared_load(plan->code.registry, &plan->config, &plan->config, error);
}

trp_status trp__plan_make(const trp_node_options *options, struct plan *plan, trp_error *error)
{
    *plan = (struct plan){};
    keep_options(plan, options);
    trp_status status = complete(plan, options->module, error);
    if (status != TRP_OK)
        trp__plan_free(plan);
    return status;
}

void trp__plan_free(struct plan *plan)
{
    for (uint32_t i = 0; i < plan->scene_count; i++)
        free(plan->scenes[i].name);
    free(plan->scenes);
    for (uint32_t i = 0; i < plan->far_scene_count; i++)
        free(plan->far_scenes[i].name);
    free(plan->far_scenes);
    trp__roster_release(plan->roster);
    trp__tls_release(plan->link_tls);
    trp__secret_free(plan->secret);
    trp__table_free(&plan->gate_routes);
    trp__tls_release(plan->tls);
    trp__code_free(&plan->code);
    trp__config_free(&plan->config);
    free_options(&plan->options);
}

static void print_scene(const struct plan *plan, const Troupe__SceneSpec *scene, const char *node,
                        FILE *out)
{
    const struct kind *kind = table_get(&plan->code.registry->kinds, scene->type);
    fprintf(out, "%-24s %-20s ", scene->name, kind->type->name);
    if (plan->config.cluster.node_count)
        fprintf(out, "%-12s ", node ?: "*");
    if (node)
        fprintf(out, "%u\n", scene->worker);
    else
        fputs("*\n", out);
}

static void print_scenes(const struct plan *plan, bool is_first, FILE *out)
{
    const struct config *config = &plan->config;
    bool is_elastic = config_is_elastic(config);
    for (uint32_t i = 0; is_elastic && is_first && i < plan->far_scene_count; i++)
        print_scene(plan, &plan->far_scenes[i], nullptr, out);
    for (uint32_t i = is_elastic ? plan->own_shard_count : 0; i < plan->scene_count; i++)
        print_scene(plan, &plan->scenes[i], config_node_name(config, plan->scenes[i].node), out);
}

static void print_headings(const struct cluster_config *cluster, FILE *out)
{
    if (!cluster->node_count) {
        fprintf(out, "%-24s %-20s %s\n", "SCENE", "TYPE", "WORKER");
        return;
    }
    fprintf(out, "%-24s %-20s %s\n", "NODE", "NUMBER", "ADDRESS");
    for (uint32_t i = 0; i < cluster->node_count; i++)
        fprintf(out, "%-24s %-20u %s\n", cluster->nodes[i].name, i,
                member_address(&cluster->nodes[i]) ?: "-");
    fprintf(out, "\n%-24s %-20s %-12s %s\n", "SCENE", "TYPE", "NODE", "WORKER");
}

static trp_status check_node(const trp_node_options *options, bool is_first, FILE *out,
                             trp_error *error)
{
    struct plan plan;
    TRP_TRY(trp__plan_make(options, &plan, error));
    if (is_first)
        print_headings(&plan.config.cluster, out);
    print_scenes(&plan, is_first, out);
    trp__plan_free(&plan);
    return TRP_OK;
}

trp_status trp_node_check(const trp_node_options *options, FILE *out, trp_error *error)
{
    struct config config;
    TRP_TRY(trp__config_load_any(options, &config, error));
    bool checks_all = !options->node && config.cluster.node_count;
    trp_status status = checks_all ? TRP_OK : check_node(options, true, out, error);
    for (uint32_t i = 0; checks_all && status == TRP_OK && i < config.cluster.node_count; i++) {
        trp_node_options for_one = *options;
        for_one.node = config.cluster.nodes[i].name;
        status = check_node(&for_one, i == 0, out, error);
    }
    trp__config_free(&config);
    return status;
}
