#include <errno.h>
#include <liburing.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "rig.h"
#include "scheduler/base.h"
#include "support/refuse.h"

TestSuite(poller, .timeout = 120, .fini = rig_stop);

Test(poller, auto_falls_back_to_epoll_and_uring_says_why_not)
{
    static const int errors[] = {EPERM, ENOSYS, ENOMEM, EINVAL};
    for (size_t i = 0; i < count_of(errors); i++) {
        refuse(SYS_io_uring_setup, errors[i]);
        trp_error error;
        cr_assert_eq(trp__io_create(&(struct io_options){.kind = IO_URING}, &rig.io, &error),
                     TRP_FAILED);
        cr_assert(strstr(error.text, strerror(errors[i])), "%s", error.text);
        rig_start((struct io_options){});
        cr_assert_eq(trp__io_kind(rig.io), IO_EPOLL);
        rig_stop();
    }
}

Test(poller, auto_falls_back_when_only_the_buffers_are_refused)
{
    refuse(SYS_io_uring_register, ENOMEM);
    rig_start((struct io_options){});
    cr_assert_eq(trp__io_kind(rig.io), IO_EPOLL);
}

Test(poller, auto_prefers_uring)
{
    rig.kind = IO_URING;
    rig_start((struct io_options){});
    rig_stop();
    rig.kind = IO_AUTO;
    rig_start((struct io_options){});
    cr_assert_eq(trp__io_kind(rig.io), IO_URING);
}

static void check_that_a_wait_lasts(uint64_t wait_ns)
{
    uint64_t start_ns = trp__io_now_ns();
    rig_poll(wait_ns);
    cr_assert_geq(trp__io_now_ns() - start_ns, wait_ns);
}

TestOnBoth(poller, an_idle_wait_never_ends_early)
{
    rig_start((struct io_options){});
    rig_settle();
    check_that_a_wait_lasts(2500000);
}

Test(poller, epoll_waits_on_a_kernel_without_fine_timeouts)
{
    refuse(SYS_epoll_pwait2, ENOSYS);
    rig.kind = IO_EPOLL;
    rig_start((struct io_options){});
    check_that_a_wait_lasts(2500000);
    check_that_a_wait_lasts(1);
}

TestOnBoth(poller, an_idle_poll_makes_no_system_call)
{
    rig_start((struct io_options){});
    rig_settle();
    refuse(SYS_io_uring_enter, EPERM); /* The back end would panic. */
    refuse(SYS_epoll_pwait, EPERM);
#ifdef SYS_epoll_wait
    refuse(SYS_epoll_wait, EPERM);
#endif
    errno = 0;
    rig_poll(0);
    bool ready = rig.poller->ready(rig.poller);
    int error = errno;
    cr_assert(!ready && error == 0);
}

TestOnBoth(poller, a_wake_outlasts_polls_that_do_not_wait)
{
    rig_start((struct io_options){});
    rig_settle();
    rig.poller->wake(rig.poller);
    rig.poller->wake(rig.poller);
    rig_poll(0);
    rig_settle();
    rig_poll(WAIT_FOREVER);
}

enum {
    FEATURE_NO_IOWAIT = 1 << 17,
    ENTER_NO_IOWAIT = 1 << 7,
};

static atomic_ulong wait_flags;

/* Stores the flags of the io_uring_enter in which another thread blocks, and wakes that thread.
 * `file` is that thread's /proc/thread-self/syscall: a number, and then the arguments. */
static void *record_wait_flags(void *file)
{
    unsigned long values[5] = {};
    while (values[0] != SYS_io_uring_enter || values[3] == 0) {
        char line[256] = "", *next = line;
        usleep(100);
        if (pread(fileno(file), line, sizeof line - 1, 0) <= 0)
            break;
        for (size_t i = 0; i < count_of(values); i++)
            values[i] = strtoul(next, &next, 0);
    }
    wait_flags = values[4];
    rig.poller->wake(rig.poller);
    return nullptr;
}

Test(poller, an_idle_wait_on_uring_is_not_accounted_as_iowait)
{
    struct io_uring_params parameters = {};
    FILE *file = fopen("/proc/thread-self/syscall", "r");
    if (!file || io_uring_setup(1, &parameters) < 0 || !(parameters.features & FEATURE_NO_IOWAIT))
        cr_skip_test("no IORING_FEAT_NO_IOWAIT, or no /proc/thread-self/syscall");

    static const uint64_t timeouts_ns[] = {WAIT_FOREVER, 100'000'000'000};
    rig.kind = IO_URING;
    for (size_t i = 0; i < count_of(timeouts_ns); i++) {
        pthread_t observer;
        rig_start((struct io_options){});
        rig_settle();
        cr_assert_eq(pthread_create(&observer, nullptr, record_wait_flags, file), 0);
        do
            rig_poll(timeouts_ns[i]);
        while (!wait_flags);
        pthread_join(observer, nullptr);
        cr_assert(wait_flags & ENTER_NO_IOWAIT, "the flags are %#lx", atomic_load(&wait_flags));
        wait_flags = 0;
        rig_stop();
    }
    fclose(file);
}

enum {
    WAKES = 20000
};
static atomic_int asked, answered;

static void *ask_and_wake(void *unused)
{
    for (int i = 1; i <= WAKES; i++) {
        for (volatile int gap = i * 7919 % 2000; gap > 0; gap--)
            continue;
        atomic_store(&asked, i);
        rig.poller->wake(rig.poller);
        while (atomic_load(&answered) < i)
            sched_yield();
    }
    return unused;
}

TestOnBoth(poller, no_wake_is_lost)
{
    rig_start((struct io_options){.ring_entries = 1});
    pthread_t waker;
    cr_assert_eq(pthread_create(&waker, nullptr, ask_and_wake, nullptr), 0);
    for (int i = 1; i <= WAKES; i++) {
        while (atomic_load(&asked) < i)
            rig_poll(i % 2 ? WAIT_FOREVER : WAIT_FOREVER - 1);
        atomic_store(&answered, i);
        rig_poll(0);
    }
    pthread_join(waker, nullptr);
}
