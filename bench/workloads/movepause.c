/* movepause: the nomads move one at a time. A message can meet a move in two ways: it waits for the
 * move to end, or it comes later by the old route. The figure is that of the slower way. */
#include <stdlib.h>
#include <sys/param.h>

#include "workloads/nomad.h"

enum {
    SAMPLES_MAX = 1 << 20
};

static trp_status note_time(Nomad *self, const Bench__Probe *, Bench__Probed *probed)
{
    probed->at_s = bench_now_s();
    probed->moves = self->state.moves;
    return TRP_OK;
}
TRP_HANDLER(Nomad, Bench__Probe, note_time);

static trp_status time_probe(trp_id nomad, uint64_t moves, double *delay_s)
{
    Bench__Probed probed;
    double sent_s = bench_now_s();
    TRP_TRY(trp_call(nomad, &(Bench__Probe){}, &probed));
    *delay_s = probed.at_s - sent_s;
    return bench_check("moves before a probe", probed.moves, moves);
}

static double percentile_99(double *samples, uint32_t count)
{
    qsort(samples, count, sizeof *samples, bench_ascending);
    return samples[count * 99 / 100];
}

static trp_status script(Director *, struct run *run)
{
    uint32_t actors = nomads_in(run), moves = 0;
    double *during_s = trp_alloc(SAMPLES_MAX * sizeof *during_s);
    double *after_s = trp_alloc(SAMPLES_MAX * sizeof *after_s);
    TRP_TRY(nomads_make(run));

    double until_s = bench_now_s() + run->seconds;
    do {
        trp_id nomad = 1 + moves % actors;
        uint64_t its_moves = 1 + moves / actors;
        TRP_TRY(trp_send_wait(nomad, &(Bench__Hop){}));
        TRP_TRY(time_probe(nomad, its_moves, &during_s[moves]));
        TRP_TRY(time_probe(nomad, its_moves, &after_s[moves]));
    } while (++moves < SAMPLES_MAX && bench_now_s() < until_s);
    run->moves = moves;
    double waited_s = percentile_99(during_s, moves), rerouted_s = percentile_99(after_s, moves);
    run->value = 1e6 * MAX(waited_s, rerouted_s);

    Bench__Census total;
    TRP_TRY(nomads_count(run, &total));
    return bench_check("moves", total.moves, moves);
}

bool bench_movepause(struct run *run)
{
    return nomads_perform(run, script);
}
