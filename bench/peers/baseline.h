/* What the machine does with no runtime at all. */
#pragma once

#include "harness/harness.h"

bool baseline_cacheline(struct run *run);
bool baseline_calls(struct run *run);
bool baseline_echo(struct run *run);
bool baseline_loop(struct run *run);
bool baseline_rows(struct run *run);
