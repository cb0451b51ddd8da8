/* Real nodes on loopback, in the test's process. The configuration lists a and b, each with two
 * workers; the scene desk.0 is on a, and desk.1 on b. */
#pragma once

#include <criterion/criterion.h>

#include "desk.troupe.h"
#include "support/node.h"

enum {
    A,
    B,
    STRAY, /* For a third process, whatever name it takes. */
    RIG_NODES,
};

#define RIG_SECRET "a secret for the tests"
/* For a test that waits for silence to be noticed. The others allow more than they will ever take.
 */
#define SHORT_TIMEOUT "cluster.timeout_ms=400"

extern struct rig {
    trp_node *nodes[RIG_NODES];
    uint16_t ports[RIG_NODES];      /* Where each listens. They are reserved for the whole test. */
    uint16_t routes[RIG_NODES];     /* Where each is dialled: the same, unless there is a proxy. */
    const char *modules[RIG_NODES]; /* A folder of desk_module's, or null for the linked desk.c. */
} rig;

void rig_open(void);
void rig_close(void);
#define RigSuite(name) TestSuite(name, .init = rig_open, .fini = rig_close, .timeout = 240)

/* The configuration as the node sees it. It is good until the next call. */
const char *rig_yaml(int node);

/* Starts a node with any overrides. STRAY says that it is b. */
#define rig_start(node, ...) \
    rig_start_with(node, (const char *const[]){"io=auto" __VA_OPT__(, ) __VA_ARGS__, nullptr})
void rig_start_with(int node, const char *const *overrides);
trp_status rig_try_start(int node, const char *const *overrides, trp_error *error);
void rig_stop(int node);
/* Starts a and b, and waits until each can call the other. */
#define rig_start_both(...)                                                            \
    (rig_start(A __VA_OPT__(, ) __VA_ARGS__), rig_start(B __VA_OPT__(, ) __VA_ARGS__), \
     rig_await_calls(A), rig_await_calls(B))

/* The lines of a node's log that contain `text`. */
unsigned rig_logged(int node, const char *text);

/* Runs a function in the node's desk, and returns its status. */
trp_status rig_run(int node, trp_status (*function)(void *desk, void *argument), void *argument);
/* In such a function: the other node's desk. */
trp_instance rig_far_desk(const void *desk);
/* Calls the other node's desk, and checks the reply if there is one. */
trp_status rig_call(int node);
#define rig_await_calls(node) ({ AWAIT(rig_call(node) == TRP_OK); })

/* A blocking socket, connected to a port on loopback; or -1. */
int rig_connect(uint16_t port);
/* A socket that is bound to a free port on loopback. */
int rig_bind(uint16_t *port);
