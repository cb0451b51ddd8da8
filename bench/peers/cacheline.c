/* How long a cache line takes to cross from one core to the other. Two threads count in turn. */
#include <stdatomic.h>

#include "harness/machine.h"
#include "peers/baseline.h"

enum {
    TRIPS_PER_CLOCK_READ = 256,
    SPINS_BEFORE_YIELD = 1 << 16
};
static const uint64_t STOP = UINT64_MAX;

/* Relaxed throughout: the count is all that is shared. */
static struct {
    _Atomic uint64_t count;
} BENCH_OWN_LINE line = {1};

/* Yields now and then, in case the two threads have only one core. */
static uint64_t await_parity(uint64_t parity)
{
    for (uint32_t spins = 1;; spins++) {
        uint64_t count = atomic_load_explicit(&line.count, memory_order_relaxed);
        if (count % 2 == parity)
            return count;
        if (spins % SPINS_BEFORE_YIELD == 0)
            sched_yield();
    }
}

static void *answer(void *unused)
{
    bench_pin(1);
    for (uint64_t count; (count = await_parity(1)) != STOP;)
        atomic_store_explicit(&line.count, count + 1, memory_order_relaxed);
    return unused;
}

bool baseline_cacheline(struct run *run)
{
    bench_pin(0);
    pthread_t other = bench_thread_start(answer, nullptr);
    await_parity(0); /* The count starts odd, so this waits for the other thread to arrive. */

    uint64_t crossings = 0;
    double start_s = bench_now_s(), elapsed_s;
    do {
        for (int trip = 0; trip < TRIPS_PER_CLOCK_READ; trip++, crossings += 2)
            atomic_store_explicit(&line.count, await_parity(0) + 1, memory_order_relaxed);
        elapsed_s = bench_now_s() - start_s;
    } while (elapsed_s < run->seconds);
    await_parity(0);
    atomic_store_explicit(&line.count, STOP, memory_order_relaxed);
    pthread_join(other, nullptr);

    run->value = elapsed_s * 1e9 / (double)crossings;
    return true;
}
