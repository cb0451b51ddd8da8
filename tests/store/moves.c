/* Owners that move. */
#include "vault.h"

VAULT_SUITE(moves);

enum {
    UNWELCOME = 1 << 30
};

static trp_status earn(Miser *self, const Test__Ask *ask, Test__Answer *answer)
{
    answer->number = self->state.number += ask->number;
    return trp_store_save(self);
}
TRP_HANDLER(Miser, Test__Ask, earn);

static Miser *registered_miser(Stage *stage, trp_id id)
{
    Miser *miser = new_miser(stage, id, 10);
    CHECK_OK(trp_register(miser));
    return miser;
}

VAULT_TEST(moves, a_move_carries_the_right_to_save_and_writes_nothing)
{
    Miser *miser = registered_miser(stage, 7);
    count_writes();
    miser->state.number = 11;
    CHECK_OK(trp_move(miser, stage_at(FAR)));
    CHECK_EQ(stored_coins(7), 10);
    CHECK_OK(trp_call((trp_id)7, ASK(0, 1), nullptr));
    CHECK_EQ(stored_coins(7), 12);
    CHECK_EQ(writes_of(7), 1);
}

VAULT_TEST(moves, the_copy_in_a_scene_that_refuses_is_not_saved)
{
    Miser *miser = registered_miser(stage, 7);
    miser->state.number = UNWELCOME;
    CHECK_EQ(trp_move(miser, stage_at(FAR)), TRP_DENIED);
    CHECK_EQ(stored_coins(7), 10);
    CHECK_OK(trp_store_save(miser));
}

VAULT_TEST(moves, a_move_waits_for_a_save)
{
    Miser *miser = registered_miser(stage, 7);
    database_lock();
    CHECK_EQ(trp_store_save(miser, .timeout_ms = 1), TRP_TIMED_OUT);
    CHECK_EQ(trp_move(miser, stage_at(FAR), .timeout_ms = 50), TRP_TIMED_OUT);
    CHECK(trp_child(stage, Miser, 7));
    database_unlock();
    AWAIT_IN_SCENE(!trp_child(stage, Miser, 7));
    CHECK_OK(trp_call((trp_id)7, ASK(0, 1), nullptr));
}

VAULT_TEST(moves, one_whose_creation_was_given_up_on_can_still_move)
{
    Miser *miser;
    CHECK_OK(trp_create(stage, Miser, &miser, .id = 7));
    database_lock();
    CHECK_EQ(trp_store_create(miser, nullptr, .timeout_ms = 1), TRP_TIMED_OUT);
    database_unlock();
    CHECK_OK(trp_move(miser, stage_at(FAR)));
}

VAULT_TEST(moves, and_for_a_trade_that_has_failed)
{
    Miser *buyer = registered_miser(stage, 7), *seller = registered_miser(stage, 8);
    database_break();
    buyer->state.number--;
    seller->state.number++;
    CHECK_EQ(trp_store_save_both(buyer, seller), TRP_UNREACHABLE);
    CHECK_EQ(trp_move(seller, stage_at(FAR), .timeout_ms = 50), TRP_TIMED_OUT);
    database_mend();
    CHECK_OK(trp_store_save(buyer));
    AWAIT_IN_SCENE(!trp_child(stage, Miser, 8));
    CHECK(stored_coins(7) == 9 && stored_coins(8) == 11);
}

static atomic_bool admitting, traded;

/* Stage 3 blocks its worker, which holds the move just after it has begun. */
static trp_status admit_after_trade(Stage *self, const trp_applicant *applicant)
{
    const Miser *miser = trp_deref(applicant->actor, Miser);
    if (miser && trp_scene_info_of(self)->index == 3) {
        admitting = true;
        AWAIT(traded);
    }
    return miser && miser->state.number == UNWELCOME ? TRP_DENIED : TRP_OK;
}
TRP_ADMIT(Stage, admit_after_trade);

VAULT_TEST(moves, and_for_a_trade_that_is_made_after_it_has_begun)
{
    Miser *buyer = registered_miser(stage, 7), *seller = registered_miser(stage, 8);
    CHECK_EQ(trp_move(seller, stage_at(3), .timeout_ms = 1), TRP_TIMED_OUT);
    AWAIT_IN_SCENE(admitting);
    database_break();
    buyer->state.number--;
    seller->state.number++;
    CHECK_EQ(trp_store_save_both(buyer, seller), TRP_UNREACHABLE);
    traded = true;
    CHECK_OK(trp_sleep_ms(50));
    CHECK(trp_child(stage, Miser, 8));
    database_mend();
    CHECK_OK(trp_store_save(buyer));
    AWAIT_IN_SCENE(!trp_child(stage, Miser, 8));
    CHECK(stored_coins(7) == 9 && stored_coins(8) == 11);
}

TRP_COMPONENT(Tent, { int pegs; });
TRP_TRANSIENT(Tent);
TRP_COMPONENT(Chest, {});
TRP_STORED(Chest);

VAULT_TEST(moves, an_owner_that_a_move_leaves_behind_is_saved)
{
    Miser *miser = registered_miser(stage, 7);
    Tent *tent;
    Chest *chest;
    CHECK_OK(trp_add(miser, Tent, &tent));
    CHECK_OK(trp_create(tent, Chest, &chest, .id = 8));
    CHECK_OK(trp_store_create(chest, nullptr));
    CHECK_OK(trp_add(chest, Sack, nullptr));
    count_writes();
    CHECK_OK(trp_move(miser, stage_at(FAR)));
    CHECK_EQ(stored_coins(7), 10);
    CHECK_EQ(writes_of(8), 1);
}

enum {
    NOMADS = 20
};

static _Atomic uint64_t last_coins[NOMADS];

static trp_status wander(Miser *self)
{
    last_coins[trp_id_of(self) - 1] = ++self->state.number;
    return trp_move(self, stage_at(4 + trp_random() % 4));
}
TRP_ROUTINE(Miser, wander);

static void set_nomads_going(Stage *stage)
{
    for (trp_id id = 1; id <= NOMADS; id++)
        trp_timer_start(registered_miser(stage, id), wander, .every_ms = 1);
    count_writes();
    for (int i = 0; i < NOMADS; i++)
        AWAIT_IN_SCENE(last_coins[i] > 15);
}

static void audit(Stage *stage)
{
    for (trp_id id = 1; id <= NOMADS; id++)
        CHECK(stored_coins(id) == last_coins[id - 1] && writes_of(id) == 1);
}

Test(moves, those_on_the_move_at_shutdown_are_saved_once)
{
    vault_open(3, "limits.shutdown_ms=0");
    stage_run(set_nomads_going);
    CHECK_OK(vault_close());
    vault_open(1, nullptr);
    stage_run(audit);
}
