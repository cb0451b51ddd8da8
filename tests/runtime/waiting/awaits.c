/* Waiting for a notification. */
#include "waiting.h"

TestSuite(awaits, .timeout = 120);

TRP_VALUE(Arrived, { int x; });
TRP_VALUE(Departed, { int x; });

static void *subject;
static int sum;

static trp_status await_arrival(void *self)
{
    Arrived arrived;
    TRP_TRY(trp_await(subject, Arrived, &arrived, .timeout_ms = FOR_GOOD_MS));
    sum += arrived.x;
    return TRP_OK;
}

static trp_status await_departure(void *self)
{
    return trp_await(subject, Departed, nullptr, .timeout_ms = FOR_GOOD_MS);
}

STAGE_TEST(awaits, a_notification_wakes_all_that_await_its_type_on_its_entity_once)
{
    subject = new_extra(stage, rest);
    Extra *first = play(stage, await_arrival), *second = play(stage, await_arrival);
    Extra *other = play(stage, await_departure);
    CHECK_EQ(trp_notify(stage, Arrived, .x = 100), 0);
    CHECK_EQ(trp_notify(subject, Arrived, .x = 3), 2);
    CHECK_EQ(trp_notify(subject, Arrived, .x = 100), 0);
    CHECK_EQ(sum, 0); /* They run later. */
    CHECK_OK(outcome(first));
    CHECK_OK(outcome(second));
    CHECK(sum == 6 && !other->done);
    CHECK_EQ(trp_notify(subject, Departed), 1);
    CHECK_OK(outcome(other));
}

STAGE_TEST(awaits, a_notification_is_not_kept_and_a_deadline_ends_the_wait)
{
    CHECK_EQ(trp_notify(stage, Arrived, .x = 1), 0);
    Arrived arrived = {7};
    uint64_t began_ns = trp_now_ns();
    CHECK_EQ(trp_await(stage, Arrived, &arrived, .timeout_ms = 5), TRP_TIMED_OUT);
    CHECK(trp_now_ns() - began_ns >= 5 * NS_PER_MS);
    CHECK_EQ(trp_notify(stage, Arrived, .x = 2), 0);
    CHECK_EQ(arrived.x, 7);
}

STAGE_TEST(awaits, the_end_of_the_awaited_entity_cancels_the_wait)
{
    subject = new_extra(stage, rest);
    Extra *waiter = play(stage, await_arrival);
    trp_dispose(subject);
    CHECK_EQ(trp_await(subject, Arrived, nullptr), TRP_CANCELLED);
    CHECK_EQ(outcome(waiter), TRP_CANCELLED);
}

STAGE_TEST(awaits, a_notification_stands_if_its_entity_ends_just_after)
{
    subject = new_extra(stage, rest);
    Extra *waiter = play(stage, await_arrival);
    CHECK_EQ(trp_notify(subject, Arrived, .x = 3), 1);
    trp_dispose(subject);
    CHECK_OK(outcome(waiter));
    CHECK_EQ(sum, 3);
}

STAGE_TEST(awaits, a_cancelled_waiter_is_not_counted)
{
    subject = stage;
    Extra *waiter = play(stage, await_arrival);
    trp_cancel(waiter->coroutine);
    CHECK_EQ(trp_notify(subject, Arrived, .x = 3), 0);
    CHECK_EQ(outcome(waiter), TRP_CANCELLED);
}
