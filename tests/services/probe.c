#include "services/probe.h"

#include <string.h>

struct probe probe = {.io = "io=auto"};

TRP_SCENE(Room, {});
TRP_ACTOR(Avatar, {
    uint32_t count;
    bool connected;
});

void probe_start_with(const char *const *overrides)
{
    trp_node_options options = {
        .text = "{ workers: 2, scenes: { room: { type: Room } }, "
                "gate: { listen: '127.0.0.1:0', login_timeout_ms: 0, idle_timeout_ms: 0 } }",
        .overrides = overrides,
    };
    trp_error error = {""};
    trp_status status = node_try_start(options, &error);
    if (status != TRP_OK && strstr(error.text, "cannot set up io_uring"))
        cr_skip_test("%s", error.text);
    cr_assert_eq(status, TRP_OK, "%s", error.text);
}

int probe_login(trp_id *avatar)
{
    int fd = wire_connect();
    wire_send(fd, 1, &(Login){});
    trp_id id = EXPECT(fd, 1, LoggedIn)->avatar;
    if (avatar)
        *avatar = id;
    return fd;
}

void probe_check_disconnects(unsigned count)
{
    AWAIT(probe.sessions == 0 && probe.disconnects >= count);
    wire_stop();
    CHECK_EQ(probe.disconnects, count);
}

#define TALLY(Type, counter)                      \
    static trp_status Type##_appeared(Type *self) \
    {                                             \
        (void)self;                               \
        probe.counter++;                          \
        return TRP_OK;                            \
    }                                             \
    static trp_status Type##_vanished(Type *self) \
    {                                             \
        (void)self;                               \
        probe.counter--;                          \
        return TRP_OK;                            \
    }                                             \
    TRP_AWAKE(Type, Type##_appeared);             \
    TRP_DESTROY(Type, Type##_vanished)

TALLY(trp_session, sessions);
TALLY(Avatar, avatars);

static trp_status await_release(void)
{
    probe.holds++;
    while (!probe.released)
        TRP_TRY(trp_sleep_ms(1));
    return TRP_OK;
}

/* The session */

static trp_status log_in(trp_session *self, const Login *request, LoggedIn *reply)
{
    if (request->hold)
        TRP_TRY(await_release());
    reply->avatar = request->avatar;
    if (!request->avatar)
        TRP_TRY(trp_call(TRP_NEW(Avatar, trp_scene_find("room")), &(Create){}, reply));
    reply->session_worker = trp_scene_info_of(self)->worker;
    TRP_TRY(trp_session_bind(self, reply->avatar));
    CHECK_EQ(trp_session_actor(self), reply->avatar);
    probe.logins++;
    return TRP_OK;
}
TRP_HANDLER(trp_session, Login, log_in);

static trp_status leave(trp_session *self, const Leave *)
{
    trp_dispose(self);
    return TRP_OK;
}
TRP_HANDLER(trp_session, Leave, leave);

static trp_status where(trp_session *self, const Where *, Echoed *reply)
{
    reply->text = (char *)trp_session_address(self);
    return trp_routed_from() ? TRP_FAILED : TRP_OK;
}
TRP_HANDLER(trp_session, Where, where);

static trp_status linger(trp_session *, const Linger *, Echoed *)
{
    return await_release();
}
TRP_HANDLER(trp_session, Linger, linger);

/* The room */

static trp_status who_asks_room(Room *, const Who *, LoggedIn *reply)
{
    TRP_TRY(trp_sleep_ms(0)); /* So that others wait in its backlog. */
    reply->avatar = trp_routed_from();
    return trp_send(trp_sender(), &(Note){.text = "from the room"});
}
TRP_HANDLER(Room, Who, who_asks_room);

/* The avatar */

static trp_status who_asks_avatar(Avatar *self, const Who *, LoggedIn *reply)
{
    reply->avatar = trp_routed_from();
    return trp_push(self, &(Note){.text = "from the avatar"});
}
TRP_HANDLER(Avatar, Who, who_asks_avatar);

static trp_status boot(Avatar *self, const Boot *request, Echoed *)
{
    TRP_TRY(trp_push(self, &(Note){}));
    return trp_kick(self, request->status, request->text);
}
TRP_HANDLER(Avatar, Boot, boot);

static trp_status join(Avatar *self, const Join *, Echoed *)
{
    return trp_group_join(self, trp_group_named("all"));
}
TRP_HANDLER(Avatar, Join, join);

static trp_status create(Avatar *self, const Create *, LoggedIn *reply)
{
    reply->avatar = trp_id_of(self);
    return trp_register(self);
}
TRP_HANDLER(Avatar, Create, create);

static trp_status echo(Avatar *self, const Echo *request, Echoed *reply)
{
    for (uint32_t i = 0; i < request->notes; i++)
        TRP_TRY(trp_send_wait(trp_session_of(self), (&(Note){.number = i, .text = request->text})));
    reply->text = request->text;
    return request->status;
}
TRP_HANDLER(Avatar, Echo, echo);

static trp_status count(Avatar *self, const Count *request)
{
    if (request->number != self->count + 1)
        return TRP_INVALID_ARGUMENT;
    self->count++;
    probe.counted++;
    return TRP_OK;
}
TRP_HANDLER(Avatar, Count, count);

static trp_status hold(Avatar *, const Hold *)
{
    return await_release();
}
TRP_HANDLER(Avatar, Hold, hold);

static trp_status spin(Avatar *self, const Spin *request)
{
    probe.spins++;
    return probe.released ? TRP_OK : trp_send(trp_instance_of(self), request);
}
TRP_HANDLER(Avatar, Spin, spin);

static trp_status quit(Avatar *self, const Quit *)
{
    trp_dispose(self);
    return TRP_OK;
}
TRP_HANDLER(Avatar, Quit, quit);

static trp_status note_connect(Avatar *self)
{
    CHECK(!self->connected && trp_session_of(self).place);
    self->connected = true;
    probe.connects++;
    return probe.connect_status;
}
TRP_CONNECT(Avatar, note_connect);

/* The avatar stays, so that a second notice would be counted. */
static trp_status note_disconnect(Avatar *self)
{
    CHECK_EQ(trp_push(self, &(Note){}), TRP_NOT_FOUND);
    CHECK(self->connected);
    self->connected = false;
    probe.disconnects++;
    return TRP_OK;
}
TRP_DISCONNECT(Avatar, note_disconnect);
