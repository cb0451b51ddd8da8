/* A room lasts for one match. It keeps no list of its players: they are its children. */
#include "matchmaker.h"

enum {
    RETRY_MS = 1000
};

static uint32_t count_players(const Room *self)
{
    uint32_t count = 0;
    TRP_EACH_CHILD(self, Player, player)
        count++;
    return count;
}

static trp_status admit(Room *self, const trp_applicant *applicant)
{
    return !self->over && count_players(self) + applicant->ahead < SEATS ? TRP_OK : TRP_DENIED;
}
TRP_ADMIT(Room, admit);

static trp_id any_player(const Room *self)
{
    TRP_EACH_CHILD(self, Player, player)
        return trp_id_of(player);
    return 0;
}

/* Disposing the room would end whoever is still in it, so this goes on until nobody is. */
static trp_status send_everyone_back(Room *self)
{
    for (trp_id player; (player = any_player(self));) {
        trp_status status = trp_move(player, trp_scene_info_of(self)->parent);
        if (status != TRP_OK && trp_child(self, Player, player))
            TRP_TRY(trp_sleep_ms(RETRY_MS));
    }
    return TRP_OK;
}

static trp_status play(Room *self)
{
    TRP_TRY(trp_sleep_ms(MATCH_MS));
    self->over = true;
    TRP_EACH_CHILD(self, Player, player)
        player->state.matches++;
    trp_log(TRP_INFO, "%s ends with %u players", trp_scene_info_of(self)->name,
            count_players(self));

    TRP_TRY(send_everyone_back(self));
    trp_dispose(self);
    return TRP_OK;
}
TRP_ROUTINE(Room, play);

static trp_status open_room(Room *self)
{
    return trp_go(self, play).handle ? TRP_OK : TRP_OVERLOADED;
}
TRP_SCENE_START(Room, open_room);
