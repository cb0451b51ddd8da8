/* Two owners that are saved together. */
#include "vault.h"

VAULT_SUITE(trades);

static void pay(Miser *from, Miser *to)
{
    from->state.number--;
    to->state.number++;
}

VAULT_TEST(trades, both_are_saved_and_then_each_is_free_again)
{
    Miser *buyer = new_miser(stage, 1, 10), *seller = new_miser(stage, 2, 10);
    pay(buyer, seller);
    CHECK_OK(trp_store_save_both(buyer, seller));
    CHECK(stored_coins(1) == 9 && stored_coins(2) == 11);
    seller->state.number = 50;
    CHECK_OK(trp_store_save(buyer));
    CHECK_EQ(stored_coins(2), 11);
}

VAULT_TEST(trades, after_a_failure_they_are_saved_only_together_even_in_a_chain)
{
    Miser *a = new_miser(stage, 1, 10), *b = new_miser(stage, 2, 10), *c = new_miser(stage, 3, 10);
    database_break();
    pay(a, b);
    CHECK_EQ(trp_store_save_both(a, b), TRP_UNREACHABLE);
    pay(c, b);
    CHECK_EQ(trp_store_save_both(c, b), TRP_UNREACHABLE);
    pay(a, c);
    CHECK_EQ(trp_store_save_both(a, c), TRP_UNREACHABLE);
    database_mend();
    CHECK_OK(trp_store_save(a));
    CHECK(stored_coins(1) == 8 && stored_coins(2) == 12 && stored_coins(3) == 10);
}

VAULT_TEST(trades, one_that_leaves_takes_the_other_into_its_last_save)
{
    Miser *buyer = new_miser(stage, 1, 10), *seller = new_miser(stage, 2, 10);
    database_break();
    pay(buyer, seller);
    CHECK_EQ(trp_store_save_both(buyer, seller), TRP_UNREACHABLE);
    trp_dispose(buyer);
    database_mend();
    CHECK(stored_coins(1) == 9 && stored_coins(2) == 11);
}

VAULT_TEST(trades, if_one_was_replaced_the_other_never_saves_its_half)
{
    Miser *buyer = new_miser(stage, 1, 10), *seller = new_miser(stage, 2, 10);
    take_over(1);
    pay(buyer, seller);
    CHECK_EQ(trp_store_save_both(buyer, seller), TRP_REPLACED);
    CHECK_EQ(trp_store_save(seller), TRP_REPLACED);
    trp_dispose(seller);
    CHECK(stored_coins(1) == 10 && stored_coins(2) == 10);
}

VAULT_TEST(trades, nor_if_its_own_save_was_already_in_the_queue)
{
    Miser *buyer = new_miser(stage, 1, 10), *seller = new_miser(stage, 2, 10);
    take_over(1);
    database_lock();
    pay(buyer, seller);
    CHECK_EQ(trp_store_save_both(buyer, seller, .timeout_ms = 1), TRP_TIMED_OUT);
    trp_dispose(buyer);
    trp_dispose(seller);
    database_unlock();
    CHECK(stored_coins(1) == 10 && stored_coins(2) == 10);
}
