/* The lobby, which is the matchmaker. */
#include <string.h>

#include "matchmaker.h"

/* A player that has asked for a match, and the answer that it is owed. */
struct claim {
    trp_id player;
    trp_ref ticket;
    trp_reply_token reply;
};

TRP_SCENE(Lobby, {
    struct claim queue[SEATS];
    uint32_t queued, rooms;
});

/* A player holds one from when it asks until it is out of the lobby. */
TRP_COMPONENT(Ticket, { trp_id player; });
TRP_TRANSIENT(Ticket);

/* Four players on their way to a room. Meanwhile the lobby queues the next four. */
TRP_COMPONENT(Party, { struct claim claims[SEATS]; });

static trp_status enter(Lobby *self, const Matchmaker__Enter *, Matchmaker__Entered *entered)
{
    Player *player;
    TRP_TRY(trp_create(self, Player, &player));
    trp_ref ref = trp_ref_of(player);
    entered->player = trp_id_of(player);
    trp_status status = trp_register(player);
    if (status != TRP_OK)
        trp_dispose(trp_deref(ref, Player));
    return status;
}
TRP_HANDLER(Lobby, Matchmaker__Enter, enter);

/* A player that cannot be seated may ask again. */
static void turn_down(const struct claim *claim, trp_status reason)
{
    trp_dispose(trp_deref(claim->ticket, Ticket));
    trp_reply_status(claim->reply, reason);
}

static trp_status seat_party(Party *self)
{
    Lobby *lobby = trp_scene_of(self, Lobby);
    Matchmaker__Seated seated = {.room = trp_format("room %u", ++lobby->rooms)};
    trp_instance room;
    trp_status made = trp_scene_create(Room, &room, .name = seated.room, .tick_hz = TRP_NO_TICKS,
                                       .parent = trp_instance_of(lobby));
    for (const struct claim *claim = self->claims; claim < self->claims + SEATS; claim++) {
        trp_status status = made == TRP_OK ? trp_move(claim->player, room) : made;
        if (trp_disposed(self))
            return TRP_CANCELLED; /* With the lobby, whose end has failed the calls. */
        if (status == TRP_OK)
            trp_reply(claim->reply, &seated);
        else
            turn_down(claim, status);
    }
    trp_dispose(self);
    return made;
}
TRP_ROUTINE(Party, seat_party);

static trp_status form_party(Lobby *self)
{
    Party *party = nullptr;
    self->queued = 0;
    if (trp_create(self, Party, &party) == TRP_OK && trp_go(party, seat_party).handle) {
        memcpy(party->claims, self->queue, sizeof party->claims);
        return TRP_OK;
    }
    trp_dispose(party);
    for (uint32_t i = 0; i < SEATS; i++)
        turn_down(&self->queue[i], TRP_OVERLOADED);
    return TRP_OVERLOADED;
}

/* Waiting here would keep out the other three, so the reply is put off. */
static trp_status find_match(Lobby *self, const Matchmaker__FindMatch *request,
                             Matchmaker__Seated *)
{
    Player *player = trp_child(self, Player, request->player);
    if (!player)
        return TRP_NOT_FOUND;
    Ticket *ticket;
    TRP_TRY(trp_add(player, Ticket, &ticket));
    ticket->player = request->player;
    self->queue[self->queued++] =
        (struct claim){request->player, trp_ref_of(ticket), trp_reply_later()};
    return self->queued == SEATS ? form_party(self) : TRP_OK;
}
TRP_HANDLER(Lobby, Matchmaker__FindMatch, find_match);

static trp_status leave_queue(Ticket *self)
{
    Lobby *lobby = trp_scene_of(self, Lobby);
    for (uint32_t i = 0; i < lobby->queued; i++)
        if (lobby->queue[i].player == self->player) {
            trp_reply_status(lobby->queue[i].reply, TRP_NOT_FOUND);
            lobby->queue[i] = lobby->queue[--lobby->queued];
            break;
        }
    return TRP_OK;
}
TRP_DESTROY(Ticket, leave_queue);
