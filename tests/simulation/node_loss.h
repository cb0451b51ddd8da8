/* A last phase for a cluster at rest: all walkers watch each other and move, and then nodes crash
 * in turn. Each watch must fire if, and only if, its walker was on the node. While walkers move,
 * the next move hides a watch that points at the wrong node. */
#pragma once

/* For the thread that runs the simulation, on a healed cluster. */
void node_loss_run(unsigned node_count);
