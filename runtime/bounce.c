#include "runtime/bounce.h"

#include "runtime/backlog.h"

struct stale_route {
    struct tie tie;
    uint64_t source;
};

static void forget(struct runtime *, struct tie *tie)
{
    tie_undo(tie);
    free(container_of(tie, struct stale_route, tie));
}

static struct tie *stale_route_from(const struct entity *actor, uint64_t source)
{
    struct tie *tie = actor->state & ENTITY_BOUNCING ? actor->ties : nullptr;
    while ((tie = tie_of_kind(tie, forget)) &&
           container_of(tie, struct stale_route, tie)->source != source)
        tie = tie->next;
    return tie;
}

bool trp__bounce_is_due(const struct entity *actor, uint64_t source)
{
    return !actor || !(actor->state & ENTITY_REGISTERED) || stale_route_from(actor, source);
}

void trp__bounce(struct runtime *runtime, struct entity *actor, uint64_t source,
                 struct envelope *envelope, const void *body)
{
    if (actor && !stale_route_from(actor, source)) {
        struct stale_route *route = must(malloc(sizeof *route));
        route->source = source;
        tie_to(actor, &route->tie, forget);
        actor->state |= ENTITY_BOUNCING;
        entity_update_bars(actor);
    }
    envelope->to = (trp_instance){.place = source};
    envelope->flags |= MAIL_BOUNCED;
    trp__mail_forward(runtime, envelope, body);
}

void trp__bounce_end(struct entity *actor, uint64_t source)
{
    struct tie *tie = stale_route_from(actor, source);
    if (!tie)
        return;
    tie_undo(tie);
    if (!tie_of_kind(actor->ties, forget))
        actor->state &= (uint16_t)~ENTITY_BOUNCING;
    forget(nullptr, tie);
    entity_update_bars(actor);
}
