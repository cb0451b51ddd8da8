#include "runtime/tap.h"

#include "runtime/backlog.h"

static void actor_disposed(struct runtime *, struct tie *tie)
{
    container_of(tie, struct tap, tie)->actor = nullptr;
}

void trp__tap_open(struct tap *tap, struct entity *actor)
{
    tap->actor = actor;
    tie_to(actor, &tap->tie, actor_disposed);
    actor->barred |= BARRED_BY_TAP;
    entity_update_bars(actor);
}

void trp__tap_close(struct tap *tap)
{
    struct entity *actor = tap->actor;
    if (!actor)
        return;
    tap->actor = nullptr;
    tie_undo(&tap->tie);
    if (!tie_of_kind(actor->ties, actor_disposed))
        actor->barred &= (uint16_t)~BARRED_BY_TAP;
    entity_update_bars(actor);
}

void trp__taps_tell(struct entity *actor, const struct envelope *envelope, const void *body)
{
    for (struct tie *tie = actor->ties; (tie = tie_of_kind(tie, actor_disposed)); tie = tie->next) {
        struct tap *tap = container_of(tie, struct tap, tie);
        tap->hear(tap, envelope, body);
    }
}
