/* The YAML file, read and checked, with every default filled in. */
#pragma once

#include "io/io.h"
#include "scheduler/log.h"
#include "services/node/config_tree.h"
#include <troupe/node.h>

/* A text value, and where it was written, so that a later fault can point at it. */
struct config_text {
    char *value;  /* Null if absent. */
    char *origin; /* "world.yaml:7: gate.listen" or "--set gate.listen". */
};

enum {
    MAX_NODES = 4094, /* Generated ids have 12 bits for a node's number plus one. */
    SECRET_BYTES_MAX = 1024,
    NODE_NAME_BYTES_MAX = 64,
    MEMBER_ADDRESS_BYTES = 264, /* The longest name of a host, and a port. */
    /* Node numbers in an elastic cluster. The last is nobody's, and stands for any. */
    SEAT_COUNT = 256,
};

struct member_config {
    const char *name; /* In the tree. */
    struct config_text listen, address;
};

/* Where the other nodes dial it. */
static inline const char *member_address(const struct member_config *member)
{
    return member->address.value ?: member->listen.value;
}

enum encryption {
    ENCRYPT_AUTO,
    ENCRYPT_ALWAYS,
    ENCRYPT_NEVER,
};

struct etcd_config {
    struct config_text urls; /* With commas between them. Absent without etcd. */
    struct config_text name; /* The cluster's, with which all its keys begin. */
    struct config_text ca, certificate, key;
    struct config_text user, password, password_file;
    uint32_t lease_ms;
};

struct cluster_config {
    struct member_config *nodes;         /* By number. */
    uint32_t node_count, self;           /* Both 0 without a cluster. */
    const struct config_node *own_entry; /* Under `nodes`, or null. */
    struct config_text secret, secret_file, secret_env;
    enum encryption encrypt;
    uint32_t timeout_ms;
    struct etcd_config etcd;
};

struct secret {
    size_t size;
    uint8_t bytes[SECRET_BYTES_MAX + 1];
};

/* Never empty: without a cluster it holds 0. */
struct node_list {
    uint32_t *numbers;
    uint32_t count;
};

static inline bool node_list_has(const struct node_list *list, uint32_t number)
{
    for (uint32_t i = 0; i < list->count; i++)
        if (list->numbers[i] == number)
            return true;
    return false;
}

/* The node that gets the scene with this index, of a group that is dealt over the list. */
static inline uint32_t node_list_deal(const struct node_list *list, uint32_t index)
{
    return list->numbers[index % list->count];
}

struct scene_config {
    char *name; /* With `count`, the scenes are NAME.0, NAME.1 and so on. */
    struct config_text type;
    bool counted;
    uint32_t count;
    uint32_t tick_hz;
    uint32_t zone;
    struct node_list nodes;
    int32_t worker;                 /* -1 for any. */
    const struct config_node *node; /* Its entry in the tree. */
};

/* The ways in which a client can connect. Each has a port of its own. */
enum entrance {
    ENTRANCE_TCP,
    ENTRANCE_WEBSOCKET,
    ENTRANCE_TLS,
    ENTRANCE_TLS_WEBSOCKET,
    ENTRANCE_COUNT,
};

struct gate_route {
    struct config_text message; /* Its full name, or its opcode. */
    char *scene;
};

struct gate_routes {
    struct gate_route *all;
    uint32_t count;
};

struct gate_config {
    struct node_list nodes;
    struct config_text addresses[ENTRANCE_COUNT];
    struct config_text certificate, key;
    char **origins; /* Ends with null. */
    struct gate_routes routes;
    int proxy_protocol;
    uint32_t max_connections;
    uint32_t max_frame_bytes;
    uint32_t max_unsent_bytes;
    uint32_t max_calls;
    uint32_t call_timeout_ms;
    uint32_t stall_timeout_ms;
    uint32_t resume_bytes;
    /* 0 turns these four off. */
    uint32_t max_messages_per_second, login_timeout_ms, idle_timeout_ms, resume_grace_ms;
    uint32_t ring_entries; /* These two are 0 for the defaults of io/. */
    uint32_t receive_buffers;
};

static inline bool gate_is_configured(const struct gate_config *gate)
{
    for (enum entrance entrance = 0; entrance < ENTRANCE_COUNT; entrance++)
        if (gate->addresses[entrance].value)
            return true;
    return false;
}

struct store_config {
    uint32_t node;
    struct config_text url; /* Absent for SQLite. */
    uint32_t timeout_ms;
    uint32_t queue_bytes;
};

struct config {
    struct config_node *tree; /* Kept for `settings`, which only the modules can check. */
    bool simulated;
    bool any_node; /* If the options name no node, the first will do. */
    char *folder;
    struct cluster_config cluster;
    uint32_t workers;
    enum io_kind io;
    struct config_text *modules; /* Paths, here and in `data`, are ready to open. */
    uint32_t module_count;
    struct config_text data;
    bool has_node_subdirectory; /* `data` is the configured path plus the node's name. */
    struct scene_config *scenes;
    uint32_t scene_count;
    struct node_list location_nodes;
    uint32_t location_shards;
    uint32_t location_cache;
    struct gate_config gate;
    struct store_config store;
    uint32_t window_bytes;
    uint32_t backlog_bytes;
    uint32_t max_suspended;
    uint32_t stack_bytes;
    uint32_t max_timers, max_owed;
    uint32_t slow_handler_ms;
    uint32_t shutdown_ms;
    struct config_text admin_listen;
    trp_log_level log_level;
    enum log_format log_format;
};

/* `options->file` must outlive `config`. Returns TRP_INVALID_ARGUMENT with "file:line: key: what is
 * wrong", and nothing to free. */
TRP_CHECKED trp_status trp__config_load(const trp_node_options *options, struct config *config,
                                        trp_error *error);
/* The same, but the options need not name a node: without one, it is read for the first. */
TRP_CHECKED trp_status trp__config_load_any(const trp_node_options *options, struct config *config,
                                            trp_error *error);
void trp__config_free(struct config *config);

static inline const char *config_node_name(const struct config *config, uint32_t number)
{
    return config->cluster.node_count ? config->cluster.nodes[number].name : "local";
}

/* The caller frees what these two return. */
char *trp__config_scene_name(const struct scene_config *group, uint32_t index);
/* `path`, starting from `folder` unless it is absolute. */
char *trp__path_from(const char *folder, const char *path);

/* Puts a place, such as an origin, before the text of `error`. Returns TRP_INVALID_ARGUMENT. */
trp_status trp__blame(const char *place, trp_error *error);

/* Whether nodes come and go through etcd. `cluster.self` and the numbers in a node_list are then
 * only places in the file. */
static inline bool config_is_elastic(const struct config *config)
{
    return config->cluster.etcd.urls.value;
}

static inline bool config_has_store(const struct config *config)
{
    return config->simulated ||
           (config_is_elastic(config) ? config->store.url.value : config->data.value);
}

/* Whether it is another node's SQLite. */
static inline bool config_store_is_elsewhere(const struct config *config)
{
    return !config->store.url.value && !config_is_elastic(config) &&
           config->store.node != config->cluster.self;
}
