/* Runs the manual's commands to back a store up under load, and to restore it. */
#include <sys/stat.h>

#include "vault.h"

VAULT_SUITE(backup);

enum {
    /* More pages than sqlite3's .backup copies in one step. */
    PADDING_ROW_COUNT = 8000,
};

static _Atomic uint64_t confirmed_coins;

/* Runs the fenced block of docs/store.md whose first line is the comment `title`. */
static void run_documented_commands(const char *title)
{
    size_t size;
    char *manual = read_file(STORE_MANUAL, &size), first_line[64];
    snprintf(first_line, sizeof first_line, "```sh\n# %s %s", title,
             on_postgres() ? "PostgreSQL" : "SQLite");
    char *begin = strstr(manual, first_line), *end = begin ? strstr(begin, "\n```\n") : nullptr;
    CHECK(end);
    *end = '\0';
    CHECK_EQ(run_shell(strchr(begin, '\n')), 0);
    free(manual);
}

static trp_status save_continually(Miser *self)
{
    for (;;) {
        self->state.number++;
        TRP_TRY(trp_store_save(self));
        confirmed_coins = self->state.number;
    }
}
TRP_ROUTINE(Miser, save_continually);

static void start_load(Stage *stage)
{
    trp_go(new_miser(stage, 7, 0), save_continually);
}

static _Atomic uint64_t restored_coins;

static void read_restored_coins(Stage *)
{
    restored_coins = stored_coins(7);
}

Test(backup, ends_under_load_and_restores)
{
    umask(022);
    CHECK_EQ(setenv("url", database_get_location(), true), 0);
    vault_open(2, "limits.shutdown_ms=100");
    sql("WITH RECURSIVE numbers (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < %d)"
        " INSERT INTO troupe_entities SELECT 100 + n, 1, 'Padding', NULL, %s FROM numbers",
        PADDING_ROW_COUNT, on_postgres() ? "repeat('x', 4000)::bytea" : "zeroblob(4000)");
    database_disconnect();
    stage_run(start_load);
    AWAIT(confirmed_coins > 10);

    uint64_t coins_before = confirmed_coins;
    run_documented_commands("Back up");
    uint64_t coins_after = confirmed_coins;
    struct stat status;
    CHECK_EQ(stat(on_postgres() ? "backup.dump" : "backup.sqlite", &status), 0);
    CHECK_EQ(status.st_mode & ALLPERMS, 0600);
    AWAIT(confirmed_coins > coins_after + 2);
    (void)vault_close(); /* Whether the last save is made does not matter. */

    run_documented_commands("Restore");
    vault_open(2, nullptr);
    stage_run(read_restored_coins);
    CHECK(restored_coins >= coins_before && restored_coins <= coins_after + 1);
    CHECK_EQ(sql("SELECT count(*) FROM troupe_entities"), PADDING_ROW_COUNT + 1);
    CHECK_EQ(log_count("the store has failed"), 0);
}
