#include "signals.h"

#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>

#include "commands.h"
#include "scheduler/base.h"

enum {
    /* Wrappers such as timeout, sudo and npm forward a signal that the process also gets as a
     * member of their group. One that follows the first within this time is such a duplicate. */
    DUPLICATE_WINDOW_MS = 1000,
    SIGNAL_EXIT_BASE = 128,
};

static sem_t *stop_semaphore;
static pid_t node_process_id;
/* Handlers may run on several threads at once. Neither value publishes other data. */
static _Atomic uint64_t first_request_ms;
static atomic_bool has_terminal_request;

static void install_handler(int number, void (*handler)(int, siginfo_t *, void *))
{
    struct sigaction action = {.sa_sigaction = handler, .sa_flags = SA_SIGINFO | SA_RESTART};
    sigaction(number, &action, nullptr);
}

static void ignore_signal(int, siginfo_t *, void *)
{
}

void ignore_write_error_signals(void)
{
    install_handler(SIGPIPE, ignore_signal);
    install_handler(SIGXFSZ, ignore_signal);
}

[[noreturn]] static void exit_by_signal(int number)
{
    sigset_t unblocked;
    sigemptyset(&unblocked);
    sigaddset(&unblocked, number);
    signal(number, SIG_DFL);
    pthread_sigmask(SIG_UNBLOCK, &unblocked, nullptr);
    raise(number);
    _exit(SIGNAL_EXIT_BASE + number); /* The kernel discards the signal for PID 1. */
}

/* The other stop signals repeat with no user involved: SIGXCPU each second, and SIGHUP from the
 * terminal, the shell and systemd in turn. */
static bool is_deliberate_repeat(int number, const siginfo_t *info)
{
    if (number != SIGTERM && number != SIGINT && number != SIGQUIT)
        return false;
    if (info->si_code == SI_KERNEL && atomic_exchange(&has_terminal_request, true))
        return true;
    uint64_t first_ms = 0, received_ms = now_ms();
    return !atomic_compare_exchange_strong(&first_request_ms, &first_ms, received_ms) &&
           received_ms >= first_ms + DUPLICATE_WINDOW_MS;
}

static void handle_stop_signal(int number, siginfo_t *info, void *)
{
    int interrupted_errno = errno;
    /* A child that module code has forked has this handler until it calls exec. */
    if (getpid() != node_process_id || is_deliberate_repeat(number, info))
        exit_by_signal(number);
    sem_post(stop_semaphore);
    errno = interrupted_errno;
}

void install_stop_handlers(sem_t *stop_requested)
{
    stop_semaphore = stop_requested;
    node_process_id = getpid();
    /* SIGPWR and SIGRTMIN + 3 stop system containers. */
    const int stop_signals[] = {SIGTERM, SIGINT, SIGQUIT, SIGPWR, SIGXCPU, SIGALRM, SIGRTMIN + 3};
    for (size_t i = 0; i < count_of(stop_signals); i++)
        install_handler(stop_signals[i], handle_stop_signal);
    struct sigaction inherited;
    sigaction(SIGHUP, nullptr, &inherited);
    if (inherited.sa_handler != SIG_IGN) /* As under nohup. */
        install_handler(SIGHUP, handle_stop_signal);
    /* Log rotation sends these, and the node has no log file to reopen. */
    install_handler(SIGUSR1, ignore_signal);
    install_handler(SIGUSR2, ignore_signal);

    sigset_t none;
    sigemptyset(&none);
    pthread_sigmask(SIG_SETMASK, &none, nullptr);
}
