/* The store of a simulated node. */
#include "vault.h"

TestSuite(simulated, .fini = node_stop, .timeout = 120);

enum {
    MISERS = 20
};

static trp_status save_and_load(void *stage, void *ended_ns)
{
    for (trp_id id = 1; id <= MISERS; id++) {
        Miser *miser;
        CHECK_EQ(trp_store_load(stage, Miser, &miser, id), TRP_NOT_FOUND);
        miser = new_miser(stage, id, 1);
        miser->state.number = 2;
        CHECK_OK(trp_store_save(miser));
        CHECK_EQ(stored_coins(id), 2);
        miser->state.number = 3;
        trp_dispose(miser);
        miser = load_miser(stage, id);
        CHECK_EQ(miser->state.number, 3);
        miser->state.number = 4;
    }
    CHECK_OK(trp_sleep_ms(UINT64_C(2) * 3600000));
    CHECK_EQ(stored_coins(1), 4);
    trp_child(stage, Miser, 1)->state.number = 5; /* Left for the node's stop to save. */
    *(uint64_t *)ended_ns = trp_now_ns();
    return TRP_OK;
}

static uint64_t time_of_run(uint64_t seed)
{
    trp_error error;
    trp_node_options options = {
        .text = "scenes: { stage: { type: Stage, count: 8, tick_hz: 0 } }",
        .simulation = &(trp_simulation){.seed = seed, .max_delay_ms = 20},
    };
    cr_assert_eq(node_try_start(options, &error), TRP_OK, "%s", error.text);
    uint64_t ended_ns;
    CHECK_OK(trp_node_run(test_node, "stage.1", save_and_load, &ended_ns));
    node_stop();
    CHECK_EQ(log_count("could not be saved"), 0);
    return ended_ns;
}

Test(simulated, the_store_starts_empty_keeps_what_is_saved_and_replays)
{
    uint64_t first_ns = time_of_run(1);
    cr_assert_eq(time_of_run(1), first_ns);
    cr_assert_neq(time_of_run(2), first_ns);
}
