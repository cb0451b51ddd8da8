/* Creates a store, or upgrades one of an older format, in one transaction. For the back ends, on
 * the thread that opens the database. */
#pragma once

#include "services/store/database.h"

/* Selects a back end's variant of a statement. */
enum sql_dialect {
    DIALECT_SQLITE,
    DIALECT_POSTGRES,
    DIALECT_COUNT,
};

/* What the migration needs from a back end. The functions return as database_open does. */
struct migration_driver {
    enum sql_dialect dialect;
    /* Begins a transaction that excludes every other migration until it ends. */
    trp_status (*begin_exclusive)(struct database *database, trp_error *error);
    /* Sets `format` to 0 if the database holds no store. */
    trp_status (*read_format)(struct database *database, int64_t *format, trp_error *error);
    /* Runs one statement and waits for it. */
    trp_status (*execute_sql)(struct database *database, const char *sql, trp_error *error);
};

/* Brings the store to STORE_FORMAT. Writes nothing to one that has that format or is rejected.
 * After a failure the caller closes `database`, which rolls the migration back.
 *
 * Returns: as database_open does. `error` names the step that failed. */
TRP_CHECKED trp_status trp__migration_run(struct database *database,
                                          const struct migration_driver *driver, bool may_create,
                                          trp_error *error);
