/* Fatal signals, in a program that embeds a node. */
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "waiting.h"

TestSuite(faults, .timeout = 120);

#define CULPRIT " in Bomb.explode of libfaulty.so, on Bomb 7 in "

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define SANITIZED true
#else
#define SANITIZED false
#endif

static char output[1 << 16];

/* Gives its wait status. `option` may be null. */
static int run_doomed(char *way, char *option)
{
    FILE *errors = tmpfile();
    cr_assert_not_null(errors);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, fileno(errors), STDERR_FILENO);
    pid_t child;
    int status;
    cr_assert_eq(posix_spawn(&child, DOOMED, &actions, nullptr,
                             (char *[]){DOOMED, way, option, nullptr}, environ),
                 0);
    cr_assert_eq(waitpid(child, &status, 0), child);
    cr_assert_gt(pread(fileno(errors), output, sizeof output - 1, 0), 0);
    posix_spawn_file_actions_destroy(&actions);
    fclose(errors);
    return status;
}

#define EXPECT_OUTPUT(text) cr_expect(strstr(output, text), "no \"%s\" in:\n%s", text, output)

/* A sanitizer that gets the signal next makes a report of its own, and ends in its own way. */
static void expect_death(char *way, int signal_number)
{
    int status = run_doomed(way, nullptr);
    if (SANITIZED && (signal_number == SIGSEGV || signal_number == SIGBUS))
        EXPECT_OUTPUT("Sanitizer:DEADLYSIGNAL");
    else
        cr_expect(WIFSIGNALED(status) && WTERMSIG(status) == signal_number, "%#x", status);
    const char *report = strstr(output, "troupe: fatal");
    cr_expect(report && !strstr(report + 1, "troupe: fatal"), "%s", output);
}

Test(faults, a_wild_write_names_the_module_the_handler_the_actor_and_the_place)
{
    expect_death("scribble", SIGSEGV);
    EXPECT_OUTPUT("troupe: fatal SIGSEGV (Segmentation fault)" CULPRIT "scribble\n");
    EXPECT_OUTPUT("#0 scribble (libfaulty.so+0x");
    EXPECT_OUTPUT("#1 explode");
}

Test(faults, a_stack_overflow_is_called_that)
{
    expect_death("overflow", SIGSEGV);
    EXPECT_OUTPUT("(stack overflow; see limits.stack_bytes)" CULPRIT "overflow\n");
    EXPECT_OUTPUT("#31 recurse");
}

Test(faults, an_overflow_in_a_job_names_the_job)
{
    expect_death("job", SIGSEGV);
    EXPECT_OUTPUT("in the job dig of libfaulty.so\n");
}

Test(faults, the_process_dies_of_the_signal_that_it_got)
{
    expect_death("abort", SIGABRT);
    EXPECT_OUTPUT("SIGABRT (Aborted)" CULPRIT "abort\n");
    expect_death("bus", SIGBUS);
    EXPECT_OUTPUT("SIGBUS (Bus error)" CULPRIT "bus\n");
    expect_death("illegal", SIGILL);
    EXPECT_OUTPUT("SIGILL (Illegal instruction)" CULPRIT "illegal\n");
}

Test(faults, a_wild_jump_is_reported_though_its_stack_cannot_be_followed)
{
    expect_death("jump", SIGSEGV);
    EXPECT_OUTPUT(CULPRIT "jump\n");
}

Test(faults, damaged_records_cost_neither_the_backtrace_nor_the_signal)
{
    expect_death("damage", SIGABRT);
    EXPECT_OUTPUT("whose record is damaged");
    EXPECT_OUTPUT(" explode");
}

Test(faults, the_programs_own_handler_mends_its_own_faults_and_gets_a_workers_after_the_report)
{
    int status = run_doomed("scribble", "handled");
    cr_expect(WIFEXITED(status) && WEXITSTATUS(status) == 42, "%#x\n%s", status, output);
    EXPECT_OUTPUT(CULPRIT "scribble\n");
}

#ifdef __SANITIZE_ADDRESS__
static trp_status reply_with_a_local(Juggler *self, const Test__Parcel *parcel,
                                     Test__Receipt *receipt)
{
    uint8_t padding[16] = {1};
    receipt->padding = (ProtobufCBinaryData){sizeof padding, padding};
    return TRP_OK;
}
TRP_HANDLER(Juggler, Test__Parcel, reply_with_a_local);

static void ask_for_a_local(Stage *stage)
{
    trp_instance juggler = hire_juggler(NEAR);
    /* Tells ASan's abort from any other, and keeps its report out of the output. */
    close(STDERR_FILENO);
    signal(SIGABRT, _exit);
    (void)!trp_call(juggler, &(Test__Parcel){}, &(Test__Receipt){});
}

Test(faults, asan_catches_a_reply_that_points_at_the_stack, .exit_code = SIGABRT)
{
    stages_open(1, (trp_node_options){});
    stage_run(ask_for_a_local);
}
#endif
