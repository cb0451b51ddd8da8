/* Mail that waits at an actor, because a handler of its is suspended or it has had its share of
 * the worker. While an actor has a backlog, all of its mail goes through that, one letter a turn.
 *
 * A backlog over its limit tells each worker that adds to it, and those refuse further sends to the
 * actor until it is half drained or gone. Mail that is already on its way is still taken. */
#pragma once

#include "runtime/entity.h"
#include "runtime/mail.h"

/* Whether the actor can handle nothing for now. */
static inline bool actor_is_held(const struct entity *actor)
{
    return actor->state & (ENTITY_BUSY | ENTITY_DORMANT);
}

static inline bool actor_takes_mail_now(const struct entity *actor)
{
    return !actor_is_held(actor) && !actor->backlog;
}

/* In `barred`, the actor has a tap. No mail in a batch has this flag, so its bit is spare there. */
enum {
    BARRED_BY_TAP = MAIL_TIMER
};

/* Follows every change to the entity's state or backlog. */
static inline void entity_update_bars(struct entity *entity)
{
    unsigned tapped = entity->barred & BARRED_BY_TAP;
    bool direct =
        (entity->state & (ENTITY_ACTOR | ENTITY_GONE | ENTITY_INTERCEPTED)) == ENTITY_ACTOR &&
        actor_takes_mail_now(entity) && !tapped;
    unsigned allowed =
        MAIL_CALL | MAIL_FROM_CLIENT | MAIL_IF_AWAKE | (direct ? MAIL_QUEUES : 0) |
        ((entity->state & (ENTITY_REGISTERED | ENTITY_BOUNCING)) == ENTITY_REGISTERED ? MAIL_BY_ID
                                                                                      : 0);
    entity->barred = (uint16_t)(~(allowed | BARRED_BY_TAP) | tapped);
}

/* To learn whether an actor gets any mail, at no cost to the fast path, it is given bars that
 * entity_update_bars never sets. Its next mail then takes the slow path, which lifts them. */
enum {
    BARS_WHILE_QUIET = UINT16_MAX & ~(MAIL_PUT_OFF | BARRED_BY_TAP)
};

static inline void actor_begin_quiet(struct entity *actor)
{
    actor->barred = BARS_WHILE_QUIET | (actor->barred & BARRED_BY_TAP);
}

static inline bool actor_is_quiet(const struct entity *actor)
{
    return (actor->barred & ~BARRED_BY_TAP) == BARS_WHILE_QUIET;
}

/* Copies the mail. `source` is the place that let it in: the one whose batch it came in. */
void trp__backlog_append(struct runtime *runtime, struct entity *actor, uint64_t source,
                         const struct envelope *envelope, const void *body);

/* Puts mail first in line. Returns where the body goes. */
void *trp__backlog_prepend(struct runtime *runtime, struct entity *actor,
                           const struct envelope *envelope);

/* Drops the mail that has `flag` and that `keeps` does not want, and puts the rest of it last. */
void trp__backlog_sift(struct runtime *runtime, struct entity *actor, uint16_t flag,
                       bool (*keeps)(const struct envelope *, const void *context),
                       const void *context);

/* Ends the backlog, if there is one. The caller owns its letters. */
struct letters trp__backlog_take(struct runtime *runtime, struct entity *actor);

struct letter *trp__backlog_first(const struct entity *actor);
size_t trp__backlog_size(const struct entity *actor);
/* The owner of a link in `runtime.backlogs`. */
const struct entity *trp__backlog_actor(const struct link *link);

/* Whether sends to the actor are being refused, and whether a call is waiting in its backlog. */
bool trp__backlog_is_full(const struct entity *actor);
bool trp__backlog_has_call(const struct entity *actor, uint64_t caller_place, uint64_t call);

/* The actor has left the group, so its backlog is no reason to refuse sends to that. */
void trp__backlog_admit_group(struct runtime *runtime, struct entity *actor, uint64_t group);

/* On a sending worker: takes a CONTROL_REFUSE or a CONTROL_ADMIT. */
void trp__backlog_heed(struct runtime *runtime, const struct envelope *control);

/* Contact has ended, and with it whatever that node refused. */
void trp__backlogs_forget_node(struct runtime *runtime, uint32_t node);

/* Sends the actor's mail through a backlog for as long as the worker is behind. */
void trp__backlog_defer(struct runtime *runtime, struct entity *actor);

/* Lifts one of the states that hold an actor. */
void trp__backlog_release(struct runtime *runtime, struct entity *actor, enum entity_state hold);

/* The actor, which has a backlog, is gone. */
void trp__backlog_discard(struct runtime *runtime, struct entity *actor);
