/* Ordinary mistakes and limits that must cost a stored actor no state. The node is simulated. */
#include <troupe/simulation.h>

#include "vault.h"

TestSuite(mistakes, .fini = node_stop, .timeout = 120);

enum {
    ID = 7,
    IDLE_MS = 100,
};

#define SIMULATED_TEST(name, ...)                                                       \
    static void name(Stage *stage);                                                     \
    Test(mistakes, name)                                                                \
    {                                                                                   \
        stages_open(1, (trp_node_options){.overrides = (const char *[4]){__VA_ARGS__},  \
                                          .simulation = &(trp_simulation){.seed = 1}}); \
        stage_run(name);                                                                \
    }                                                                                   \
    static void name(Stage *stage)

TRP_COMPONENT(UndeclaredPart, { int value; });
TRP_COMPONENT(TransientPart, { int value; });
TRP_TRANSIENT(TransientPart);

SIMULATED_TEST(an_undeclared_type_is_rejected_below_an_owner)
{
    Miser *owner = new_miser(stage, ID, 1);
    Sack *sack, *loose;
    CHECK_OK(trp_create(owner, Sack, &sack));
    CHECK_EQ(trp_add(owner, UndeclaredPart, nullptr), TRP_INVALID_ARGUMENT);
    CHECK_EQ(trp_create(sack, UndeclaredPart, nullptr), TRP_INVALID_ARGUMENT);
    CHECK_OK(trp_create(stage, Sack, &loose));
    CHECK_OK(trp_add(loose, UndeclaredPart, nullptr));
    CHECK_EQ(trp_reparent(loose, sack), TRP_INVALID_ARGUMENT);

    TransientPart *transient;
    CHECK_OK(trp_add(owner, TransientPart, &transient));
    CHECK_OK(trp_add(transient, UndeclaredPart, nullptr));
    CHECK_OK(trp_reparent(loose, transient));

    owner->state.number = 2;
    trp_dispose(owner);
    CHECK_EQ(stored_coins(ID), 2);
    AWAIT(log_count("UndeclaredPart cannot be added to Miser 7"));
}

SIMULATED_TEST(an_entity_that_is_not_an_owner_may_hold_any_type)
{
    Miser *guest;
    CHECK_OK(trp_create(stage, Miser, &guest));
    CHECK_OK(trp_add(guest, UndeclaredPart, nullptr));
    CHECK_EQ(trp_store_create(guest, nullptr), TRP_INVALID_ARGUMENT);
}

TRP_ACTOR(IdleActor, { Test__Note state; });
TRP_SAVED(IdleActor, state);
TRP_STORED(IdleActor, .save_ms = 10);

static trp_instance get_scene(const IdleActor *stored)
{
    return stage_at(NEAR);
}
TRP_WAKES(IdleActor, get_scene, .idle_ms = IDLE_MS);

static trp_status get_number(IdleActor *self, const Test__Ask *request, Test__Answer *reply)
{
    reply->number = self->state.number;
    return TRP_OK;
}
TRP_HANDLER(IdleActor, Test__Ask, get_number);

static trp_status increment(IdleActor *self)
{
    self->state.number++;
    return TRP_OK;
}
TRP_ROUTINE(IdleActor, increment);

static IdleActor *create_idle_actor(Stage *stage)
{
    IdleActor *actor;
    CHECK_OK(trp_create(stage, IdleActor, &actor, .id = ID));
    CHECK_OK(trp_store_create(actor, nullptr));
    return actor;
}

static void check_deactivated_with(Stage *stage, uint64_t expected_number)
{
    Test__Answer reply;
    CHECK(!trp_child(stage, IdleActor, ID));
    CHECK_OK(trp_call((trp_id)ID, ASK(0, 0), &reply));
    CHECK_EQ(reply.number, expected_number);
}

SIMULATED_TEST(only_a_one_shot_timer_keeps_an_actor_active)
{
    IdleActor *actor = create_idle_actor(stage);
    trp_timer_start(actor, increment, .after_ms = 10 * IDLE_MS);
    trp_timer_start(actor, increment, .every_ms = 100 * IDLE_MS);
    CHECK_OK(trp_sleep_ms(20 * IDLE_MS));
    check_deactivated_with(stage, 1);
}

static trp_status check_saved_number(void *stage)
{
    IdleActor *copy;
    TRP_TRY(trp_store_read(stage, IdleActor, &copy, ID));
    CHECK_EQ(copy->state.number, 5);
    return TRP_OK;
}

SIMULATED_TEST(the_stores_timers_are_exempt_from_the_limit, "limits.timers=16")
{
    IdleActor *holder;
    unsigned timer_count = 0;
    CHECK_OK(trp_create(stage, IdleActor, &holder));
    while (trp_timer_start(holder, increment, .after_ms = UINT32_MAX).handle)
        timer_count++;
    CHECK_EQ(timer_count, 16);

    create_idle_actor(stage)->state.number = 5;
    CHECK_OK(trp_sleep_ms(IDLE_MS / 2));
    CHECK_OK(perform(stage_at(FAR), check_saved_number));
    CHECK_OK(trp_sleep_ms(3 * IDLE_MS));
    check_deactivated_with(stage, 5);
}

SIMULATED_TEST(activation_is_exempt_from_the_limit_on_waits, "limits.suspended=8")
{
    create_idle_actor(stage)->state.number = 5;
    CHECK_OK(trp_sleep_ms(3 * IDLE_MS));
    while (holding < 7) /* This test's own task is the eighth. */
        hire_holding(NEAR, 0);
    CHECK_EQ(perform(hire(NEAR), hold), TRP_OVERLOADED);
    check_deactivated_with(stage, 5);
    released = true;
}

static bool changes_state;

static void replace_owner(Stage *stage)
{
    Miser *owner = new_miser(stage, ID, 1);
    take_over(ID);
    owner->state.number += changes_state;
    trp_dispose(owner);
}

Test(mistakes, only_a_changed_entity_is_reported_as_lost)
{
    for (int i = 0; i < 2; i++) {
        changes_state = i;
        stages_open(1, (trp_node_options){.simulation = &(trp_simulation){.seed = 1}});
        stage_run(replace_owner);
        CHECK_EQ(vault_close(), changes_state ? TRP_FAILED : TRP_OK);
        CHECK_EQ(log_count("Miser 7 could not be saved"), changes_state);
    }
}
