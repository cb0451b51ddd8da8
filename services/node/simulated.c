/* What can be done to a simulated node. */
#include "runtime/network.h"
#include "services/elastic/membership.h"
#include "services/elastic/simulated_notary.h"
#include "services/node/node.h"
#include "services/store/committer.h"

static struct simulation *simulation_of(const trp_node *node)
{
    if (!node->host->simulation)
        trp__panic("a function that is only for simulated nodes was called on a real one");
    return node->host->simulation;
}

void trp_node_advance(trp_node *node, uint64_t duration_ms)
{
    simulation_advance(simulation_of(node), ns_from_ms(duration_ms));
}

static void set_cut(trp_node *node, const trp_node *other, bool cut)
{
    struct simulation *simulation = simulation_of(node);
    if (other)
        trp__network_set_cut(simulation, node->host->options.node, other->host->options.node, cut);
    else if (node->membership)
        trp__simulated_notary_set_cut(trp__membership_notary(node->membership), cut);
}

void trp_node_cut(trp_node *node, trp_node *other)
{
    set_cut(node, other, true);
}

void trp_node_mend(trp_node *node, trp_node *other)
{
    set_cut(node, other, false);
}

void trp_node_pause(trp_node *node, uint64_t duration_ms)
{
    trp__simulation_pause(simulation_of(node), node->host, ns_from_ms(duration_ms));
}

bool trp_node_has_exited(const trp_node *node)
{
    simulation_of(node);
    return trp__membership_has_terminated(node->membership);
}

void trp_node_crash(trp_node *node)
{
    trp__committer_abandon(node->committer);
    trp_node_pause(node, 0);
    trp_node_cut(node, nullptr);
    if (node->membership)
        trp__membership_unfollow(node->membership);
    trp__network_disconnect(node->host);
    (void)!trp_node_stop(node);
}
