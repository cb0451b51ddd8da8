/* Checking arguments and results, and saying what was wrong. */
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "harness/harness.h"

static const double SECONDS_MIN = 0.001, SECONDS_MAX = 3600;

bool bench_fail(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fputs("bench: ", stderr);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
    return false;
}

bool bench_expect(const char *what, uint64_t found, uint64_t expected)
{
    return found == expected ||
           bench_fail("%s: found %" PRIu64 ", expected %" PRIu64, what, found, expected);
}

bool bench_parse_count(const char *option, const char *text, uint32_t max, uint32_t *count)
{
    char *end;
    long long parsed = strtoll(text, &end, 10);
    if (*end || parsed < 1 || parsed > max)
        return bench_fail("%s takes a whole number from 1 to %u, not '%s'", option, max, text);
    *count = (uint32_t)parsed;
    return true;
}

bool bench_parse_seconds(const char *text, double *seconds)
{
    char *end;
    *seconds = strtod(text, &end);
    return (!*end && *seconds >= SECONDS_MIN && *seconds <= SECONDS_MAX) ||
           bench_fail("--seconds takes a number from %g to %g, not '%s'", SECONDS_MIN, SECONDS_MAX,
                      text);
}
