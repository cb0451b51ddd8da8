/* trp_routed_from is 0 for a client's message that the gate did not route, however it travelled. */
#include "nomad.h"
#include "services/wire.h"

TestSuite(routed_from, .fini = wire_stop, .timeout = 120);

TRP_ACTOR(ForwardingActor, {});
TRP_ACTOR(ReportingActor, {});
TAKES_CUES(ReportingActor);

static trp_status report(ReportingActor *self, const Test__Wish *request, Test__Cheer *reply)
{
    reply->number = trp_routed_from() != 0;
    return TRP_OK;
}
TRP_HANDLER(ReportingActor, Test__Wish, report);

static trp_instance reporter;

static trp_status forward(ForwardingActor *self, trp_mail *mail)
{
    const Test__Wish *wish = trp_mail_as(mail, Test__Wish);
    return wish && wish->number ? trp_mail_forward(mail, TRP_NEW(ReportingActor, stage_at(NEAR)))
                                : trp_mail_forward(mail, reporter);
}
TRP_MAILBOX(trp_any_scene, ForwardingActor, forward);

static void create_forwarder(Stage *stage)
{
    ForwardingActor *actor;
    CHECK_OK(trp_create(stage, ForwardingActor, &actor, .id = ID));
    CHECK_OK(trp_register(actor));
    reporter = HIRE(ReportingActor, NEAR);
}

static int bind_client(void (*create_actor)(Stage *))
{
    stages_open(1, (trp_node_options){.overrides = (const char *[]){"gate.listen=127.0.0.1:0", 0}});
    stage_run(create_actor);
    int client = wire_connect();
    wire_send(client, 1, &(Test__Enter){});
    EXPECT(client, 1, Test__Cheer);
    return client;
}

Test(routed_from, is_0_after_a_forward)
{
    int client = bind_client(create_forwarder);
    for (uint32_t to_new_actor = 0; to_new_actor < 2; to_new_actor++) {
        wire_send(client, 2, &(Test__Wish){.number = to_new_actor});
        CHECK_EQ(EXPECT(client, 2, Test__Cheer)->number, 0);
    }
}

static void create_reporter(Stage *stage)
{
    ReportingActor *actor;
    CHECK_OK(trp_create(stage, ReportingActor, &actor, .id = ID));
    CHECK_OK(trp_register(actor));
    reporter = trp_instance_of(actor);
}

static trp_status hold_and_move(void *self)
{
    TRP_TRY(hold(self));
    return trp_move(self, stage_at(FAR));
}

static void begin_hold(Stage *stage)
{
    cue(reporter, hold_and_move);
    AWAIT_IN_SCENE(holding);
}

Test(routed_from, is_0_after_a_move)
{
    int client = bind_client(create_reporter);
    stage_run(begin_hold);
    wire_send(client, 2, &(Test__Wish){});
    PING(client);
    released = true;
    CHECK_EQ(EXPECT(client, 2, Test__Cheer)->number, 0);
}
