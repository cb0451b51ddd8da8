/* A network on loopback, in which one party can be cut off. Parties are any small numbers. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

enum {
    NOBODY = -1,
    /* As `from`: whichever party's process connects. */
    ANYBODY = -2,
};

/* Gives a port at which `from` reaches the `port` of `to`. */
uint16_t route_open(int from, int to, uint16_t port);

/* For routes from ANYBODY, which turn away all other processes. */
void routes_introduce(int party, pid_t process);

/* Nothing passes to or from that party until the next call. As with TCP, what was sent meanwhile
 * then arrives, late. */
void routes_isolate(int party);

void routes_close(void);

/* A port that stays reserved for the test, and on which a node can listen. */
uint16_t port_reserve(void);
