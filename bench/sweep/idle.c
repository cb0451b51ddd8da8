/* What a node costs with nothing to do, once every worker has sent to every other. */
#include <time.h>

#include "sweep/sweep.h"

enum {
    SETTLING_MS = 1000
};

static trp_status greet_all(Stage *self, const Bench__Hop *)
{
    for (uint32_t i = 0; i < self->workers; i++)
        TRP_TRY(trp_send_wait(sweep_stage(i), &(Bench__Roam){}));
    return TRP_OK;
}
TRP_HANDLER(Stage, Bench__Hop, greet_all);

static trp_status be_greeted(Stage *, const Bench__Roam *)
{
    return TRP_OK;
}
TRP_HANDLER(Stage, Bench__Roam, be_greeted);

trp_status sweep_idle(Director *, uint32_t size)
{
    for (uint32_t i = 0; i < trp_scene_count(Stage); i++)
        TRP_TRY(trp_call(sweep_stage(i), &(Bench__Hop){}, nullptr));
    TRP_TRY(trp_sleep_ms(SETTLING_MS));
    clock_t before = clock();
    TRP_TRY(trp_sleep_ms(size * UINT64_C(1000)));
    sweep_note("processor,us/s", (double)(clock() - before) * 1e6 / CLOCKS_PER_SEC / size);
    sweep_note("resident,MB", bench_resident_bytes() / (1 << 20));
    return TRP_OK;
}
