/* Mail from threads that are not workers.
 *
 * Each address belongs to the inlet of one worker, which sends the mail on like its own. When a
 * send is refused there, the address gets a *jam*: what has been accepted for it waits in order,
 * and the inlet accepts no more for it until the jam has cleared. Other addresses go on. */
#pragma once

#include "runtime/host.h"

struct inlet *trp__inlet_create(struct runtime *runtime);
/* Once no mail is left. */
void trp__inlet_free(struct inlet *inlet);

/* As trp_node_send. */
TRP_CHECKED trp_status trp__inlet_send(struct host *host, trp__address to,
                                       const trp_message_type *type, const void *message);
