/* Testing a module with no threads, sockets or real time. See docs/simulation.md.
 *
 *     trp_node_options options = {.file = "game.yaml", .simulation = &(trp_simulation){.seed = 1}};
 *
 * Such a node runs its workers in turn on the caller's thread, and only during the calls of node.h
 * and this header. The same seed, modules and calls give the same run. It opens no gate and no data
 * folder, its store is in memory, and `workers: auto` is 2. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include <troupe/status.h>

typedef struct trp_node trp_node;

typedef struct trp_simulation {
    uint64_t seed;
    /* Now and then mail from one worker to another is held up, or a worker pauses, for up to this
     * long. With 0 they take only microseconds. */
    uint32_t max_delay_ms;
    /* Another node of the same cluster, whose simulation this one joins. The fields above are then
     * ignored. */
    trp_node *beside;
} trp_simulation;

/* These are for simulated nodes, on the thread that started them and outside their own code. */

/* Lets all nodes of the simulation run for this long, which costs only the work that is done. */
TRP_API void trp_node_advance(trp_node *node, uint64_t duration_ms);

/* Cuts the link between two nodes, losing what is on it, or mends it. Each notices in its own time.
 * With null for `other`, it is the link to the etcd of an elastic cluster, which is simulated too.
 * In such a cluster, a cut that lasts makes a node lose its lease or has one evicted. */
TRP_API void trp_node_cut(trp_node *node, trp_node *other);
TRP_API void trp_node_mend(trp_node *node, trp_node *other);

/* Has the node's workers do nothing for a while. Its links stay up. */
TRP_API void trp_node_pause(trp_node *node, uint64_t duration_ms);

/* Whether a real node would have exited, because it has lost its lease or has been evicted. It has
 * then made its final saves, and does nothing more. Only trp_node_stop and trp_node_crash may
 * follow, besides the calls of this header. */
TRP_API bool trp_node_has_exited(const trp_node *node);

/* Frees the node, as trp_node_stop does, but it saves nothing more, and the other nodes hear
 * nothing more from it. */
TRP_API void trp_node_crash(trp_node *node);
