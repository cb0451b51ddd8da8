/* Groups, mailboxes and replies that are put off, where the other party is a client. */
#include <criterion/criterion.h>

#include "runtime/cast.h"
#include "services/wire.h"

TestSuite(clients, .fini = wire_stop, .timeout = 120);

enum {
    FANS = 4
};

static const trp_group crowd = {1};

TRP_ACTOR(Fan, {
    trp_reply_token wish;
    uint32_t number;
});

static trp_status seat_fan(Stage *self, const Test__Enter *request, Test__Cheer *reply)
{
    static trp_id seated;
    Fan *fan;
    TRP_TRY(trp_create(self, Fan, &fan, .id = ++seated));
    reply->number = seated;
    TRP_TRY(trp_group_join(fan, crowd));
    return trp_register(fan);
}
TRP_HANDLER(Stage, Test__Enter, seat_fan);

static trp_status enter(trp_session *self, const Test__Enter *request, Test__Cheer *reply)
{
    TRP_TRY(trp_call(stage_at(NEAR), request, reply));
    return trp_session_bind(self, reply->number);
}
TRP_HANDLER(trp_session, Test__Enter, enter);

static trp_status make_wish(Fan *self, const Test__Wish *wish, Test__Cheer *reply)
{
    *self = (Fan){trp_reply_later(), wish->number};
    if (++notes_taken == FANS)
        TRP_EACH_CHILD(trp_parent(self, Stage), Fan, fan)
            CHECK_OK(trp_reply(fan->wish, &(Test__Cheer){.number = fan->number}));
    return TRP_OK;
}
TRP_HANDLER(Fan, Test__Wish, make_wish);

static int fans[FANS];

static void admit_fans(void)
{
    stages_open(2, (trp_node_options){.overrides = (const char *[]){"gate.listen=127.0.0.1:0", 0}});
    for (int i = 0; i < FANS; i++) {
        wire_send(fans[i] = wire_connect(), 1, &(Test__Enter){});
        EXPECT(fans[i], 1, Test__Cheer);
    }
}

static void cheer(Stage *stage)
{
    CHECK_OK(trp_group_send(crowd, &(Test__Cheer){.number = 8}));
}

Test(clients, a_push_to_a_group_reaches_each_members_client)
{
    admit_fans();
    stage_run(cheer);
    for (int i = 0; i < FANS; i++)
        CHECK_EQ(EXPECT(fans[i], 0, Test__Cheer)->number, 8);
}

Test(clients, each_gets_its_own_late_reply_though_all_use_one_call_number)
{
    admit_fans();
    for (int i = 0; i < FANS; i++)
        wire_send(fans[i], 7, &(Test__Wish){.number = i});
    for (int i = 0; i < FANS; i++)
        CHECK_EQ(EXPECT(fans[i], 7, Test__Cheer)->number, i);
}

TRP_COMPONENT(Agent, {});

static trp_status refer_to_second_fan(Agent *self, trp_mail *mail)
{
    return trp_mail_forward(mail, 2);
}
TRP_MAILBOX(Stage, Agent, refer_to_second_fan);

static void hire_agent_for_first_fan(Stage *stage)
{
    CHECK_OK(trp_add(trp_child(stage, Fan, 1), Agent, nullptr));
}

static void dismiss_second_fan(Stage *stage)
{
    trp_dispose(trp_child(stage, Fan, 2));
}

Test(clients, a_forwarded_call_fails_back_to_its_client_when_the_debtor_ends)
{
    admit_fans();
    stage_run(hire_agent_for_first_fan);
    wire_send(fans[0], 7, &(Test__Wish){});
    AWAIT(notes_taken);
    stage_run(dismiss_second_fan);
    EXPECT_ERROR(fans[0], 7, TRP_NOT_FOUND);
    PING(fans[0]);
}
