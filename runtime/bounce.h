/* Mail by id that finds no registered actor goes back to the worker whose route it came by. Once
 * one piece has, so does all that follows it until that route's marker comes, even if the actor
 * registers again meanwhile. Otherwise later mail would overtake. */
#pragma once

#include "runtime/entity.h"
#include "runtime/mail.h"

/* In both, `actor` is null if it is gone. */
bool trp__bounce_is_due(const struct entity *actor, uint64_t source);
void trp__bounce(struct runtime *runtime, struct entity *actor, uint64_t source,
                 struct envelope *envelope, const void *body);

/* The marker has come from `source`. */
void trp__bounce_end(struct entity *actor, uint64_t source);
