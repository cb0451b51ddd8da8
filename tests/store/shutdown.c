/* What is saved when a node stops. */
#include "vault.h"

VAULT_SUITE(shutdown);

enum {
    IDLE = 1,
    BUSY,
    SUSPENDED,
    SAVING,
};

static atomic_uint destroyed, started;
static _Atomic uint64_t busy_coins;
static _Atomic trp_status save_status = TRP_FAILED;

/* Only the tests here have a Miser with a Tomb. */
TRP_COMPONENT(Tomb, {});

static trp_status spend_everything(Tomb *self)
{
    trp_parent(self, Miser)->state.number = 0;
    destroyed++;
    return TRP_OK;
}
TRP_DESTROY(Tomb, spend_everything);

static trp_status keep_busy(Miser *self, const Test__Note *note)
{
    busy_coins = ++self->state.number;
    return trp_send(trp_instance_of(self), note);
}
TRP_HANDLER(Miser, Test__Note, keep_busy);

static trp_status lend_until_cancelled(Miser *self)
{
    self->state.number -= 5;
    started++;
    CHECK_EQ(trp_sleep_ms(3600000), TRP_CANCELLED);
    CHECK_EQ(trp_sleep_ms(3600000), TRP_CANCELLED);
    self->state.number += 6;
    return TRP_OK;
}
TRP_ROUTINE(Miser, lend_until_cancelled);

static void set_the_scene(Stage *stage)
{
    for (trp_id id = IDLE; id <= SUSPENDED; id++)
        CHECK_OK(trp_add(new_miser(stage, id, 10), Tomb, nullptr));
    count_writes();
    trp_child(stage, Miser, IDLE)->state.number = 12;
    CHECK_OK(trp_send(trp_instance_of(trp_child(stage, Miser, BUSY)), NOTE(0, 0)));
    trp_go(trp_child(stage, Miser, SUSPENDED), lend_until_cancelled);
    AWAIT_IN_SCENE(started && busy_coins);
}

static void audit(Stage *)
{
    CHECK_EQ(stored_coins(IDLE), 12);
    CHECK_EQ(stored_coins(BUSY), busy_coins);
    CHECK_EQ(stored_coins(SUSPENDED), 11);
}

Test(shutdown, each_is_saved_once_after_its_waits_end_and_before_destroy)
{
    vault_open(2, "limits.shutdown_ms=50");
    stage_run(set_the_scene);
    CHECK_OK(vault_close());
    CHECK_EQ(destroyed, 3);
    for (trp_id id = IDLE; id <= SUSPENDED; id++)
        CHECK_EQ(writes_of(id), 1);
    vault_open(1, nullptr);
    stage_run(audit);
}

static trp_status save_slowly(Miser *self)
{
    database_lock();
    started++;
    save_status = trp_store_save(self);
    return TRP_OK;
}
TRP_ROUTINE(Miser, save_slowly);

static trp_status relent(Miser *)
{
    database_unlock();
    return TRP_OK;
}
TRP_ROUTINE(Miser, relent);

static void begin_a_slow_save(Stage *stage)
{
    Miser *miser = new_miser(stage, SAVING, 1);
    trp_go(miser, save_slowly);
    AWAIT_IN_SCENE(started);
    trp_timer_start(miser, relent, .after_ms = 100);
}

Test(shutdown, a_save_under_way_is_answered)
{
    vault_open(2, "limits.shutdown_ms=60000");
    stage_run(begin_a_slow_save);
    CHECK_OK(vault_close());
    CHECK_OK(save_status);
}

static void lose_the_store(Stage *stage)
{
    Miser *left = new_miser(stage, 7, 1), *staying = new_miser(stage, 8, 1);
    database_break();
    left->state.number = staying->state.number = 2;
    trp_dispose(left);
}

Test(shutdown, what_could_not_be_saved_is_named_and_the_stop_fails)
{
    vault_open(2, "limits.shutdown_ms=50");
    stage_run(lose_the_store);
    trp_status status = vault_close();
    database_mend();
    CHECK_EQ(status, TRP_FAILED);
    CHECK(log_count("Miser 7 could not be saved") && log_count("Miser 8 could not be saved"));
    CHECK(log_count("stopped with 2 entities not saved"));
}
