/* The signals of the `troupe` command. It uses handlers, since a child process would inherit a
 * signal that is blocked or ignored. Both functions are for the main thread, before any other. */
#pragma once

#include <semaphore.h>

/* A write to a closed pipe or past RLIMIT_FSIZE then returns an error. */
void ignore_write_error_signals(void);

/* Each signal that asks a process to stop then posts `stop_requested`, which must outlive the
 * process's threads. One that is repeated on purpose ends the process. Clears the signal mask. */
void install_stop_handlers(sem_t *stop_requested);
