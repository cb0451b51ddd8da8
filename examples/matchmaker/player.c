/* What a player does, in whichever scene it is. */
#include "matchmaker.h"

static trp_status look(Player *self, const Matchmaker__Look *, Matchmaker__View *view)
{
    view->scene = (char *)trp_scene_info_of(self)->name;
    view->matches = self->state.matches;
    return TRP_OK;
}
TRP_HANDLER(Player, Matchmaker__Look, look);

static trp_status leave(Player *self, const Matchmaker__Leave *)
{
    trp_dispose(self);
    return TRP_OK;
}
TRP_HANDLER(Player, Matchmaker__Leave, leave);
