/* moves: every nomad moves to the next worker again and again, and now and then greets another. */
#include "workloads/nomad.h"

static trp_status script(Director *, struct run *run)
{
    TRP_TRY(nomads_make(run));

    double start_s = bench_now_s();
    TRP_TRY(nomads_roam(run));
    TRP_TRY(trp_sleep_ms((uint64_t)(run->seconds * 1e3)));
    TRP_TRY(nomads_settle(run));
    double elapsed_s = bench_now_s() - start_s;

    Bench__Census total;
    TRP_TRY(nomads_count(run, &total));
    run->moves = total.moves;
    run->value = (double)total.moves / elapsed_s;
    return nomads_await(run, total.sent, &total);
}

bool bench_moves(struct run *run)
{
    return nomads_perform(run, script);
}
