/* The four ways to connect. */
#pragma once

#include "services/probe.h"

/* Overrides for probe_start. */
#define WEBSOCKET "gate.websocket=127.0.0.1:0"
#define ALL_PORTS                                                            \
    WEBSOCKET, "gate.tls={listen: '127.0.0.1:0', websocket: '127.0.0.1:0', " \
               "certificate: '" CERTIFICATES "first.pem', key: '" CERTIFICATES "first.key'}"

enum {
    WAY_COUNT = 4,
    KIB = 1024,
    MORE_KIB_THAN_SOCKETS_HOLD = 128 * 1024,
};

static inline bool choose_way(int way)
{
    wire_way.websocket = way & 1;
    wire_way.tls = way & 2;
    return way < WAY_COUNT;
}

#define FOR_EACH_WAY() for (int way = 0; choose_way(way); way++)
