/* What Troupe is compared with in each workload, and how well it has to do. */
#pragma once

#include "harness/harness.h"

enum runner {
    RUNNER_TROUPE,
    RUNNER_CAF,
    RUNNER_ERLANG,
    RUNNER_LIMIT,
    RUNNER_BASELINE,
    RUNNER_PAIRS, /* Troupe again, running `pairs`. */
    RUNNER_RPC,   /* And running `rpc`. */
    RUNNER_TCP1,
    RUNNER_COUNT,
};

#define RUNS(runner) (1U << (runner))
#define PEERS (RUNS(RUNNER_CAF) | RUNS(RUNNER_ERLANG))

enum scale {
    SCALE_SHARE,    /* Troupe's rate over the reference's, shown as a percentage. */
    SCALE_MULTIPLE, /* The same, shown as a factor. */
    SCALE_TIME,     /* Troupe's time over the reference's. Lower is better. */
    SCALE_ABSOLUTE, /* Troupe's own figure. Lower is better. */
};

struct target {
    enum workload workload;
    enum scale scale;
    unsigned against; /* The reference is the fastest of these runners. */
    unsigned beside;  /* These are only shown. */
    double must[PLACEMENT_COUNT], goal[PLACEMENT_COUNT]; /* 0 for none. */
};

extern const struct target targets[];
extern const uint32_t target_count;
