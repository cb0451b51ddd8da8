/* Nothing starves, and nothing sleeps through its mail. */
#include "stage_test.h"
#include "support/seed.h"

TestSuite(fairness, .timeout = 120);

TRP_COMPONENT(Metronome, { unsigned beats, ticks; });

static trp_status beat(Metronome *self)
{
    self->beats++;
    return TRP_OK;
}
TRP_ROUTINE(Metronome, beat);

static trp_status count_tick(Metronome *self)
{
    self->ticks++;
    return TRP_OK;
}
TRP_UPDATE(Metronome, count_tick);

/* The flood goes on until the node stops. */
static void expect_progress_beside(Stage *stage, script *flood)
{
    Metronome *metronome;
    CHECK_OK(trp_add(stage, Metronome, &metronome));
    trp_timer_start(metronome, beat, .every_ms = 10);
    cue(hire(NEAR), flood);
    AWAIT_IN_SCENE(metronome->beats >= 5 && metronome->ticks >= 5 && holding >= 5);
    for (int i = 0; i < 2; i++)
        AWAIT_IN_SCENE(perform(stage_at(i), rest) == TRP_OK);
}

static trp_status message_self(void *self)
{
    holding++;
    return trp_send(trp_instance_of(self), CUE(message_self));
}

STAGE_TEST(fairness, an_actor_that_messages_itself_starves_nobody)
{
    expect_progress_beside(stage, message_self);
}

static trp_status message_self_twice(void *self)
{
    holding++;
    TRP_TRY(trp_send(trp_instance_of(self), CUE(message_self_twice)));
    return trp_send(trp_instance_of(self), CUE(message_self_twice));
}

STAGE_TEST(fairness, an_actor_whose_mail_multiplies_starves_nobody, "limits.window_bytes=1048576",
           "limits.backlog_bytes=65536")
{
    expect_progress_beside(stage, message_self_twice);
}

static trp_status call_without_pause(void *self)
{
    for (trp_instance clerk = hire(NEAR);; holding++)
        TRP_TRY(perform(clerk, rest));
}

STAGE_TEST(fairness, endless_calls_starve_nobody)
{
    expect_progress_beside(stage, call_without_pause);
}

static trp_status yield_without_pause(void *self)
{
    for (;; holding++)
        TRP_TRY(trp_sleep_ms(0));
}

STAGE_TEST(fairness, endless_short_sleeps_starve_nobody)
{
    expect_progress_beside(stage, yield_without_pause);
}

/* No tick or timer is due that would cover up a lost wake-up, so one would last until the deadline.
 * With more workers than processors, each sleeps after every message. Otherwise the gaps straddle
 * the moment at which it stops spinning. */
static void wake_50000_times_each_way(Stage *stage)
{
    trp_instance clerk = hire(FAR);
    uint64_t enough_ns = trp_now_ns() + UINT64_C(3000000000); /* For a machine that is busy. */
    for (int i = 1; i <= 50000 && trp_now_ns() < enough_ns; i++) {
        uint64_t gap_ns = random() % (i % 8 ? 2000 : 80000);
        for (uint64_t until_ns = trp_now_ns() + gap_ns; trp_now_ns() < until_ns;)
            continue;
        uint64_t began_ns = trp_now_ns();
        CHECK_OK(trp_call(clerk, ASK(0, i), nullptr));
        CHECK((trp_now_ns() - began_ns) / 1000000 < TRP_DEFAULT_TIMEOUT_MS);
    }
}

STAGE_TEST(fairness, no_wake_up_is_lost_between_workers_that_spin_first)
{
    seed_random();
    wake_50000_times_each_way(stage);
}

STAGE_TEST_ON(8, fairness, no_wake_up_is_lost_between_workers_that_outnumber_processors)
{
    seed_random();
    wake_50000_times_each_way(stage);
}
