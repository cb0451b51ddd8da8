/* A node in a program: the signals of module code's child processes, and of the program. */
#include <criterion/criterion.h>
#include <errno.h>
#include <signal.h>
#include <spawn.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support/node.h"
#include <troupe/troupe.h>

TestSuite(signals, .fini = node_stop, .timeout = 120);

TRP_SCENE(Spawner, { int unused; });
TRP_POOL(blocking);
TRP_VALUE(BlockingCall, { void (*function)(void); });

static trp_status run_blocking_call(BlockingCall *call)
{
    call->function();
    return TRP_OK;
}
TRP_JOB(BlockingCall, blocking, run_blocking_call, nullptr);

static trp_status run_in_scene(void *, void *argument)
{
    BlockingCall *call = argument;
    call->function();
    return trp_run_job(BlockingCall, call);
}

static void run_on_worker_and_in_job(void (*function)(void))
{
    if (!test_node)
        node_start("{ workers: 2, scenes: { spawner: { type: Spawner } } }");
    CHECK_OK(trp_node_run(test_node, "spawner", run_in_scene, &(BlockingCall){function}));
}

static void check_signal_ends_child(pid_t child, int number)
{
    int status;
    CHECK_EQ(kill(child, number), 0);
    CHECK_EQ(TEMP_FAILURE_RETRY(waitpid(child, &status, 0)), child);
    CHECK(WIFSIGNALED(status) && WTERMSIG(status) == number);
}

static void check_children_are_terminable(void)
{
    static const int numbers[] = {SIGTERM, SIGPIPE, SIGALRM};
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++) {
        pid_t child;
        char *arguments[] = {"sleep", "10", nullptr};
        CHECK_EQ(posix_spawnp(&child, "sleep", nullptr, nullptr, arguments, environ), 0);
        check_signal_ends_child(child, numbers[i]);
    }
}

static sigset_t block_sigterm(void)
{
    sigset_t blocked;
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &blocked, nullptr);
    return blocked;
}

static void check_program_receives_sigterm(void)
{
#if __has_feature(thread_sanitizer)
    cr_skip_test("ThreadSanitizer defers signal handlers, so one cannot change its thread's mask");
#endif
    sigset_t blocked = block_sigterm();
    int fd = signalfd(-1, &blocked, SFD_CLOEXEC | SFD_NONBLOCK);
    for (int i = 0; i < 3; i++) {
        struct signalfd_siginfo info;
        CHECK_EQ(kill(getpid(), SIGTERM), 0);
        CHECK_OK(trp_node_reload(test_node, nullptr, &(trp_reload_report){}));
        AWAIT(read(fd, &info, sizeof info) == sizeof info);
        CHECK_EQ(info.ssi_pid, getpid());
    }
    close(fd);
}

Test(signals, child_processes_have_default_signals)
{
    signal(SIGPIPE, SIG_DFL);
    run_on_worker_and_in_job(check_children_are_terminable);
}

Test(signals, program_that_blocks_a_signal_before_the_start_receives_it)
{
    signal(SIGPIPE, SIG_DFL);
    block_sigterm();
    run_on_worker_and_in_job(check_children_are_terminable);
    check_program_receives_sigterm();
}

static void do_nothing(void)
{
}

Test(signals, program_that_blocks_a_signal_after_the_start_receives_it)
{
    run_on_worker_and_in_job(do_nothing);
    check_program_receives_sigterm();
}

Test(signals, unhandled_signal_ends_the_program, .signal = SIGUSR1)
{
    run_on_worker_and_in_job(do_nothing);
    kill(getpid(), SIGUSR1);
    AWAIT(false);
}

static void write_to_closed_pipe(void)
{
    int ends[2];
    CHECK_EQ(pipe(ends), 0);
    close(ends[0]);
    CHECK_EQ(write(ends[1], "x", 1), -1);
    close(ends[1]);
}

Test(signals, write_to_a_closed_pipe_returns_an_error)
{
    signal(SIGPIPE, SIG_DFL);
    run_on_worker_and_in_job(write_to_closed_pipe);
}
