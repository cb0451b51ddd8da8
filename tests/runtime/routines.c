/* Timers and coroutines. */
#include <unistd.h>

#include "stage_test.h"

TestSuite(routines, .timeout = 120);

constexpr uint64_t NS_PER_MS = 1000000;

TRP_COMPONENT(Alarm, {
    unsigned rings;
    uint64_t rang_ns;
    trp_timer silences;
});

static trp_status ring(Alarm *self)
{
    self->rings++;
    self->rang_ns = trp_now_ns();
    trp_timer_cancel(self->silences);
    return TRP_OK;
}
TRP_ROUTINE(Alarm, ring);

static Alarm *new_alarm(void *parent)
{
    Alarm *alarm;
    CHECK_OK(trp_create(parent, Alarm, &alarm));
    return alarm;
}

STAGE_TEST(routines, a_timer_runs_once_and_never_early)
{
    Alarm *alarms[10], *distant = new_alarm(stage);
    trp_timer_start(distant, ring, .after_ms = UINT64_C(1) << 31);
    trp_timer_start(distant, ring, .after_ms = UINT64_C(1) << 32);
    trp_timer_start(distant, ring, .after_ms = UINT64_MAX);
    trp_timer_start(distant, ring, .every_ms = UINT64_MAX);
    usleep(10000); /* A delay starts now, and not when the worker last read the clock. */
    uint64_t began_ns = trp_now_ns();
    for (int ms = 0; ms < 10; ms++)
        trp_timer_start(alarms[ms] = new_alarm(stage), ring, .after_ms = ms);
    CHECK_EQ(alarms[0]->rings, 0);
    AWAIT_IN_SCENE(alarms[9]->rings);
    CHECK_OK(trp_sleep_ms(10));
    for (int ms = 0; ms < 10; ms++)
        CHECK(alarms[ms]->rings == 1 && alarms[ms]->rang_ns - began_ns >= ms * NS_PER_MS);
    CHECK_EQ(distant->rings, 0);
}

STAGE_TEST(routines, a_timer_may_cancel_itself_or_another_that_is_due)
{
    Alarm *repeating = new_alarm(stage), *first = new_alarm(stage), *second = new_alarm(stage);
    repeating->silences = trp_timer_start(repeating, ring, .every_ms = 1);
    second->silences = trp_timer_start(first, ring, .after_ms = 1);
    first->silences = trp_timer_start(second, ring, .after_ms = 1);
    CHECK_OK(trp_sleep_ms(10));
    CHECK_EQ(repeating->rings, 1);
    CHECK_EQ(first->rings + second->rings, 1);
}

STAGE_TEST(routines, cancelling_an_ended_timer_leaves_its_successor_alone)
{
    Alarm *alarm = new_alarm(stage);
    trp_timer ended = trp_timer_start(alarm, ring);
    AWAIT_IN_SCENE(alarm->rings == 1);
    trp_timer_start(alarm, ring);
    trp_timer_cancel(ended);
    AWAIT_IN_SCENE(alarm->rings == 2);
}

STAGE_TEST(routines, a_repeating_timer_skips_what_it_missed)
{
    Alarm *alarm = new_alarm(stage);
    trp_timer_start(alarm, ring, .every_ms = 1);
    AWAIT_IN_SCENE(alarm->rings >= 3);
    usleep(100000);
    alarm->rings = 0;
    uint64_t resumed_ns = trp_now_ns();
    AWAIT_IN_SCENE(alarm->rings >= 10);
    CHECK(alarm->rang_ns - resumed_ns >= 5 * NS_PER_MS);
}

static unsigned snoozes_cancelled;

static trp_status snooze(Alarm *self)
{
    self->rings++;
    trp_status status = hold(self);
    snoozes_cancelled += status == TRP_CANCELLED;
    return status;
}
TRP_ROUTINE(Alarm, snooze);

STAGE_TEST(routines, a_repeating_timer_does_not_overlap_itself)
{
    Alarm *alarm = new_alarm(stage);
    trp_timer_start(alarm, snooze, .every_ms = 1);
    CHECK_OK(trp_sleep_ms(10));
    CHECK_EQ(alarm->rings, 1);
    released = true;
    AWAIT_IN_SCENE(alarm->rings >= 3);
}

STAGE_TEST(routines, routines_end_with_their_entity)
{
    Alarm *alarm = new_alarm(stage);
    trp_go(alarm, snooze);
    AWAIT_IN_SCENE(holding);
    trp_go(alarm, snooze);
    trp_timer_start(alarm, snooze, .every_ms = 1);
    trp_dispose(alarm);
    CHECK_EQ(trp_timer_start(alarm, snooze).handle, 0);
    AWAIT_IN_SCENE(snoozes_cancelled == 1);
    CHECK_OK(trp_sleep_ms(5));
    CHECK_EQ(holding, 1);
}

static Clerk *new_clerk(Stage *stage)
{
    Clerk *clerk;
    CHECK_OK(trp_create(stage, Clerk, &clerk));
    return clerk;
}

static trp_status note_2(Alarm *self)
{
    take_note(0, 2);
    return TRP_OK;
}
TRP_ROUTINE(Alarm, note_2);

STAGE_TEST(routines, an_ordered_actors_timers_queue_like_its_mail)
{
    Clerk *clerk = new_clerk(stage);
    trp_instance address = trp_instance_of(clerk);
    cue(address, hold);
    CHECK_OK(trp_send(address, NOTE(0, 1)));
    AWAIT_IN_SCENE(holding);
    trp_timer_start(new_alarm(clerk), note_2);
    trp_timer cancelled_in_the_queue = trp_timer_start(new_alarm(clerk), note_2);
    CHECK_OK(trp_sleep_ms(2));
    trp_timer_cancel(cancelled_in_the_queue);
    CHECK_OK(trp_send(address, NOTE(0, 3)));
    CHECK_EQ(notes_taken, 0);
    released = true;
    AWAIT_IN_SCENE(notes_taken == 3);
}

STAGE_TEST(routines, a_waiting_timer_holds_up_its_actors_mail)
{
    Clerk *clerk = new_clerk(stage);
    trp_timer_start(new_alarm(clerk), snooze);
    AWAIT_IN_SCENE(holding);
    CHECK_EQ(trp_call(trp_instance_of(clerk), ASK(0, 1), nullptr, .timeout_ms = 5), TRP_TIMED_OUT);
    released = true;
    AWAIT_IN_SCENE(notes_taken == 1);
}

STAGE_TEST(routines, a_coroutine_neither_waits_for_mail_nor_holds_it_up)
{
    Clerk *clerk = new_clerk(stage);
    trp_go(new_alarm(clerk), snooze);
    AWAIT_IN_SCENE(holding == 1);
    cue(trp_instance_of(clerk), hold);
    AWAIT_IN_SCENE(holding == 2);
    trp_go(new_alarm(clerk), snooze);
    AWAIT_IN_SCENE(holding == 3);
}

STAGE_TEST(routines, a_scenes_mail_does_not_wait_for_its_childrens_timers)
{
    trp_timer_start(new_alarm(stage), snooze);
    AWAIT_IN_SCENE(holding);
    CHECK_OK(perform(trp_instance_of(stage), rest));
}
