/* A store that is locked, full, damaged or gone. */
#include <signal.h>
#include <unistd.h>

#include "vault.h"

VAULT_SUITE(failures);

VAULT_TEST(failures, a_failed_save_is_an_error_and_is_made_good_unasked)
{
    Miser *miser = new_miser(stage, 7, 1);
    database_break();
    miser->state.number = 2;
    CHECK_EQ(trp_store_save(miser), TRP_UNREACHABLE);
    database_mend();
    AWAIT_IN_SCENE(stored_coins(7) == 2);
    AWAIT_IN_SCENE(log_count("the store is back"));
    CHECK_EQ(log_count("the store has failed"), 1);
}

VAULT_TEST(failures, an_entity_that_left_meanwhile_is_kept_and_no_load_gets_past_it)
{
    Miser *miser = new_miser(stage, 7, 1);
    trp_id found;
    database_break();
    miser->state.number = 2;
    trp_dispose(miser);
    CHECK_EQ(trp_store_load(stage, Miser, nullptr, 7), TRP_UNREACHABLE);
    CHECK_EQ(trp_store_read(stage, Miser, nullptr, 8), TRP_UNREACHABLE);
    CHECK_EQ(trp_store_find(Miser, "nobody", &found), TRP_UNREACHABLE);
    database_mend();
    AWAIT_IN_SCENE(log_count("the store is back"));
    CHECK_EQ(load_miser(stage, 7)->state.number, 2);
}

static void save_behind_a_lock(Stage *stage)
{
    Miser *miser;
    CHECK_OK(trp_create(stage, Miser, &miser, .id = 7));
    database_lock();
    CHECK_EQ(trp_store_create(miser, nullptr), TRP_UNREACHABLE);
    CHECK_EQ(trp_store_load(stage, Miser, nullptr, 8), TRP_UNREACHABLE);
    database_unlock();
    AWAIT_IN_SCENE(trp_store_load(stage, Miser, nullptr, 8) == TRP_NOT_FOUND);
}

/* A loaded machine may miss so short a timeout even when nothing is wrong. */
static void open_impatiently(void)
{
    trp_error error;
    AWAIT(vault_try_open("store.timeout_ms=300", &error) == TRP_OK);
}

Test(failures, a_lock_that_is_kept_too_long_is_an_error)
{
    open_impatiently();
    stage_run(save_behind_a_lock);
}

static void outlast_a_hang(Stage *stage)
{
    pid_t backend = (pid_t)sql("SELECT pid " NODE_SESSIONS " ORDER BY backend_start DESC");
    CHECK(backend > 1 && kill(backend, SIGSTOP) == 0);
    trp_status status = trp_store_load(stage, Miser, nullptr, 7);
    CHECK_EQ(kill(backend, SIGCONT), 0);
    CHECK_EQ(status, TRP_UNREACHABLE);
    AWAIT_IN_SCENE(trp_store_load(stage, Miser, nullptr, 7) == TRP_NOT_FOUND);
}

Test(failures, a_server_that_hangs_is_given_up_on)
{
    if (!on_postgres())
        cr_skip_test("SQLite has no server");
    open_impatiently();
    stage_run(outlast_a_hang);
}

static void save_behind_a_silent_node(Stage *stage)
{
    Miser *miser = new_miser(stage, 7, 1);
    database_lock_as_silent_node(7);
    AWAIT_IN_SCENE(trp_store_save(miser) == TRP_OK);
}

Test(failures, a_node_that_falls_silent_within_a_pipeline_loses_its_locks)
{
    if (!on_postgres())
        cr_skip_test("SQLite is open on one node");
    open_impatiently();
    stage_run(save_behind_a_silent_node);
}

VAULT_TEST(failures, a_store_that_was_away_while_nobody_asked_fails_nobody)
{
    Miser *miser = new_miser(stage, 7, 1);
    database_break();
    database_mend();
    CHECK_OK(trp_store_save(miser));
}

VAULT_TEST(failures, a_store_that_vanishes_is_not_replaced_by_an_empty_one, "limits.shutdown_ms=0")
{
    Miser *miser = new_miser(stage, 7, 1);
    database_break();
    miser->state.number = 2;
    CHECK_EQ(trp_store_save(miser), TRP_UNREACHABLE);
    if (on_postgres())
        sql("DROP TABLE troupe_entities, troupe_format");
    else
        CHECK_EQ(rename("data/store.sqlite", "data/elsewhere"), 0);
    database_mend();
    CHECK_EQ(trp_store_load(stage, Miser, nullptr, 8), TRP_UNREACHABLE);
    trp_dispose(miser);
    CHECK_EQ(trp_store_load(stage, Miser, nullptr, 7), TRP_UNREACHABLE);
}

VAULT_TEST(failures, a_damaged_row_is_not_taken_for_a_missing_one)
{
    trp_dispose(new_miser(stage, 7, 1));
    trp_dispose(new_miser(stage, 8, 1));
    CHECK_EQ(stored_coins(8), 1);
    sql("UPDATE troupe_entities SET data = substr(data, 1, 12) WHERE id = 7");
    CHECK_EQ(trp_store_load(stage, Miser, nullptr, 7), TRP_BAD_MESSAGE);
    AWAIT_IN_SCENE(log_count("the stored entity 7 cannot be loaded"));
    sql("UPDATE troupe_entities SET id = 9 WHERE id = 8");
    CHECK_EQ(trp_store_load(stage, Miser, nullptr, 9), TRP_BAD_MESSAGE);
    CHECK(!trp_child(stage, Miser, 8));
}

VAULT_TEST(failures, a_full_queue_refuses_all_but_last_saves, "store.queue_bytes=1024")
{
    Miser *miser = new_miser(stage, 7, 1);
    database_lock();
    trp_status status = TRP_TIMED_OUT;
    for (int i = 0; i < 20 && status == TRP_TIMED_OUT; i++)
        status = trp_store_save(miser, .timeout_ms = 1);
    CHECK_EQ(status, TRP_OVERLOADED);
    miser->state.number = 2;
    trp_dispose(miser);
    database_unlock();
    AWAIT_IN_SCENE(trp_store_load(stage, Miser, &miser, 7) == TRP_OK);
    CHECK_EQ(miser->state.number, 2);
}

static void store_one(Stage *stage)
{
    new_miser(stage, 7, 1);
}

static void load_from_a_damaged_page(Stage *stage)
{
    CHECK_EQ(trp_store_load(stage, Miser, nullptr, 7), TRP_UNREACHABLE);
    AWAIT_IN_SCENE(log_count("Miser 7 is rejected: database disk image is malformed"));
}

static void damage_file_at(long offset)
{
    FILE *file = fopen("data/store.sqlite", "r+e");
    CHECK(file && fseek(file, offset, SEEK_SET) == 0 && fputs("damage", file) >= 0);
    CHECK_EQ(fclose(file), 0);
}

Test(failures, a_corrupt_file_is_an_error)
{
    if (on_postgres())
        cr_skip_test("PostgreSQL looks after its own files");
    vault_open(1, nullptr);
    stage_run(store_one);
    CHECK_OK(vault_close());
    damage_file_at(4096);
    vault_open(1, nullptr);
    stage_run(load_from_a_damaged_page);
    CHECK_OK(vault_close());

    trp_error error;
    damage_file_at(0);
    CHECK_EQ(vault_try_open(nullptr, &error), TRP_INVALID_ARGUMENT);
    CHECK(strstr(error.text, "store.sqlite: cannot open the store: file is not a database"));
}

Test(failures, a_bad_url_is_refused_without_showing_its_password)
{
    static const char *const urls[] = {
        "store.url=mysql://ann:hunter2@/game",
        "store.url=postgresql://ann:hunter2@[/game",
        "store.url=postgresql://ann:hunter2%zz@/game",
    };
    trp_error error;
    for (size_t i = 0; i < sizeof urls / sizeof *urls; i++) {
        CHECK_EQ(vault_try_open(urls[i], &error), TRP_INVALID_ARGUMENT);
        CHECK(strstr(error.text, "store.url") && !strstr(error.text, "hunter2"));
    }
    char folder[64], url[128];
    snprintf(url, sizeof url, "store.url=postgresql://ann:hunter2@/game?host=%s",
             getcwd(folder, sizeof folder));
    CHECK_EQ(vault_try_open(url, &error), TRP_FAILED);
    CHECK(strstr(error.text, "cannot open the store") && !strstr(error.text, "hunter2"));
}
