/* Finding cycles of waits, at no cost until a wait has lasted a while.
 *
 * Such a wait sends a probe along its edges, behind the mail that it is waiting on. An ordered
 * actor or a lock passes the probe to the task that holds it, and so on. A probe goes only through
 * waits older than its own, so of a cycle only the youngest gets its probe back. It then sends a
 * second, which checks each edge on its way, and fails if that comes back too. */
#pragma once

#include "runtime/wait.h"

void trp__deadlock_probe(struct runtime *runtime, struct wait *wait);

/* Takes a CONTROL_PROBE.  */
void trp__deadlock_receive(struct runtime *runtime, struct entity *actor,
                           const struct envelope *envelope, const void *body);
