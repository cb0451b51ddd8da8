/* The faults that any kind of cluster must come through, and the checks that it has: no confirmed
 * coin is lost, no player has two owners, and all play on once the node is back.
 *
 * A test gives these two to its suite, sets the fleet up with fleet_set, and runs the ordeal. */
#pragma once

void ordeal_set_up(void);
void ordeal_tear_down(void);

/* Starts the fleet, puts it through each fault once, and stops it. TROUPE_ROUNDS repeats the
 * faults, and in three rounds each node has each. */
void ordeal_run(void);

/* For a test with faults of its own. */
unsigned ordeal_rounds(void);
/* Kills all nodes and starts them again, so that the players show what was stored. Then stops them.
 */
void ordeal_finish(void);
