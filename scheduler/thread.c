#include "scheduler/thread.h"

#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "scheduler/base.h"

enum {
    SIGNAL_STACK_BYTES = 256 << 10 /* The program's own handlers may run on it too. */
};

struct launch {
    void *(*run)(void *argument);
    void *argument;
    pid_t process_id;
    sigset_t unblockable; /* The signals that trp__thread_unblock_signals unblocks. */
    volatile sig_atomic_t is_unblocked;
    alignas(max_align_t) char signal_stack[SIGNAL_STACK_BYTES];
};

/* Null on the program's own threads. */
static thread_local struct launch *current_launch;

bool trp__signal_is_fault(int number)
{
    return number == SIGSEGV || number == SIGBUS || number == SIGILL || number == SIGFPE ||
           number == SIGABRT || number == SIGTRAP;
}

/* Signal masks */

static void fill_asynchronous_signals(sigset_t *signals)
{
    sigfillset(signals);
    for (int number = 1; number < NSIG; number++)
        if (trp__signal_is_fault(number))
            sigdelset(signals, number);
}

static bool is_write_error_signal(int number)
{
    return number == SIGPIPE || number == SIGXFSZ;
}

/* Those that a program may block, and wait for, only after it has started its node. */
static bool is_control_signal(int number)
{
    return number == SIGHUP || number == SIGINT || number == SIGQUIT || number == SIGTERM ||
           number == SIGUSR1 || number == SIGUSR2;
}

static void forward_signal(int number, siginfo_t *info, void *context)
{
    int interrupted_errno = errno;
    struct launch *launch = current_launch;
    struct sigaction installed;
    sigaction(number, nullptr, &installed);
    if (installed.sa_sigaction != forward_signal) {
        /* A later handler of the program chains to this one, which stands for SIG_DFL. */
    } else if (!launch || launch->process_id != getpid()) {
        signal(number, SIG_DFL);
        raise(number);
    } else if (!is_write_error_signal(number)) {
        sigaddset(&((ucontext_t *)context)->uc_sigmask, number);
        launch->is_unblocked = false;
        /* Unlike kill, this keeps the sender. The kernel requires the caller's own thread id for
         * that, and still directs the signal at the process. */
        syscall(SYS_rt_sigqueueinfo, gettid(), number, info);
    }
    errno = interrupted_errno;
}

/* Returns false if the signal must stay blocked. */
static bool install_forwarder(int number, bool is_blocked_by_program)
{
    static const struct sigaction forwarder = {.sa_sigaction = forward_signal,
                                               .sa_flags = SA_SIGINFO | SA_RESTART};
    struct sigaction installed;
    if (sigaction(number, nullptr, &installed) != 0 || installed.sa_sigaction == forward_signal)
        return true;
    if (installed.sa_handler != SIG_DFL)
        return !is_blocked_by_program;
    if (is_blocked_by_program || is_control_signal(number) || is_write_error_signal(number))
        sigaction(number, &forwarder, nullptr);
    return true;
}

void trp__thread_unblock_signals(void)
{
    struct launch *launch = current_launch;
    if (!launch || launch->is_unblocked)
        return;
    launch->is_unblocked = true;
    pthread_sigmask(SIG_UNBLOCK, &launch->unblockable, nullptr);
}

/* On the program's thread, so that it cannot race with the program's own calls of sigaction. */
static void install_forwarders(const sigset_t *program_mask, sigset_t *unblockable)
{
    sigemptyset(unblockable);
    for (int number = 1; number < NSIG; number++)
        if (!trp__signal_is_fault(number) &&
            install_forwarder(number, sigismember(program_mask, number) == 1))
            sigaddset(unblockable, number);
}

/* Starting */

static void *run_with_signal_stack(void *argument)
{
    struct launch *launch = current_launch = argument;
    stack_t ours = {.ss_sp = launch->signal_stack, .ss_size = SIGNAL_STACK_BYTES}, before;
    sigaltstack(&ours, &before);
    void *result = launch->run(launch->argument);
    sigset_t blocked;
    fill_asynchronous_signals(&blocked);
    pthread_sigmask(SIG_SETMASK, &blocked, nullptr);
    current_launch = nullptr;
    sigaltstack(&before, nullptr); /* ASan unmaps whatever is there when the thread ends. */
    free(launch);
    return result;
}

static void pin(pthread_attr_t *attributes, int cpu)
{
    size_t size = CPU_ALLOC_SIZE(cpu + 1);
    cpu_set_t *set = must(CPU_ALLOC(cpu + 1));
    CPU_ZERO_S(size, set);
    CPU_SET_S(cpu, size, set);
    pthread_attr_setaffinity_np(attributes, size, set);
    CPU_FREE(set);
}

pthread_t trp__thread_start(const char *name, int cpu, void *(*run)(void *argument), void *argument)
{
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    if (cpu != ANY_CPU)
        pin(&attributes, cpu);

    sigset_t blocked, before;
    fill_asynchronous_signals(&blocked);

    struct launch *launch = must(malloc(sizeof *launch));
    launch->run = run;
    launch->argument = argument;
    launch->process_id = getpid();
    launch->is_unblocked = false;

    pthread_t thread;
    pthread_sigmask(SIG_SETMASK, &blocked, &before);
    if (current_launch)
        launch->unblockable = current_launch->unblockable;
    else
        install_forwarders(&before, &launch->unblockable);
    int error = pthread_create(&thread, &attributes, run_with_signal_stack, launch);
    pthread_sigmask(SIG_SETMASK, &before, nullptr);
    if (error)
        trp__panic("cannot start the thread %s: %s", name, strerror(error));
    pthread_setname_np(thread, name);
    pthread_attr_destroy(&attributes);
    return thread;
}
