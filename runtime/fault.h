/* The signals that Troupe handles. A fatal one on a worker or in a job is reported, and then has
 * the effect that it would have had without Troupe. */
#pragma once

#include <signal.h>

struct runtime;

/* The watchdog's. It is ignored by default, and debuggers let it pass. */
#define STALL_SIGNAL SIGURG

/* In pairs, around the life of a host. Signals belong to the process, so the first host installs
 * the handlers and the last puts back what was there before. */
void trp__signals_claim(void);
void trp__signals_release(void);

/* "in look of libworld.so, on Player 12 in map.0". For a signal handler on the worker's thread. */
struct whereabouts {
    char text[640];
};
struct whereabouts trp__whereabouts(const struct runtime *runtime);
