/* The new place's side of a move: a dormant copy, which comes to life when the old place commits.
 *
 * The copy takes no mail by id before then, so all that the old place accepted is ahead of all that
 * the new one does. */
#pragma once

#include "runtime/entity.h"
#include "runtime/mail.h"

/* If the actor has yet to arrive, keeps a route's marker to answer then, and returns true. The
 * route's mail would otherwise bounce to and fro meanwhile. */
bool trp__arrival_parks(struct entity *actor, const struct envelope *marker);

/* Contact has ended, so no commit will come from there. */
void trp__arrivals_forget_node(struct runtime *runtime, uint32_t node);
