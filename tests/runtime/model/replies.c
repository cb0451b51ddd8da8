/* Replies that a handler puts off. */
#include <string.h>

#include "runtime/stage_test.h"

TestSuite(replies, .timeout = 120);

enum {
    CALLS = 50
};

TRP_ACTOR(Debtor, {});

/* Written by the debtor. The test reads them only through `debts`. */
static trp_reply_token tokens[CALLS];
static atomic_uint debts;
static script *after_putting_off = rest;

static trp_status put_off(Debtor *self, const Test__Ask *ask, Test__Answer *answer)
{
    tokens[ask->number] = trp_reply_later();
    answer->number = 999;
    debts++;
    return after_putting_off(self);
}
TRP_HANDLER(Debtor, Test__Ask, put_off);

static trp_status put_off_knock(Debtor *self, const Test__Knock *knock)
{
    tokens[0] = trp_reply_later();
    return after_putting_off(self);
}
TRP_HANDLER(Debtor, Test__Knock, put_off_knock);

TAKES_CUES(Debtor);

static trp_status answer_newest_first(void *self)
{
    for (unsigned i = debts; i--;)
        CHECK_OK(trp_reply(tokens[i], &(Test__Answer){.number = i}));
    return TRP_OK;
}

static trp_status answer_once_all_have_asked(void *self)
{
    return debts == CALLS ? answer_newest_first(self) : TRP_OK;
}

STAGE_TEST_ON_1_2_8(replies, the_actor_goes_on_and_each_caller_gets_its_own)
{
    trp_instance debtor = HIRE(Debtor, FAR);
    after_putting_off = answer_once_all_have_asked;
    Test__Ask asks[CALLS];
    Test__Answer answers[CALLS];
    trp_request requests[CALLS];
    for (unsigned i = 0; i < CALLS; i++) {
        asks[i] = *ASK(0, i);
        requests[i] = TRP_REQUEST(debtor, &asks[i], &answers[i]);
    }
    CHECK_OK(trp_call_all(requests, CALLS));
    for (unsigned i = 0; i < CALLS; i++)
        CHECK_EQ(answers[i].number, i);
}

static trp_instance shared_debtor;
static atomic_uint callers, answered;

static trp_status ask_debtor(void *self)
{
    unsigned number = callers++;
    Test__Answer answer;
    CHECK_OK(trp_call(shared_debtor, ASK(0, number), &answer));
    CHECK_EQ(answer.number, number);
    answered++;
    return TRP_OK;
}

static void ask_from_every_stage(Stage *stage)
{
    shared_debtor = HIRE(Debtor, FAR);
    for (unsigned i = 0; i < STAGES; i++)
        CHECK_OK(trp_send(TRP_NEW(Clerk, stage_at(i)), CUE(ask_debtor)));
    AWAIT_IN_SCENE(debts == STAGES);
    CHECK_OK(perform(shared_debtor, answer_newest_first));
    AWAIT_IN_SCENE(answered == STAGES);
}

Test(replies, calls_with_one_number_from_different_workers_are_kept_apart)
{
    stages_open(STAGES, (trp_node_options){.first_generation = 1});
    stage_run(ask_from_every_stage);
    node_stop();
}

/* Asks a new debtor, which puts the reply off and then runs the script. */
static trp_status ask_one_that_will(script *part, Test__Answer *answer)
{
    after_putting_off = part;
    return trp_call(HIRE(Debtor, FAR), ASK(0, 0), answer);
}

static trp_status deny_twice(void *self)
{
    CHECK_OK(trp_reply_status(tokens[0], TRP_DENIED));
    CHECK_EQ(trp_reply_status(tokens[0], TRP_FAILED), TRP_NOT_FOUND);
    CHECK_EQ(trp_reply(tokens[0], &(Test__Answer){}), TRP_NOT_FOUND);
    return TRP_OK;
}

STAGE_TEST(replies, a_token_ends_its_call_once)
{
    CHECK_EQ(ask_one_that_will(deny_twice, nullptr), TRP_DENIED);
}

static trp_status fail(void *self)
{
    return TRP_APPLICATION;
}

STAGE_TEST(replies, a_handler_that_fails_after_all_ends_the_call)
{
    CHECK_EQ(ask_one_that_will(fail, nullptr), TRP_APPLICATION);
}

STAGE_TEST(replies, the_end_of_the_actor_fails_the_call)
{
    CHECK_EQ(ask_one_that_will(quit, nullptr), TRP_NOT_FOUND);
}

static trp_status answer_wrongly_first(void *self)
{
    CHECK_EQ(trp_reply_later().key, tokens[0].key);
    CHECK_EQ(trp_reply(tokens[0], NOTE(0, 1)), TRP_INVALID_ARGUMENT);
    CHECK_EQ(trp_reply_status(tokens[0], TRP_OK), TRP_INVALID_ARGUMENT);
    return trp_reply(tokens[0], &(Test__Answer){.number = 5});
}

STAGE_TEST(replies, a_wrong_reply_leaves_the_call_open)
{
    Test__Answer answer;
    CHECK_OK(ask_one_that_will(answer_wrongly_first, &answer));
    CHECK_EQ(answer.number, 5);
}

static trp_status reply_too_much_first(Debtor *self, const Test__Parcel *parcel,
                                       Test__Receipt *unused)
{
    trp_reply_token token = trp_reply_later();
    Test__Receipt receipt = {.padding = {TRP_MAX_MESSAGE_BYTES, trp_alloc(TRP_MAX_MESSAGE_BYTES)}};
    CHECK_EQ(trp_reply(token, &receipt), TRP_TOO_LARGE);
    char text[] = "copied";
    receipt.padding = (ProtobufCBinaryData){sizeof text, (uint8_t *)text};
    CHECK_OK(trp_reply(token, &receipt));
    text[0] = 'X';
    return TRP_OK;
}
TRP_HANDLER(Debtor, Test__Parcel, reply_too_much_first);

STAGE_TEST(replies, one_that_is_too_large_leaves_the_call_open_and_one_that_fits_is_copied)
{
    Test__Receipt receipt;
    CHECK_OK(trp_call(HIRE(Debtor, FAR), &(Test__Parcel){}, &receipt));
    CHECK(strcmp((char *)receipt.padding.data, "copied") == 0);
}

static trp_status confirm(void *self)
{
    return trp_reply_status(tokens[0], TRP_OK);
}

STAGE_TEST(replies, a_call_with_a_one_way_message_ends_with_a_status)
{
    after_putting_off = confirm;
    CHECK_OK(trp_call(HIRE(Debtor, FAR), &(Test__Knock){}, nullptr));
    CHECK(tokens[0].key);
}

STAGE_TEST(replies, there_is_no_token_when_nobody_waits)
{
    CHECK(!trp_reply_later().key);
    trp_instance debtor = HIRE(Debtor, FAR);
    tokens[0].key = 1;
    CHECK_OK(trp_send(debtor, ASK(0, 0)));
    AWAIT_IN_SCENE(debts);
    CHECK(!tokens[0].key);
    CHECK_EQ(perform(debtor, confirm), TRP_NOT_FOUND);
}

STAGE_TEST(replies, a_token_is_still_good_after_its_caller_has_given_up)
{
    trp_instance debtor = HIRE(Debtor, FAR);
    CHECK_EQ(trp_call(debtor, ASK(0, 0), nullptr, .timeout_ms = 1), TRP_TIMED_OUT);
    CHECK_OK(perform(debtor, answer_newest_first));
    CHECK_EQ(debts, 1);
}
