/* A scene's locks by key. One exists only while it is held. */
#pragma once

#include "runtime/task.h"

struct lock {
    struct task *holder;
    struct lock *next_held, **held_from; /* In the holder's list. */
    struct link waiters;                 /* The jobs of their waits, oldest first. */
    struct scene *scene;
    trp_lock_hold hold;
};

/* Passes it to the first waiter. */
void trp__lock_release(struct runtime *runtime, struct lock *lock);

/* Waits until another task of the scene has ended, in a way that deadlock detection sees. */
TRP_CHECKED trp_status trp__lock_outlast(struct runtime *runtime, struct task *other,
                                         uint64_t timeout_ms);
