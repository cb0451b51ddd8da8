/* The limit on wrong passwords. Names are dealt out over the maps, and over a fixed number of
 * tallies in each, so that made-up names cost no memory. */
#include "world.h"

enum {
    MAX_FAILURES = 10,
    WINDOW_SECONDS = 60,
    TALLIES = 4096,
};

struct tally {
    uint32_t since_s, failures;
};

TRP_COMPONENT(Doorman, { struct tally tallies[TALLIES]; });

static trp_status hire_doorman(Map *self)
{
    return trp_add(self, Doorman, nullptr);
}
TRP_AWAKE(Map, hire_doorman);

static trp_status judge(Doorman *self, const World__Attempt *attempt)
{
    struct tally *tally = &self->tallies[attempt->name_digest % TALLIES];
    uint32_t now_s = (uint32_t)(trp_now_ns() / 1000000000);
    if (!tally->failures || now_s - tally->since_s >= WINDOW_SECONDS)
        *tally = (struct tally){.since_s = now_s};
    if (tally->failures == MAX_FAILURES)
        return TRP_OVERLOADED;
    tally->failures += attempt->failed;
    return TRP_OK;
}
TRP_HANDLER(Doorman, World__Attempt, judge);
