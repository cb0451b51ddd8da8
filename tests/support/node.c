#include "support/node.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum {
    AWAIT_SECONDS = 60,
    AWAIT_PAUSE_US = 500,
    LINES_SHOWN = 20,
};

struct line {
    struct line *older;
    const char *source;
    char text[];
};

trp_node *test_node;

static pthread_mutex_t log_lock = PTHREAD_MUTEX_INITIALIZER;
static struct line *newest_line;

void log_capture(void *context, trp_log_level, const char *text)
{
    size_t size = strlen(text) + 1;
    struct line *line = malloc(sizeof *line + size);
    line->source = context ?: "log";
    memcpy(line->text, text, size);
    pthread_mutex_lock(&log_lock);
    line->older = newest_line;
    newest_line = line;
    pthread_mutex_unlock(&log_lock);
}

/* A line never changes once it is linked, so the list can be walked without the lock. */
static const struct line *log_so_far(void)
{
    pthread_mutex_lock(&log_lock);
    const struct line *line = newest_line;
    pthread_mutex_unlock(&log_lock);
    return line;
}

unsigned log_count_from(const char *source, const char *text)
{
    unsigned count = 0;
    for (const struct line *line = log_so_far(); line; line = line->older)
        count += (!source || strcmp(line->source, source) == 0) && strstr(line->text, text);
    return count;
}

unsigned log_count(const char *text)
{
    return log_count_from(nullptr, text);
}

static void print_log(const struct line *line, int count)
{
    if (!line || !count)
        return;
    print_log(line->older, count - 1);
    fprintf(stderr, "    %s: %s\n", line->source, line->text);
}

trp_status node_try_start(trp_node_options options, trp_error *error)
{
    static const trp_module this_module = TRP_THIS_MODULE;
    options.module = options.module ?: &this_module;
    options.log = options.log ?: log_capture;
    options.start_timeout_ms = options.start_timeout_ms ?: 1;
    return trp_node_start(&options, &test_node, error);
}

void node_start(const char *format, ...)
{
    char *text;
    va_list arguments;
    va_start(arguments, format);
    CHECK(vasprintf(&text, format, arguments) >= 0);
    va_end(arguments);
    trp_error error;
    if (node_try_start((trp_node_options){.text = text}, &error) != TRP_OK)
        check_failed(__FILE__, __LINE__, error.text);
    free(text);
}

void node_stop(void)
{
    if (test_node)
        trp_node_stop(test_node);
    test_node = nullptr;
}

void check_failed(const char *file, int line, const char *text)
{
    fprintf(stderr, "%s:%d: failed: %s\n", file, line, text);
    print_log(log_so_far(), LINES_SHOWN);
    abort();
}

void check_equal(const char *file, int line, const char *text, int64_t actual, int64_t expected)
{
    if (actual == expected)
        return;
    char message[512];
    snprintf(message, sizeof message, "%.400s is %" PRId64 ", not %" PRId64, text, actual,
             expected);
    check_failed(file, line, message);
}

uint64_t await_now_s(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec;
}

void await_pause(void)
{
    usleep(AWAIT_PAUSE_US);
}

void await_check(const char *file, int line, const char *text, uint64_t began_s)
{
    if (await_now_s() - began_s > AWAIT_SECONDS)
        check_failed(file, line, text);
}
