/* What the store's tests share: stored types, and a node of stages with a store. */
#pragma once

#include <criterion/criterion.h>

#include "database.h"
#include "runtime/cast.h"
#include "support/node.h"

/* `state.number` is its coins. It is saved only on request and on leaving, as far as a test lasts.
 */
TRP_ACTOR(Miser, { Test__Note state; });
TRP_SAVED(Miser, state);
TRP_STORED(Miser, .save_ms = 3600000);

TRP_ACTOR(Diarist, { Test__Note state; });
TRP_SAVED(Diarist, state);
TRP_STORED(Diarist, .save_ms = 5);

TRP_COMPONENT(Sack, { Test__Contents state; });
TRP_SAVED(Sack, state);

void vault_enter(void);
void vault_leave(void);
#define VAULT_SUITE(suite) \
    TestSuite(suite, .init = vault_enter, .fini = vault_leave, .timeout = 120)

/* `setting` is an override or null. */
void vault_open(unsigned workers, const char *setting);
TRP_CHECKED trp_status vault_try_open(const char *setting, trp_error *error);
trp_status vault_close(void);

#define VAULT_TEST(suite, name, ...)                      \
    static void name(Stage *stage);                       \
    Test(suite, name)                                     \
    {                                                     \
        vault_open(2, (const char *[1]){__VA_ARGS__}[0]); \
        stage_run(name);                                  \
    }                                                     \
    static void name(Stage *stage)

/* Each gives an owner. */
Miser *new_miser(void *parent, trp_id id, uint64_t coins);
Miser *load_miser(void *parent, trp_id id);

/* Of a miser or a diarist, as the store has them. */
uint64_t stored_coins(trp_id id);
/* Loads a miser on another stage, as the owner, and leaves it there. */
void take_over(trp_id id);
