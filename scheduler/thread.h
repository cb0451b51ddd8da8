#pragma once

#include <pthread.h>

enum {
    ANY_CPU = -1
};

/* Starts a named thread, pinned to `cpu`. It takes none of the process's signals, which are the
 * program's own business, but only those of its own faults. For these it has a
 * second stack, so that a handler can run when the first has overflowed. */
pthread_t trp__thread_start(const char *name, int cpu, void *(*run)(void *argument),
                            void *argument);

/* Lets a thread from trp__thread_start run module code. A child process inherits the signal mask of
 * the thread that starts it, so this clears the mask. The program's signals keep their effect:
 *
 * - One with the default disposition gets a handler, which exec resets. On such a thread it ignores
 *   SIGPIPE and SIGXFSZ. It blocks any other signal there and sends it to the process again, where
 *   sigwait or a signalfd receives it, or another thread takes the default action.
 * - One that the program both handles and blocks, as for ppoll, stays blocked.
 *
 * It may be repeated, and then makes a system call only if a signal has been blocked since. On
 * other threads it does nothing. */
void trp__thread_unblock_signals(void);

/* Whether the signal is one that a thread brings on itself. */
bool trp__signal_is_fault(int number);
