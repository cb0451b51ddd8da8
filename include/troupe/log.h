/* The node's log. */
#pragma once

#include <troupe/status.h>

typedef enum trp_log_level {
    TRP_DEBUG = -1,
    TRP_INFO,
    TRP_WARNING,
    TRP_ERROR,
} trp_log_level;

/* Writes one line. Never blocks: when the log cannot keep up, lines are dropped and counted.
 * Control characters and bytes that are no UTF-8 are escaped, so a client's text cannot forge a
 * line.
 *
 * Thread: a worker. The arguments are copied. */
TRP_API void trp_log(trp_log_level level, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Takes the lines in place of standard error. Called on the log's own thread, one line at a time;
 * `line` has no newline and is borrowed until it returns. */
typedef void trp_log_sink(void *context, trp_log_level level, const char *line);
