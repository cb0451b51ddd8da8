/* Runs a node inside a test, with the declarations of the test's own executable. Link test_node.
 *
 *     TestSuite(greeting, .fini = node_stop, .timeout = 120);
 *
 *     Test(greeting, is_logged)
 *     {
 *         node_start("{ workers: %d, scenes: { lobby: { type: Lobby } } }", 2);
 *         CHECK_OK(trp_node_run(test_node, "lobby", greet, nullptr));
 *         AWAIT(log_count("hello"));
 *     }
 *
 * Criterion's assertions jump out of the test, which code on a worker cannot do. The checks here
 * work on any thread: one that fails prints its file and line and the log, and aborts. Each test is
 * a process, so the others go on. */
#pragma once

#include <stdint.h>

#include <troupe/node.h>
#include <troupe/routine.h>

/* The node that is running, or null. */
extern trp_node *test_node;

/* Starts it from YAML, which is formatted as by printf. */
void node_start(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* Unless the options say otherwise, the module is this executable, the log is captured, and a
 * transient error fails the start at once. */
trp_status node_try_start(trp_node_options options, trp_error *error);
/* Safe to repeat. Afterwards the log is complete. */
void node_stop(void);

/* The lines logged so far that contain `text`. Any thread. */
unsigned log_count(const char *text);
/* For a test with several nodes: each logs to the first, with a lasting name as its context. */
void log_capture(void *context, trp_log_level level, const char *text);
unsigned log_count_from(const char *source, const char *text);

#define CHECK(condition) ((condition) ? (void)0 : check_failed(__FILE__, __LINE__, #condition))
/* For integers and statuses. Prints both values. */
#define CHECK_EQ(actual, expected) \
    check_equal(__FILE__, __LINE__, #actual, (int64_t)(actual), (int64_t)(expected))
#define CHECK_OK(status) check_equal(__FILE__, __LINE__, #status, (status), TRP_OK)

/* Each waits until the condition holds, and fails if that takes a minute. The first blocks its
 * thread. The second is for handlers and routines, and lets the worker run. */
#define AWAIT(condition) AWAIT_WITH(await_pause(), condition, #condition)
#define AWAIT_IN_SCENE(condition) AWAIT_WITH(CHECK_OK(trp_sleep_ms(1)), condition, #condition)

/* The rest serves the macros above. */

#define AWAIT_WITH(pause, condition, text)                            \
    for (uint64_t await_began_s = await_now_s(); !(condition); pause) \
    await_check(__FILE__, __LINE__, text, await_began_s)

[[noreturn]] void check_failed(const char *file, int line, const char *text);
void check_equal(const char *file, int line, const char *text, int64_t actual, int64_t expected);
uint64_t await_now_s(void);
void await_pause(void);
void await_check(const char *file, int line, const char *text, uint64_t began_s);
