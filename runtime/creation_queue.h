/* Defers TRP_NEW messages to a scene while its start handler runs, so that a start that fails
 * destroys no actor that was created from outside. All calls are on the scene's worker. */
#pragma once

#include "runtime/task.h"

/* Lives on the stack of the task that runs the start handler. */
struct creation_queue {
    struct scene *scene;
    const struct task *task;
    struct letters messages;
    struct timer deadlock_timer;
};

/* Installs `queue` in `scene`. The running task must call trp__creation_queue_close before it
 * returns. */
void trp__creation_queue_open(struct creation_queue *queue, struct scene *scene);

/* Takes over a TRP_NEW message, and copies it. Returns false, with nothing done, if its sender is
 * in the scene itself. */
bool trp__creation_queue_defer(struct creation_queue *queue, const struct envelope *envelope,
                               const void *body);

/* Removes `queue` from its scene. Its messages are delivered if `start_status` is TRP_OK, and
 * otherwise fail as TRP_UNREACHABLE. Safe to repeat. */
void trp__creation_queue_close(struct creation_queue *queue, trp_status start_status);
