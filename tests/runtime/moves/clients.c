/* A client notices nothing. Its nomad never stops moving, so all happens during some move. */
#include "nomad.h"
#include "services/wire.h"

TestSuite(clients, .fini = wire_stop, .timeout = 120);

enum {
    ROUNDS = 200
};

static atomic_uint connects, disconnects;

static trp_status enter(trp_session *self, const Test__Enter *request, Test__Cheer *reply)
{
    return trp_session_bind(self, ID);
}
TRP_HANDLER(trp_session, Test__Enter, enter);

static trp_status note_connect(Nomad *self)
{
    CHECK_EQ(connects++, disconnects);
    return TRP_OK;
}
TRP_CONNECT(Nomad, note_connect);

static trp_status note_disconnect(Nomad *self)
{
    CHECK_EQ(++disconnects, connects);
    return TRP_OK;
}
TRP_DISCONNECT(Nomad, note_disconnect);

static trp_status grant(Nomad *self, const Test__Wish *wish, Test__Cheer *reply)
{
    TRP_TRY(trp_push(self, &(Test__Cheer){.number = reply->number = wish->number}));
    return wish->number % 2 ? wander(self) : TRP_OK;
}
TRP_HANDLER(Nomad, Test__Wish, grant);

static void settle_nomad(Stage *stage)
{
    nomad_at(FAR, ID);
}

static void set_wandering(Stage *stage)
{
    trip.deserialize = wander;
    CHECK_OK(TELL(ID, wander));
}

static void open_gate(void)
{
    stages_open(3, (trp_node_options){.overrides = (const char *[]){"gate.listen=127.0.0.1:0", 0}});
    stage_run(settle_nomad);
}

static void open_gate_and_wander(void)
{
    open_gate();
    stage_run(set_wandering);
}

static int log_in(void)
{
    int fd = wire_connect();
    wire_send(fd, 1, &(Test__Enter){});
    EXPECT(fd, 1, Test__Cheer);
    return fd;
}

static void expect_granted(int fd, uint32_t number)
{
    CHECK_EQ(EXPECT(fd, 0, Test__Cheer)->number, number);
    CHECK_EQ(EXPECT(fd, number, Test__Cheer)->number, number);
}

Test(clients, pushes_and_replies_keep_their_order)
{
    open_gate_and_wander();
    int fd = log_in();
    for (uint32_t first = 1; first < ROUNDS; first += 10) {
        for (uint32_t i = first; i < first + 10; i++)
            wire_send(fd, i, &(Test__Wish){.number = i});
        for (uint32_t i = first; i < first + 10; i++)
            expect_granted(fd, i);
    }
    CHECK(trip.arrivals >= ROUNDS / 2 && connects == 1 && disconnects == 0);
}

static void cheer(Stage *stage)
{
    for (uint32_t i = 0; i < ROUNDS; i++) {
        CHECK_OK(trp_send(ID, &(Test__Cheer){.number = i}));
        CHECK_OK(TELL(stage_at(FAR), rest));
    }
}

Test(clients, pushes_by_id_keep_their_order)
{
    open_gate_and_wander();
    int fd = log_in();
    stage_run(cheer);
    for (uint32_t i = 0; i < ROUNDS; i++)
        CHECK_EQ(EXPECT(fd, 0, Test__Cheer)->number, i);
    PING(fd);
}

Test(clients, a_rebind_replaces_the_old_session_once)
{
    open_gate_and_wander();
    int old = log_in();
    for (int i = 0; i < ROUNDS / 4; i++) {
        int new = log_in();
        EXPECT_CLOSE(old, TRP_REPLACED);
        wire_close(old);
        wire_send(old = new, 2, &(Test__Wish){.number = 2});
        expect_granted(new, 2);
    }
    CHECK(connects == 1 && disconnects == 0);
}

/* A first bind adds a component, which a tree that is being moved would refuse. */
Test(clients, each_bind_succeeds_and_each_disconnect_is_told_once)
{
    open_gate_and_wander();
    for (unsigned i = 1; i <= ROUNDS / 4; i++) {
        (i % 2 ? wire_close : wire_reset)(log_in());
        AWAIT(disconnects == i);
    }
    CHECK_EQ(connects, ROUNDS / 4);
}

static trp_status kick(void *self)
{
    return trp_kick(self, TRP_DENIED, nullptr);
}

static void have_kicked(Stage *stage)
{
    CHECK_OK(TELL(ID, kick));
}

Test(clients, a_kick_closes_the_session_once)
{
    open_gate_and_wander();
    for (unsigned i = 1; i <= ROUNDS / 10; i++) {
        int fd = log_in();
        stage_run(have_kicked);
        EXPECT_CLOSE(fd, TRP_DENIED);
        wire_close(fd);
        AWAIT(disconnects == i);
    }
}

static void move_once(Stage *stage)
{
    CHECK_OK(TELL(ID, await_admission));
    trp_status status = trp_move(ID, stage_at(FARTHER));
    CHECK_EQ(status, trip.admitted == quit ? TRP_NOT_FOUND : TRP_OK);
}

static void expect_close_from(script **hook, script *part, trp_status reason)
{
    open_gate();
    int fd = log_in();
    *hook = part;
    stage_run(move_once);
    EXPECT_CLOSE(fd, reason);
    wire_close(fd);
}

Test(clients, a_kick_half_way_is_told_at_the_new_place)
{
    expect_close_from(&trip.admitted, kick, TRP_DENIED);
    AWAIT(disconnects == 1);
}

Test(clients, the_session_ends_with_an_actor_that_is_disposed_half_way)
{
    expect_close_from(&trip.admitted, quit, TRP_NOT_FOUND);
}

Test(clients, the_session_ends_with_an_actor_that_deserialize_disposes)
{
    expect_close_from(&trip.deserialize, quit, TRP_NOT_FOUND);
}

static trp_status unregister(void *self)
{
    trp_unregister(self);
    return TRP_OK;
}

static void unregister_nomad(Stage *stage)
{
    CHECK_OK(TELL(ID, unregister));
}

Test(clients, an_actor_that_has_unregistered_hears_of_the_disconnect)
{
    open_gate();
    int fd = log_in();
    stage_run(unregister_nomad);
    wire_close(fd);
    AWAIT(disconnects == 1);
}
