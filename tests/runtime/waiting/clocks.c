/* Timers under clocks that the tests step. This file stands in for the C library's clock. */
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "waiting.h"

TestSuite(clocks, .timeout = 120);

#define NO_WATCHDOG "limits.slow_handler_ms=0"

static _Atomic int64_t wall_step_ms, monotonic_step_ms;

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): glibc's are reserved. */
TRP_API int clock_gettime(clockid_t clock, struct timespec *now)
{
    int result = (int)syscall(SYS_clock_gettime, clock, now);
    int64_t step_ms = clock == CLOCK_REALTIME    ? wall_step_ms
                      : clock == CLOCK_MONOTONIC ? monotonic_step_ms
                                                 : 0;
    int64_t ns = now->tv_nsec + step_ms % 1000 * (int64_t)NS_PER_MS;
    *now = (struct timespec){now->tv_sec + step_ms / 1000 + ns / 1000000000, ns % 1000000000};
    return result;
}

static uint64_t rang_ns;

static trp_status ring(void *self)
{
    rang_ns = trp_now_ns();
    return TRP_OK;
}

/* The wheel has 64 slots a level and turns ten times a millisecond. */
STAGE_TEST_ON(1, clocks, a_delay_at_any_boundary_ends_once_and_never_early, NO_WATCHDOG)
{
    Extra *last = new_extra(stage, rest);
    schedule(last, (trp_timer_options){.after_ms = UINT64_MAX});
    const uint64_t boundaries_ms[] = {1,         6,          409,        26214,      1677721,
                                      107374182, 1ULL << 31, 1ULL << 32, 6871947673, 439804651110};
    for (size_t i = 0; i < sizeof boundaries_ms / sizeof *boundaries_ms; i++) {
        for (uint64_t ms = boundaries_ms[i] - 1; ms <= boundaries_ms[i] + 1; ms++) {
            Extra *extra = new_extra(stage, ring);
            uint64_t began_ns = trp_now_ns();
            schedule(extra, (trp_timer_options){.after_ms = ms});
            CHECK_OK(trp_sleep_ms(0));
            monotonic_step_ms += ms > 3 ? (int64_t)ms - 3 : 0;
            CHECK_OK(outcome(extra));
            CHECK(rang_ns - began_ns >= ms * NS_PER_MS);
        }
    }
    TRP_EACH_CHILD(stage, Extra, extra)
        CHECK_EQ(extra->runs, extra != last);
}

TRP_COMPONENT(Ticker, { unsigned ticks; });

static trp_status tick(Ticker *self)
{
    self->ticks++;
    return TRP_OK;
}
TRP_UPDATE(Ticker, tick);

STAGE_TEST_ON(1, clocks, no_burst_follows_a_stall_of_5_seconds, NO_WATCHDOG,
              "scenes.stage.tick_hz=100")
{
    Ticker *ticker;
    CHECK_OK(trp_create(stage, Ticker, &ticker));
    Extra *extra = new_extra(stage, rest);
    schedule(extra, (trp_timer_options){.every_ms = 10});
    AWAIT_IN_SCENE(extra->runs && ticker->ticks);

    monotonic_step_ms += 5000;
    extra->runs = ticker->ticks = 0;
    uint64_t resumed_ns = trp_now_ns();
    AWAIT_IN_SCENE(extra->runs >= 5 && ticker->ticks >= 5);
    uint64_t periods = (trp_now_ns() - resumed_ns) / (10 * NS_PER_MS);
    CHECK(extra->runs <= periods + 2 && ticker->ticks <= periods + 2);
}

enum {
    HOUR_MS = 3600 * 1000
};

/* Each run is late by more than half a period, so one that drifted would soon miss a whole one. */
STAGE_TEST_ON(1, clocks, a_repeating_timer_does_not_drift, NO_WATCHDOG)
{
    Extra *extra = new_extra(stage, rest);
    schedule(extra, (trp_timer_options){.every_ms = HOUR_MS});
    CHECK_OK(trp_sleep_ms(0));
    for (unsigned steps = 1; steps <= 20; steps++) {
        monotonic_step_ms += HOUR_MS * 3 / 5;
        CHECK_OK(trp_sleep_ms(1));
        CHECK_EQ(extra->runs, steps * 3 / 5);
    }
}

static trp_instance silent;

static trp_status call_the_silent(void *self)
{
    return trp_call(silent, CUE(rest), nullptr, .timeout_ms = HOUR_MS / 2);
}

STAGE_TEST(clocks, timers_and_deadlines_ignore_the_wall_clock)
{
    silent = hire_holding(FAR, 0);
    Extra *caller = play(stage, call_the_silent), *distant = new_extra(stage, rest);
    schedule(distant, (trp_timer_options){.after_ms = HOUR_MS / 2});
    for (int direction = -1; direction <= 1; direction += 2) {
        Extra *soon = new_extra(stage, rest);
        schedule(soon, (trp_timer_options){.after_ms = 5});
        CHECK_OK(trp_sleep_ms(0));
        wall_step_ms = direction * HOUR_MS;
        CHECK_OK(outcome(soon));
    }
    CHECK(!caller->done && !distant->done);
    released = true;
    CHECK_OK(outcome(caller));
}

static trp_status call_with_no_deadline_given(void *self)
{
    return perform(silent, rest);
}

STAGE_TEST_ON(1, clocks, a_wait_ends_after_30_seconds_by_default, NO_WATCHDOG)
{
    silent = hire_holding(NEAR, 0);
    Extra *caller = play(stage, call_with_no_deadline_given);
    CHECK_OK(trp_sleep_ms(1));
    monotonic_step_ms += 20000;
    CHECK_OK(trp_sleep_ms(1));
    CHECK(!caller->done);
    monotonic_step_ms += 10000;
    CHECK_OK(trp_sleep_ms(1));
    CHECK(caller->done && caller->status == TRP_TIMED_OUT);
}

static trp_status call_oneself(void *self)
{
    holding++;
    return perform(trp_instance_of(self), rest);
}

static trp_status have_a_clerk_call_itself(void *self)
{
    return perform(hire(NEAR), call_oneself);
}

/* Counted in steps of the worker, which a busy machine does not change. */
STAGE_TEST_ON(1, clocks, a_cycle_fails_within_a_second, NO_WATCHDOG)
{
    Extra *caller = play(stage, have_a_clerk_call_itself);
    AWAIT_IN_SCENE(holding);
    monotonic_step_ms += 900;
    for (int steps = 0; steps < 10; steps++)
        CHECK_OK(trp_sleep_ms(0));
    CHECK(caller->done && caller->status == TRP_DEADLOCK);
}

static trp_status sleep_for_good(void *self)
{
    return trp_sleep_ms(FOR_GOOD_MS);
}

static trp_status send_and_time_out(void *self)
{
    uint64_t began_ns = trp_now_ns();
    CHECK_EQ(trp_send_wait(silent, CUE(rest), .timeout_ms = 20), TRP_TIMED_OUT);
    CHECK(trp_now_ns() - began_ns >= 20 * NS_PER_MS);
    return TRP_OK;
}

static trp_status fill_its_backlog(void *self)
{
    AWAIT_IN_SCENE(trp_send(silent, CUE(rest)) == TRP_OVERLOADED);
    return TRP_OK;
}

STAGE_TEST(clocks, a_waiting_send_is_not_charged_for_the_time_that_its_worker_slept, NO_WATCHDOG,
           "limits.backlog_bytes=1024")
{
    silent = hire(NEAR);
    cue(silent, sleep_for_good);
    trp_instance sender = hire(FAR);
    CHECK_OK(perform(sender, fill_its_backlog));
    for (int i = 0; i < 3; i++) {
        CHECK_OK(trp_sleep_ms(10));
        monotonic_step_ms += 1000;
        CHECK_OK(perform(sender, send_and_time_out));
    }
}
