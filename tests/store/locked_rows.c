/* A request that fails by itself holds up only its own entity. */
#include "vault.h"

VAULT_SUITE(locked_rows);

#define ROW_LOCK_TEST(name)                             \
    static void name(Stage *stage);                     \
    Test(locked_rows, name)                             \
    {                                                   \
        if (!on_postgres())                             \
            cr_skip_test("SQLite has no row locks");    \
        vault_open(2, nullptr);                         \
        stage_run(name);                                \
        CHECK_EQ(log_count("the store has failed"), 0); \
    }                                                   \
    static void name(Stage *stage)

/* Until database_unlock. */
static void lock_rows(trp_id first, trp_id last)
{
    sql("BEGIN; SELECT 1 FROM troupe_entities WHERE id BETWEEN %d AND %d FOR UPDATE", (int)first,
        (int)last);
}

static void check_other_entities_are_served(Stage *stage)
{
    static trp_id id = 1000;
    Miser *miser = new_miser(stage, ++id, 1);
    miser->state.number = 2;
    CHECK_OK(trp_store_save(miser));
    trp_dispose(miser);
    CHECK_EQ(load_miser(stage, id)->state.number, 2);
    CHECK_OK(trp_store_delete(Miser, id));
}

ROW_LOCK_TEST(the_requests_of_a_locked_entity_wait_in_order)
{
    Miser *miser = new_miser(stage, 7, 1);
    lock_rows(7, 7);
    miser->state.number = 2;
    CHECK_EQ(trp_store_save(miser, .timeout_ms = 1), TRP_TIMED_OUT);
    miser->state.number = 3;
    trp_dispose(miser);
    check_other_entities_are_served(stage);
    /* PostgreSQL would answer this read at once, with the old state. */
    CHECK_EQ(trp_store_read(stage, Miser, nullptr, 7, .timeout_ms = 100), TRP_TIMED_OUT);
    AWAIT_IN_SCENE(log_count("Miser 7 waits for a row lock"));
    check_other_entities_are_served(stage);
    database_unlock();
    CHECK_EQ(load_miser(stage, 7)->state.number, 3);
}

ROW_LOCK_TEST(many_locked_rows_lose_no_final_save)
{
    enum {
        LOCKED_COUNT = 100
    };
    for (trp_id id = 1; id <= LOCKED_COUNT; id++)
        new_miser(stage, id, 1)->state.number = 2;
    lock_rows(1, LOCKED_COUNT);
    for (trp_id id = 1; id <= LOCKED_COUNT; id++)
        trp_dispose(trp_child(stage, Miser, id));
    check_other_entities_are_served(stage);
    database_unlock();
    for (trp_id id = 1; id <= LOCKED_COUNT; id++)
        CHECK_EQ(stored_coins(id), 2);
}

ROW_LOCK_TEST(a_save_group_waits_as_a_whole)
{
    Miser *buyer = new_miser(stage, 1, 10), *seller = new_miser(stage, 2, 10);
    count_writes();
    lock_rows(2, 2);
    buyer->state.number--;
    seller->state.number++;
    CHECK_EQ(trp_store_save_both(buyer, seller, .timeout_ms = 1), TRP_TIMED_OUT);
    trp_dispose(seller);
    buyer->state.number = 5;
    trp_dispose(buyer); /* Its row is free, but this save is behind the group's. */
    check_other_entities_are_served(stage);
    CHECK_EQ(writes_of(1), 0);
    database_unlock();
    CHECK(stored_coins(1) == 5 && stored_coins(2) == 11);
}

ROW_LOCK_TEST(a_load_a_delete_and_a_create_wait_alone)
{
    trp_dispose(new_miser(stage, 1, 1));
    trp_dispose(new_miser(stage, 2, 1));
    CHECK_EQ(stored_coins(2), 1);
    lock_rows(1, 2);
    sql("INSERT INTO troupe_entities VALUES (3, 1, 'Miser', 'ann', '')");
    Miser *miser;
    CHECK_OK(trp_create(stage, Miser, &miser, .id = 4));
    CHECK_EQ(trp_store_load(stage, Miser, nullptr, 1, .timeout_ms = 1), TRP_TIMED_OUT);
    CHECK_EQ(trp_store_delete(Miser, 2, .timeout_ms = 1), TRP_TIMED_OUT);
    CHECK_EQ(trp_store_create(miser, "ann", .timeout_ms = 1), TRP_TIMED_OUT);
    trp_dispose(miser);
    check_other_entities_are_served(stage);
    database_unlock();
    CHECK_EQ(trp_store_read(stage, Miser, nullptr, 2), TRP_NOT_FOUND);
    CHECK_EQ(trp_store_read(stage, Miser, nullptr, 4), TRP_NOT_FOUND);
    CHECK_EQ(load_miser(stage, 1)->state.number, 1);
}

static void save_a_locked_entity(Stage *stage)
{
    Miser *miser = new_miser(stage, 7, 1);
    lock_rows(7, 7);
    miser->state.number = 2;
    CHECK_EQ(trp_store_save(miser, .timeout_ms = 60000), TRP_UNREACHABLE);
    trp_dispose(miser);
    CHECK_EQ(trp_store_load(stage, Miser, nullptr, 7, .timeout_ms = 60000), TRP_UNREACHABLE);
    database_unlock();
    AWAIT_IN_SCENE(trp_store_load(stage, Miser, &miser, 7) == TRP_OK);
    CHECK_EQ(miser->state.number, 2);
}

Test(locked_rows, all_but_a_final_save_fail_after_the_timeout)
{
    if (!on_postgres())
        cr_skip_test("SQLite has no row locks");
    vault_open(2, "store.timeout_ms=1500");
    stage_run(save_a_locked_entity);
}

static void change_three_and_lock_one(Stage *stage)
{
    for (trp_id id = 6; id <= 8; id++)
        new_miser(stage, id, 1)->state.number = 2;
    count_writes();
    lock_rows(7, 7);
}

Test(locked_rows, a_stop_saves_the_others_and_names_the_locked_entity)
{
    if (!on_postgres())
        cr_skip_test("SQLite has no row locks");
    vault_open(2, "limits.shutdown_ms=100");
    stage_run(change_three_and_lock_one);
    CHECK_EQ(vault_close(), TRP_FAILED);
    CHECK(writes_of(6) == 1 && writes_of(8) == 1);
    CHECK_EQ(log_count("could not be saved"), 1);
    CHECK(log_count("Miser 7 could not be saved") && log_count("lock timeout"));
}

enum {
    BULK_COUNT = 2000,
    UNLOCKED_ID = BULK_COUNT + 1,
};

static void dispose_in_bulk_while_locked(Stage *stage)
{
    for (trp_id id = 1; id <= UNLOCKED_ID; id++)
        new_miser(stage, id, 1)->state.number = 2;
    count_writes();
    lock_rows(1, BULK_COUNT);
    for (trp_id id = 1; id <= UNLOCKED_ID; id++)
        trp_dispose(trp_child(stage, Miser, id));
    /* It is behind all the others, so each of those has been deferred by now. */
    AWAIT_IN_SCENE(writes_of(UNLOCKED_ID));
    database_unlock();
}

Test(locked_rows, a_stop_saves_thousands_whose_locks_were_released)
{
    if (!on_postgres())
        cr_skip_test("SQLite has no row locks");
    vault_open(2, "limits.shutdown_ms=5000");
    stage_run(dispose_in_bulk_while_locked);
    CHECK_OK(vault_close());
    CHECK(writes_of(1) == 1 && writes_of(BULK_COUNT) == 1);
}

ROW_LOCK_TEST(a_brief_table_lock_that_meets_a_probe_is_no_outage)
{
    Miser *miser = new_miser(stage, 7, 1);
    sql("BEGIN; LOCK TABLE troupe_entities");
    AWAIT_IN_SCENE(sql("SELECT count(*) FROM pg_locks WHERE NOT granted AND relation ="
                       " 'troupe_entities'::regclass AND waitstart < clock_timestamp() - interval"
                       " '100 ms'"));
    database_unlock();
    miser->state.number = 2;
    CHECK_OK(trp_store_save(miser));
}

/* The test's session stands for another node, whose batch takes the rows in the opposite order. */
ROW_LOCK_TEST(a_deadlock_fails_neither_side)
{
    Miser *first = new_miser(stage, 1, 1), *second = new_miser(stage, 2, 1);
    lock_rows(2, 2);
    first->state.number = second->state.number = 2;
    CHECK_EQ(trp_store_save_both(first, second, .timeout_ms = 1), TRP_TIMED_OUT);
    sql("UPDATE troupe_entities SET epoch = epoch WHERE id = 1");
    database_unlock();
    CHECK(stored_coins(1) == 2 && stored_coins(2) == 2);
}

VAULT_TEST(locked_rows, a_rejected_save_fails_alone_and_a_final_one_is_kept)
{
    Miser *miser = new_miser(stage, 7, 1);
    database_reject_saves(7);
    miser->state.number = 2;
    CHECK_EQ(trp_store_save(miser), TRP_UNREACHABLE);
    trp_dispose(miser);
    check_other_entities_are_served(stage);
    AWAIT_IN_SCENE(log_count("Miser 7 is rejected"));
    database_accept_saves();
    CHECK_EQ(load_miser(stage, 7)->state.number, 2);
    CHECK_EQ(log_count("the store has failed"), 0);
}
