#include "scheduler/log.h"

#include <inttypes.h>
#include <jansson.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>
#include <unistr.h>

#include "scheduler/mailbox.h"
#include "scheduler/thread.h"

enum {
    MAX_LINE_BYTES = 2048,   /* A longer line is cut. */
    MAX_QUEUED_LINES = 4096, /* More are dropped, and counted. */
    CLOSE_SECONDS = 1,
};

struct line {
    ck_stack_entry_t entry;
    trp_log_level level;
    struct timespec time;
    char text[];
};

struct log {
    struct mailbox lines;
    /* Relaxed, since they only count. */
    atomic_uint queued;
    _Atomic uint64_t dropped;
    uint64_t reported_drops; /* The log's thread's alone. */
    sem_t wake;
    struct line *last;           /* Queued to end the thread. */
    _Atomic trp_log_level level; /* Relaxed, since it publishes nothing. */
    enum log_format format;
    trp_log_sink *sink;
    void *context;
    pthread_t thread;
};

/* Those that a terminal obeys, or that a reader of logs may take for the end of a line. */
static bool is_control(ucs4_t character)
{
    return character < 0x20 || (character >= 0x7f && character < 0xa0) || character == 0x2028 ||
           character == 0x2029;
}

void trp__escape(const char *text, char *escaped)
{
    while (*text) {
        ucs4_t character;
        int size = u8_strmbtouc(&character, (const uint8_t *)text);
        if (size > 0 && !is_control(character)) {
            escaped = mempcpy(escaped, text, (size_t)size);
            text += size;
        } else { /* What is left of such a character is no UTF-8, and so comes here too. */
            escaped += sprintf(escaped, "\\x%02x", (unsigned char)*text++);
        }
    }
    *escaped = '\0';
}

const char *trp__log_level_name(trp_log_level level)
{
    static const char *const names[] = {"debug", "info", "warning", "error"};
    return names[level - TRP_DEBUG];
}

/* The caller frees it. */
static char *format_line(enum log_format format, const char *time, const char *level,
                         const char *text)
{
    char *line;
    if (format == LOG_TEXT)
        return must(asprintf(&line, "%s %s: %s", time, level, text) < 0 ? nullptr : line);
    json_t *object = json_pack("{ss ss ss}", "time", time, "level", level, "message", text);
    line = must(json_dumps(object, JSON_COMPACT));
    json_decref(object);
    return line;
}

static void emit(struct log *log, trp_log_level level, struct timespec time, const char *text)
{
    char escaped[MAX_LINE_BYTES * ESCAPE_BYTES];
    trp__escape(text, escaped);
    if (log->sink) {
        log->sink(log->context, level, escaped);
        return;
    }
    char date[sizeof "2000-01-01T00:00:00.000Z"];
    size_t size = strftime(date, sizeof date, "%FT%T", gmtime_r(&time.tv_sec, &(struct tm){}));
    snprintf(date + size, sizeof date - size, ".%03uZ", (unsigned)(time.tv_nsec / 1000000) % 1000);
    char *line = format_line(log->format, date, trp__log_level_name(level), escaped);
    size = strlen(line);
    line[size++] = '\n';
    /* Not through stderr, whose lock a blocked write would keep from the rest of the program. There
     * is nowhere left to report a failure. */
    (void)!write(STDERR_FILENO, line, size);
    free(line);
}

static void emit_line(struct log *log, const struct line *line)
{
    emit(log, line->level, line->time, line->text);
    atomic_fetch_sub_explicit(&log->queued, 1, memory_order_relaxed);
    uint64_t dropped = trp__log_dropped(log) - log->reported_drops;
    log->reported_drops += dropped;
    if (dropped) {
        char text[64];
        snprintf(text, sizeof text, "the log fell behind and dropped %" PRIu64 " lines", dropped);
        emit(log, TRP_WARNING, line->time, text);
    }
}

static void *write_lines(void *argument)
{
    struct log *log = argument;
    for (;;) {
        if (mailbox_sleep_begin(&log->lines))
            sem_wait(&log->wake);
        mailbox_sleep_end(&log->lines);
        for (ck_stack_entry_t *entry = trp__mailbox_take(&log->lines); entry;) {
            struct line *line = container_of(entry, struct line, entry);
            if (line == log->last)
                return nullptr;
            entry = entry->next;
            emit_line(log, line);
            free(line);
        }
    }
}

static void enqueue(struct log *log, struct line *line)
{
    if (trp__mailbox_push(&log->lines, &line->entry))
        sem_post(&log->wake);
}

struct log *trp__log_open(trp_log_level level, enum log_format format, trp_log_sink *sink,
                          void *context)
{
    struct log *log = must(aligned_alloc(alignof(struct log), sizeof *log));
    *log = (struct log){.level = level, .format = format, .sink = sink, .context = context};
    log->last = must(malloc(sizeof *log->last));
    sem_init(&log->wake, 0, 0);
    log->thread = trp__thread_start("troupe-log", ANY_CPU, write_lines, log);
    return log;
}

void trp__log_close(struct log *log)
{
    enqueue(log, log->last);
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += CLOSE_SECONDS;
    if (log->sink) {
        pthread_join(log->thread, nullptr); /* The sink's context is about to go. */
    } else if (pthread_timedjoin_np(log->thread, nullptr, &deadline) != 0) {
        pthread_detach(log->thread); /* Stuck in a write, and still using the log. */
        return;
    }
    sem_destroy(&log->wake);
    free(log->last);
    free(log);
}

void trp__log_flush(struct log *log)
{
    for (int waited_ms = 0; log->queued && waited_ms < CLOSE_SECONDS * 1000; waited_ms++)
        usleep(1000);
}

trp_log_level trp__log_level(const struct log *log)
{
    return atomic_load_explicit(&log->level, memory_order_relaxed);
}

void trp__log_set_level(struct log *log, trp_log_level level)
{
    atomic_store_explicit(&log->level, level, memory_order_relaxed);
}

uint64_t trp__log_dropped(const struct log *log)
{
    return atomic_load_explicit(&log->dropped, memory_order_relaxed);
}

void trp__log_write(struct log *log, trp_log_level level, const char *format, va_list arguments)
{
    if (level < trp__log_level(log))
        return;
    if (atomic_fetch_add_explicit(&log->queued, 1, memory_order_relaxed) >= MAX_QUEUED_LINES) {
        atomic_fetch_sub_explicit(&log->queued, 1, memory_order_relaxed);
        atomic_fetch_add_explicit(&log->dropped, 1, memory_order_relaxed);
        return;
    }
    char text[MAX_LINE_BYTES];
    vsnprintf(text, sizeof text, format, arguments);
    size_t size = strlen(text) + 1;
    struct line *line = must(malloc(sizeof *line + size));
    line->level = MIN(level, TRP_ERROR);
    clock_gettime(CLOCK_REALTIME, &line->time);
    memcpy(line->text, text, size);
    enqueue(log, line);
}

void trp__log(struct log *log, trp_log_level level, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    trp__log_write(log, level, format, arguments);
    va_end(arguments);
}
