#include "trace.h"

#include <stdarg.h>
#include <string.h>

static char traced[1024];

void trace(const char *format, ...)
{
    char word[64];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(word, sizeof word, format, arguments);
    va_end(arguments);
    size_t used = strlen(traced);
    snprintf(traced + used, sizeof traced - used, "%s%s", used ? " " : "", word);
}

void trace_expect(const char *file, int line, const char *words)
{
    if (strcmp(traced, words) != 0)
        check_failed(file, line, trp_format("expected '%s', but found '%s'", words, traced));
    traced[0] = '\0';
}
