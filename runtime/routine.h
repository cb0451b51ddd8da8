#pragma once

#include "runtime.troupe.h"
#include "runtime/entity.h"
#include "runtime/mail.h"

/* Runs the timer whose turn in its actor's backlog has come, unless it was cancelled meanwhile. */
void trp__routine_take_turn(struct runtime *runtime, const struct envelope *turn);

/* The actor has ended with that turn in its backlog. If the timer's entity has found another parent
 * meanwhile, the timer is due again. */
void trp__routine_lose_turn(struct runtime *runtime, const struct envelope *turn);

/* As trp_go, for a routine that takes a value, which is copied. */
void trp__routine_go_with(struct entity *owner, uint32_t routine, const trp_type *type,
                          const void *value);

/* On its worker. Whether a module's one-shot timer or coroutine of the entity has yet to end. */
bool trp__routine_is_pending_once(const struct entity *owner);

/* For a move. `number` says which entity of the tree the owner is. */
void trp__timers_stow(struct runtime *runtime, const struct entity *owner, uint32_t number,
                      Troupe__Commit *commit);
/* `tree` has the entities by those numbers. A timer whose turn has come along keeps it. */
void trp__timers_unstow(struct runtime *runtime, struct entity *const *tree, size_t tree_size,
                        const Troupe__Commit *commit);
