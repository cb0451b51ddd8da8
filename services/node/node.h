/* A running node, as its own services see it. */
#pragma once

#include <stdatomic.h>

#include "runtime/host.h"
#include "services/admin/http.h"
#include "services/gate/site.h"
#include "services/node/data_folder.h"
#include "services/node/plan.h"
#include "services/node/retry.h"

enum node_state {
    NODE_STARTING,
    NODE_RUNNING,
    NODE_STOPPING,
};

struct worker_io {
    struct io *io;
    trp_error error;
};

/* While workers run, only the atomic fields, `plan.code` and `store_ids` change. The last two
 * belong to the reloader's thread. Of the atomic ones, only `has_workers` publishes other data. */
struct trp_node {
    struct plan plan;
    struct log *log;
    struct data_folder data;
    struct id_source ids;
    struct store_ids *store_ids; /* Null unless ids are reserved in the store. */
    struct start_retry retry;
    struct gate_site gate_site;
    struct worker_io *ios;
    struct host *host;
    struct simulation *simulation; /* Or null. */
    struct membership *membership; /* Null unless its cluster is elastic. */
    struct cluster *cluster;       /* Null unless it has links to other nodes. */
    struct reloader *reloader;
    struct committer *committer;    /* The store's. Null if there is no data folder. */
    struct control_socket *control; /* Null if there is no socket. */
    struct observer *observer;
    struct admin_port admin;
    trp_instance *scenes; /* As in the plan. */
    trp_error *start_error;
    uint64_t started_ns;
    _Atomic enum node_state state;
    /* The control socket and the admin port serve before this is set, but must leave `host`,
     * `membership`, `committer`, `reloader`, `observer` and `started_ns` alone until then. */
    atomic_bool has_workers;
    atomic_bool is_draining; /* Set when a drain begins, and never cleared. */
    _Atomic uint64_t reloads;
};

/* On one of its workers. */
static inline trp_node *node_here(void)
{
    return runtime_here()->host->options.context;
}

/* Takes the port or folder that `setting` names, if any, and tries again for a while if it is busy.
 * Returns TRP_UNREACHABLE for a transient error, and TRP_INVALID_ARGUMENT for any other. */
typedef trp_status node_attempt(trp_node *node, const struct config_text *setting,
                                trp_error *error);
TRP_CHECKED trp_status trp__node_acquire(trp_node *node, const struct config_text *setting,
                                         node_attempt *attempt, trp_error *error);

/* One whole reload, for the reloader's thread. `file` is as for trp_reload. */
TRP_CHECKED trp_status trp__node_reload(trp_node *node, const char *file,
                                        trp_reload_report *report);
