#pragma once

#include <stdint.h>

/* One whole run. It aborts if a promise is broken, and leaves what happened in `ledger`. */
void world_run(uint64_t seed, unsigned node_count, bool is_elastic);
