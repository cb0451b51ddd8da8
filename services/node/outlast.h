/* Waits for moves that a draining node's stop could disturb. Both run on the first root. */
#pragma once

#include "runtime/runtime.h"

/* Until the moves that other nodes have admitted so far have ended. Such a move may still need a
 * group mark from this node. */
TRP_CHECKED trp_status trp__outlast_far_moves(struct runtime *runtime);

/* Until this node forwards for no actor that has left it. */
TRP_CHECKED trp_status trp__outlast_forwarding(struct runtime *runtime);
