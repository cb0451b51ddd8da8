/* From a batch to a handler. */
#pragma once

#include "runtime/task.h"

/* The index of the mail's count in a pair of them. */
static inline size_t mail_is_by_id(unsigned flags)
{
    return (flags & MAIL_BY_ID) / MAIL_BY_ID;
}

struct found_handler {
    const struct trp__declaration *handler; /* Null if there is none. */
    struct entity *self;
    struct handler_entry *entry; /* Only from find_handler. */
};

/* The handler on the actor's type, or else on one of its components. There is never more than one,
 * because adding a second claimant fails. */
static inline struct found_handler find_handler(const struct registry *registry,
                                                struct entity *actor, uint16_t opcode)
{
    uint16_t index = registry->index_of[opcode];
    struct handler_entry *entry = &actor->store->handlers[index];
    if (likely(entry->handler))
        return (struct found_handler){entry->handler, actor, entry};
    for (struct entity *each = actor; (each = entity_next_claimant(actor, each));)
        if ((entry = &each->store->handlers[index])->handler)
            return (struct found_handler){entry->handler, each, entry};
    return (struct found_handler){};
}

/* As find_handler, or else the fallback if the mail is for a client. */
struct found_handler trp__dispatch_resolve(struct runtime *runtime, struct entity *actor,
                                           const struct envelope *envelope);

/* The worker's `deliver` hook. */
void trp__dispatch_batch(struct worker *worker);

/* Handles mail whose turn has come. It may suspend. */
void trp__dispatch_to(struct runtime *runtime, struct entity *actor,
                      const struct envelope *envelope, void *body);

/* Carries the running task on into the actor's handler, if it has one, for a message with no
 * fields. */
TRP_CHECKED trp_status trp__dispatch_notice(struct runtime *runtime, struct entity *actor,
                                            uint16_t opcode);

/* Declares a handler of the runtime's that every actor has. Its `self` is a void *. */
#define HANDLER_ON_ANY_ACTOR(Message, function)                 \
    TRP__REQUIRE_SIGNATURE(function, Message##__HANDLER(void)); \
    TRP__HANDLE(nullptr, Message, function, TRP__UNIQUE(trp__handler_))

/* Declares a trp__handler for the answers and `push` messages that reach an actor of this type, or
 * with a component of this type, and that no handler takes. Their envelope is the task's. */
#define FALLBACK(Type, fallback)                                                  \
    TRP__REQUIRE_SIGNATURE(fallback, trp__handler *);                             \
    TRP__DECLARE(.kind = TRP__FALLBACK, .name = #fallback, .type = &Type##__type, \
                 .function = (trp__function)(fallback))
