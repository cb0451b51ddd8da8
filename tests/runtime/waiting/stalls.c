/* Slow handlers, and workers that are stuck. */
#include <dirent.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "waiting.h"

TestSuite(stalls, .timeout = 120);

#define SLOW_AT_50_MS "limits.slow_handler_ms=50"

/* Not inlined, so that a backtrace can name it. */
static __attribute__((noinline)) trp_status block(void *self)
{
    holding++;
    AWAIT(released);
    return TRP_OK;
}

/* A loaded machine can make any worker stuck or slow, so these look only for their own lines. */
STAGE_TEST(stalls, a_stuck_worker_is_reported_once_while_it_is_and_the_others_go_on, SLOW_AT_50_MS)
{
    static const char stuck[] = "worker 1 has been stuck for over 50 ms in Clerk_cue of "
                                "test_waiting, on Clerk 7 in stage.1";
    trp_instance clerk = hire_as(FAR, 7);
    for (unsigned stalls = 1; stalls <= 2; stalls++) {
        released = false;
        cue(clerk, block);
        AWAIT_IN_SCENE(log_count(" block (test_waiting+0x") == stalls);
        CHECK_OK(perform(hire(NEAR), rest));
        CHECK_OK(trp_sleep_ms(150));
        CHECK_EQ(log_count(" block (test_waiting+0x"), stalls);
        CHECK(log_count(stuck) >= stalls);
        released = true;
        CHECK_OK(perform(clerk, rest));
    }
}

static void block_until_reported(Stage *stage)
{
    AWAIT(log_count("ms in trp_node_run of libtroupe"));
}

Test(stalls, the_watchdog_wakes_with_the_first_worker)
{
    stages_open(2, (trp_node_options){.overrides = (const char *[]){SLOW_AT_50_MS, nullptr}});
    usleep(50000);
    stage_run(block_until_reported);
    node_stop();
}

static unsigned long running_ms, waiting_ms;
static atomic_bool timed;

static void read_times(void *context, trp_log_level level, const char *text)
{
    static const char start[] = "Clerk_cue on Clerk 7 in stage.1 was slow: ";
    if (timed || strncmp(text, start, strlen(start)) != 0)
        return;
    char *rest_of_text;
    running_ms = strtoul(text + strlen(start), &rest_of_text, 10);
    waiting_ms = strtoul(rest_of_text + strlen(" ms running and "), nullptr, 10);
    timed = true;
}

static uint64_t took_ms;

static trp_status run_and_wait(void *self)
{
    uint64_t began_ns = trp_now_ns();
    AWAIT(trp_now_ns() - began_ns >= 300 * NS_PER_MS);
    TRP_TRY(trp_sleep_ms(100));
    took_ms = (trp_now_ns() - began_ns) / NS_PER_MS;
    return TRP_OK;
}

static void have_a_clerk_run_and_wait(Stage *stage)
{
    CHECK_OK(perform(hire_as(FAR, 7), run_and_wait));
}

Test(stalls, a_slow_handlers_time_running_is_told_apart_from_its_time_waiting)
{
    const char *settings[] = {"limits.slow_handler_ms=200", nullptr};
    stages_open(2, (trp_node_options){.overrides = settings, .log = read_times});
    stage_run(have_a_clerk_run_and_wait);
    node_stop();
    cr_assert(timed);
    cr_expect_geq(running_ms, 300);
    cr_expect_geq(waiting_ms, 100);
    cr_expect_leq(waiting_ms, took_ms - 299);
}

static trp_status block_until_stuck(void *self)
{
    AWAIT(log_count(" of test_waiting, on "));
    return TRP_OK;
}

STAGE_TEST_ON(1, stalls, a_slow_handler_that_never_waits_is_logged, "limits.slow_handler_ms=200")
{
    cue(hire_as(NEAR, 7), block_until_stuck);
    AWAIT_IN_SCENE(log_count("Clerk_cue on Clerk 7 in stage.0 was slow"));
    CHECK_EQ(log_count(" and 0 ms waiting"), 1);
}

TRP_COMPONENT(Sloth, {});

static trp_status dawdle(Sloth *self)
{
    return block_until_stuck(self);
}
TRP_UPDATE(Sloth, dawdle);

STAGE_TEST_ON(1, stalls, a_slow_system_is_logged_and_not_the_next_handler,
              "limits.slow_handler_ms=200")
{
    CHECK_OK(trp_create(stage, Sloth, nullptr));
    AWAIT_IN_SCENE(log_count("dawdle on Sloth in stage.0 was slow"));
    CHECK(log_count("ms in dawdle of test_waiting, on Sloth in stage.0"));
}

static trp_status nap(void *self)
{
    return trp_sleep_ms(300);
}

STAGE_TEST(stalls, a_coroutine_may_wait_for_long, "limits.slow_handler_ms=200")
{
    CHECK_OK(outcome(play(stage, nap)));
    trp_log(TRP_INFO, "the end");
    AWAIT_IN_SCENE(log_count("the end"));
    CHECK_EQ(log_count("Extra.act on"), 0);
}

/* How often the watchdog's thread has gone to sleep, or -1 if there is none. */
static long watchdog_sleeps(void)
{
    static const char field[] = "\nvoluntary_ctxt_switches:";
    long sleeps = -1;
    DIR *threads = opendir("/proc/self/task");
    CHECK(threads);
    for (const struct dirent *thread; (thread = readdir(threads));) {
        char path[300], status[8192] = "";
        snprintf(path, sizeof path, "/proc/self/task/%s/status", thread->d_name);
        FILE *file = fopen(path, "r");
        if (file && fread(status, 1, sizeof status - 1, file) && strstr(status, "troupe-watchdog"))
            sleeps = strtol(strstr(status, field) + strlen(field), nullptr, 10);
        if (file)
            fclose(file);
    }
    closedir(threads);
    return sleeps;
}

static bool watchdog_rests_for_100_periods(void)
{
    long before = watchdog_sleeps();
    CHECK(before >= 0);
    usleep(100000);
    return watchdog_sleeps() == before;
}

Test(stalls, the_watchdog_of_an_idle_node_does_not_run)
{
    const char *settings[] = {"limits.slow_handler_ms=16", nullptr};
    stages_open(2, (trp_node_options){.overrides = settings});
    AWAIT(watchdog_rests_for_100_periods());
    node_stop();
}

STAGE_TEST(stalls, a_limit_of_zero_keeps_the_watchdog_for_its_samples, "limits.slow_handler_ms=0")
{
    AWAIT(watchdog_sleeps() >= 0);
}

static atomic_uint urgent_signals;

static void count_signal(int number)
{
    urgent_signals++;
}

static void stall_and_raise(Stage *stage)
{
    block_until_reported(stage);
    CHECK_EQ(urgent_signals, 0);
    AWAIT((raise(SIGURG), urgent_signals));
}

Test(stalls, the_programs_own_handler_gets_the_signals_that_are_not_the_watchdogs)
{
    sigaction(SIGURG, &(struct sigaction){.sa_handler = count_signal}, nullptr);
    stages_open(1, (trp_node_options){.overrides = (const char *[]){SLOW_AT_50_MS, nullptr}});
    stage_run(stall_and_raise);
    node_stop();
    cr_assert(signal(SIGURG, SIG_DFL) == count_signal);
}

static void block_until_given_up_on(Stage *stage)
{
    AWAIT(log_count("worker 0 has been stuck for over 50 ms and does not answer"));
}

Test(stalls, a_stall_is_reported_even_if_the_program_takes_the_signal)
{
    stages_open(1, (trp_node_options){.overrides = (const char *[]){SLOW_AT_50_MS, nullptr}});
    sigaction(SIGURG, &(struct sigaction){.sa_handler = count_signal}, nullptr);
    stage_run(block_until_given_up_on);
    node_stop();
    cr_assert(signal(SIGURG, SIG_DFL) == count_signal);
}
