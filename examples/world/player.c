/* How a player comes, collects, talks, travels, looks around and goes. */
#include "world.h"

static trp_status note_map(Player *self)
{
    self->state.map = trp_scene_info_of(self)->index;
    return TRP_OK;
}
TRP_DESERIALIZE(Player, note_map);

static trp_status embody(Player *self)
{
    TRP_TRY(trp_add(self, Body, nullptr));
    return note_map(self);
}
TRP_AWAKE(Player, embody);

static trp_instance last_map(const Player *stored)
{
    return map_for(stored->state.map);
}
TRP_WAKES(Player, last_map);

static trp_status greet(Player *self, const World__Greet *, World__Welcome *welcome)
{
    welcome->player = trp_id_of(self);
    welcome->map = self->state.map;
    welcome->maps = trp_scene_count(Map);
    welcome->coins = self->state.coins;
    return TRP_OK;
}
TRP_HANDLER(Player, World__Greet, greet);

/* Its session may have ended, or lost touch with this node, before it could bind. */
static trp_status leave_if_alone(Player *self)
{
    if (!trp_session_of(self).place)
        trp_dispose(self);
    return TRP_OK;
}
TRP_ROUTINE(Player, leave_if_alone);

static trp_status enter(Player *self, const World__Enter *request, World__Welcome *welcome)
{
    TRP_TRY(trp_register(self));
    if (request->client_within_ms)
        trp_timer_start(self, leave_if_alone, .after_ms = request->client_within_ms);
    return greet(self, nullptr, welcome);
}
TRP_HANDLER(Player, World__Enter, enter);

static trp_status enrol(Player *self, const World__Enrol *, World__Registered *registered)
{
    self->state.registered = true;
    registered->player = trp_id_of(self);
    TRP_TRY(trp_store_create(self, nullptr));
    trp_store_put_away(self);
    return TRP_OK;
}
TRP_HANDLER(Player, World__Enrol, enrol);

static trp_status collect(Player *self, const World__Collect *request, World__Purse *purse)
{
    purse->coins = self->state.coins += request->coins;
    return self->state.registered ? trp_store_save(self) : TRP_OK;
}
TRP_HANDLER(Player, World__Collect, collect);

/* Whispered is a push, so the other player passes it to its client with no handler. */
static trp_status whisper(Player *self, const World__Whisper *request)
{
    World__Whispered whispered = {
        .from = trp_id_of(self),
        .number = request->number,
        .text = request->text,
    };
    return trp_send_wait(TRP_IF_AWAKE(request->to), &whispered);
}
TRP_HANDLER(Player, World__Whisper, whisper);

static trp_status transfer(Player *self, const World__Transfer *request,
                           World__Transferred *transferred)
{
    transferred->map = request->map;
    return trp_move(self, trp_scene_at(Map, request->map));
}
TRP_HANDLER(Player, World__Transfer, transfer);

static trp_status look(Player *self, const World__Look *, World__View *view)
{
    const trp_scene_info *scene = trp_scene_info_of(self);
    const Body *body = trp_get(self, Body);
    view->map = scene->index;
    view->x = body->place.x;
    view->y = body->place.y;
    view->coins = self->state.coins;
    view->population = trp_scene_of(self, Map)->population;
    view->worker = scene->worker;
    view->node = (char *)scene->node;
    view->greeting = "Welcome to the world";
    return TRP_OK;
}
TRP_HANDLER(Player, World__Look, look);

static trp_status leave(Player *self)
{
    if (!trp_store_put_away(self))
        trp_dispose(self);
    return TRP_OK;
}
TRP_DISCONNECT(Player, leave);
