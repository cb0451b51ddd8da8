/* Open-loop latency. Messages fall due at a fixed rate whatever becomes of earlier ones, and each
 * is timed from when it was due until its handler runs, on another worker if there is one. */
#include <stdlib.h>
#include <sys/param.h>

#include "sweep/sweep.h"

enum {
    LISTENERS = 1000,
    LENGTHENING = 10 /* A high percentile needs a longer run. */
};

TRP_ACTOR(Listener, { uint64_t heard; });
BENCH_ACTOR_REPORTS(Listener, heard);

/* By ordinal. The director reads them after it has called every listener. */
static double *delays_ns;

static trp_status note_delay(Listener *self, const Bench__Stamp *stamp)
{
    self->heard++;
    delays_ns[stamp->ordinal] = (double)(trp_now_ns() - stamp->due_ns);
    return TRP_OK;
}
TRP_HANDLER(Listener, Bench__Stamp, note_delay);

static trp_status send_on_schedule(const trp_instance *listeners, uint32_t count, uint32_t rate)
{
    uint64_t start_ns = trp_now_ns(), period_ns = 1000000000 / rate;
    for (uint32_t sent = 0; sent < count;) {
        for (uint64_t now_ns = trp_now_ns(); sent < count && start_ns + sent * period_ns <= now_ns;
             sent++) {
            Bench__Stamp stamp = {.due_ns = start_ns + sent * period_ns, .ordinal = sent};
            TRP_TRY(trp_send_wait(listeners[sent % LISTENERS], &stamp));
        }
        TRP_TRY(trp_sleep_ms(0));
    }
    return TRP_OK;
}

trp_status sweep_latency(Director *, uint32_t size)
{
    uint32_t count = (uint32_t)MIN(size * LENGTHENING * sweep_seconds(), INT32_MAX);
    uint32_t others = trp_scene_count(Stage) - 1;
    trp_instance *listeners = trp_alloc(LISTENERS * sizeof *listeners);
    for (uint32_t i = 0; i < LISTENERS; i++)
        TRP_TRY(trp_call(TRP_NEW(Listener, sweep_stage(1 + i % others)), &(Bench__Report){},
                         nullptr, .replier = &listeners[i]));
    delays_ns = trp_alloc(count * sizeof *delays_ns);
    TRP_TRY(send_on_schedule(listeners, count, size));
    TRP_TRY(bench_audit("messages heard", listeners, LISTENERS, count));

    qsort(delays_ns, count, sizeof *delays_ns, bench_ascending);
    sweep_note("p50,us", delays_ns[count / 2] / 1e3);
    sweep_note("p99,us", delays_ns[count - 1 - count / 100] / 1e3);
    sweep_note("p99.9,us", delays_ns[count - 1 - count / 1000] / 1e3);
    return TRP_OK;
}
