/* Repairs `self->state.name = request->name`, which C accepts.
 *
 * A request's strings, bytes, lists and nested messages are in the task's arena, as are replies and
 * the results of trp_format. Before that memory is freed, saved state that points into it gets a
 * copy, and the log names the field. */
#pragma once

#include "runtime/task.h"

/* For the running task, before its arena is rewound to `mark`. A local scan examines the task's
 * entity, its actor and the last entity that it created, each with its components. A tree scan
 * examines the actor's descendants, and whole lists.
 *
 * A scan costs more than a message does, so each kind has a budget for each function. A function
 * that exceeds it is sampled, until a scan of that kind first finds such a pointer. */
void trp__borrowed_copy(struct runtime *runtime, const struct task *task, trp_arena_position mark);
