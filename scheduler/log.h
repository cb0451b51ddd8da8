/* A node's log. Writers queue lines, and a thread of the log's own does the I/O. */
#pragma once

#include <stdarg.h>
#include <stdint.h>

#include <troupe/log.h>

struct log;

enum log_format {
    LOG_TEXT,
    LOG_JSON,
};

/* With a null `sink`, lines go to standard error, in that format. */
struct log *trp__log_open(trp_log_level level, enum log_format format, trp_log_sink *sink,
                          void *context);
/* Writes out what is queued, unless the output stays blocked for a second. */
void trp__log_close(struct log *log);
/* Likewise, for a process that is about to end while other threads still use the log. */
void trp__log_flush(struct log *log);

/* Any thread. Never blocks. */
void trp__log_write(struct log *log, trp_log_level level, const char *format, va_list arguments)
    __attribute__((format(printf, 3, 0)));
void trp__log(struct log *log, trp_log_level level, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Any thread. The least level that is written, and how many lines there was no room for. */
trp_log_level trp__log_level(const struct log *log);
void trp__log_set_level(struct log *log, trp_log_level level);
uint64_t trp__log_dropped(const struct log *log);

const char *trp__log_level_name(trp_log_level level);

enum {
    ESCAPE_BYTES = 4
};
/* Writes `text` with \xNN for whatever could forge a line or command a terminal. `escaped` needs
 * ESCAPE_BYTES for each byte of it, and one more. */
void trp__escape(const char *text, char *escaped);
