/* The one client that drives every server in the TCP workloads. */
#pragma once

#include "harness/harness.h"

enum {
    LOAD_SERVER_CORE,
    LOAD_CLIENT_CORE
};

enum load_server {
    LOAD_MIRROR, /* Sends back the bytes that it gets. */
    LOAD_GATE,   /* Answers each request with its reply. */
    LOAD_GATE_WEBSOCKET,
    LOAD_GATE_TLS, /* With one call in flight on a connection. */
};

/* Moves to the client's core, logs in on loopback, keeps the workload's calls in flight for the
 * run's time, and checks every byte of every answer. Fills in the run's results. */
bool bench_load(struct run *run, uint16_t port, enum load_server server);
