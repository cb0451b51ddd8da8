/* The baseline of `update`: a loop that calls the function by pointer over an array. */
#include <stdlib.h>

#include "harness/machine.h"
#include "harness/particle.h"
#include "peers/baseline.h"

/* Volatile, or the compiler would inline the call. */
static void (*volatile const update)(struct particle *) = particle_step;

static void update_all(struct particle *particles, uint32_t count)
{
    void (*function)(struct particle *) = update;
    for (uint32_t i = 0; i < count; i++)
        function(&particles[i]);
}

bool baseline_loop(struct run *run)
{
    bench_pin(0);
    struct particle *particles = bench_allocate(run->population, sizeof *particles);
    for (uint32_t i = 0; i < run->population; i++)
        particles[i] = particle_make(i);

    uint64_t passes = 0;
    double start_s = bench_now_s(), elapsed_s;
    do {
        update_all(particles, run->population);
        passes++;
        elapsed_s = bench_now_s() - start_s;
    } while (elapsed_s < run->seconds);
    run->value = (double)(passes * run->population) / elapsed_s;

    uint64_t on_course = 0;
    for (uint32_t i = 0; i < run->population; i++)
        on_course += particle_took(&particles[i], passes);
    free(particles);
    return bench_expect("particles in the right place", on_course, run->population);
}
