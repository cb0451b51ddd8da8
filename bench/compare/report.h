/* From the figures of several rounds to one line of the comparison. */
#pragma once

#include "compare/targets.h"

enum {
    ROUNDS_MAX = 99
};

/* One workload in one placement. A figure is 0 for a runner that did not run. */
struct row {
    const struct target *target;
    enum placement placement;
    uint32_t rounds;
    double figures[RUNNER_COUNT][ROUNDS_MAX];
    double cacheline_ns[ROUNDS_MAX];
};

extern const char *const runner_names[RUNNER_COUNT];

double row_median(const struct row *row, enum runner runner);

void report_heading(void);
void report_row(const struct row *row);
void report_json(const struct row *row);
