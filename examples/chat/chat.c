/* A chat server. Users and rooms are actors. A hash of its name chooses each one's hall, which
 * knows it by that name. It believes any name that is not in use, and stores nothing. */
#include <string.h>

#include "chat.troupe.h"

enum {
    NAME_BYTES_MAX = 32,
    TEXT_BYTES_MAX = 1000,
    HISTORY_LINES = 20,
};

TRP_SCENE(Hall, {});

/* It exists while it has members. Its id is also that of their group. */
TRP_ACTOR(Room, { Chat__RoomState state; });
TRP_SAVED(Room, state);

/* It exists while its client is connected. */
TRP_ACTOR(User, { Chat__UserState state; });
TRP_SAVED(User, state);

static bool has_length(const char *text, size_t most)
{
    return *text && strlen(text) <= most;
}

static trp_instance get_hall(const char *name)
{
    return trp_scene_for(Hall, trp_id_named(name));
}

static trp_status register_or_dispose(void *actor, const char *name)
{
    trp_status status = trp_set_name(actor, name) ?: trp_register(actor);
    if (status != TRP_OK)
        trp_dispose(actor);
    return status;
}

/* Logging in */

static trp_status log_in(trp_session *session, const Chat__Login *login, Chat__Welcome *welcome)
{
    if (!has_length(login->name, NAME_BYTES_MAX))
        return TRP_INVALID_ARGUMENT;
    TRP_TRY(trp_call(get_hall(login->name), login, welcome));
    trp_status status = trp_session_bind(session, welcome->user);
    if (status != TRP_OK)
        TRP_TRY(trp_send(welcome->user, &(Chat__Quit){}));
    return status;
}
TRP_HANDLER(trp_session, Chat__Login, log_in);

/* A name that is in use fails as TRP_ALREADY_EXISTS. */
static trp_status seat(Hall *self, const Chat__Login *login, Chat__Welcome *welcome)
{
    User *user;
    TRP_TRY(trp_create(self, User, &user));
    welcome->user = trp_id_of(user);
    return register_or_dispose(user, login->name);
}
TRP_HANDLER(Hall, Chat__Login, seat);

/* Users */

static trp_status leave_room(User *self)
{
    if (!self->state.room)
        return TRP_OK;
    TRP_TRY(trp_send_wait(self->state.room, &(Chat__Leave){}));
    trp_group_leave(self, (trp_group){self->state.room});
    self->state.room = 0;
    return TRP_OK;
}

/* It joins the group before it asks for the history, so that no line falls between the two. */
static trp_status enter(User *self, const Chat__Enter *request, Chat__Entered *entered)
{
    if (!has_length(request->room, NAME_BYTES_MAX))
        return TRP_INVALID_ARGUMENT;
    TRP_TRY(leave_room(self));
    Chat__Admitted admitted;
    trp_instance hall = get_hall(request->room);
    TRP_TRY(trp_call(hall, &(Chat__Admit){.name = request->room}, &admitted));
    trp_id room = self->state.room = admitted.room;
    trp_status status = trp_group_join(self, (trp_group){room})
                            ?: trp_call(hall, &(Chat__Describe){.room = room}, entered);
    if (status != TRP_OK)
        return leave_room(self) ?: status;
    self->state.history_end =
        entered->n_history ? entered->history[entered->n_history - 1]->number : 0;
    return TRP_OK;
}
TRP_HANDLER(User, Chat__Enter, enter);

static trp_status say(User *self, const Chat__Say *request, Chat__Said *said)
{
    if (!has_length(request->text, TEXT_BYTES_MAX))
        return TRP_INVALID_ARGUMENT;
    if (!self->state.room)
        return TRP_DENIED;
    Chat__Post post = {.author = (char *)trp_get_name(self), .text = request->text};
    return trp_call(self->state.room, &post, said);
}
TRP_HANDLER(User, Chat__Say, say);

static trp_status hear(User *self, const Chat__Line *line)
{
    bool is_news = line->room == self->state.room && line->number > self->state.history_end;
    return is_news ? trp_push(self, line) : TRP_OK;
}
TRP_HANDLER(User, Chat__Line, hear);

static trp_status log_out(User *self)
{
    trp_status status = leave_room(self);
    trp_dispose(self);
    return status;
}
TRP_DISCONNECT(User, log_out);

static trp_status quit(User *self, const Chat__Quit *)
{
    return log_out(self);
}
TRP_HANDLER(User, Chat__Quit, quit);

/* Rooms */

static trp_status admit(Hall *self, const Chat__Admit *request, Chat__Admitted *admitted)
{
    Room *room = trp_find_by_name(self, Room, request->name);
    if (!room) {
        TRP_TRY(trp_create(self, Room, &room));
        TRP_TRY(register_or_dispose(room, request->name));
    }
    room->state.members++;
    admitted->room = trp_id_of(room);
    return TRP_OK;
}
TRP_HANDLER(Hall, Chat__Admit, admit);

static trp_status describe(Hall *self, const Chat__Describe *request, Chat__Entered *entered)
{
    const Room *room = trp_child(self, Room, request->room);
    if (!room)
        return TRP_NOT_FOUND;
    entered->room = request->room;
    entered->scene = (char *)trp_scene_info_of(self)->name;
    entered->members = room->state.members;
    entered->n_history = room->state.n_history;
    entered->history = room->state.history;
    return TRP_OK;
}
TRP_HANDLER(Hall, Chat__Describe, describe);

static trp_status release(Room *self, const Chat__Leave *)
{
    if (--self->state.members == 0)
        trp_dispose(self);
    return TRP_OK;
}
TRP_HANDLER(Room, Chat__Leave, release);

static trp_status post(Room *self, const Chat__Post *request, Chat__Said *said)
{
    Chat__Line line = {.room = trp_id_of(self),
                       .number = self->state.last_number + 1,
                       .author = request->author,
                       .text = request->text};
    TRP_TRY(trp_group_send((trp_group){line.room}, &line));
    said->number = self->state.last_number = line.number;
    Chat__RoomState__append_history(&self->state, &line);
    if (self->state.n_history > HISTORY_LINES)
        Chat__RoomState__remove_history(&self->state, 0);
    return TRP_OK;
}
TRP_HANDLER(Room, Chat__Post, post);
