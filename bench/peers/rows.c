/* The baseline of `saves`: SQLite alone, rewriting every row in each transaction. Its table and its
 * settings are the store's. */
#include <sqlite3.h>
#include <stdlib.h>

#include "harness/machine.h"
#include "harness/shapes.h"
#include "peers/baseline.h"

static const char setup[] =
    "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA cache_size = -32768;"
    "CREATE TABLE entities (id INTEGER PRIMARY KEY, epoch INTEGER, type BLOB, key BLOB, data BLOB)";

struct row {
    uint64_t saves;
    char filler[SAVED_BYTES];
};

static bool execute(sqlite3 *database, const char *sql)
{
    return sqlite3_exec(database, sql, nullptr, nullptr, nullptr) == SQLITE_OK;
}

static bool write_all(sqlite3 *database, const char *sql, uint32_t count, const struct row *row)
{
    sqlite3_stmt *statement;
    bool written = sqlite3_prepare_v2(database, sql, -1, &statement, nullptr) == SQLITE_OK &&
                   sqlite3_bind_blob(statement, 2, row, sizeof *row, SQLITE_STATIC) == SQLITE_OK &&
                   execute(database, "BEGIN IMMEDIATE");
    for (uint32_t id = 1; written && id <= count; id++)
        written = sqlite3_bind_int64(statement, 1, id) == SQLITE_OK &&
                  sqlite3_step(statement) == SQLITE_DONE && sqlite3_reset(statement) == SQLITE_OK;
    sqlite3_finalize(statement);
    return written && execute(database, "COMMIT");
}

static uint64_t count_equal(sqlite3 *database, const struct row *row)
{
    sqlite3_stmt *statement;
    sqlite3_prepare_v2(database, "SELECT count(*) FROM entities WHERE data = ?", -1, &statement,
                       nullptr);
    sqlite3_bind_blob(statement, 1, row, sizeof *row, SQLITE_STATIC);
    int64_t count = sqlite3_step(statement) == SQLITE_ROW ? sqlite3_column_int64(statement, 0) : 0;
    sqlite3_finalize(statement);
    return (uint64_t)count;
}

static bool measure(sqlite3 *database, struct run *run)
{
    uint32_t count = run->shape->actors;
    struct row row = {};
    if (!execute(database, setup) ||
        !write_all(database, "INSERT INTO entities VALUES (?1, 1, 'Saver', NULL, ?2)", count, &row))
        return bench_fail("%s", sqlite3_errmsg(database));
    double start_s = bench_now_s(), elapsed_s;
    do {
        row.saves++;
        if (!write_all(database, "UPDATE entities SET data = ?2 WHERE id = ?1", count, &row))
            return bench_fail("%s", sqlite3_errmsg(database));
        elapsed_s = bench_now_s() - start_s;
    } while (elapsed_s < run->seconds);
    run->value = (double)(row.saves * count) / elapsed_s;
    return bench_expect("rows with the last value", count_equal(database, &row), count);
}

bool baseline_rows(struct run *run)
{
    char *folder = bench_folder_make(), *path;
    bench_require(asprintf(&path, "%s/rows.sqlite", folder), "asprintf");
    sqlite3 *database;
    bool done = sqlite3_open_v2(path, &database,
                                SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX,
                                nullptr) == SQLITE_OK
                    ? measure(database, run)
                    : bench_fail("%s", sqlite3_errmsg(database));
    sqlite3_close(database);
    free(path);
    bench_folder_remove(folder);
    return done;
}
