#include "ordeal.h"

#include "collectors.h"
#include "fleet.h"
#include "support/scratch.h"
#include "support/seed.h"

void ordeal_set_up(void)
{
    network_open();
    scratch_enter();
    seed_random();
    collectors_open();
}

void ordeal_tear_down(void)
{
    fleet_close();
    collectors_close();
    network_close();
    scratch_remove();
}

static void check_recovery(void)
{
    collectors_await_progress();
    CHECK_EQ(fleet_logged_anywhere("is alive twice"), 0);
}

/* Logging in elsewhere meanwhile is what would make a second owner, if anything did. Returns how
 * many such logins got through. */
static unsigned go_through(enum fault fault, int victim)
{
    collectors_run_for(random() % 50);
    unsigned losses = fleet_losses_of(victim);
    fleet_inflict(fault, victim);
    COLLECT_UNTIL(fleet_losses_of(victim) > losses);
    unsigned logins = collectors_barge_in((victim + 1 + (int)(random() % 2)) % FLEET_NODES);
    fleet_mend(victim);
    check_recovery();
    return logins;
}

/* Until now, a confirmed coin may have survived only in some node's memory. */
void ordeal_finish(void)
{
    for (int node = 0; node < FLEET_NODES; node++)
        fleet_inflict(FAULT_KILL, node);
    for (int node = 0; node < FLEET_NODES; node++)
        fleet_mend(node);
    collectors_await_progress();
    CHECK(fleet_stop());
}

unsigned ordeal_rounds(void)
{
    return strtoul(getenv("TROUPE_ROUNDS") ?: "1", nullptr, 10);
}

void ordeal_run(void)
{
    unsigned rounds = ordeal_rounds(), logins = 0;
    fleet_start();
    collectors_await_progress();
    unsigned first = random() % FLEET_NODES;
    for (unsigned round = 0; round < rounds; round++)
        for (enum fault fault = 0; fault < FAULT_COUNT; fault++)
            logins += go_through(fault, (int)((first + round + fault) % FLEET_NODES));
    ordeal_finish();
    CHECK_EQ(fleet_logged_anywhere("is alive twice"), 0);
    fprintf(stderr,
            "%lld coins confirmed over %u outages on %s, during which %u logins got through\n",
            (long long)collectors_coins(), rounds * FAULT_COUNT, network_kind(), logins);
}
