/* The store in a file of the data folder. */
#include <sqlite3.h>

#include "services/store/migration.h"
#include "services/store/sqlite_files.h"

struct prepared {
    sqlite3_stmt *statement;
    int places[PARAMETER_COUNT]; /* 0 for a parameter that it does not use. */
};

struct sqlite {
    struct database database;
    sqlite3 *connection;
    struct prepared prepared[STATEMENT_COUNT];
    struct sqlite_files files;
    trp_status status; /* While it is not TRP_OK, nothing more runs. */
    int result_code;   /* SQLite's, for that failure. */
    trp_error error;
};

static trp_status check(struct sqlite *self, int result, trp_error *error)
{
    if (result == SQLITE_OK)
        return TRP_OK;
    self->result_code = result;
    bool is_permanent = result == SQLITE_NOTADB || result == SQLITE_CORRUPT;
    return trp__fail(error, is_permanent ? TRP_INVALID_ARGUMENT : TRP_FAILED, "%s",
                     sqlite3_errmsg(self->connection));
}

static int bind(const struct prepared *prepared, const struct query *query, enum parameter which)
{
    int place = prepared->places[which];
    if (!place)
        return SQLITE_OK;
    if (which <= PARAMETER_EPOCH)
        return sqlite3_bind_int64(prepared->statement, place,
                                  (int64_t)(which == PARAMETER_ID ? query->id : query->epoch));
    struct span bytes = trp__query_bytes(query, which);
    return sqlite3_bind_blob64(prepared->statement, place, bytes.at, span_size(bytes),
                               SQLITE_STATIC);
}

static trp_status run(struct sqlite *self, struct query *query)
{
    const struct prepared *prepared = &self->prepared[query->statement];
    sqlite3_stmt *statement = prepared->statement;
    for (enum parameter which = 0; which < PARAMETER_COUNT; which++)
        TRP_TRY(check(self, bind(prepared, query, which), &self->error));
    query->matched = sqlite3_step(statement) == SQLITE_ROW;
    int columns = sqlite3_column_count(statement);
    if (columns == 0)
        query->matched = sqlite3_changes(self->connection);
    else if (query->matched)
        query->number = (uint64_t)sqlite3_column_int64(statement, 0);
    if (columns == 2 && query->matched) {
        const void *data = sqlite3_column_blob(statement, 1);
        trp__query_set_data(query, data, (size_t)sqlite3_column_bytes(statement, 1));
    }
    return check(self, sqlite3_reset(statement), &self->error); /* Also the step's failure. */
}

static trp_status check_files(struct sqlite *self)
{
    enum sqlite_file_kind moved = trp__sqlite_files_find_moved(&self->files);
    if (moved == SQLITE_FILE_COUNT)
        return TRP_OK;
    return trp__fail(&self->error, TRP_FAILED, "%s has been deleted, renamed or replaced",
                     self->files.files[moved].path);
}

/* The first check keeps writes out of a file that has moved. Only the second shows that a commit is
 * where the next start will look for it. */
static trp_status run_and_check_files(struct sqlite *self, struct query *query)
{
    if (statement_is_begin(query->statement))
        TRP_TRY(check_files(self));
    TRP_TRY(run(self, query));
    return query->statement == SQL_COMMIT ? check_files(self) : TRP_OK;
}

static void send_query(struct database *database, struct query *query)
{
    struct sqlite *self = container_of(database, struct sqlite, database);
    if (self->status != TRP_OK)
        return;
    self->result_code = SQLITE_OK;
    self->status = run_and_check_files(self, query);
    bool is_rejected = self->result_code == SQLITE_CONSTRAINT ||
                       self->result_code == SQLITE_TOOBIG || self->result_code == SQLITE_CORRUPT;
    database->failed_query = is_rejected ? query : nullptr;
}

static trp_status settle(struct database *database, trp_error *error)
{
    struct sqlite *self = container_of(database, struct sqlite, database);
    if (self->status != TRP_OK)
        *error = self->error;
    return self->status;
}

/* Copies the log into the main file through the open descriptors, wherever the paths lead. */
static bool run_checkpoint(struct sqlite *self, int mode)
{
    int log_frames, copied_frames;
    return sqlite3_wal_checkpoint_v2(self->connection, nullptr, mode, &log_frames,
                                     &copied_frames) == SQLITE_OK &&
           copied_frames == log_frames;
}

/* The connection stays open, so that it keeps failing while another file is at the store's path. */
static enum recovery recover_from_failure(struct database *database)
{
    struct sqlite *self = container_of(database, struct sqlite, database);
    self->status = TRP_OK;
    if (!sqlite3_get_autocommit(self->connection) &&
        sqlite3_exec(self->connection, "ROLLBACK", nullptr, nullptr, nullptr) != SQLITE_OK)
        return RECOVERY_CLOSE;
    enum sqlite_file_kind moved = trp__sqlite_files_find_moved(&self->files);
    /* A deleted log holds the only copy of confirmed saves, and one that is left at its path would
     * be applied to whichever file is opened there. */
    if (moved != SQLITE_FILE_COUNT)
        return run_checkpoint(self, SQLITE_CHECKPOINT_TRUNCATE) && moved != SQLITE_FILE_MAIN
                   ? RECOVERY_CLOSE
                   : RECOVERY_KEEP_OPEN;
    /* After a checkpoint the log is overwritten from its start, which takes no free space. */
    return self->result_code == SQLITE_FULL && run_checkpoint(self, SQLITE_CHECKPOINT_PASSIVE)
               ? RECOVERY_RETRY
               : RECOVERY_KEEP_OPEN;
}

static void close_database(struct database *database)
{
    struct sqlite *self = container_of(database, struct sqlite, database);
    for (size_t i = 0; i < STATEMENT_COUNT; i++)
        sqlite3_finalize(self->prepared[i].statement);
    if (trp__sqlite_files_find_moved(&self->files) != SQLITE_FILE_COUNT)
        run_checkpoint(self, SQLITE_CHECKPOINT_TRUNCATE);
    sqlite3_close(self->connection);
    trp__sqlite_files_free(&self->files);
    free(self);
}

static trp_status execute_sql(struct database *database, const char *sql, trp_error *error)
{
    struct sqlite *self = container_of(database, struct sqlite, database);
    return check(self, sqlite3_exec(self->connection, sql, nullptr, nullptr, nullptr), error);
}

static trp_status ask(struct sqlite *self, const char *sql, int64_t *answer, trp_error *error)
{
    sqlite3_stmt *statement;
    TRP_TRY(check(self, sqlite3_prepare_v2(self->connection, sql, -1, &statement, nullptr), error));
    *answer = sqlite3_step(statement) == SQLITE_ROW ? sqlite3_column_int64(statement, 0) : 0;
    return check(self, sqlite3_finalize(statement), error);
}

static trp_status begin_exclusive(struct database *database, trp_error *error)
{
    return execute_sql(database, "BEGIN IMMEDIATE", error);
}

static trp_status read_format(struct database *database, int64_t *format, trp_error *error)
{
    struct sqlite *self = container_of(database, struct sqlite, database);
    int64_t application, tables;
    /* In this order, since another connection may create the store between the two. */
    TRP_TRY(ask(self, "SELECT count(*) FROM sqlite_schema", &tables, error));
    TRP_TRY(ask(self, "PRAGMA application_id", &application, error));
    if (tables && application != SQLITE_APPLICATION_ID)
        return trp__fail(error, TRP_INVALID_ARGUMENT, "it is another program's database");
    return ask(self, "PRAGMA user_version", format, error);
}

static trp_status prepare(struct sqlite *self, enum statement which, trp_error *error)
{
    /* A transaction that began by reading could fail on its first write, without waiting. */
    const char *sql = statement_is_begin(which) ? "BEGIN IMMEDIATE" : trp__statements[which];
    struct prepared *prepared = &self->prepared[which];
    TRP_TRY(check(
        self, sqlite3_prepare_v2(self->connection, sql, -1, &prepared->statement, nullptr), error));
    for (int i = 0; i < PARAMETER_COUNT; i++)
        prepared->places[i] =
            sqlite3_bind_parameter_index(prepared->statement, (char[]){'$', (char)('1' + i), 0});
    return TRP_OK;
}

static trp_status set_up(struct sqlite *self, const struct database_options *options,
                         trp_error *error)
{
    static const struct migration_driver driver = {DIALECT_SQLITE, begin_exclusive, read_format,
                                                   execute_sql};
    struct database *database = &self->database;
    TRP_TRY(trp__sqlite_files_ensure_main(options, error));
    int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX |
                (options->may_create ? SQLITE_OPEN_CREATE : 0);
    TRP_TRY(check(self,
                  sqlite3_open_v2(options->location, &self->connection, flags,
                                  options->in_memory ? "memdb" : nullptr),
                  error));
    sqlite3_busy_timeout(self->connection, (int)options->timeout_ms);

    /* Even closing a file writes to it, which must not happen to one that is refused. */
    sqlite3_db_config(self->connection, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true, nullptr);
    /* With less than FULL, a power cut can take back a commit. */
    TRP_TRY(execute_sql(database, "PRAGMA synchronous = FULL", error));
    TRP_TRY(trp__migration_run(database, &driver, options->may_create, error));
    sqlite3_db_config(self->connection, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, false, nullptr);

    TRP_TRY(execute_sql(database, "PRAGMA journal_mode = WAL", error));
    /* In KiB: it holds a batch. */
    TRP_TRY(execute_sql(database, "PRAGMA cache_size = -32768", error));
    for (enum statement which = 0; which < STATEMENT_COUNT; which++)
        TRP_TRY(prepare(self, which, error));
    /* The first read opens the log. */
    TRP_TRY(execute_sql(database, "PRAGMA user_version", error));
    if (!options->in_memory)
        trp__sqlite_files_adopt(&self->files, sqlite3_db_filename(self->connection, "main"));
    return TRP_OK;
}

trp_status trp__sqlite_open(const struct database_options *options, struct database **opened,
                            trp_error *error)
{
    struct sqlite *self = must(calloc(1, sizeof *self));
    self->database = (struct database){.send = send_query,
                                       .settle = settle,
                                       .recover = recover_from_failure,
                                       .close = close_database};
    trp_status status = set_up(self, options, error);
    if (status == TRP_OK)
        *opened = &self->database;
    else
        close_database(&self->database);
    return status;
}
