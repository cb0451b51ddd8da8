/* Randomised tests print their seed, and take it back from TROUPE_SEED. */
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

/* Seeds random(3). */
static inline void seed_random(void)
{
    const char *given = getenv("TROUPE_SEED");
    unsigned seed =
        given ? strtoul(given, nullptr, 10) : time(nullptr) ^ (unsigned long)getpid() << 16;
    fprintf(stderr, "TROUPE_SEED=%u\n", seed); /* A Criterion warning would fail the run. */
    srandom(seed);
}
