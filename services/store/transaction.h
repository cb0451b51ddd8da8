/* A batch of requests as one transaction. All blocking, on one thread. */
#pragma once

#include "services/store/request.h"

/* A database that is opened again when it has failed. */
struct database_connection {
    database_open *open;
    struct database_options options;
    struct database *database; /* Null while it is closed. */
    struct log *log;           /* Borrowed. May be null. */
};

/* Returns: as database_open does. */
TRP_CHECKED trp_status trp__database_connect(struct database_connection *self, trp_error *error);
/* Safe on one that is closed. */
void trp__database_disconnect(struct database_connection *self);

/* Runs the requests in their order, and commits. If some fail by themselves, it commits none, sets
 * each `outcome`, puts the first one's reason in `error`, and returns TRP_OK.
 *
 * After a failure they may or may not have been committed, and can be run again. */
TRP_CHECKED trp_status trp__transaction_run(struct database_connection *connection,
                                            struct link *requests, trp_error *error);
