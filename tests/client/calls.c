#include "client/calls.h"

#include <criterion/criterion.h>
#include <stdlib.h>

#include "support/seed.h"

TestSuite(calls, .timeout = 120);

Test(calls, numbers_stay_apart_as_the_table_grows_and_the_counter_wraps)
{
    enum {
        CALLS = 200,
        STEPS = 100000
    };
    static struct call calls[CALLS];
    struct call_table table = {.last_number = UINT32_MAX - STEPS / 4};
    seed_random();

    struct call stuck;
    trp__calls_add(&table, &stuck);
    for (int step = 0; step < STEPS; step++) {
        struct call *call = &calls[random() % (1 + step * CALLS / STEPS)];
        uint32_t old_number = call->number;
        if (old_number) {
            cr_assert_eq(trp__calls_find(&table, old_number), call);
            trp__calls_remove(&table, call);
        }
        trp__calls_add(&table, call);
        cr_assert(call->number != 0 && !trp__calls_find(&table, old_number));
    }
    cr_assert_lt(table.last_number, stuck.number, "the counter did not wrap");
    cr_assert_eq(trp__calls_find(&table, stuck.number), &stuck);
    free(table.slots);
}
