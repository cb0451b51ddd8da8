/* Asking for a move, and holding one back. docs/moves.md explains the protocol, whose two sides are
 * departure.c and arrival.c.
 *
 * A move is a message to the actor, so moves take turns with each other and with its mail, and
 * deadlock detection sees one as it sees any handler. */
#pragma once

#include "runtime.troupe.h"
#include "runtime/task.h"

/* The task has asked for its own actor to move. The first gives the room for its reply. The second,
 * at its end, puts the move first in the actor's mailbox, and returns the status to end with. */
void *trp__move_hold_reply(struct task *task, uint16_t opcode, size_t size);
trp_status trp__move_follow(struct runtime *runtime, struct task *task, trp_status status);

/* Ends the call that asked for a move, with the reply that it has held, if `opcode` is not 0. */
void trp__move_answer(struct runtime *runtime, const struct envelope *call, uint32_t opcode,
                      ProtobufCBinaryData encoded);

/* Keeps the entity's tree from leaving until there has been an unpin for each pin, even if its move
 * has begun. Disposal removes the pins. */
void trp__move_pin(struct entity *entity);
void trp__move_unpin(struct entity *entity);

/* Waits for one pin of the entity to go, if it has any, and says in `waited` whether it had. */
TRP_CHECKED trp_status trp__move_outlast_pin(struct runtime *runtime, struct entity *entity,
                                             bool *waited);
