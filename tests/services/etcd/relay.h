/* A network between the test's clients and its etcd, which can be made to fail. */
#pragma once

enum relay_mode {
    RELAY_PASS,
    RELAY_SILENT, /* Nothing passes. A connection that has known this never recovers. */
    RELAY_CUT,    /* Connections are closed. */
    RELAY_DEAF,   /* A connection is closed when etcd answers on it. */
};

/* Returns its URL. */
const char *relay_start(void);
/* Returns once the mode applies. */
void relay_set(enum relay_mode mode);
void relay_stop(void);
