/* When the log says that the store has failed, and that it is back. */
#include "vault.h"

VAULT_SUITE(outage_log);

VAULT_TEST(outage_log, an_idle_node_notices_an_outage_and_its_end)
{
    if (on_postgres())
        database_break();
    else
        CHECK_EQ(rename("data", "renamed"), 0);
    AWAIT_IN_SCENE(log_count("the store has failed"));
    if (on_postgres())
        database_mend();
    else
        CHECK_EQ(rename("renamed", "data"), 0);
    AWAIT_IN_SCENE(log_count("the store is back"));
    CHECK_EQ(log_count("the store has failed"), 1);
}

static void check_one_outage_is_logged(void (*body)(Stage *stage))
{
    if (on_postgres())
        cr_skip_test("the test cannot fill the server's disk");
    vault_open(2, nullptr);
    stage_run(body);
    CHECK_OK(vault_close());
    CHECK_EQ(log_count("the store has failed"), 1);
    CHECK_EQ(log_count("the store is back"), 1);
}

static void write_and_read_in_turn(Stage *stage)
{
    Miser *miser = new_miser(stage, 7, 1);
    database_break();
    for (int i = 0; i < 20; i++) {
        miser->state.number++;
        CHECK_EQ(trp_store_save(miser), TRP_UNREACHABLE);
        CHECK_EQ(stored_coins(7), 1);
    }
    database_mend();
    CHECK_OK(trp_store_save(miser));
}

Test(outage_log, reads_from_a_full_disk_do_not_end_the_outage)
{
    check_one_outage_is_logged(write_and_read_in_turn);
}

static void write_large_and_small_in_turn(Stage *stage)
{
    Miser *large = new_miser(stage, 7, 1), *small = new_miser(stage, 8, 1);
    Sack *sack;
    CHECK_OK(trp_add(large, Sack, &sack));
    Test__Contents__append_words(&sack->state, trp_format("%*s", 2 << 20, ""));
    database_limit_file_size(1 << 20);
    for (int i = 0; i < 10; i++) {
        CHECK_EQ(trp_store_save(large), TRP_UNREACHABLE);
        small->state.number++;
        CHECK_OK(trp_store_save(small));
    }
    database_mend();
    CHECK_OK(trp_store_save(large));
}

Test(outage_log, small_writes_do_not_end_it_while_large_ones_fail)
{
    check_one_outage_is_logged(write_large_and_small_in_turn);
}
