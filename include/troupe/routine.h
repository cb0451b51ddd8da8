/* Routines: functions of an entity that run later, as a timer or a coroutine, and may wait.
 *
 *     static trp_status respawn(Monster *self) { ... }
 *     TRP_ROUTINE(Monster, respawn);
 *     ...
 *     trp_timer timer = trp_timer_start(monster, respawn, .after_ms = 5000);
 *
 * Whatever is pending holds the routine's name and not its address, and ends with its entity. An
 * error that a routine returns is logged, unless it is TRP_CANCELLED. */
#pragma once

#include <troupe/actor.h>
#include <troupe/wait.h>

#define TRP_ROUTINE(Type, function)                                            \
    typedef Type function##__self;                                             \
    static struct trp__routine function##__routine = {0, #Type "." #function}; \
    TRP__KEY_FROM_NAME(function##__routine)                                    \
    TRP__BARE(Type, function, function##__entry, .kind = TRP__ROUTINE, .name = #Type "." #function)

/* Zero is no timer. */
typedef struct trp_timer {
    uint64_t handle;
} trp_timer;

typedef struct trp_timer_options {
    uint64_t after_ms; /* Until the first run. If 0, `every_ms`. */
    uint64_t every_ms; /* 0 to run once. */
} trp_timer_options;

/* Runs a routine after a delay, never early. A repeating timer does not drift or overlap itself,
 * and skips the runs that it has missed. An ordered actor's timers, and those of the entities
 * within it, queue like its mail. For a disposed entity this does nothing and gives zero. So it
 * does, and logs that, on a worker with `limits.timers` timers and coroutines pending. */
#define trp_timer_start(self, routine, ...) \
    trp__timer_start(TRP__ROUTINE_OF(self, routine), (trp_timer_options){__VA_ARGS__})

/* The routine will not start again. Safe on a timer that is zero or has ended. */
TRP_API void trp_timer_cancel(trp_timer handle);

/* The entity's pending timer for a routine, or zero; of several, any one. A timer that has moved
 * with its entity has a new handle, which Deserialize gets in this way. It is a search
 * through the entity's timers, waits, watches, watchers and groups. */
#define trp_timer_of(self, routine) trp__timer_of(TRP__ROUTINE_OF(self, routine))

/* Zero is no coroutine. */
typedef struct trp_coroutine {
    uint64_t handle;
} trp_coroutine;

/* Starts a routine soon, as a coroutine that runs beside the actor's mail without holding it up.
 * Gives its trp_coroutine, or zero where trp_timer_start would. */
#define trp_go(self, routine) trp__go(TRP__ROUTINE_OF(self, routine))

/* If the coroutine has not begun, it never will. Otherwise its present wait and all later ones end
 * with TRP_CANCELLED. Safe on one that is zero or has ended. */
TRP_API void trp_cancel(trp_coroutine coroutine);

/* The rest serves the macros above. */

struct trp__routine {
    uint32_t key;
    const char *name;
};

#define TRP__ROUTINE_OF(self, routine) \
    _Generic((self), routine##__self *: (self)), routine##__routine.key

TRP_API trp_timer trp__timer_start(void *self, uint32_t routine, trp_timer_options options);
TRP_API trp_coroutine trp__go(void *self, uint32_t routine);
TRP_API trp_timer trp__timer_of(const void *self, uint32_t routine);
