/* Mail to the groups of an actor that moves.
 *
 * Once the actor is admitted, that mail reaches both places. The old place takes a *mark* for each
 * sending worker, all at one instant: it supplies that worker's mail up to the mark, and the new
 * place the rest. So nothing that the old place supplies was sent after anything that the new one
 * does, even by a sender that has moved.
 *
 * A worker that was out of the old place's reach at that instant has no mark, and the new place
 * asks it for one. What that leaves out was counted as undelivered by its sender, or was on a link
 * that failed.
 *
 * Thread: the worker of the actor, or of its copy. */
#pragma once

#include "runtime.troupe.h"
#include "runtime/entity.h"

/* The old place */

/* In the move's task, once the actor is admitted. Waits until all that the actor has sent has
 * arrived, and writes the marks to `commit`. Afterwards, only the letters of its backlog that the
 * new place supplies have MAIL_TO_GROUP. */
TRP_CHECKED trp_status trp__group_marks_take(struct runtime *runtime, struct entity *actor,
                                             Troupe__Commit *commit);

/* The new place */

/* Zero is one that has not begun. Its owner frees it with trp__group_handoff_free. */
struct group_handoff {
    struct entity *copy;
    uint64_t old_place, mark_serial;
    struct table marks;
    struct job after_round;
    struct mark_query *query; /* While one is open. */
    void (*on_complete)(struct runtime *runtime, struct group_handoff *handoff);
};

/* Removes from the backlog of `copy` the group mail that the old place has supplied, and then calls
 * `on_complete`, which may free the handoff. `commit` is borrowed for the call. */
void trp__group_handoff_begin(struct runtime *runtime, struct group_handoff *handoff,
                              struct entity *copy, const Troupe__Commit *commit,
                              void (*on_complete)(struct runtime *, struct group_handoff *));

/* Abandons it if it has not completed. */
void trp__group_handoff_free(struct runtime *runtime, struct group_handoff *handoff);
