/* The store in PostgreSQL. Statements are pipelined, so a transaction takes three round trips
 * however many it holds, and the socket is polled, so a server that hangs is given up on.
 *
 * A pooler may give each transaction another session, and a reload of the server's configuration
 * changes a session's settings. So every transaction carries its own settings, and statements are
 * prepared by name only on a direct connection. */
#include <dlfcn.h>
#include <errno.h>
#include <libpq-fe.h>
#include <poll.h>

#include "scheduler/clock.h"
#include "services/store/migration.h"

/* Its built-in types have these numbers for good. */
enum {
    OID_BYTEA = 17,
    OID_BIGINT = 20,
    BINARY = 1,
};

enum {
    /* How long a row lock delays a whole batch, before the request that needs it is deferred. */
    BATCH_LOCK_TIMEOUT_MS = 25,
    SHORTEST_LOCK_TIMEOUT_MS = 1,
    NO_LOCK_TIMEOUT = 0,
    EVICTION_INTERVAL_MS = 1000,
};

/* This back end's own statement, and the value that stands for any other text. */
constexpr enum statement SQL_APPLY_SETTINGS = STATEMENT_COUNT;
constexpr enum statement SQL_UNPREPARED = STATEMENT_COUNT + 1;

/* $1 is the lock timeout and $2 store.timeout_ms. It gives 1 if the server is read-only. With the
 * timeouts, the server drops a transaction that this side has given up on, or that a paused node
 * has left open, and with it the locks. */
#define SETTINGS_SQL                                                      \
    "SELECT current_setting('transaction_read_only')::bool::int::bigint," \
    " set_config('lock_timeout', $1::text, true),"                        \
    " set_config('statement_timeout', $2::text, true),"                   \
    " set_config('idle_in_transaction_session_timeout', $2::text, true)," \
    " set_config('synchronous_commit',"                                   \
    " coalesce(nullif(current_setting('synchronous_commit'), 'off'), 'on'), true)"

struct postgres {
    struct database database;
    PGconn *connection;
    uint32_t timeout_ms;
    struct query *unanswered, **unanswered_end;
    struct query own_query; /* Takes the results of the back end's own statements. */
    bool broken;            /* Something could not be sent, or a result could not be read. */

    bool uses_lz4, has_named_statements;
    enum statement unnamed_statement; /* The one that this pipeline has parsed last. */
    uint32_t extra_result_count;      /* Of what was sent since the last query was expected. */
    uint64_t next_eviction_ns;
    int (*count_pending_tls_bytes)(const void *ssl); /* SSL_pending, or null. */
};

/* Errors */

/* libpq's messages go on over several lines. */
static trp_status fail_with(const char *message, trp_error *error)
{
    return trp__fail(error, TRP_FAILED, "%.*s", (int)strcspn(message, "\n"), message);
}

static trp_status fail(struct postgres *self, trp_error *error)
{
    self->broken = true;
    return fail_with(PQerrorMessage(self->connection), error);
}

/* `prefixes` ends with null. */
static bool has_sqlstate(const PGresult *result, const char *const prefixes[])
{
    const char *sqlstate = PQresultErrorField(result, PG_DIAG_SQLSTATE) ?: "";
    while (*prefixes && strncmp(sqlstate, *prefixes, strlen(*prefixes)) != 0)
        prefixes++;
    return *prefixes;
}

static trp_status fail_with_result(struct postgres *self, const struct query *query,
                                   const PGresult *result, trp_error *error)
{
    /* A lock timeout, a deadlock. */
    static const char *const lock_conflicts[] = {"55P03", "40P01", nullptr};
    /* Bad data, a constraint, a size limit, an exception in a trigger, a corrupt page. */
    static const char *const rejections[] = {"22", "23", "54", "P0", "XX001", "XX002", nullptr};
    /* A missing privilege, table or schema. */
    static const char *const permanent_errors[] = {"42", "3F", nullptr};

    const char *severity = PQresultErrorField(result, PG_DIAG_SEVERITY_NONLOCALIZED) ?: "";
    self->broken |= strcmp(severity, "ERROR") != 0;
    self->database.is_lock_conflict = has_sqlstate(result, lock_conflicts);
    if (self->database.is_lock_conflict || has_sqlstate(result, rejections))
        self->database.failed_query = query;
    trp_status status = fail_with(PQresultErrorMessage(result), error);
    return has_sqlstate(result, permanent_errors) ? TRP_INVALID_ARGUMENT : status;
}

/* Sending */

/* Counts a result that the next expected query's own result follows. */
static void expect_extra_result(struct postgres *self, bool sent)
{
    self->broken |= !sent;
    self->extra_result_count++;
}

/* Gives `query` the result of what was sent last. */
static void expect(struct postgres *self, struct query *query)
{
    query->result_count = self->extra_result_count;
    self->extra_result_count = 0;
    query->next = nullptr;
    *self->unanswered_end = query;
    self->unanswered_end = &query->next;
}

static void send_text(struct postgres *self, const char *sql)
{
    self->unnamed_statement = SQL_UNPREPARED;
    expect_extra_result(self, PQsendQueryParams(self->connection, sql, 0, nullptr, nullptr, nullptr,
                                                nullptr, BINARY));
}

static const char *get_sql(const struct postgres *self, enum statement statement)
{
    if (statement != SQL_APPLY_SETTINGS)
        return trp__statements[statement];
    return self->uses_lz4 ? SETTINGS_SQL ", set_config('default_toast_compression', 'lz4', true)"
                          : SETTINGS_SQL;
}

static void send_prepare(struct postgres *self, const char *name, enum statement statement)
{
    static const Oid types[PARAMETER_COUNT] = {OID_BIGINT, OID_BIGINT, OID_BYTEA, OID_BYTEA,
                                               OID_BYTEA};
    expect_extra_result(self, PQsendPrepare(self->connection, name, get_sql(self, statement),
                                            PARAMETER_COUNT, types));
}

static void send_statement(struct postgres *self, const struct query *query)
{
    static const int formats[PARAMETER_COUNT] = {BINARY, BINARY, BINARY, BINARY, BINARY};
    uint64_t id = htobe64(query->id), epoch = htobe64(query->epoch);
    const char *values[PARAMETER_COUNT] = {(const char *)&id, (const char *)&epoch};
    int lengths[PARAMETER_COUNT] = {sizeof id, sizeof epoch};
    for (enum parameter which = PARAMETER_TYPE; which < PARAMETER_COUNT; which++) {
        struct span bytes = trp__query_bytes(query, which);
        values[which] = (const char *)bytes.at;
        lengths[which] = (int)span_size(bytes);
    }
    const char name[] = {(char)(self->has_named_statements ? 'a' + query->statement : 0), 0};
    if (!self->has_named_statements && self->unnamed_statement != query->statement)
        send_prepare(self, name, query->statement);
    self->unnamed_statement = query->statement;
    expect_extra_result(self, PQsendQueryPrepared(self->connection, name, PARAMETER_COUNT, values,
                                                  lengths, formats, BINARY));
}

static void send_settings(struct postgres *self, uint32_t lock_timeout_ms)
{
    send_statement(self, &(struct query){.statement = SQL_APPLY_SETTINGS,
                                         .id = lock_timeout_ms,
                                         .epoch = self->timeout_ms});
}

/* As text: binding parameters takes a snapshot, after which the isolation level is fixed. */
static void send_begin(struct postgres *self, uint32_t lock_timeout_ms)
{
    send_text(self, "BEGIN ISOLATION LEVEL READ COMMITTED");
    send_settings(self, lock_timeout_ms);
}

static void send_query(struct database *database, struct query *query)
{
    struct postgres *self = container_of(database, struct postgres, database);
    if (query->statement == SQL_BEGIN) {
        send_begin(self, BATCH_LOCK_TIMEOUT_MS);
    } else if (query->statement == SQL_BEGIN_NOWAIT) {
        send_begin(self, NO_LOCK_TIMEOUT);
        send_text(self, "LOCK TABLE troupe_entities IN ROW EXCLUSIVE MODE");
        send_settings(self, SHORTEST_LOCK_TIMEOUT_MS);
    } else {
        send_statement(self, query);
    }
    expect(self, query);
}

/* Receiving */

/* libpq may read only a part of a TLS record. The rest is in OpenSSL, where poll does not see it.
 */
static bool has_buffered_input(const struct postgres *self)
{
    const void *ssl = PQsslStruct(self->connection, "OpenSSL");
    return ssl && self->count_pending_tls_bytes && self->count_pending_tls_bytes(ssl) > 0;
}

/* Until PQgetResult would not block. */
static trp_status await_result(struct postgres *self, trp_error *error)
{
    while (PQisBusy(self->connection)) {
        int unsent = PQflush(self->connection);
        if (unsent < 0)
            return fail(self, error);
        if (!PQisBusy(self->connection)) /* Flushing may read as well. */
            break;
        struct pollfd socket = {PQsocket(self->connection), POLLIN | (unsent ? POLLOUT : 0), 0};
        if (!has_buffered_input(self) &&
            TEMP_FAILURE_RETRY(poll(&socket, 1, (int)self->timeout_ms)) <= 0) {
            self->broken = true;
            return trp__fail(error, TRP_FAILED, "no answer for %u ms", self->timeout_ms);
        }
        if (!PQconsumeInput(self->connection))
            return fail(self, error);
    }
    return TRP_OK;
}

static void note_rows(struct query *query, const PGresult *result)
{
    query->matched = PQntuples(result);
    if (query->matched && PQgetlength(result, 0, 0) == sizeof query->number) {
        memcpy(&query->number, PQgetvalue(result, 0, 0), sizeof query->number);
        query->number = be64toh(query->number);
    }
    if (query->matched && PQnfields(result) == 2)
        trp__query_set_data(query, PQgetvalue(result, 0, 1), (size_t)PQgetlength(result, 0, 1));
}

/* With a null query, it takes the result that ends a pipeline. */
static trp_status take_result(struct postgres *self, struct query *query, trp_error *error)
{
    TRP_TRY(await_result(self, error));
    PGresult *result = PQgetResult(self->connection);
    ExecStatusType kind = PQresultStatus(result);
    trp_status status = TRP_OK;
    if (query && kind == PGRES_TUPLES_OK)
        note_rows(query, result);
    else if (query && kind == PGRES_COMMAND_OK)
        query->matched = strcmp(PQcmdTuples(result), "1") == 0;
    else if (query && result && kind == PGRES_FATAL_ERROR)
        status = fail_with_result(self, query, result, error);
    else if (kind != (query ? PGRES_PIPELINE_ABORTED : PGRES_PIPELINE_SYNC))
        status = fail(self, error);
    PQclear(result);
    if (query && !self->broken)
        PQclear(PQgetResult(self->connection)); /* A null follows each statement's result. */
    return status;
}

/* Reads on after an SQL error, so that the connection stays usable. Returns the first failure. */
static trp_status take_results(struct postgres *self, struct query *query, trp_error *error)
{
    trp_status status = TRP_OK;
    trp_error later_error;
    for (;; query = query->next) {
        for (uint32_t i = 0; i < (query ? query->result_count : 1) && !self->broken; i++) {
            trp_status next = take_result(self, query, status == TRP_OK ? error : &later_error);
            status = status ?: next;
        }
        if (!query)
            return status;
        if (status == TRP_OK && statement_is_begin(query->statement) && query->number)
            status = trp__fail(error, TRP_FAILED, "the server is read-only");
    }
}

static trp_status settle(struct database *database, trp_error *error)
{
    struct postgres *self = container_of(database, struct postgres, database);
    struct query *query = self->unanswered;
    self->unanswered = nullptr;
    self->unanswered_end = &self->unanswered;
    self->unnamed_statement = SQL_UNPREPARED;
    database->failed_query = nullptr;
    if (self->broken || !PQpipelineSync(self->connection))
        return fail(self, error);
    return take_results(self, query, error);
}

/* Waits for all that was sent. `answer` gets the first value of the last result. */
static trp_status await_answer(struct postgres *self, int64_t *answer, trp_error *error)
{
    self->own_query = (struct query){.statement = SQL_UNPREPARED};
    expect(self, &self->own_query);
    trp_status status = settle(&self->database, error);
    *answer = (int64_t)self->own_query.number;
    return status;
}

static trp_status ask(struct postgres *self, const char *sql, int64_t *answer, trp_error *error)
{
    send_text(self, sql);
    return await_answer(self, answer, error);
}

static trp_status execute_sql(struct database *database, const char *sql, trp_error *error)
{
    return ask(container_of(database, struct postgres, database), sql, &(int64_t){}, error);
}

/* Recovery */

/* No timeout of the server's covers a client that falls silent in the middle of a pipeline. So
 * whoever has met a lock, or connects anew, ends such sessions. Their transactions were never
 * confirmed. A role that lacks the privilege goes on, and waits for the rows that they hold. */
static trp_status evict_silent_nodes(struct postgres *self, trp_error *error)
{
    uint64_t now_ns = trp__monotonic_clock.now_ns(&trp__monotonic_clock);
    if (now_ns < self->next_eviction_ns)
        return TRP_OK;
    self->next_eviction_ns = now_ns + ns_from_ms(MIN(self->timeout_ms, EVICTION_INTERVAL_MS));
    send_settings(self, BATCH_LOCK_TIMEOUT_MS); /* One pipeline is one transaction. */
    trp_status status = execute_sql(
        &self->database,
        "SELECT count(pg_terminate_backend(pid)) FROM pg_stat_activity"
        " WHERE usename = current_user AND datname = current_database()"
        " AND application_name = current_setting('application_name')"
        " AND wait_event IN ('ClientRead', 'ClientWrite')"
        " AND state_change < now() - current_setting('statement_timeout')::interval"
        " AND pid IN (SELECT pid FROM pg_locks WHERE relation = to_regclass('troupe_entities'))",
        error);
    if (status == TRP_INVALID_ARGUMENT)
        self->next_eviction_ns = NEVER;
    return self->broken ? status : TRP_OK;
}

static enum recovery recover_from_failure(struct database *database)
{
    struct postgres *self = container_of(database, struct postgres, database);
    trp_error error;
    bool is_lock_conflict = database->is_lock_conflict;
    if (!database->failed_query || execute_sql(database, "ROLLBACK", &error) != TRP_OK ||
        (is_lock_conflict && evict_silent_nodes(self, &error) != TRP_OK))
        return RECOVERY_CLOSE;
    return RECOVERY_KEEP_OPEN;
}

static void close_database(struct database *database)
{
    struct postgres *self = container_of(database, struct postgres, database);
    PQfinish(self->connection);
    free(self);
}

/* Opening */

static void ignore_notice(void *, const char *)
{
}

static trp_status connect_to(struct postgres *self, const char *url, trp_error *error)
{
    /* libpq's own complaint would quote the URL, password and all. */
    PQconninfoOption *parsed = PQconninfoParse(url, nullptr);
    if (!parsed)
        return trp__fail(error, TRP_INVALID_ARGUMENT, "it is not a valid PostgreSQL URL");
    PQconninfoFree(parsed);

    char seconds[16];
    snprintf(seconds, sizeof seconds, "%u", howmany(self->timeout_ms, 1000));
    self->connection = must(PQconnectdbParams(
        (const char *const[]){"connect_timeout", "fallback_application_name",
                              "target_session_attrs", "dbname", nullptr},
        (const char *const[]){seconds, "troupe", "read-write", url, nullptr}, true));
    PQsetNoticeProcessor(self->connection, ignore_notice, nullptr);
    if (PQstatus(self->connection) != CONNECTION_OK || PQsetnonblocking(self->connection, 1) != 0 ||
        !PQenterPipelineMode(self->connection))
        return fail(self, error);
    /* It is libpq's dependency, which a build without TLS does not link. */
    self->count_pending_tls_bytes = dlsym(RTLD_DEFAULT, "SSL_pending");
    return TRP_OK;
}

/* The default, pglz, takes most of the time of a large save. */
static trp_status choose_compression(struct postgres *self, trp_error *error)
{
    int64_t row_count;
    TRP_TRY(ask(self,
                "SELECT count(*) FROM pg_settings WHERE name = 'default_toast_compression'"
                " AND source = 'default' AND 'lz4' = ANY (enumvals)",
                &row_count, error));
    self->uses_lz4 = row_count;
    return TRP_OK;
}

static trp_status begin_exclusive(struct database *database, trp_error *error)
{
    struct postgres *self = container_of(database, struct postgres, database);
    send_begin(self, NO_LOCK_TIMEOUT);
    return execute_sql(database, "SELECT pg_advisory_xact_lock(hashtext('troupe_format'))", error);
}

static trp_status read_format(struct database *database, int64_t *format, trp_error *error)
{
    struct postgres *self = container_of(database, struct postgres, database);
    /* Locking pg_class refreshes the session's catalog cache, which an advisory lock does not. */
    TRP_TRY(ask(self, "SELECT count(*) FROM pg_class WHERE oid = to_regclass('troupe_format')",
                format, error));
    return *format ? ask(self, "SELECT max(format) FROM troupe_format", format, error) : TRP_OK;
}

/* A pooler makes up the process id that it reports at the start of a connection. */
static trp_status prepare_if_direct(struct postgres *self, trp_error *error)
{
    int64_t server_pid;
    TRP_TRY(ask(self, "SELECT pg_backend_pid()::bigint", &server_pid, error));
    if (server_pid != PQbackendPID(self->connection))
        return TRP_OK;
    send_settings(self, NO_LOCK_TIMEOUT);
    for (enum statement which = 0; which <= SQL_APPLY_SETTINGS; which++)
        send_prepare(self, (char[]){(char)('a' + which), 0}, which);
    self->has_named_statements = true;
    return await_answer(self, &(int64_t){}, error);
}

static trp_status set_up(struct postgres *self, const struct database_options *options,
                         trp_error *error)
{
    static const struct migration_driver driver = {DIALECT_POSTGRES, begin_exclusive, read_format,
                                                   execute_sql};
    TRP_TRY(connect_to(self, options->location, error));
    TRP_TRY(choose_compression(self, error));
    TRP_TRY(evict_silent_nodes(self, error));
    TRP_TRY(trp__migration_run(&self->database, &driver, options->may_create, error));
    return prepare_if_direct(self, error);
}

trp_status trp__postgres_open(const struct database_options *options, struct database **opened,
                              trp_error *error)
{
    struct postgres *self = must(calloc(1, sizeof *self));
    self->database = (struct database){.send = send_query,
                                       .settle = settle,
                                       .recover = recover_from_failure,
                                       .close = close_database};
    self->timeout_ms = options->timeout_ms;
    self->unanswered_end = &self->unanswered;
    trp_status status = set_up(self, options, error);
    if (status == TRP_OK)
        *opened = &self->database;
    else
        close_database(&self->database);
    return status;
}
