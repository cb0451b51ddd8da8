/* Three real nodes that are listed in their configuration, and are killed, paused and cut off while
 * players collect coins. */
#include <criterion/criterion.h>

#include "database.h"
#include "fleet.h"
#include "ordeal.h"

TestSuite(outages, .init = ordeal_set_up, .fini = ordeal_tear_down);

Test(outages, lose_no_confirmed_coin_give_no_second_owner_and_heal)
{
    for (int node = 0; node < FLEET_NODES; node++) {
        fleet_set(node, "%s", database_setting());
        fleet_set(node, "store.timeout_ms=2000");
    }
    ordeal_run();
}
