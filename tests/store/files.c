/* The files of an SQLite store: their modes, and saves after they are deleted or replaced. */
#include <sys/stat.h>
#include <unistd.h>

#include "vault.h"

static void set_up(void)
{
    vault_enter();
    if (on_postgres())
        cr_skip_test("PostgreSQL looks after its own files");
}

TestSuite(files, .init = set_up, .fini = vault_leave, .timeout = 120);

static const char *const paths[] = {"data/store.sqlite", "data/store.sqlite-wal",
                                    "data/store.sqlite-shm"};

static void check_private(void)
{
    for (size_t i = 0; i < sizeof paths / sizeof *paths; i++) {
        struct stat status;
        CHECK_EQ(stat(paths[i], &status), 0);
        CHECK_EQ(status.st_mode & ALLPERMS, 0600);
    }
}

Test(files, a_new_store_is_private)
{
    umask(0);
    vault_open(1, nullptr);
    check_private();
}

Test(files, a_store_that_was_readable_becomes_private)
{
    umask(022);
    database_install_fixture(1);
    sql("PRAGMA journal_mode = WAL; UPDATE troupe_entities SET epoch = 42");
    vault_open(1, nullptr); /* The test's connection has kept all three in place. */
    check_private();
}

static Miser *create_and_change(Stage *stage)
{
    Miser *miser = new_miser(stage, 7, 1);
    miser->state.number = 2;
    return miser;
}

static void check_saves_fail(Miser *miser)
{
    for (int i = 0; i < 3; i++)
        CHECK_EQ(trp_store_save(miser), TRP_UNREACHABLE);
    AWAIT_IN_SCENE(log_count("store.sqlite has been deleted, renamed or replaced"));
    CHECK_EQ(log_count("the store has failed"), 1);
}

static void save_after_deletion(Stage *stage)
{
    Miser *miser = create_and_change(stage);
    for (size_t i = 0; i < sizeof paths / sizeof *paths; i++)
        CHECK_EQ(unlink(paths[i]), 0);
    check_saves_fail(miser);
}

static void save_after_replacement(Stage *stage)
{
    Miser *miser = create_and_change(stage);
    sql("VACUUM INTO 'copy.sqlite'");
    database_disconnect();
    CHECK_EQ(rename("copy.sqlite", paths[0]), 0);
    check_saves_fail(miser);
}

static void check_stop_fails_after(void (*body)(Stage *stage))
{
    vault_open(1, "limits.shutdown_ms=0");
    stage_run(body);
    CHECK_EQ(vault_close(), TRP_FAILED);
    CHECK_EQ(log_count("Miser 7 could not be saved"), 1);
}

Test(files, saves_to_a_deleted_file_fail)
{
    check_stop_fails_after(save_after_deletion);
}

Test(files, saves_to_a_replaced_file_fail)
{
    check_stop_fails_after(save_after_replacement);
    CHECK_EQ(sql("SELECT count(*) FROM pragma_integrity_check WHERE integrity_check = 'ok'"), 1);
}

static void save_while_renamed(Stage *stage, const char *path)
{
    Miser *miser = create_and_change(stage);
    CHECK_EQ(rename(path, "renamed"), 0);
    check_saves_fail(miser);
    CHECK_EQ(rename("renamed", path), 0);
    CHECK_OK(trp_store_save(miser));
    CHECK_EQ(stored_coins(7), 2);
}

VAULT_TEST(files, saves_fail_until_a_renamed_file_is_back)
{
    save_while_renamed(stage, paths[0]);
}

VAULT_TEST(files, saves_fail_until_a_renamed_directory_is_back)
{
    save_while_renamed(stage, "data");
}

/* The copy has what a start after kill -9 would find. Another process makes it, since closing the
 * files here would drop SQLite's locks. */
VAULT_TEST(files, no_confirmed_save_is_left_in_a_deleted_log)
{
    new_miser(stage, 7, 1);
    CHECK_EQ(unlink(paths[1]), 0);
    new_miser(stage, 8, 1);
    CHECK_EQ(run_shell("cp -r data copy && test \"$(sqlite3 copy/store.sqlite"
                       " 'SELECT count(*) FROM troupe_entities')\" = 2"),
             0);
}
