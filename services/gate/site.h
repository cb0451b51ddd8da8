/* What all of a node's gates share. The node fills it in before they open. */
#pragma once

#include <stdatomic.h>

#include "io/layers.h"
#include "scheduler/table.h"
#include "services/node/config.h"

struct gate_site {
    const struct gate_config *config;
    const struct table *routes; /* The name of a scene, by opcode. */
    struct websocket_options websocket;
    int listening_fds[ENTRANCE_COUNT]; /* -1 if not configured. */
    char addresses[ENTRANCE_COUNT][ADDRESS_TEXT_BYTES];

    /* The one field that workers write. Relaxed, since it only counts. */
    atomic_uint session_count;
};

static inline bool entrance_has_tls(enum entrance entrance)
{
    return entrance == ENTRANCE_TLS || entrance == ENTRANCE_TLS_WEBSOCKET;
}

static inline bool entrance_has_websocket(enum entrance entrance)
{
    return entrance == ENTRANCE_WEBSOCKET || entrance == ENTRANCE_TLS_WEBSOCKET;
}
