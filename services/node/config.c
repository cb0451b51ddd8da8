/* Troupe's keys. A new one is a field in config.h, a row here and a row in the manual. */
#include "services/node/config.h"

#include <libgen.h>
#include <string.h>
#include <sys/param.h>

#include "io/address.h"
#include "runtime/host.h"
#include "scheduler/base.h"
#include "scheduler/cpus.h"
#include "services/node/config_cluster.h"
#include "services/node/config_etcd.h"
#include "services/node/config_gate.h"
#include <troupe/scene.h>

enum {
    KIB = 1 << 10,
    MIB = 1 << 20,
    GIB = 1 << 30,
    WORKERS_MAX = 1024,
    SIMULATED_WORKERS = 2,
    SHARDS_MAX = 4096,
    SHARDS_PER_NODE = 8,
    ELASTIC_SHARDS = 32,
    DAY_MS = 86400000
};

static uint32_t usable_processors(const struct config *config)
{
    if (config->simulated)
        return SIMULATED_WORKERS;
    struct cpus cpus;
    trp__cpus_detect(&cpus);
    uint32_t usable = cpus.usable;
    trp__cpus_free(&cpus);
    return MIN(usable, WORKERS_MAX);
}

/* The nodes of a cluster must agree on it, whatever their machines. */
static uint32_t enough_shards(const struct config *config)
{
    if (!config->cluster.node_count)
        return config->workers;
    if (config_is_elastic(config))
        return ELASTIC_SHARDS;
    return MIN(SHARDS_PER_NODE * config->location_nodes.count, SHARDS_MAX);
}

/* Each pair of workers has a window, so the windows shrink as the pairs multiply. */
static uint32_t share_of_windows(const struct config *config)
{
    return MIN(MAX(128 * MIB / config->workers, 8 * MIB), 64 * MIB);
}

static trp_status read_address(const struct config_slot *slot)
{
    const struct config_text *address = slot->field;
    trp_error reason;
    TRP_TRY(trp__config_text.read(slot));
    if (address->value && trp__address_check(address->value, &reason) != TRP_OK)
        return trp__config_fault(slot->node, slot->error, "%s", reason.text);
    return TRP_OK;
}

/* A bare port is on loopback. */
static trp_status read_admin_address(const struct config_slot *slot)
{
    if (slot->absent || slot->node->kind != CONFIG_TEXT || !trp__is_port(slot->node->text))
        return read_address(slot);
    char address[ADDRESS_TEXT_BYTES];
    snprintf(address, sizeof address, "127.0.0.1:%s", slot->node->text);
    *(struct config_text *)slot->field =
        (struct config_text){must(strdup(address)), trp__config_origin(slot->node)};
    return TRP_OK;
}

static trp_status read_data_path(const struct config_slot *slot)
{
    if (!slot->absent || !slot->options->file)
        return trp__config_path.read(slot);
    char name[] = "data";
    struct config_node node = *slot->node;
    node.kind = CONFIG_TEXT;
    node.text = name;
    struct config_slot beside_file = trp__config_item(slot, &node, slot->field);
    return trp__config_path.read(&beside_file);
}

/* A folder that the file gives to all nodes holds one for each. */
static trp_status read_data(const struct config_slot *slot)
{
    struct config *config = slot->config;
    struct config_text *path = slot->field;
    TRP_TRY(read_data_path(slot));
    if (path->value && config->cluster.node_count && !slot->own && slot->node->file) {
        char *common = path->value;
        path->value = trp__path_from(common, config_node_name(config, config->cluster.self));
        config->has_node_subdirectory = true;
        free(common);
    }
    return TRP_OK;
}

static trp_status read_module(const struct config_slot *modules, const struct config_node *node)
{
    struct config_text *path = &modules->config->modules[modules->config->module_count++];
    struct config_slot slot = trp__config_item(modules, node, path);
    return trp__config_path.read(&slot);
}

static trp_status read_modules(const struct config_slot *slot)
{
    const struct config_node *list = slot->node;
    if (list->kind == CONFIG_MAP)
        return trp__config_expected(slot, "a list of files");
    slot->config->modules = must(calloc(MAX(list->child_count, 1), sizeof(struct config_text)));
    if (list->kind == CONFIG_TEXT)
        return read_module(slot, list);
    if (!list->first && !slot->options->module)
        return trp__config_fault(list, slot->error, "at least one module is required");
    for (const struct config_node *each = list->first; each; each = each->next)
        TRP_TRY(read_module(slot, each));
    return TRP_OK;
}

static void release_modules(const struct config_key *key, void *field)
{
    struct config *config = container_of(field, struct config, modules);
    for (uint32_t i = 0; i < config->module_count; i++)
        trp__config_path.release(key, &config->modules[i]);
    free(config->modules);
}

static trp_status read_worker(const struct config_slot *slot)
{
    int32_t *worker = slot->field;
    *worker = -1;
    if (slot->absent)
        return TRP_OK;
    TRP_TRY(trp__config_number.read(slot));
    const struct scene_config *group = container_of(worker, struct scene_config, worker);
    struct node_list used = group->nodes;
    if (!config_is_elastic(slot->config))
        used.count = MIN(used.count, group->count);
    if (node_list_has(&used, slot->config->cluster.self) &&
        (uint32_t)*worker >= slot->config->workers)
        return trp__config_fault(slot->node, slot->error,
                                 "there is no worker %d: they count from 0, and workers is %u",
                                 *worker, slot->config->workers);
    return TRP_OK;
}

static trp_status read_scene(const struct config_slot *scenes, const struct config_node *node)
{
    if (!trp__config_is_name(node->key))
        return trp__config_fault(node, scenes->error,
                                 "a scene's name is made of A to Z, a to z, 0 to 9, '_' and '-'");
    struct scene_config *scene = &scenes->config->scenes[scenes->config->scene_count++];
    scene->name = must(strdup(node->key));
    scene->node = node;
    scene->counted = trp__config_find(node, "count") != nullptr;
    struct config_slot slot = trp__config_item(scenes, node, scene);
    return trp__config_section.read(&slot);
}

static trp_status read_scenes(const struct config_slot *slot)
{
    const struct config_node *map = slot->node;
    if (map->kind == CONFIG_TEXT || map->kind == CONFIG_LIST)
        return trp__config_expected(slot, "scenes by name, as in \"lobby: { type: Lobby }\"");
    if (!map->first)
        return trp__config_fault(map, slot->error, "at least one scene is required");
    slot->config->scenes = must(calloc(map->child_count, sizeof(struct scene_config)));
    for (const struct config_node *each = map->first; each; each = each->next)
        TRP_TRY(read_scene(slot, each));
    return TRP_OK;
}

static void release_scenes(const struct config_key *key, void *field)
{
    struct config *config = container_of(field, struct config, scenes);
    for (uint32_t i = 0; i < config->scene_count; i++) {
        trp__config_section.release(key, &config->scenes[i]);
        free(config->scenes[i].name);
    }
    free(config->scenes);
}

static trp_status read_elsewhere(const struct config_slot *)
{
    return TRP_OK;
}

static const struct config_type address_type = {read_address, trp__config_release_text};
static const struct config_type admin_address_type = {read_admin_address, trp__config_release_text};
static const struct config_type data_type = {read_data, trp__config_release_text};
static const struct config_type modules_type = {read_modules, release_modules};
static const struct config_type scenes_type = {read_scenes, release_scenes};
static const struct config_type elsewhere_type = {read_elsewhere, nullptr};
static const struct config_type worker_type = {read_worker, nullptr};

static const struct config_choice io_kinds[] = {
    {"auto", IO_AUTO},
    {"uring", IO_URING},
    {"epoll", IO_EPOLL},
    {},
};

static const struct config_choice truths[] = {{"false", false}, {"true", true}, {}};

static const struct config_choice encryptions[] = {
    {"auto", ENCRYPT_AUTO},
    {"always", ENCRYPT_ALWAYS},
    {"never", ENCRYPT_NEVER},
    {},
};

static const struct config_choice log_levels[] = {
    {"info", TRP_INFO}, {"debug", TRP_DEBUG}, {"warning", TRP_WARNING}, {"error", TRP_ERROR}, {},
};

static const struct config_choice log_formats[] = {{"text", LOG_TEXT}, {"json", LOG_JSON}, {}};

#define SCENE(field) .offset = offsetof(struct scene_config, field)
#define NODE(field) .offset = offsetof(struct config, field)
#define NUMBER(least, most) .type = &trp__config_number, .min = (least), .max = (most)

static const struct config_key member_keys[] = {
    {"listen", .offset = offsetof(struct member_config, listen), .type = &address_type},
    {"address", .offset = offsetof(struct member_config, address), .type = &address_type},
    {"workers", .type = &elsewhere_type},
    {"data", .type = &elsewhere_type},
    {"admin", .type = &elsewhere_type},
    {},
};

static const struct config_key cluster_keys[] = {
    {"secret", NODE(cluster.secret), .type = &trp__config_text},
    {"secret_file", NODE(cluster.secret_file), .type = &trp__config_path},
    {"secret_env", NODE(cluster.secret_env), .type = &trp__config_text},
    {"encrypt", NODE(cluster.encrypt), .type = &trp__config_choice, .choices = encryptions},
    {"timeout_ms", NODE(cluster.timeout_ms), NUMBER(100, DAY_MS), .fallback = 3000},
    {"name", NODE(cluster.etcd.name), .type = &trp__config_cluster_name},
    {"lease_ms", NODE(cluster.etcd.lease_ms), NUMBER(10, DAY_MS), .fallback = 5000},
    {"etcd_ca", NODE(cluster.etcd.ca), .type = &trp__config_path},
    {"etcd_certificate", NODE(cluster.etcd.certificate), .type = &trp__config_path},
    {"etcd_key", NODE(cluster.etcd.key), .type = &trp__config_path},
    {"etcd_user", NODE(cluster.etcd.user), .type = &trp__config_text},
    {"etcd_password", NODE(cluster.etcd.password), .type = &trp__config_text},
    {"etcd_password_file", NODE(cluster.etcd.password_file), .type = &trp__config_path},
    {"etcd", NODE(cluster.etcd.urls), .type = &trp__config_etcd_urls},
    {},
};

static const struct config_key scene_keys[] = {
    {"type", SCENE(type), .type = &trp__config_text, .required = true},
    {"count", SCENE(count), NUMBER(1, 100000), .fallback = 1},
    {"tick_hz", SCENE(tick_hz), NUMBER(0, TRP_MAX_TICK_HZ), .fallback = TRP_DEFAULT_TICK_HZ},
    {"zone", SCENE(zone), NUMBER(0, UINT32_MAX)},
    {"node", SCENE(nodes), .type = &trp__config_node_list},
    {"worker", SCENE(worker), .type = &worker_type, .max = WORKERS_MAX - 1},
    {"settings", .type = &elsewhere_type},
    {},
};

static const struct config_key location_keys[] = {
    {"nodes", NODE(location_nodes), .type = &trp__config_node_list},
    {"shards", NODE(location_shards), NUMBER(1, SHARDS_MAX), .automatic = enough_shards},
    {"cache", NODE(location_cache), NUMBER(1, 1 << 30), .fallback = 262144},
    {},
};

static const struct config_key tls_keys[] = {
    {"listen", NODE(gate.addresses[ENTRANCE_TLS]), .type = &address_type},
    {"websocket", NODE(gate.addresses[ENTRANCE_TLS_WEBSOCKET]), .type = &address_type},
    {"certificate", NODE(gate.certificate), .type = &trp__config_path},
    {"key", NODE(gate.key), .type = &trp__config_path},
    {},
};

static const struct config_key gate_keys[] = {
    {"node", NODE(gate.nodes), .type = &trp__config_node_list},
    {"listen", NODE(gate.addresses[ENTRANCE_TCP]), .type = &address_type},
    {"websocket", NODE(gate.addresses[ENTRANCE_WEBSOCKET]), .type = &address_type},
    {"tls", .type = &trp__config_gate_tls, .keys = tls_keys},
    {"origins", NODE(gate.origins), .type = &trp__config_gate_origins},
    {"proxy_protocol", NODE(gate.proxy_protocol), .type = &trp__config_choice, .choices = truths},
    {"routes", NODE(gate.routes), .type = &trp__config_gate_routes},
    {"max_connections", NODE(gate.max_connections), NUMBER(1, 1 << 26),
     .automatic = trp__config_most_connections},
    {"max_frame_bytes", NODE(gate.max_frame_bytes), NUMBER(8, GIB), .fallback = 64 * KIB},
    {"max_unsent_bytes", NODE(gate.max_unsent_bytes), NUMBER(1, GIB), .fallback = 4 * MIB},
    {"max_calls", NODE(gate.max_calls), NUMBER(1, 1 << 20), .fallback = 1024},
    {"call_timeout_ms", NODE(gate.call_timeout_ms), NUMBER(1, DAY_MS), .fallback = 30000},
    {"login_timeout_ms", NODE(gate.login_timeout_ms), NUMBER(0, DAY_MS), .fallback = 5000},
    {"idle_timeout_ms", NODE(gate.idle_timeout_ms), NUMBER(0, DAY_MS), .fallback = 30000},
    {"stall_timeout_ms", NODE(gate.stall_timeout_ms), NUMBER(1, DAY_MS), .fallback = 120000},
    {"max_messages_per_second", NODE(gate.max_messages_per_second), NUMBER(0, 10000000)},
    {"resume_grace_ms", NODE(gate.resume_grace_ms), NUMBER(0, DAY_MS), .fallback = 30000},
    {"resume_bytes", NODE(gate.resume_bytes), NUMBER(16 * KIB, GIB), .fallback = MIB},
    {"ring_entries", NODE(gate.ring_entries), NUMBER(0, 32768)},
    {"receive_buffers", NODE(gate.receive_buffers), NUMBER(0, 32768)},
    {},
};

/* The value is never quoted, since it may hold a password. */
static trp_status read_store_url(const struct config_slot *slot)
{
    TRP_TRY(trp__config_text.read(slot));
    const char *url = ((struct config_text *)slot->field)->value;
    if (url && strstr(url, "postgresql://") != url && strstr(url, "postgres://") != url)
        return trp__config_fault(slot->node, slot->error, "expected a postgresql:// URL");
    if (url && !TROUPE_POSTGRES)
        return trp__config_fault(slot->node, slot->error, LEFT_OUT("POSTGRES"));
    if (url && !slot->config->data.value)
        return trp__config_fault(slot->node, slot->error,
                                 "a store needs `data` too, where its use is recorded");
    return TRP_OK;
}

static const struct config_type store_url_type = {.read = read_store_url,
                                                  .release = trp__config_release_text};

static const struct config_key store_keys[] = {
    {"node", NODE(store.node), .type = &trp__config_node_name},
    {"url", NODE(store.url), .type = &store_url_type},
    {"timeout_ms", NODE(store.timeout_ms), NUMBER(1, DAY_MS), .fallback = 5000},
    {"queue_bytes", NODE(store.queue_bytes), NUMBER(KIB, GIB), .fallback = 256 * MIB},
    {},
};

static const struct config_key limit_keys[] = {
    {"window_bytes", NODE(window_bytes), NUMBER(64 * KIB, GIB), .automatic = share_of_windows},
    {"backlog_bytes", NODE(backlog_bytes), NUMBER(KIB, GIB), .fallback = 4 * MIB},
    {"suspended", NODE(max_suspended), NUMBER(4, 1 << 24), .fallback = 16384},
    {"timers", NODE(max_timers), NUMBER(1, 1 << 30), .fallback = DEFAULT_MAX_TIMERS},
    {"owed_replies", NODE(max_owed), NUMBER(1, 1 << 30), .fallback = DEFAULT_MAX_OWED},
    {"stack_bytes", NODE(stack_bytes), NUMBER(128 * KIB, GIB), .fallback = 256 * KIB},
    {"slow_handler_ms", NODE(slow_handler_ms), NUMBER(0, DAY_MS), .fallback = 1000},
    {"shutdown_ms", NODE(shutdown_ms), NUMBER(0, DAY_MS), .fallback = 5000},
    {},
};

static const struct config_key admin_keys[] = {
    {"listen", NODE(admin_listen), .type = &admin_address_type},
    {},
};

static const struct config_key log_keys[] = {
    {"level", NODE(log_level), .type = &trp__config_choice, .choices = log_levels},
    {"format", NODE(log_format), .type = &trp__config_choice, .choices = log_formats},
    {},
};

/* Read in this order, so `nodes` and `workers` come before the keys that depend on them. */
static const struct config_key top_keys[] = {
    {"nodes", NODE(cluster), .type = &trp__config_nodes, .keys = member_keys},
    {"cluster", .type = &trp__config_section, .keys = cluster_keys},
    {"workers", NODE(workers), NUMBER(1, WORKERS_MAX), .automatic = usable_processors,
     .per_node = true},
    {"io", NODE(io), .type = &trp__config_choice, .choices = io_kinds},
    {"modules", NODE(modules), .type = &modules_type},
    {"data", NODE(data), .type = &data_type, .per_node = true},
    {"scenes", NODE(scenes), .type = &scenes_type, .keys = scene_keys},
    {"location", .type = &trp__config_section, .keys = location_keys},
    {"gate", .type = &trp__config_section, .keys = gate_keys},
    {"store", .type = &trp__config_section, .keys = store_keys},
    {"limits", .type = &trp__config_section, .keys = limit_keys},
    {"admin", .type = &trp__config_section, .keys = admin_keys, .per_node = true},
    {"log", .type = &trp__config_section, .keys = log_keys},
    {"settings", .type = &elsewhere_type},
    {},
};

static const struct config_key document = {.keys = top_keys};

static trp_status build_tree(const trp_node_options *options, struct config_node *root,
                             trp_error *error)
{
    if (!options->file == !options->text)
        return trp__fail(error, TRP_INVALID_ARGUMENT,
                         "a node's options need either `file` or `text`, and not both");
    if (options->file)
        TRP_TRY(trp__config_parse_file(root, options->file, error));
    else
        TRP_TRY(trp__config_parse(root, "<text>", options->text, strlen(options->text), error));
    for (const char *const *each = options->overrides; each && *each; each++)
        TRP_TRY(trp__config_override(root, *each, error));
    return TRP_OK;
}

static char *folder_of(const char *file)
{
    char *copy = must(strdup(file)), *folder = must(strdup(dirname(copy)));
    free(copy);
    return folder;
}

static void leave_out(struct config_text *setting)
{
    free(setting->value);
    setting->value = nullptr;
}

static void leave_out_the_gate(struct gate_config *gate)
{
    for (size_t i = 0; i < count_of(gate->addresses); i++)
        leave_out(&gate->addresses[i]);
    leave_out(&gate->certificate);
}

static void leave_out_the_outside(struct config *config)
{
    leave_out_the_gate(&config->gate);
    leave_out(&config->data);
    leave_out(&config->store.url);
    leave_out(&config->admin_listen);
}

static trp_status load(const trp_node_options *options, bool any_node, struct config *config,
                       trp_error *error)
{
    *config = (struct config){
        .tree = must(calloc(1, sizeof *config->tree)),
        .folder = folder_of(options->file ?: "."),
        .simulated = options->simulation,
        .any_node = any_node,
    };
    trp_status status = build_tree(options, config->tree, error);
    if (status == TRP_OK)
        status = trp__config_section.read(&(struct config_slot){
            .key = &document,
            .node = config->tree,
            .field = config,
            .config = config,
            .options = options,
            .error = error,
        });
    if (status != TRP_OK)
        trp__config_free(config);
    else if (config->simulated)
        leave_out_the_outside(config);
    else if (!node_list_has(&config->gate.nodes, config->cluster.self))
        leave_out_the_gate(&config->gate);
    return status;
}

trp_status trp__config_load(const trp_node_options *options, struct config *config,
                            trp_error *error)
{
    return load(options, false, config, error);
}

trp_status trp__config_load_any(const trp_node_options *options, struct config *config,
                                trp_error *error)
{
    return load(options, true, config, error);
}

void trp__config_free(struct config *config)
{
    trp__config_section.release(&document, config);
    if (config->tree)
        trp__config_clear(config->tree);
    free(config->tree);
    free(config->folder);
    *config = (struct config){};
}

char *trp__config_scene_name(const struct scene_config *group, uint32_t index)
{
    char *name;
    return must(asprintf(&name, group->counted ? "%s.%u" : "%s", group->name, index) < 0 ? nullptr
                                                                                         : name);
}

char *trp__path_from(const char *folder, const char *path)
{
    char *whole;
    if (path[0] == '/')
        return must(strdup(path));
    return must(asprintf(&whole, "%s/%s", folder, path) < 0 ? nullptr : whole);
}

trp_status trp__blame(const char *place, trp_error *error)
{
    trp_error cause = *error;
    return trp__fail(error, TRP_INVALID_ARGUMENT, "%s: %s", place, cause.text);
}
