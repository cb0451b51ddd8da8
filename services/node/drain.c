/* Emptying a node, so that it can stop and nobody notices. */
#include "services/node/drain.h"

#include "runtime/call.h"
#include "runtime/drain.h"
#include "runtime/root.h"
#include "services/elastic/steward.h"
#include "services/node/outlast.h"

enum {
    NEWS_PAUSE_MS = 10
};

/* The module's scenes on this worker, in the arena. It ends with zero. */
static trp_instance *list_scenes(struct runtime *runtime)
{
    size_t count = 0;
    LIST_EACH(link, &runtime->scenes)
        count++;
    trp_instance *scenes = trp_alloc((count + 1) * sizeof *scenes), *next = scenes;
    LIST_EACH(link, &runtime->scenes) {
        const struct entity *root = container_of(link, struct scene, link)->root;
        if (root && !kind_is_builtin(root->store->kind))
            *next++ = entity_instance(runtime, root);
    }
    *next = (trp_instance){};
    return scenes;
}

static trp_status vacate(trp_root *, const Troupe__Vacate *, Troupe__Vacated *vacated)
{
    struct runtime *runtime = runtime_here();
    for (const trp_instance *scene = list_scenes(runtime); scene->place; scene++) {
        trp_status status = trp__scene_drain_for(DRAIN_OFF_NODE, *scene, (trp_wait_options){});
        const struct entity *root = slots_find(&runtime->slots, scene->handle);
        if (status != TRP_OK && root) {
            vacated->status = status;
            vacated->scene = trp_format("%s", root->store->scene->info.name);
            break;
        }
    }
    return TRP_OK;
}
TRP_HANDLER(trp_root, Troupe__Vacate, vacate);

static trp_status vacate_all(struct runtime *runtime, trp_error *error)
{
    for (uint32_t i = 0; i < runtime->host->options.workers; i++) {
        Troupe__Vacated vacated;
        TRP_TRY(call_from(runtime, first_root(runtime), runtime->host->roots[i],
                          &(Troupe__Vacate){}, &vacated, NEVER));
        if (vacated.status != TRP_OK)
            return trp__fail(error, vacated.status, "the actors of the scene %s cannot leave: %s",
                             vacated.scene,
                             vacated.status == TRP_UNREACHABLE
                                 ? "no scene of its type on another node is in reach"
                                 : trp_status_text(vacated.status));
    }
    return TRP_OK;
}

static bool has_shard_at(const struct runtime *runtime, uint32_t node)
{
    for (uint32_t i = 0; i < runtime->host->options.shard_count; i++)
        if (runtime->roster->shards[i].node == node)
            return true;
    return false;
}

/* Mail on a cached route would otherwise still come here to be bounced, and be lost at the stop. So
 * would the look-ups of a worker that has yet to hear where the shards have gone. */
static trp_status shun(trp_root *, const Troupe__Shun *)
{
    struct runtime *runtime = runtime_here();
    uint32_t node = place_node(trp_sender().place);
    uint64_t end_ns = trp_now_ns() + DEFAULT_TIMEOUT_NS;
    while (runtime->roster->serial && has_shard_at(runtime, node))
        TRP_TRY(trp_now_ns() < end_ns ? trp_sleep_ms(NEWS_PAUSE_MS) : TRP_TIMED_OUT);
    return trp__routes_shun_node(runtime, node);
}
TRP_HANDLER(trp_root, Troupe__Shun, shun);

static bool has_contact(const struct runtime *runtime)
{
    for (uint32_t node = 0; node < runtime->host->options.node_count; node++)
        if (runtime->contacts[node])
            return true;
    return false;
}

trp_status trp__node_invalidate_routes(struct runtime *runtime)
{
    TRP_TRY(trp__roots_call_far(runtime, &Troupe__Shun__type, &(Troupe__Shun){}));
    TRP_TRY(trp__outlast_forwarding(runtime));
    return trp__outlast_far_moves(runtime);
}

trp_status trp__node_drain(void *root, void *argument)
{
    struct runtime *runtime = runtime_here();
    trp_node *node = node_here();
    trp_error *error = argument;
    if (node->state != NODE_RUNNING)
        return trp__fail(error, TRP_SHUTTING_DOWN, "the node is starting or stopping");
    if (!has_contact(runtime))
        return trp__fail(error, TRP_NOT_FOUND, "no other node is in contact, to take its actors");
    trp__fail(error, TRP_FAILED, "the node is stopping, or another does not answer");
    trp_log(TRP_INFO, "draining this node");
    node->is_draining = true;
    bool is_elastic = config_is_elastic(&node->plan.config);
    if (is_elastic)
        TRP_TRY(trp__steward_resign(root, error));
    TRP_TRY(vacate_all(runtime, error));
    if (is_elastic)
        TRP_TRY(trp__steward_retire_scenes(root, error));
    TRP_TRY(trp__node_invalidate_routes(runtime));
    trp_log(TRP_INFO, "this node is drained");
    return TRP_OK;
}

trp_status trp_node_drain(trp_node *node, trp_error *error)
{
    return trp__host_run(node->host, node->host->roots[0], trp__node_drain, error);
}
