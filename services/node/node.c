/* What a program can ask of its running node. */
#include "services/node/node.h"

#include "runtime/inlet.h"

struct scene_search {
    const char *name;
    trp_instance found;
};

static trp_status find_scene(void *, void *argument)
{
    struct scene_search *search = argument;
    search->found = trp_scene_find(search->name);
    return TRP_OK;
}

trp_status trp_node_run(trp_node *node, const char *scene_name,
                        trp_status (*function)(void *scene, void *argument), void *argument)
{
    struct scene_search search = {.name = scene_name};
    TRP_TRY(trp__host_run(node->host, node->host->roots[0], find_scene, &search));
    return trp__host_run(node->host, search.found, function, argument);
}

const char *trp_node_module(const trp_node *node, uint32_t index)
{
    const struct config *config = &node->plan.config;
    return index < config->module_count ? config->modules[index].value : nullptr;
}

trp_status trp__node_send(trp_node *node, trp__address to, const trp_message_type *type,
                          const void *message)
{
    return trp__inlet_send(node->host, to, type, message);
}
