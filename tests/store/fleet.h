/* The demo on three `troupe run` processes, a, b and c, in the working directory. Each has a gate,
 * two maps and witness.c, and reaches the others by network.h, which must be open. */
#pragma once

#include "network.h"

enum {
    FLEET_NODES = NETWORK_NODES,
    FLEET_MAPS = 2 * FLEET_NODES,
};

enum fault {
    FAULT_KILL,
    FAULT_PAUSE,
    FAULT_PARTITION,
    FAULT_COUNT,
};

/* Adds an override, formatted as by printf, for each later start of the node. To have a partition
 * cut it off from a server too, give it an endpoint from network_route. */
void fleet_set(int node, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Before fleet_start: makes the cluster elastic, with an etcd at this port OUTSIDE. */
void fleet_use_etcd(uint16_t port);

/* Starts them all, and does not wait. */
void fleet_start(void);
/* Stops those that run, a last. Returns whether each exited with 0. */
bool fleet_stop(void);
/* Safe at any point. */
void fleet_close(void);

/* Only one node may be cut off at a time. Mending starts the node again if it has ended, by
 * whatever cause. */
void fleet_inflict(enum fault fault, int node);
void fleet_mend(int node);
/* Ends a pause or a partition, and starts nothing. */
void fleet_release(int node);
/* Whether its process has ended. If so, this gives the wait status, once. */
bool fleet_reap(int node, int *status);

/* Its sessions in PostgreSQL have this as the setting fleet.node. On each tick of a player, the
 * node removes the directory NAME.tick. */
const char *fleet_name(int node);

/* "HOST:PORT", the same in every run of the node. */
const char *fleet_gate(int node);

/* The lines that contain the text, in the logs of all of a node's runs; or of all nodes. */
unsigned fleet_logged(int node, const char *text);
unsigned fleet_logged_anywhere(const char *text);
/* How often the other nodes have lost contact with this one. */
unsigned fleet_losses_of(int node);
