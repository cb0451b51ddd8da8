/* Mailboxes of a module's own. */
#include <string.h>

#include "runtime/stage_test.h"
#include "trace.h"

TestSuite(interception, .timeout = 120);

/* A mailbox that does what the test says, to everything but scripts. */
TRP_COMPONENT(Filter, {});
static trp_status (*filtering)(Filter *self, trp_mail *mail);

static trp_status filter(Filter *self, trp_mail *mail)
{
    return trp_mail_as(mail, Test__Cue) ? trp_mail_pass(mail) : filtering(self, mail);
}
TRP_MAILBOX(trp_any_scene, Filter, filter);

static trp_status add_filter(void *self)
{
    return trp_add(self, Filter, nullptr);
}

static trp_status remove_filter(void *self)
{
    trp_dispose(trp_get(self, Filter));
    return TRP_OK;
}

static trp_instance filtered(trp_instance actor, trp_status (*how)(Filter *, trp_mail *))
{
    filtering = how;
    CHECK_OK(perform(actor, add_filter));
    return actor;
}

static trp_status deny_odd(Filter *self, trp_mail *mail)
{
    const Test__Note *note = trp_mail_as(mail, Test__Note);
    const Test__Ask *ask = trp_mail_as(mail, Test__Ask);
    CHECK(!note != !ask);
    trp_status passed = trp_mail_pass(mail);
    return (note ? note->number : ask->number) % 2 ? TRP_DENIED : passed;
}

STAGE_TEST(interception, a_component_gives_its_mailbox_for_as_long_as_it_is_there)
{
    trp_instance clerk = filtered(hire(FAR), deny_odd);
    Test__Answer answer;
    CHECK_EQ(trp_call(clerk, ASK(0, 1), &answer), TRP_DENIED);
    CHECK_OK(trp_call(clerk, ASK(0, 2), &answer));
    CHECK_EQ(answer.number, 2);
    CHECK_OK(perform(clerk, remove_filter));
    CHECK_OK(trp_call(clerk, ASK(0, 3), &answer));
    CHECK_EQ(notes_taken, 2);
}

static trp_status join_group(void *self)
{
    return trp_group_join(self, (trp_group){1});
}

STAGE_TEST(interception, it_sees_mail_by_id_and_to_groups_and_a_refusal_of_a_send_is_logged)
{
    trp_instance clerk = filtered(hire_as(FAR, 7), deny_odd);
    CHECK_OK(perform(clerk, join_group));
    for (unsigned number = 1; number <= 4; number++) {
        CHECK_OK(trp_send(7, NOTE(0, number)));
        CHECK_OK(trp_group_send((trp_group){1}, NOTE(1, number)));
    }
    CHECK_OK(trp_call(7, CUE(rest), nullptr));
    CHECK_EQ(notes_taken, 4);
    AWAIT_IN_SCENE(log_count("filter failed on Filter in stage.1: denied"));
}

static trp_status dawdle(Filter *self, trp_mail *mail)
{
    TRP_TRY(trp_sleep_ms(trp_random() % 2));
    return trp_mail_pass(mail);
}

STAGE_TEST(interception, one_that_waits_keeps_the_order)
{
    trp_instance clerk = filtered(hire(FAR), dawdle);
    for (unsigned number = 1; number <= 40; number++)
        CHECK_OK(trp_send(clerk, NOTE(0, number)));
    CHECK_OK(perform(clerk, rest));
    CHECK_EQ(notes_taken, 40);
}

TRP_ACTOR(Porter, {});
TAKES_CUES(Porter);

static trp_status carry_slowly(Porter *self, const Test__Parcel *parcel, Test__Receipt *receipt)
{
    trace("%s", trp_instance_equal(trp_sender(), stage_at(NEAR)) ? "from-stage" : "from-other");
    receipt->contents = parcel->contents;
    return trp_sleep_ms(1);
}
TRP_HANDLER(Porter, Test__Parcel, carry_slowly);

static void expect_parcel_back(trp_instance actor)
{
    Test__Receipt receipt;
    CHECK_OK(trp_call(actor, &(Test__Parcel){.contents = &(Test__Contents){.label = "glass"}},
                      &receipt));
    CHECK(strcmp(receipt.contents->label, "glass") == 0);
    EXPECT_TRACE("from-stage");
}

static trp_status inspect_and_expire(Filter *self, trp_mail *mail)
{
    TRP_TRY(trp_sleep_ms(1));
    const Test__Parcel *parcel = trp_mail_as(mail, Test__Parcel);
    CHECK(parcel && strcmp(parcel->contents->label, "glass") == 0);
    CHECK(trp_mail_message(mail)->descriptor == mail->type->descriptor);
    trp_dispose(self);
    return trp_mail_pass(mail);
}

STAGE_TEST(interception, one_may_wait_and_remove_itself_and_the_handler_is_not_cancelled)
{
    expect_parcel_back(filtered(HIRE(Porter, FAR), inspect_and_expire));
}

static trp_instance deputy;

static trp_status hand_to_deputy(Filter *self, trp_mail *mail)
{
    return trp_mail_forward(mail, deputy);
}

static trp_status hand_to_newcomer(Filter *self, trp_mail *mail)
{
    return trp_mail_forward(mail, TRP_NEW(Porter, stage_at(2)));
}

static trp_status hand_to_id(Filter *self, trp_mail *mail)
{
    return trp_mail_forward(mail, 7);
}

STAGE_TEST_ON_1_2_8(interception, forwarded_mail_keeps_its_sender_who_gets_the_reply)
{
    deputy = HIRE(Porter, 2);
    expect_parcel_back(filtered(hire(FAR), hand_to_deputy));
    expect_parcel_back(filtered(hire(FAR), hand_to_newcomer));
    trp_instance proxy = filtered(hire(FAR), hand_to_id);
    Test__Answer answer;
    CHECK_EQ(trp_call(proxy, ASK(0, 1), &answer), TRP_NOT_FOUND);
    hire_as(3, 7);
    CHECK_OK(trp_call(proxy, ASK(0, 2), &answer));
    CHECK_EQ(answer.number, 2);
}

STAGE_TEST(interception, forwarding_waits_for_room_and_loses_nothing, "limits.backlog_bytes=16384")
{
    deputy = hire_holding(NEAR, 0);
    trp_instance proxy = filtered(hire(FAR), hand_to_deputy);
    unsigned sent = 0;
    for (; trp_send(proxy, NOTE(0, sent + 1)) == TRP_OK; sent++)
        CHECK_OK(perform(stage_at(FAR), rest));
    released = true;
    AWAIT_IN_SCENE(notes_taken == sent);
}

static trp_status answer_itself(Filter *self, trp_mail *mail)
{
    return trp_reply(trp_reply_later(), &(Test__Answer){.number = 9});
}

STAGE_TEST(interception, one_can_reply_by_itself)
{
    Test__Answer answer;
    CHECK_OK(trp_call(filtered(hire(FAR), answer_itself), ASK(0, 1), &answer));
    CHECK(answer.number == 9 && notes_taken == 0);
}

STAGE_TEST(interception, mail_that_is_passed_to_no_handler_is_not_found_or_counted)
{
    trp_instance clerk = filtered(hire(FAR), dawdle);
    CHECK_OK(trp_send(clerk, &(Test__Knock){}));
    CHECK_EQ(trp_call(clerk, &(Test__Knock){}, nullptr), TRP_NOT_FOUND);
    AWAIT_IN_SCENE(log_count("Knock was not delivered: a mailbox passed it on"));
}

static trp_status notice_end(Filter *self, const trp_ended *ended)
{
    notes_taken++;
    return TRP_OK;
}
TRP_ENDED(Filter, notice_end);

STAGE_TEST(interception, the_runtimes_own_messages_go_past)
{
    filtering = deny_odd;
    CHECK_OK(add_filter(stage));
    trp_watch(stage, (trp_instance){});
    AWAIT_IN_SCENE(notes_taken);
}

TRP_SCENE(Castle, {});
TRP_ACTOR(Guard, {});
TRP_COMPONENT(Moat, {});
TRP_COMPONENT(Wall, {});

#define SIGNS(Scene, Type)                                          \
    static trp_status Type##_in_##Scene(Type *self, trp_mail *mail) \
    {                                                               \
        if (trp_mail_as(mail, Test__Cue))                           \
            return trp_mail_pass(mail);                             \
        trace(#Type "/" #Scene);                                    \
        return TRP_OK;                                              \
    }                                                               \
    TRP_MAILBOX(Scene, Type, Type##_in_##Scene)

SIGNS(Castle, Guard);
SIGNS(Castle, Castle);
SIGNS(trp_any_scene, Moat);
SIGNS(Castle, Wall);
SIGNS(trp_any_scene, Wall);
TAKES_CUES(Guard);

static trp_status fortify(void *self)
{
    TRP_TRY(trp_add(self, Moat, nullptr));
    return trp_add(self, Wall, nullptr);
}

static trp_status raze_wall(void *self)
{
    trp_dispose(trp_get(self, Wall));
    return TRP_OK;
}

static void knock_after(trp_instance actor, script *part)
{
    CHECK_OK(perform(actor, part));
    CHECK_OK(trp_call(actor, &(Test__Knock){}, nullptr));
}

STAGE_TEST(interception, the_actors_own_counts_then_the_newest_components_and_the_scenes_type_first)
{
    trp_instance castle;
    CHECK_OK(trp_scene_create(Castle, &castle));
    CHECK_OK(trp_call(castle, &(Test__Knock){}, nullptr));
    knock_after(hire_at(TRP_NEW(Guard, castle)), fortify);
    knock_after(hire_at(TRP_NEW(Clerk, castle)), fortify);
    EXPECT_TRACE("Castle/Castle Guard/Castle Wall/Castle");
    trp_instance guard = HIRE(Guard, FAR);
    knock_after(guard, fortify);
    knock_after(guard, raze_wall);
    EXPECT_TRACE("Wall/trp_any_scene Moat/trp_any_scene");
}
