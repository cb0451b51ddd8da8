/* What lies between the nodes of a test, any one of which can be cut off. Each has a network
 * namespace where the test may make those, unless TROUPE_NETWORK is `proxy`. Otherwise all are on
 * loopback, behind routes.h. Clients reach every node throughout, which is the harder case.
 *
 * For the test's own thread. */
#pragma once

#include <stdint.h>

enum {
    NETWORK_NODES = 3,
    /* Where the test is, with any server that it starts after network_open, such as etcd. */
    OUTSIDE = NETWORK_NODES,
};

/* First of all, since it may move the test to a namespace of its own. */
void network_open(void);
/* Safe at any point. */
void network_close(void);
const char *network_kind(void);

/* In a node's process, between fork and exec. */
void network_enter(int node);

/* The address on which a node, or a server OUTSIDE, listens for nodes. */
const char *network_host(int party);
/* The address on which a node listens for clients. */
const char *network_front(int node);

/* The "HOST:PORT" at which a node reaches that port of network_host(to). `from` may be routes.h's
 * ANYBODY. */
struct endpoint {
    char text[32];
};
struct endpoint network_route(int from, int to, uint16_t port);

/* Between these, nothing passes on that node's routes, and no connection is reset. */
void network_cut(int node);
void network_mend(int node);
