/* Hearing of an actor's end. */
#pragma once

#include <troupe/actor.h>

/* The address that was watched, as it was given. The other of the two is zero. */
typedef struct trp_ended {
    trp_instance instance;
    trp_id id;
    int unreachable; /* Not 0 if its node is out of reach, so that it may still be alive. */
} trp_ended;

/* Zero is no watch. */
typedef struct trp_watch_handle {
    uint64_t handle;
} trp_watch_handle;

/* Has the actor that is, or holds, `entity` told once when `to` ends, or soon if there is no such
 * actor. The notice is mail, and comes after all that `to` sent to that instance. The watch ends
 * with `entity`. `to` is a trp_instance or a trp_id. Never waits, and gives a trp_watch_handle. */
#define trp_watch(entity, to) \
    trp__watch(entity, _Generic((to), trp_instance: trp__at_instance, default: trp__at_id)(to))

/* Safe on a watch that is zero or over. A notice that is already in the mailbox still arrives. */
TRP_API void trp_unwatch(trp_watch_handle handle);

/* The entity's watch on an address, or zero. One that has moved with it has a new handle. */
#define trp_watch_of(entity, to) trp__watch_of(entity, TRP__ADDRESS(to))

/* Declares `trp_status function(Type *self, const trp_ended *ended)` to handle the notices. */
#define TRP_ENDED(Type, function) TRP__ENDED_AS(Type, function, TRP__UNIQUE(trp__handler_))

/* The rest serves the macros above. */

#define TRP__ENDED_AS(Type, handler, entry)                                     \
    TRP__REQUIRE_SIGNATURE(handler, trp_status (*)(Type *, const trp_ended *)); \
    static trp_status entry(void *trp__self, void *trp__body, size_t)           \
    {                                                                           \
        trp_ended trp__ended = *(const trp_ended *)trp__body;                   \
        return handler(trp__self, &trp__ended);                                 \
    }                                                                           \
    TRP__DECLARE(.kind = TRP__HANDLER, .name = #handler, .type = &Type##__type, \
                 .number = TRP__OPCODE_ENDED, .function = (trp__function)entry)

TRP_API trp_watch_handle trp__watch(void *entity, trp__address to);
TRP_API trp_watch_handle trp__watch_of(const void *entity, trp__address to);
