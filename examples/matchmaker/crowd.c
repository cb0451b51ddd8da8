/* Visitors, who stand in for clients. Each plays one match, but one of them walks out of it. */
#include <string.h>

#include "matchmaker.h"

enum {
    VISITORS = 2 * SEATS,
    POLL_MS = 100,
};

TRP_SCENE(Crowd, {});
TRP_COMPONENT(Visitor, { uint32_t number; });

static trp_status await_result(trp_id player)
{
    Matchmaker__View view;
    do {
        TRP_TRY(trp_sleep_ms(POLL_MS));
        TRP_TRY(trp_call(player, &(Matchmaker__Look){}, &view));
    } while (strcmp(view.scene, "lobby") != 0);
    return TRP_OK;
}

static trp_status visit(Visitor *self)
{
    trp_instance lobby = trp_scene_find("lobby");
    Matchmaker__Entered entered;
    Matchmaker__Seated seated;
    TRP_TRY(trp_call(lobby, &(Matchmaker__Enter){}, &entered));
    TRP_TRY(trp_call(lobby, &(Matchmaker__FindMatch){.player = entered.player}, &seated));
    trp_log(TRP_INFO, "visitor %u plays in %s", self->number, seated.room);
    if (self->number < VISITORS) {
        TRP_TRY(await_result(entered.player));
        trp_log(TRP_INFO, "visitor %u is back in the lobby", self->number);
    }
    return trp_call(entered.player, &(Matchmaker__Leave){}, nullptr);
}
TRP_ROUTINE(Visitor, visit);

static trp_status gather(Crowd *self)
{
    for (uint32_t number = 1; number <= VISITORS; number++) {
        Visitor *visitor;
        TRP_TRY(trp_create(self, Visitor, &visitor));
        visitor->number = number;
        trp_go(visitor, visit);
    }
    return TRP_OK;
}
TRP_SCENE_START(Crowd, gather);
