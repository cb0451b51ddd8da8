#include "database.h"

#include <libpq-fe.h>
#include <signal.h>
#include <spawn.h>
#include <sqlite3.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support/node.h"

#define URL "postgresql:///postgres?user=%s&host=%s"

static sqlite3 *file;
static PGconn *server, *silent_node;
static char name[32]; /* Of the test's own role, and of the schema that is first in its path. */

static const char *socket_folder(void)
{
    return getenv("TROUPE_TEST_POSTGRES");
}

bool on_postgres(void)
{
    return socket_folder();
}

static PGconn *connect_to(const char *role)
{
    char url[256];
    snprintf(url, sizeof url, URL, role, socket_folder());
    PGconn *connection = PQconnectdb(url);
    if (PQstatus(connection) != CONNECTION_OK)
        check_failed(__FILE__, __LINE__, PQerrorMessage(connection));
    return connection;
}

static int64_t run_on_server(PGconn *connection, const char *text)
{
    PGresult *result = PQexec(connection, text);
    if (PQresultStatus(result) != PGRES_COMMAND_OK && PQresultStatus(result) != PGRES_TUPLES_OK)
        check_failed(__FILE__, __LINE__, PQerrorMessage(connection));
    int64_t value = PQntuples(result) ? strtoll(PQgetvalue(result, 0, 0), nullptr, 10) : 0;
    PQclear(result);
    return value;
}

static void administer(const char *verb, const char *rest)
{
    char text[128];
    snprintf(text, sizeof text, "%s %s %s", verb, name, rest);
    PGconn *connection = connect_to("troupe");
    run_on_server(connection, text);
    PQfinish(connection);
}

const char *database_setting(void)
{
    static char setting[256] = "store.timeout_ms=60000";
    if (on_postgres() && !*name) {
        snprintf(name, sizeof name, "test_%d", getpid());
        administer("CREATE ROLE", "SUPERUSER LOGIN");
        administer("CREATE SCHEMA AUTHORIZATION", "");
        snprintf(setting, sizeof setting, "store={timeout_ms: 60000, url: '" URL "'}", name,
                 socket_folder());
    }
    return setting;
}

const char *database_get_role(void)
{
    database_setting();
    return name;
}

const char *database_get_location(void)
{
    static char url[256];
    if (!on_postgres())
        return "data/store.sqlite";
    snprintf(url, sizeof url, URL, database_get_role(), socket_folder());
    return url;
}

static int note_value(void *value, int, char **texts, char **)
{
    *(int64_t *)value = texts[0] ? strtoll(texts[0], nullptr, 10) : 0;
    return 0;
}

static int64_t run_on_file(const char *text)
{
    if (!file) {
        CHECK_EQ(sqlite3_open("data/store.sqlite", &file), SQLITE_OK);
        sqlite3_busy_timeout(file, 60000);
    }
    int64_t value = 0;
    if (sqlite3_exec(file, text, note_value, &value, nullptr) != SQLITE_OK)
        check_failed(__FILE__, __LINE__, sqlite3_errmsg(file));
    return value;
}

int64_t sql(const char *format, ...)
{
    char *text;
    va_list arguments;
    va_start(arguments, format);
    CHECK(vasprintf(&text, format, arguments) >= 0);
    va_end(arguments);
    database_setting();
    if (on_postgres() && !server)
        server = connect_to(name);
    int64_t value = on_postgres() ? run_on_server(server, text) : run_on_file(text);
    free(text);
    return value;
}

void database_disconnect(void)
{
    PQfinish(server);
    PQfinish(silent_node);
    sqlite3_close(file);
    server = silent_node = nullptr;
    file = nullptr;
}

char *read_file(const char *path, size_t *size)
{
    struct stat status;
    FILE *file = fopen(path, "re");
    CHECK(file && fstat(fileno(file), &status) == 0);
    char *bytes = calloc(1, status.st_size + 1);
    *size = fread(bytes, 1, status.st_size, file);
    fclose(file);
    return bytes;
}

int run_shell(const char *commands)
{
    pid_t shell;
    int status;
    char *arguments[] = {"sh", "-ec", (char *)commands, nullptr};
    CHECK_EQ(posix_spawnp(&shell, "sh", nullptr, nullptr, arguments, environ), 0);
    CHECK_EQ(waitpid(shell, &status, 0), shell);
    return status;
}

void database_install_fixture(int format)
{
    char path[sizeof FIXTURES + 32];
    snprintf(path, sizeof path, FIXTURES "/format-%d.%s.sql", format,
             on_postgres() ? "postgres" : "sqlite");
    size_t size;
    char *text = read_file(path, &size);
    mkdir("data", 0700);
    sql("%s", text);
    free(text);
    database_disconnect();
}

int database_get_format(void)
{
    return (int)sql(on_postgres() ? "SELECT min(format) FROM troupe_format"
                                  : "PRAGMA user_version");
}

void database_lock(void)
{
    sql(on_postgres() ? "BEGIN; LOCK TABLE troupe_entities" : "BEGIN IMMEDIATE");
}

void database_unlock(void)
{
    sql("COMMIT");
}

void database_lock_as_silent_node(uint64_t id)
{
    char text[128];
    snprintf(text, sizeof text, "UPDATE troupe_entities SET epoch = epoch WHERE id = %lld",
             (long long)id);
    silent_node = connect_to(name);
    run_on_server(silent_node, "SET application_name = troupe; BEGIN");
    CHECK(PQenterPipelineMode(silent_node) &&
          PQsendQueryParams(silent_node, text, 0, nullptr, nullptr, nullptr, nullptr, 0) &&
          PQsendFlushRequest(silent_node));
    PGresult *result = PQgetResult(silent_node);
    CHECK(strcmp(PQcmdTuples(result), "1") == 0);
    PQclear(result);
}

void database_limit_file_size(size_t bytes)
{
    struct rlimit limit;
    CHECK_EQ(getrlimit(RLIMIT_FSIZE, &limit), 0);
    limit.rlim_cur = bytes < limit.rlim_max ? bytes : limit.rlim_max;
    signal(SIGXFSZ, SIG_IGN);
    CHECK_EQ(setrlimit(RLIMIT_FSIZE, &limit), 0);
}

void database_break(void)
{
    if (!on_postgres()) {
        database_limit_file_size(0);
        return;
    }
    sql("SELECT 1");
    administer("ALTER ROLE", "NOLOGIN");
    AWAIT(!sql("SELECT count(pg_terminate_backend(pid)) " NODE_SESSIONS));
}

void database_mend(void)
{
    if (on_postgres())
        administer("ALTER ROLE", "LOGIN");
    else
        database_limit_file_size(SIZE_MAX);
}

void database_reject_saves(uint64_t id)
{
    if (on_postgres())
        sql("CREATE FUNCTION reject() RETURNS trigger LANGUAGE plpgsql"
            " AS $$ BEGIN RAISE 'rejected by the test'; END $$");
    sql("CREATE TRIGGER rejecting BEFORE UPDATE OF data ON troupe_entities"
        " FOR EACH ROW WHEN (new.id = %lld) %s",
        (long long)id,
        on_postgres() ? "EXECUTE FUNCTION reject()"
                      : "BEGIN SELECT RAISE(ABORT, 'rejected by the test'); END");
}

void database_accept_saves(void)
{
    sql("DROP TRIGGER rejecting %s", on_postgres() ? "ON troupe_entities" : "");
}

void count_writes(void)
{
    sql("CREATE TABLE writes (id bigint)");
    if (on_postgres())
        sql("CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql"
            " AS 'BEGIN INSERT INTO writes VALUES (new.id); RETURN NULL; END'");
    sql("CREATE TRIGGER noting AFTER UPDATE OF data ON troupe_entities FOR EACH ROW %s",
        on_postgres() ? "EXECUTE FUNCTION note()"
                      : "BEGIN INSERT INTO writes VALUES (new.id); END");
}

int64_t writes_of(uint64_t id)
{
    return sql("SELECT count(*) FROM writes WHERE id = %lld", (long long)id);
}
