/* POSIX does not list snprintf as safe in a signal handler. glibc's is, for strings and integers.
 */
#include "runtime/fault.h"

#include <errno.h>
#include <poll.h>
#include <setjmp.h>
#include <stdio.h>
#include <unistd.h>

#include "runtime/job.h"
#include "runtime/task.h"
#include "scheduler/backtrace.h"
#include "scheduler/thread.h"

enum {
    OUTPUT_PATIENCE_MS = 1000
};

static pthread_mutex_t claims_lock = PTHREAD_MUTEX_INITIALIZER;
static unsigned claims;
static struct {
    bool installed;
    struct sigaction before;
} signals[NSIG];

/* Set while a report reads memory that the fault may have damaged. */
static thread_local sigjmp_buf *escape;

/* Reporting */

struct whereabouts trp__whereabouts(const struct runtime *runtime)
{
    const struct task *task = runtime->task;
    struct whereabouts where = {"outside any handler"};
    if (task)
        snprintf(where.text, sizeof where.text, "in %.100s of %s, on %s", task->declaration->name,
                 trp__file_holding(task->declaration).text,
                 task->self ? trp__entity_describe(entity_of(task->self)).text : "no entity");
    return where;
}

/* Straight to standard error, since the log's thread is about to die too. Returns false if that is
 * closed or stays full. */
static __attribute__((format(printf, 1, 2))) bool say(const char *format, ...)
{
    char line[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    return poll(&(struct pollfd){STDERR_FILENO, POLLOUT, 0}, 1, OUTPUT_PATIENCE_MS) > 0 &&
           write(STDERR_FILENO, line, strlen(line)) > 0;
}

struct report {
    struct whereabouts where;
    struct backtrace backtrace;
};

static void find_culprit(struct report *report)
{
    const struct trp__declaration *job = trp__running_job;
    if (job)
        snprintf(report->where.text, sizeof report->where.text, "in the job %.100s of %s",
                 job->name, trp__file_holding(job).text);
    else
        report->where = trp__whereabouts(trp__runtime);
}

static void find_frames(struct report *report)
{
    trp__backtrace_take(&report->backtrace);
}

static void attempt(void (*step)(struct report *report), struct report *report)
{
    sigset_t faults, before;
    sigemptyset(&faults);
    sigaddset(&faults, SIGSEGV);
    sigaddset(&faults, SIGBUS);
    pthread_sigmask(SIG_UNBLOCK, &faults, &before);
    sigjmp_buf way_out;
    if (sigsetjmp(way_out, false) == 0) {
        escape = &way_out;
        step(report);
    }
    escape = nullptr;
    pthread_sigmask(SIG_SETMASK, &before, nullptr);
}

static bool is_overflow(int number, const siginfo_t *info)
{
    const struct fiber *fiber = trp__runtime ? trp__runtime->worker.fibers.running : nullptr;
    return number == SIGSEGV && info->si_code > 0 && fiber && fiber->mapping &&
           info->si_addr >= fiber->mapping && info->si_addr < fiber->stack;
}

static void report_fault(int number, const siginfo_t *info)
{
    /* A sanitizer, or the program's own handler, may well go on to abort. */
    static thread_local bool reported;
    if (reported)
        return;
    reported = true;

    struct report report = {.where.text = "in a handler whose record is damaged"};
    attempt(find_culprit, &report);
    bool heard = say("troupe: fatal SIG%s (%s) %s\n", sigabbrev_np(number),
                     is_overflow(number, info) ? "stack overflow; see limits.stack_bytes"
                                               : sigdescr_np(number),
                     report.where.text);
    attempt(find_frames, &report);
    for (int i = 0; heard && report.backtrace.frames[i]; i++)
        heard = say("    #%d %s\n", i, trp__frame_describe(report.backtrace.frames[i]).text);
}

/* Handling */

/* Returns false if the program had no handler that can be called any number of times. */
static bool call_earlier_handler(int number, siginfo_t *info, void *context)
{
    const struct sigaction *before = &signals[number].before;
    if (before->sa_handler == SIG_DFL || before->sa_handler == SIG_IGN ||
        before->sa_flags & SA_RESETHAND)
        return false;
    pthread_sigmask(SIG_BLOCK, &before->sa_mask, nullptr); /* Until this handler returns. */
    if (before->sa_flags & SA_SIGINFO)
        before->sa_sigaction(number, info, context);
    else
        before->sa_handler(number);
    return true;
}

static void on_fault(int number, siginfo_t *info, void *context)
{
    if (escape)
        siglongjmp(*escape, 1);
    if (trp__runtime || trp__running_job)
        report_fault(number, info);
    else if (call_earlier_handler(number, info, context))
        return;
    /* An instruction that faulted runs again, so the next handler or the core file gets the real
     * thing. A signal that was sent must be sent again. */
    sigaction(number, &signals[number].before, nullptr);
    if (info->si_code <= 0 || number == SIGTRAP)
        raise(number);
}

static void on_signal(int number, siginfo_t *info, void *context)
{
    int interrupted_errno = errno;
    if (number != STALL_SIGNAL)
        on_fault(number, info, context);
    else if (!trp__runtime || !trp__sighting_take(trp__runtime))
        call_earlier_handler(number, info, context);
    errno = interrupted_errno;
}

static bool is_handled(int number)
{
    return number == STALL_SIGNAL || trp__signal_is_fault(number);
}

void trp__signals_claim(void)
{
    struct sigaction action = {
        .sa_sigaction = on_signal,
        .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART,
    };
    sigemptyset(&action.sa_mask);
    sigaddset(&action.sa_mask, STALL_SIGNAL);
    pthread_mutex_lock(&claims_lock);
    claims++;
    /* The unwinder sets itself up on first use, which a signal handler may not do. */
    trp__backtrace_take(&(struct backtrace){});
    for (int number = 1; number < NSIG; number++)
        if (is_handled(number) && !signals[number].installed)
            signals[number].installed = sigaction(number, &action, &signals[number].before) == 0;
    pthread_mutex_unlock(&claims_lock);
}

void trp__signals_release(void)
{
    pthread_mutex_lock(&claims_lock);
    claims--;
    for (int number = 1; number < NSIG && !claims; number++) {
        /* A handler that the program has installed since stays, and may still pass signals on. */
        struct sigaction present;
        if (is_handled(number) && sigaction(number, nullptr, &present) == 0 &&
            present.sa_sigaction == on_signal)
            signals[number].installed = sigaction(number, &signals[number].before, nullptr) != 0;
    }
    pthread_mutex_unlock(&claims_lock);
}
