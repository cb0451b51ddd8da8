/* The admin port: /metrics, the probes and the dashboard. It changes nothing and shows no
 * component's data. Each connection has a thread, so none waits for another, or for a worker that
 * is stuck. */
#pragma once

#include "io/address.h"
#include <troupe/node.h>

struct admin_port {
    char address[ADDRESS_TEXT_BYTES]; /* Empty if the node has none. */
    int listener;
    bool is_loopback;
    struct MHD_Daemon *server; /* While it serves. It owns the listener. */
};

/* All three do nothing without `admin.listen`. The last waits for the requests that are under
 * way. */
TRP_CHECKED trp_status trp__admin_bind(trp_node *node, trp_error *error);
TRP_CHECKED trp_status trp__admin_serve(trp_node *node, trp_error *error);
void trp__admin_close(trp_node *node);
