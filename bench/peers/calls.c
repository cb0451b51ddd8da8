/* The baseline of `events`: four calls by pointer. */
#include "harness/machine.h"
#include "harness/tally.h"
#include "peers/baseline.h"

typedef void handler(struct tally *tally, const uint64_t *value);

#define HANDLER(index)                                                     \
    static void add_to_##index(struct tally *tally, const uint64_t *value) \
    {                                                                      \
        tally->sums[index] += *value;                                      \
    }

HANDLER(0)
HANDLER(1)
HANDLER(2)
HANDLER(3)

/* Volatile, or the compiler would inline the calls. */
static handler *volatile const handlers[] = {add_to_0, add_to_1, add_to_2, add_to_3};

static void call_burst(struct tally *tally)
{
    handler *first = handlers[0], *second = handlers[1], *third = handlers[2],
            *fourth = handlers[3];
    for (uint64_t ordinal = 0; ordinal < EVENT_BURST; ordinal++) {
        uint64_t value = ordinal;
        first(tally, &value);
        second(tally, &value);
        third(tally, &value);
        fourth(tally, &value);
    }
}

bool baseline_calls(struct run *run)
{
    bench_pin(0);
    struct tally tally = {};
    uint64_t bursts = 0;
    double start_s = bench_now_s(), elapsed_s;
    do {
        call_burst(&tally);
        bursts++;
        elapsed_s = bench_now_s() - start_s;
    } while (elapsed_s < run->seconds);
    run->value = (double)(bursts * EVENT_BURST) / elapsed_s;
    return tally_check(&tally, bursts);
}
