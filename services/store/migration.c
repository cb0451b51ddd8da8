#include "services/store/migration.h"

#include <inttypes.h>

struct migration_step {
    int format; /* The step runs on every store of a lower format. */
    const char *description;
    const char *sql[DIALECT_COUNT]; /* Null if the back end has nothing to do. */
};

/* A new format appends its steps, ending with one that records its number, raises STORE_FORMAT and
 * adds fixtures to tests/store/fixtures. Released steps never change. */
static const struct migration_step migration_steps[] = {
    {1,
     "mark the database as a store",
     {"PRAGMA application_id = " TEXT_OF(SQLITE_APPLICATION_ID),
      "CREATE TABLE IF NOT EXISTS troupe_format (format bigint PRIMARY KEY)"}},
    {1,
     "create the table troupe_entities",
     {"CREATE TABLE troupe_entities (id INTEGER PRIMARY KEY, epoch INTEGER NOT NULL,"
      " type BLOB NOT NULL, key BLOB, data BLOB NOT NULL)",
      "CREATE TABLE IF NOT EXISTS troupe_entities (id bigint PRIMARY KEY, epoch bigint NOT NULL,"
      " type bytea NOT NULL, key bytea, data bytea NOT NULL) WITH (fillfactor = 70)"}},
    {1,
     "create the index troupe_keys",
     {"CREATE UNIQUE INDEX troupe_keys ON troupe_entities (type, key) WHERE key IS NOT NULL",
      "CREATE UNIQUE INDEX IF NOT EXISTS troupe_keys ON troupe_entities (type, key)"
      " WHERE key IS NOT NULL"}},
    {1, "record format 1", {"PRAGMA user_version = 1", "INSERT INTO troupe_format VALUES (1)"}},

    {2,
     "create the table troupe_ids",
     {"CREATE TABLE troupe_ids (node INTEGER PRIMARY KEY, counter INTEGER NOT NULL)",
      "CREATE TABLE IF NOT EXISTS troupe_ids (node bigint PRIMARY KEY, counter bigint NOT NULL)"}},
    {2, "record format 2", {"PRAGMA user_version = 2", "UPDATE troupe_format SET format = 2"}},
};

static trp_status read_supported_format(struct database *database,
                                        const struct migration_driver *driver, bool may_create,
                                        int64_t *format, trp_error *error)
{
    TRP_TRY(driver->read_format(database, format, error));
    if (*format == 0 && !may_create)
        return trp__fail(error, TRP_INVALID_ARGUMENT, "it has no tables; " MISSING_STORE_ADVICE);
    if (*format < 0 || *format > STORE_FORMAT)
        return trp__fail(error, TRP_INVALID_ARGUMENT,
                         "it has format %" PRId64 ", and this release reads only up to %d", *format,
                         STORE_FORMAT);
    return TRP_OK;
}

static trp_status run_step(struct database *database, const struct migration_driver *driver,
                           const struct migration_step *step, trp_error *error)
{
    trp_error cause;
    const char *sql = step->sql[driver->dialect];
    trp_status status = sql ? driver->execute_sql(database, sql, &cause) : TRP_OK;
    if (status == TRP_OK)
        return TRP_OK;
    return trp__fail(error, status, "the migration to format %d failed at the step \"%s\": %s",
                     step->format, step->description, cause.text);
}

trp_status trp__migration_run(struct database *database, const struct migration_driver *driver,
                              bool may_create, trp_error *error)
{
    int64_t format;
    TRP_TRY(read_supported_format(database, driver, may_create, &format, error));
    if (format == STORE_FORMAT)
        return TRP_OK;
    TRP_TRY(driver->begin_exclusive(database, error));
    /* Another node may have migrated it while this one waited for the lock. */
    TRP_TRY(read_supported_format(database, driver, may_create, &format, error));
    for (size_t i = 0; i < count_of(migration_steps); i++)
        if (migration_steps[i].format > format)
            TRP_TRY(run_step(database, driver, &migration_steps[i], error));
    database->migrated_format = format < STORE_FORMAT ? format : 0;
    return driver->execute_sql(database, "COMMIT", error);
}
