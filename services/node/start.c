/* Starts a node: the files and ports, the workers, the services, the scenes, the gate. */
#include <sys/stat.h>
#include <unistd.h>

#include "runtime/network.h"
#include "runtime/scene.h"
#include "scheduler/thread.h"
#include "services/admin/control.h"
#include "services/admin/observer.h"
#include "services/admin/reloader.h"
#include "services/cluster/cluster.h"
#include "services/elastic/membership.h"
#include "services/elastic/steward.h"
#include "services/node/gates.h"
#include "services/node/node.h"
#include "services/node/store_ids.h"
#include "services/node/store_marker.h"
#include "services/store/committer.h"

/* A killed node's ring lets go of its port and files a little late. */
enum {
    BUSY_TRIES = 50,
    BUSY_PAUSE_US = 20000
};

static trp_status open_data_once(trp_node *node, const struct config_text *path, trp_error *error)
{
    node->data.node = node->plan.config.cluster.self;
    return trp__data_folder_open(path->value, &node->data, !config_is_elastic(&node->plan.config),
                                 error);
}

static trp_status open_cluster_once(trp_node *node, const struct config_text *, trp_error *error)
{
    return trp__cluster_open(&node->plan, node->log, &node->cluster, error);
}

trp_status trp__node_acquire(trp_node *node, const struct config_text *setting,
                             node_attempt *attempt, trp_error *error)
{
    if (!setting->value)
        return TRP_OK;
    trp_status status = attempt(node, setting, error);
    for (int i = 0; i < BUSY_TRIES && status == TRP_ALREADY_EXISTS; i++) {
        usleep(BUSY_PAUSE_US);
        status = attempt(node, setting, error);
    }
    if (status == TRP_OK)
        return TRP_OK;
    trp__blame(setting->origin, error);
    /* A host name that does not resolve may do so later. */
    return status == TRP_UNREACHABLE || status == TRP_NOT_FOUND ? TRP_UNREACHABLE
                                                                : TRP_INVALID_ARGUMENT;
}

static trp_status open_data_directory(trp_node *node, void *, trp_error *error)
{
    return trp__node_acquire(node, &node->plan.config.data, open_data_once, error);
}

static trp_status reserve_ids_once(trp_node *node, const struct config_text *path, trp_error *error)
{
    return trp__data_folder_reserve_ids(path->value, &node->data, &node->ids, error);
}

static trp_status reserve_local_ids(trp_node *node, void *, trp_error *error)
{
    return trp__node_acquire(node, &node->plan.config.data, reserve_ids_once, error);
}

static trp_status join_membership(trp_node *node, void *host_options, trp_error *error)
{
    const trp_simulation *simulation = node->plan.options.simulation;
    return trp__membership_join(node, simulation ? simulation->beside : nullptr, host_options,
                                &node->membership, error);
}

static struct poller *open_poller(void *context, uint32_t worker)
{
    trp_node *node = context;
    const struct config *config = &node->plan.config;
    struct worker_io *own = &node->ios[worker];
    trp__thread_unblock_signals(); /* This is the first call on the worker's thread. */
    struct io_options options = {
        .kind = config->io,
        .ring_entries = config->gate.ring_entries,
        .buffer_count = config->gate.receive_buffers,
    };
    if (trp__io_create(&options, &own->io, &own->error) != TRP_OK)
        return nullptr;
    if (node->cluster)
        trp__cluster_use_io(node->cluster, worker, own->io);
    return trp__io_poller(own->io);
}

static void close_poller(void *context, uint32_t worker)
{
    trp__io_destroy(((trp_node *)context)->ios[worker].io);
}

static struct simulation *simulation_for(const trp_node_options *options)
{
    const trp_simulation *wanted = options->simulation;
    return !wanted          ? nullptr
           : wanted->beside ? wanted->beside->host->simulation
                            : trp__simulation_create(wanted);
}

static trp_status start_workers(trp_node *node, const trp_node_options *options,
                                bool reserves_in_store, trp_error *error)
{
    const struct config *config = &node->plan.config;
    node->ios = must(calloc(config->workers, sizeof *node->ios));

    struct host_options host = {
        .workers = config->workers,
        .node_name = config_node_name(config, config->cluster.self),
        .node = config->cluster.self,
        .node_count = config->cluster.node_count,
        .run = random_bits(node->simulation) | 1,
        .roster = node->plan.roster,
        .carrier = node->cluster ? trp__cluster_carrier(node->cluster) : nullptr,
        .registry = node->plan.code.registry,
        .log = node->log,
        .ids = &node->ids,
        .shard_count = config->location_shards,
        .route_capacity = config->location_cache,
        .window_bytes = config->window_bytes,
        .backlog_bytes = config->backlog_bytes,
        .max_suspended = config->max_suspended,
        .stack_bytes = config->stack_bytes,
        .max_timers = config->max_timers,
        .max_owed = config->max_owed,
        .slow_handler_ms = config->slow_handler_ms,
        .first_generation = options->first_generation,
        .simulation = node->simulation,
        .open_poller = open_poller,
        .close_poller = close_poller,
        .context = node,
    };
    TRP_TRY(trp__node_retry_step(
        node, config_is_elastic(config) ? join_membership : reserve_local_ids, &host, error));
    node->ids.node = host.node;
    if (reserves_in_store)
        node->store_ids = trp__store_ids_create(node);
    else if (config_store_is_elsewhere(config) && node->ids.reserve)
        /* It cannot tell whether a store exists, with ids from a data directory that it has lost.
         */
        node->ids.block.next += random_bits(nullptr) % (IDS_PER_BLOCK / 2);
    node->started_ns = trp__monotonic_clock.now_ns(&trp__monotonic_clock);
    node->host = trp__host_start(&host);
    /* With no data folder to remember them, it must not repeat those of an earlier run. */
    if (config->cluster.node_count && !node->ids.reserve)
        node->ids.block.next = node->host ? node->host->first_place % (ID_COUNTER_END / 2) : 0;
    if (options->simulation)
        return TRP_OK;
    uint32_t on_epoll = 0;
    for (uint32_t i = 0; i < config->workers; i++) {
        if (node->host)
            on_epoll += trp__io_kind(node->ios[i].io) == IO_EPOLL;
        else if (node->ios[i].error.text[0])
            return trp__fail(error, TRP_FAILED, "%s", node->ios[i].error.text);
    }
    if (on_epoll && config->io == IO_AUTO)
        trp__log(node->log, TRP_INFO, "io_uring was refused, so %u of %u workers use epoll",
                 on_epoll, config->workers);
    return TRP_OK;
}

static trp_status fail_scene(trp_node *node, uint32_t scene, const char *step, trp_status status)
{
    return trp__fail(node->start_error, TRP_FAILED, "the scene %s failed to %s: %s (%d)",
                     node->plan.scenes[scene].name, step, trp_status_text(status), (int)status);
}

/* Both run on the first worker. */
static trp_status open_scenes(void *, void *argument)
{
    struct runtime *runtime = runtime_here();
    trp_node *node = argument;
    const struct plan *plan = &node->plan;
    for (uint32_t i = 0; i < plan->scene_count; i++) {
        trp_status status = trp__scene_open(runtime, &plan->scenes[i], &node->scenes[i]);
        if (status != TRP_OK)
            return fail_scene(node, i, "open", status);
        if (i < plan->own_shard_count)
            node->host->shards[plan->scenes[i].index] = node->scenes[i];
    }
    for (uint32_t i = 0; i < plan->far_scene_count; i++)
        trp__scene_list(
            runtime, &plan->far_scenes[i],
            (trp_instance){place_unheard_of(plan->far_scenes[i].node), plan->far_scenes[i].rank});
    trp_status status = trp__scenes_sync(runtime);
    if (status != TRP_OK)
        return trp__fail(node->start_error, TRP_FAILED, "a worker is stuck: %s",
                         trp_status_text(status));
    if (node->host->simulation)
        trp__network_connect(node->host);
    return TRP_OK;
}

static trp_status start_scenes(void *, void *argument)
{
    trp_node *node = argument;
    if (node->cluster) /* To learn the scenes of the nodes that are in contact. */
        (void)!trp__scenes_sync(runtime_here());
    for (uint32_t i = 0; i < node->plan.scene_count; i++) {
        trp_status status = trp__scene_start(runtime_here(), node->scenes[i]);
        if (status != TRP_OK)
            return fail_scene(node, i, "start", status);
    }
    return TRP_OK;
}

/* On a worker, whose registry no reload can free. */
static trp_status find_start_handler(void *, void *argument)
{
    const struct plan *plan = argument;
    const struct registry *registry = runtime_here()->registry;
    for (uint32_t i = plan->first_configured; i < plan->scene_count; i++) {
        const struct kind *kind = table_get(&registry->kinds, plan->scenes[i].type);
        if (kind_has_start_handler(registry, kind))
            return TRP_OK;
    }
    return TRP_NOT_FOUND;
}

/* A start handler may need the other nodes, and fails this one if it cannot reach them. */
static trp_status join_cluster(trp_node *node, trp_error *error)
{
    if (node->cluster)
        TRP_TRY(trp__cluster_start(node->cluster, node->host, error));
    if (node->membership)
        return trp__steward_start(node, error);
    if (node->cluster &&
        trp__host_run(node->host, node->host->roots[0], find_start_handler, &node->plan) == TRP_OK)
        trp__cluster_await_all(node->cluster, AWAIT_NODES_MS);
    return TRP_OK;
}

static trp_status start_committer(trp_node *node, void *open_flags, trp_error *error)
{
    trp_status status = trp__committer_start(&node->plan.config, node->log, node->simulation,
                                             *(unsigned *)open_flags, &node->committer, error);
    if (status == TRP_INVALID_ARGUMENT)
        trp__store_marker_add_advice(node, error);
    return status == TRP_FAILED ? TRP_UNREACHABLE : status;
}

/* A node that stores nothing makes no file, until a reload brings a type that does. */
static trp_status start_store(trp_node *node, bool *reserves_in_store, trp_error *error)
{
    unsigned open_flags;
    if (!config_has_store(&node->plan.config))
        return TRP_OK;
    TRP_TRY(trp__store_marker_check(node, &open_flags, error));
    *reserves_in_store = open_flags & STORE_OPEN_NOW && !node->simulation;
    return trp__node_retry_step(node, start_committer, &open_flags, error);
}

static void warn_of_readable_secrets(const trp_node *node)
{
    const struct config *config = &node->plan.config;
    const struct config_text *paths[] = {&config->cluster.secret_file, &config->gate.key,
                                         &config->cluster.etcd.key,
                                         &config->cluster.etcd.password_file};
    for (size_t i = 0; i < count_of(paths); i++) {
        struct stat file;
        if (paths[i]->value && stat(paths[i]->value, &file) == 0 && file.st_mode & S_IROTH)
            trp__log(node->log, TRP_WARNING, "%s: %s is world-readable; run chmod o-r on it",
                     paths[i]->origin, paths[i]->value);
    }
}

static void log_start(const trp_node *node)
{
    uint32_t scenes = node->plan.scene_count - node->plan.first_configured;
    uint32_t workers = node->plan.config.workers;
    if (node->membership)
        trp__log(node->log, TRP_INFO, "joined the cluster as number %u, with %u worker%s",
                 node->host->options.node, workers, workers == 1 ? "" : "s");
    else
        trp__log(node->log, TRP_INFO, "started %u scene%s on %u worker%s", scenes,
                 scenes == 1 ? "" : "s", workers, workers == 1 ? "" : "s");
}

static trp_status bind_ports(trp_node *node, trp_error *error)
{
    const struct cluster_config *cluster = &node->plan.config.cluster;
    TRP_TRY(trp__gates_bind(node, error));
    TRP_TRY(trp__admin_bind(node, error));
    return node->plan.secret ? trp__node_acquire(node, &cluster->nodes[cluster->self].listen,
                                                 open_cluster_once, error)
                             : TRP_OK;
}

/* The admin port and the control socket come early, so that they answer during any retries. Local
 * ids come after the store, so that a node which fails for lack of it uses none up. */
static trp_status start(trp_node *node, const trp_node_options *options, trp_error *error)
{
    const struct config *config = &node->plan.config;
    trp__raise_descriptor_limit();
    trp_status status = bind_ports(node, error);
    if (status != TRP_OK)
        return status == TRP_UNREACHABLE ? TRP_FAILED : status;
    TRP_TRY(trp__admin_serve(node, error));
    TRP_TRY(trp__node_retry_step(node, open_data_directory, nullptr, error));
    if (config->data.value)
        (void)!trp__control_open(node, error);
    node->simulation = simulation_for(options);
    bool reserves_in_store = false, is_store_remote = config_store_is_elsewhere(config);
    TRP_TRY(start_store(node, &reserves_in_store, error));
    TRP_TRY(start_workers(node, options, reserves_in_store, error));
    if (node->committer)
        trp__committer_attach(node->committer, node->host, node->membership);
    node->reloader = trp__reloader_start(node);
    node->observer = trp__observer_create(node);
    if (reserves_in_store && !is_store_remote)
        trp__store_ids_start(node->store_ids);
    node->has_workers = true;
    /* The disk may have been full before. Some file systems hold no sockets at all, and a node can
     * run without one. */
    if (config->data.value && !node->control && trp__control_open(node, error) != TRP_OK)
        trp__log(node->log, TRP_WARNING, "%s; troupe ctl will not work", error->text);
    warn_of_readable_secrets(node);
    node->start_error = error;
    TRP_TRY(trp__host_run(node->host, node->host->roots[0], open_scenes, node));
    TRP_TRY(join_cluster(node, error));
    if (reserves_in_store && is_store_remote)
        trp__store_ids_start(node->store_ids);
    TRP_TRY(trp__host_run(node->host, node->host->roots[0], start_scenes, node));
    log_start(node);
    TRP_TRY(trp__gates_open(node, error));
    node->state = NODE_RUNNING;
    return TRP_OK;
}

trp_status trp_node_start(const trp_node_options *options, trp_node **started, trp_error *error)
{
    trp_node *node = must(malloc(sizeof *node));
    *node = (trp_node){
        .data.fd = -1,
        .admin.listener = -1,
        .ids = {PTHREAD_MUTEX_INITIALIZER, .block.end = ID_COUNTER_END},
        .retry.lock = PTHREAD_MUTEX_INITIALIZER,
    };
    trp_status status = trp__plan_make(options, &node->plan, error);
    if (status != TRP_OK) {
        free(node);
        return status;
    }
    node->scenes = must(calloc(node->plan.scene_count, sizeof *node->scenes));
    node->log = trp__log_open(node->plan.config.log_level, node->plan.config.log_format,
                              options->log, options->log_context);
    status = start(node, options, error);
    if (status == TRP_OK)
        *started = node;
    else
        trp_node_stop(node);
    return status;
}
