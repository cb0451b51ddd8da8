#pragma once

#include "runtime/runtime.h"

/* Takes an actor that claims its id out of the location directory. */
void trp__claim_release(struct runtime *runtime, struct entity *actor);

/* These tell shards which of their ids this worker holds: those of another node, or those whose
 * term has changed. */
void trp__claims_report_to(struct runtime *runtime, uint32_t node);
void trp__claims_report_since(struct runtime *runtime, const struct roster *before);
