#include "vault.h"

#include "support/scratch.h"

void vault_enter(void)
{
    scratch_enter();
}

void vault_leave(void)
{
    database_disconnect();
    node_stop();
    scratch_remove();
}

#define SETTINGS(setting) ((const char *[]){"data=data", database_setting(), setting, nullptr})

void vault_open(unsigned workers, const char *setting)
{
    stages_open(workers, (trp_node_options){.overrides = SETTINGS(setting)});
}

trp_status vault_try_open(const char *setting, trp_error *error)
{
    return node_try_start((trp_node_options){.text = "scenes: { stage: { type: Stage, count: 1 } }",
                                             .overrides = SETTINGS(setting)},
                          error);
}

trp_status vault_close(void)
{
    trp_node *node = test_node;
    test_node = nullptr;
    return trp_node_stop(node);
}

Miser *new_miser(void *parent, trp_id id, uint64_t coins)
{
    Miser *miser;
    CHECK_OK(trp_create(parent, Miser, &miser, .id = id));
    miser->state.number = coins;
    CHECK_OK(trp_store_create(miser, nullptr));
    return miser;
}

Miser *load_miser(void *parent, trp_id id)
{
    Miser *miser;
    CHECK_OK(trp_store_load(parent, Miser, &miser, id));
    return miser;
}

static _Atomic trp_id wanted;
static _Atomic uint64_t coins_found;

static trp_status read_coins(void *stage)
{
    Miser *miser;
    Diarist *diarist = nullptr;
    if (trp_store_read(stage, Miser, &miser, wanted) != TRP_OK)
        TRP_TRY(trp_store_read(stage, Diarist, &diarist, wanted));
    coins_found = diarist ? diarist->state.number : miser->state.number;
    trp_dispose(miser);
    trp_dispose(diarist);
    return TRP_OK;
}

uint64_t stored_coins(trp_id id)
{
    wanted = id;
    CHECK_OK(perform(stage_at(STAGES - 1), read_coins));
    return coins_found;
}

static trp_status load_wanted(void *stage)
{
    trp_status status = trp_store_load(stage, Miser, nullptr, wanted);
    return status == TRP_NOT_FOUND ? trp_store_load(stage, Diarist, nullptr, wanted) : status;
}

void take_over(trp_id id)
{
    wanted = id;
    CHECK_OK(perform(stage_at(FAR), load_wanted));
}
