/* To put an actor away is to dispose it with no mail waiting. That queues its last save at once.
 * Mail by id that was on its way bounces, and wakes it with a load that comes after that save. */
#include "services/store/idle.h"

#include "runtime/backlog.h"
#include "runtime/reply.h"
#include "runtime/routine.h"

static bool is_in_use(struct entity *actor)
{
    TREE_EACH(entity, actor)
        if (entity->tasks || entity->backlog || trp__reply_is_owed(entity) ||
            trp__routine_is_pending_once(entity) ||
            (entity->state & ENTITY_ACTOR && trp_session_of(entity->data).place))
            return true;
    return false;
}

static trp_status put_away_if_idle(trp_stored *self)
{
    struct entity *actor = owner_of(self);
    if (is_in_use(actor))
        entity_update_bars(actor);
    else if (actor_is_quiet(actor))
        trp_dispose(actor->data);
    else
        actor_begin_quiet(actor);
    return TRP_OK;
}
TRP_ROUTINE(trp_stored, put_away_if_idle);

void trp__idle_watch(trp_stored *stored)
{
    const struct declarations *wakes = &owner_of(stored)->store->kind->of[TRP__WAKES];
    const trp_wake_options *options = wakes->count ? wakes->all[0]->detail : nullptr;
    if (options)
        trp_timer_start(stored, put_away_if_idle,
                        .every_ms = options->idle_ms ?: TRP_DEFAULT_IDLE_MS);
}

static void put_away_soon(trp_stored *stored);

static trp_status put_away(trp_stored *self)
{
    struct entity *actor = owner_of(self);
    if (trp_session_of(self).place)
        return TRP_OK;
    if (actor->backlog)
        put_away_soon(self);
    else
        trp_dispose(actor->data);
    return TRP_OK;
}
TRP_ROUTINE(trp_stored, put_away);

static void put_away_soon(trp_stored *stored)
{
    trp_timer_start(stored, put_away, .after_ms = 1);
}

bool trp_store_put_away(void *actor)
{
    trp_stored *stored = trp_get(actor, trp_stored);
    if (stored)
        put_away_soon(stored);
    return stored;
}
