/* Stops a node, however far its start has come: the gate, the mail, the scenes, the store, the
 * links, the workers. */
#include <inttypes.h>
#include <unistd.h>

#include "runtime/network.h"
#include "services/admin/control.h"
#include "services/admin/observer.h"
#include "services/admin/reloader.h"
#include "services/cluster/cluster.h"
#include "services/elastic/membership.h"
#include "services/elastic/steward.h"
#include "services/gate/gate.h"
#include "services/node/gates.h"
#include "services/node/node.h"
#include "services/node/store_ids.h"
#include "services/store/clerk.h"
#include "services/store/committer.h"

enum {
    DRAIN_PAUSE_US = 500
};

static trp_status stop_reading(void *gate, void *)
{
    trp__gate_stop_reading(gate);
    return TRP_OK;
}

static trp_status close_gate(void *gate, void *)
{
    trp__gate_close(gate);
    return TRP_OK;
}

/* Each stream gives up on its own after a while. */
static trp_status await_goodbyes(void *gate, void *)
{
    const struct io *io = ((trp_gate *)gate)->io;
    while (io && trp__io_stream_count(io) > trp__cluster_lane_count(node_here()->cluster))
        TRP_TRY(trp_sleep_ms(1));
    return TRP_OK;
}

static struct committer_tally store_tally(const trp_node *node)
{
    return node->committer ? trp__committer_tally(node->committer) : (struct committer_tally){};
}

/* Until no mail is left and nothing waits for the store. Returns false if the time is up first. */
static bool drain(trp_node *node, uint64_t deadline_ns)
{
    const struct clock *clock = node->host->clock;
    for (;; usleep(DRAIN_PAUSE_US)) {
        uint64_t answered = store_tally(node).answered;
        uint64_t left_ns = deadline_ns - MIN(deadline_ns, clock->now_ns(clock));
        if (trp__host_drain(node->host, left_ns) && store_tally(node).asked == answered)
            return true;
        if (left_ns == 0)
            return false;
    }
}

static void drain_and_close_gates(trp_node *node)
{
    const struct clock *clock = node->host->clock;
    uint32_t shutdown_ms = node->plan.config.shutdown_ms;
    uint64_t deadline_ns = ns_after(clock->now_ns(clock), ns_from_ms(shutdown_ms));
    /* Clients get the answers to what was accepted, and then actors hear of the disconnects. */
    if (trp__gates_run(node, stop_reading, nullptr) == TRP_OK)
        drain(node, deadline_ns);
    bool gates_closed = trp__gates_run(node, close_gate, nullptr) == TRP_OK;
    if (!drain(node, deadline_ns))
        trp__log(node->log, TRP_WARNING, "mail is still flowing after %u ms; stopping anyway",
                 shutdown_ms);
    if (gates_closed)
        trp__gates_run(node, await_goodbyes, nullptr);
}

static void close_admin_interfaces(trp_node *node)
{
    if (node->control)
        trp__control_close(node->control);
    trp__admin_close(node);
}

static void stop_without_workers(trp_node *node)
{
    close_admin_interfaces(node);
    if (node->committer)
        trp__committer_stop(node->committer, 0);
    trp__store_ids_free(node->store_ids);
}

/* `status` answers for as long as there are workers to look at. Returns how many entities could not
 * be saved since the node started. */
static uint64_t stop_workers(trp_node *node)
{
    uint64_t lost = 0;
    if (node->membership)
        trp__steward_stop(node);
    node->state = NODE_STOPPING;
    trp__clerk_give_notice(node);
    trp__reloader_stop(node->reloader);
    trp__host_refuse_moves(node->host);
    drain_and_close_gates(node);
    trp__host_end_scenes(node->host);
    if (node->committer) {
        trp__clerk_serve_leavers(node);
        lost = trp__committer_stop(node->committer, node->plan.config.shutdown_ms);
    }
    trp__store_ids_free(node->store_ids);
    if (node->membership)
        trp__membership_unfollow(node->membership);
    if (node->simulation) {
        trp__network_flush(node->host);
        trp__network_disconnect(node->host);
    }
    if (node->cluster)
        trp__cluster_stop(node->cluster);
    close_admin_interfaces(node);
    trp__membership_end(node->membership);
    node->membership = nullptr;
    trp__host_stop(node->host);
    trp__observer_free(node->observer);
    trp__reloader_free(node->reloader);
    return lost;
}

trp_status trp_node_stop(trp_node *node)
{
    uint64_t lost = 0;
    if (node->host)
        lost = stop_workers(node);
    else
        stop_without_workers(node);
    if (lost)
        trp__log(node->log, TRP_ERROR, "stopped with %" PRIu64 " %s not saved", lost,
                 lost == 1 ? "entity" : "entities");
    trp__membership_end(node->membership);
    trp__gates_unbind(node);
    trp__committer_free(node->committer);
    trp__cluster_free(node->cluster);
    trp__data_folder_close(&node->data);
    trp__log_close(node->log);
    trp__plan_free(&node->plan);
    if (node->control)
        trp__control_free(node->control, !lost);
    free(node->ios);
    free(node->scenes);
    free(node);
    return lost ? TRP_FAILED : TRP_OK;
}
