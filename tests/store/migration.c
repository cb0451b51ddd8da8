/* The upgrade of a store from format 1, and the id reservations that it adds. */
#include <dlfcn.h>
#include <libpq-fe.h>
#include <signal.h>
#include <sqlite3.h>
#include <sys/wait.h>
#include <unistd.h>

#include "backend.h"

BACKEND_SUITE(migration);

enum {
    ROW_COUNT = 200,
    NODE_COUNT = 6,
};

/* The fixture, more rows, and a copy of all to compare with. */
static void install_format_1(void)
{
    database_install_fixture(1);
    sql("WITH RECURSIVE numbers (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < %d)"
        " INSERT INTO troupe_entities SELECT 100 + n, n, type, NULL, data"
        " FROM troupe_entities, numbers",
        ROW_COUNT - 1);
    sql("CREATE TABLE original AS SELECT * FROM troupe_entities");
    if (!on_postgres())
        sql("PRAGMA journal_mode = WAL"); /* As the release left it. */
    database_disconnect();
}

static bool has_ids_table(void)
{
    return sql(on_postgres() ? "SELECT count(to_regclass('troupe_ids'))"
                             : "SELECT count(*) FROM sqlite_schema WHERE name = 'troupe_ids'");
}

static void check_store(int expected_format)
{
    CHECK_EQ(database_get_format(), expected_format);
    CHECK_EQ(has_ids_table(), expected_format == 2);
    CHECK_EQ(sql("SELECT count(*) FROM troupe_entities"), ROW_COUNT);
    CHECK_EQ(sql("SELECT count(*) FROM (SELECT * FROM troupe_entities"
                 " INTERSECT SELECT * FROM original) AS unchanged"),
             ROW_COUNT);
    database_disconnect();
}

static uint64_t reserve_ids(struct database *database, uint64_t node_number, uint64_t floor)
{
    struct query query = {.statement = SQL_RESERVE_IDS, .id = node_number, .epoch = floor};
    trp_error error;
    database->send(database, &query);
    CHECK_OK(database->settle(database, &error));
    CHECK(query.matched);
    return query.number;
}

Test(migration, keeps_every_row_and_adds_a_counter_for_each_node)
{
    install_format_1();
    struct database *database = backend_open(nullptr);
    CHECK_EQ(reserve_ids(database, 0, 40), 40);
    CHECK_EQ(reserve_ids(database, 0, 40), 41);
    CHECK_EQ(reserve_ids(database, 1, 0), 0);
    CHECK_EQ(reserve_ids(database, 0, 0), 42);
    CHECK_EQ(reserve_ids(database, 0, UINT64_C(1) << 40), UINT64_C(1) << 40);
    database->close(database);
    check_store(2);
}

Test(migration, format_2_keeps_its_counters)
{
    database_install_fixture(2);
    struct database *database = backend_open(nullptr);
    CHECK_EQ(reserve_ids(database, 3, 1), 501);
    database->close(database);
}

/* In a child process. It is killed when this reaches 0; a negative value never does. */
static int steps_until_kill = -1;
static bool has_created_table;

static void count_step(void)
{
    if (steps_until_kill < 0 || steps_until_kill-- > 0)
        return;
    if (has_created_table)
        CHECK_EQ(symlink("marker", "killed-after-create"), 0);
    raise(SIGKILL);
}

/* SQLite calls it before and after each statement. */
static int trace_statement(unsigned event, void *, void *statement, void *)
{
    has_created_table |= event == SQLITE_TRACE_PROFILE &&
                         strstr(sqlite3_sql(statement), "CREATE TABLE troupe_ids") != nullptr;
    count_step();
    return 0;
}

static int install_trace(sqlite3 *connection, char **, const sqlite3_api_routines *)
{
    return sqlite3_trace_v2(connection, SQLITE_TRACE_STMT | SQLITE_TRACE_PROFILE, trace_statement,
                            nullptr);
}

/* Replaces libpq's function, which sends each of the back end's round trips. */
int PQpipelineSync(PGconn *connection)
{
    typeof(PQpipelineSync) *original = dlsym(RTLD_NEXT, "PQpipelineSync");
    count_step();
    int result = original(connection);
    count_step();
    return result;
}

/* Replaces libpq's function, to see the statements. */
int PQsendQueryParams(PGconn *conn, const char *command, int nParams, const Oid *paramTypes,
                      const char *const *paramValues, const int *paramLengths,
                      const int *paramFormats, int resultFormat)
{
    typeof(PQsendQueryParams) *original = dlsym(RTLD_NEXT, "PQsendQueryParams");
    has_created_table |= strstr(command, "SET format = 2") != nullptr; /* It follows the CREATE. */
    return original(conn, command, nParams, paramTypes, paramValues, paramLengths, paramFormats,
                    resultFormat);
}

/* The child first reads `start_pipe` to its end, unless that is null. */
static pid_t open_in_child(int kill_step, const int start_pipe[2])
{
    pid_t child = fork();
    CHECK(child >= 0);
    if (child)
        return child;
    if (start_pipe)
        CHECK(close(start_pipe[1]) == 0 && read(start_pipe[0], &(char){}, 1) == 0);
    steps_until_kill = kill_step;
    sqlite3_auto_extension((void (*)(void))install_trace);
    backend_open(nullptr);
    _exit(0);
}

static int wait_for_child(pid_t child)
{
    int status;
    CHECK_EQ(waitpid(child, &status, 0), child);
    return status;
}

static void revert_to_format_1(void)
{
    sql("DROP TABLE troupe_ids; %s",
        on_postgres() ? "UPDATE troupe_format SET format = 1" : "PRAGMA user_version = 1");
    database_disconnect();
}

Test(migration, is_atomic_when_the_process_is_killed_at_any_step)
{
    install_format_1();
    unsigned rollback_count = 0;
    for (int step = 0;; step++) {
        int status = wait_for_child(open_in_child(step, nullptr));
        if (status == 0)
            break;
        CHECK_EQ(status, SIGKILL);
        if (on_postgres()) /* The server may not have read all that the child sent. */
            AWAIT(!sql("SELECT count(*) " NODE_SESSIONS));
        int format = database_get_format();
        rollback_count += unlink("killed-after-create") == 0 && format == 1;
        check_store(format);

        struct database *database = backend_open(nullptr);
        database->close(database);
        check_store(2);
        revert_to_format_1();
    }
    CHECK(rollback_count >= 3);
    check_store(2);
}

static void open_in_all_nodes_at_once(void)
{
    int start_pipe[2];
    pid_t children[NODE_COUNT];
    CHECK_EQ(pipe(start_pipe), 0);
    for (int i = 0; i < NODE_COUNT; i++)
        children[i] = open_in_child(-1, start_pipe);
    /* On PostgreSQL, all have read the old format before the first may change it. */
    if (on_postgres())
        sql("SELECT pg_advisory_lock(hashtext('troupe_format'))");
    close(start_pipe[0]);
    close(start_pipe[1]);
    if (on_postgres())
        AWAIT(sql("SELECT count(*) " NODE_SESSIONS " AND wait_event = 'advisory'") == NODE_COUNT);
    database_disconnect();
    for (int i = 0; i < NODE_COUNT; i++)
        CHECK_EQ(wait_for_child(children[i]), 0);
}

Test(migration, runs_once_when_nodes_start_together)
{
    install_format_1();
    open_in_all_nodes_at_once();
    check_store(2);
}

Test(migration, creates_one_store_when_nodes_start_together)
{
    if (!on_postgres())
        cr_skip_test("one node holds the data directory of an SQLite store");
    open_in_all_nodes_at_once();
    CHECK_EQ(sql("SELECT sum(format) FROM troupe_format"), 2);
}

Test(migration, names_the_step_that_the_role_may_not_run)
{
    if (!on_postgres())
        cr_skip_test("SQLite has no roles");
    install_format_1();
    sql("REVOKE CREATE ON SCHEMA %1$s FROM %1$s; ALTER ROLE %1$s NOSUPERUSER", database_get_role());
    struct database *database;
    trp_error error;
    CHECK_EQ(backend_try_open(nullptr, &database, &error), TRP_INVALID_ARGUMENT);
    CHECK(strstr(error.text, "format 2 failed at the step \"create the table troupe_ids\": "));
    CHECK(strstr(error.text, "permission denied"));
    check_store(1);
}
