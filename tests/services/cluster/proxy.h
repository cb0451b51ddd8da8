/* Stands between the rig's nodes, on all of their connections, and interferes as it is told. */
#pragma once

#include <stdatomic.h>

extern struct proxies {
    atomic_bool holds;          /* Nothing is read, so nothing is lost. */
    atomic_bool swallows;       /* Bytes vanish and ends are not passed on. */
    atomic_bool swallows_lanes; /* The same, but control connections work. Not under TLS. */
    atomic_bool cuts_a_lane;    /* Once, when it next has bytes. Not under TLS. */
    atomic_bool ages_hellos;    /* Those of b name version 99 of the protocol. Not under TLS. */

    atomic_uint connections;
    atomic_bool saw_hello; /* The text that rig_call sends. */
} proxies;

/* Before the nodes start. */
void proxies_open(void);
/* Safe without an open. */
void proxies_close(void);
