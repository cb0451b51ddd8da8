/* Waiting. A handler or a routine that waits is suspended, and its worker runs others meanwhile.
 *
 * Only `self`, the request and the arena survive a wait: hold other entities by trp_ref. Any wait,
 * here or in another header, can fail with:
 *
 *     TRP_TIMED_OUT     its deadline has passed
 *     TRP_CANCELLED     `self` has been disposed, or the coroutine cancelled
 *     TRP_DEADLOCK      it closed a cycle of waits, which the log names
 *     TRP_CANNOT_WAIT   it was tried in a system
 *     TRP_OVERLOADED    too many are suspended on this worker, or a quarter of that on `self`;
 *                       or the process has no mapping to spare for a stack */
#pragma once

#include <troupe/actor.h>

/* Waits at least this long. */
TRP_API TRP_CHECKED trp_status trp_sleep_ms(uint64_t duration_ms);

/* Waits until the scene's next tick is over. TRP_INVALID_ARGUMENT in a scene that has none. */
TRP_API TRP_CHECKED trp_status trp_next_tick(void);

/* Waits until trp_notify gives `entity` a TRP_VALUE of this type, and copies that to `out`, which
 * may be null. Any trp_wait_options follow. TRP_CANCELLED also if `entity` is disposed.
 *
 * While an ordered actor's handler waits it gets no mail, so await in a coroutine. */
#define trp_await(entity, Value, out, ...) \
    trp__await(entity, &Value##__type, 1 ? (out) : (Value *)0, (trp_wait_options){__VA_ARGS__})

/* Wakes all that now await this type on `entity`, and gives how many: trp_notify(self, Arrived,
 * .x = 3). Never waits. They run later, so the value must not point at the notifier's locals.
 * It takes time in proportion to the entity's timers, waits, watches, watchers and groups. */
#define trp_notify(entity, Value, ...) trp__notify(entity, &Value##__type, &(Value){__VA_ARGS__})

/* One holding of a lock. Zero is none. */
typedef struct trp_lock_hold {
    uint64_t key, serial;
} trp_lock_hold;

/* Waits for the scene's lock on `key`, first come, first served. Any trp_wait_options follow. It is
 * released when the handler or routine returns, or by trp_unlock if `hold` is not null. One key,
 * 0x9f6b3c51d2e7a48d, is reserved and gives TRP_INVALID_ARGUMENT. */
#define trp_lock(key, hold, ...) trp__lock(key, hold, (trp_wait_options){__VA_ARGS__})

/* Does nothing if that holding has ended, whoever has the lock now. */
TRP_API void trp_unlock(trp_lock_hold hold);

TRP_API TRP_CHECKED trp_status trp__await(void *entity, const trp_type *type, void *out,
                                          trp_wait_options options);
TRP_API uint32_t trp__notify(void *entity, const trp_type *type, const void *value);
TRP_API TRP_CHECKED trp_status trp__lock(uint64_t key, trp_lock_hold *hold,
                                         trp_wait_options options);
