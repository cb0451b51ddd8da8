/* Several calls at once. */
#include <string.h>

#include "waiting.h"

TestSuite(call_all, .timeout = 120);

STAGE_TEST_ON_1_2_8(call_all, each_request_gets_its_own_reply)
{
    Test__Ask asks[STREAMS];
    Test__Answer answers[STREAMS];
    trp_request requests[STREAMS];
    for (int i = 0; i < STREAMS; i++) {
        trp_instance clerk = hire_as(i, i + 1);
        asks[i] = *ASK(i, 100 + i);
        requests[i] = i % 3 == 0 ? TRP_REQUEST(clerk, &asks[i], &answers[i])
                      : i % 3 == 1
                          ? TRP_REQUEST((trp_id)i + 1, &asks[i], &answers[i])
                          : TRP_REQUEST(TRP_NEW(Clerk, stage_at(i)), &asks[i], &answers[i]);
    }
    CHECK_OK(trp_call_all(requests, STREAMS));
    for (int i = 0; i < STREAMS; i++)
        CHECK(requests[i].status == TRP_OK && answers[i].number == 100U + i);
    CHECK_OK(trp_call_all(nullptr, 0));
}

static trp_status meet_the_other(void *self)
{
    holding++;
    AWAIT_IN_SCENE(holding == 2);
    return TRP_OK;
}

STAGE_TEST(call_all, the_calls_run_at_the_same_time)
{
    const Test__Cue meet = cue_for(meet_the_other);
    trp_request requests[] = {TRP_REQUEST(hire(NEAR), &meet, nullptr),
                              TRP_REQUEST(hire(FAR), &meet, nullptr)};
    CHECK_OK(trp_call_all(requests, 2));
}

static trp_status deny_slowly(void *self)
{
    TRP_TRY(trp_sleep_ms(5));
    return TRP_DENIED;
}

STAGE_TEST(call_all, the_result_is_the_first_failure_in_the_array_and_not_in_time)
{
    const Test__Cue deny = cue_for(deny_slowly), succeed = cue_for(rest);
    trp_request requests[] = {
        TRP_REQUEST(hire(FAR), &succeed, nullptr),
        TRP_REQUEST(hire(FAR), &deny, nullptr),
        TRP_REQUEST((trp_instance){}, &succeed, nullptr),
        TRP_REQUEST((trp_id)404, &succeed, nullptr),
    };
    CHECK_EQ(trp_call_all(requests, 4), TRP_DENIED);
    CHECK(requests[0].status == TRP_OK && requests[1].status == TRP_DENIED);
    CHECK(requests[2].status == TRP_NOT_FOUND && requests[3].status == TRP_NOT_FOUND);
}

STAGE_TEST_ON(1, call_all, the_deadline_fails_only_open_calls_and_their_late_replies_are_dropped)
{
    trp_instance slow = hire_holding(NEAR, 0), quick = hire(NEAR);
    Test__Answer late = {}, prompt;
    trp_request requests[] = {TRP_REQUEST(slow, ASK(0, 1), &late),
                              TRP_REQUEST(quick, ASK(1, 2), &prompt)};
    CHECK_EQ(trp_call_all(requests, 2, .timeout_ms = 300), TRP_TIMED_OUT);
    CHECK(requests[0].status == TRP_TIMED_OUT && requests[1].status == TRP_OK);
    released = true;
    CHECK_OK(perform(slow, rest));
    CHECK(notes_taken == 2 && late.number == 0 && prompt.number == 2);
}

static trp_status echo(Clerk *self, const Test__Parcel *parcel, Test__Receipt *receipt)
{
    receipt->contents = parcel->contents;
    return TRP_OK;
}
TRP_HANDLER(Clerk, Test__Parcel, echo);

STAGE_TEST(call_all, replies_are_in_the_callers_arena)
{
    Test__Receipt receipts[2];
    Test__Contents contents[] = {{.label = "near"}, {.label = "far"}};
    trp_request requests[] = {
        TRP_REQUEST(hire(NEAR), &(Test__Parcel){.contents = &contents[0]}, &receipts[0]),
        TRP_REQUEST(hire(FAR), &(Test__Parcel){.contents = &contents[1]}, &receipts[1]),
    };
    CHECK_OK(trp_call_all(requests, 2));
    for (int i = 0; i < 20; i++)
        hire(i); /* Reuses the batches that the replies came in. */
    for (int i = 0; i < 2; i++)
        CHECK(strcmp(receipts[i].contents->label, contents[i].label) == 0);
}
