/* Clients that mean a gate no good. */
#pragma once

#include <stdint.h>

/* Sets `each` clients of four kinds on a loopback port: some call and never read, some flood, some
 * send a byte a second, and some send garbage. One that is closed comes back. It writes a byte to
 * `control` when all are at work, and returns when that socket is closed. */
void bench_mob_run(uint16_t port, uint32_t each, int control);
