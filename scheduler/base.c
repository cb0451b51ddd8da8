#include "scheduler/base.h"

#include <stdarg.h>
#include <stdio.h>

void trp__panic(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fputs("troupe: ", stderr);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
    abort();
}

trp_status trp__fail(trp_error *error, trp_status status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->text, sizeof error->text, format, arguments);
    va_end(arguments);
    return status;
}

const char *trp_status_text(trp_status status)
{
    static const char *const texts[] = {
        [TRP_OK] = "ok",
        [TRP_UNKNOWN_OPCODE] = "unknown opcode",
        [TRP_BAD_MESSAGE] = "bad message",
        [TRP_DENIED] = "denied",
        [TRP_NOT_FOUND] = "not found",
        [TRP_TIMED_OUT] = "timed out",
        [TRP_OVERLOADED] = "overloaded",
        [TRP_TOO_LARGE] = "too large",
        [TRP_REPLACED] = "replaced by a newer login",
        [TRP_SHUTTING_DOWN] = "shutting down",
        [TRP_UNREACHABLE] = "unreachable",
        [TRP_ALREADY_EXISTS] = "already exists",
        [TRP_INVALID_ARGUMENT] = "invalid argument",
        [TRP_FAILED] = "failed",
        [TRP_CANCELLED] = "cancelled",
        [TRP_DEADLOCK] = "deadlock",
        [TRP_CANNOT_WAIT] = "cannot wait here",
    };
    if ((size_t)status < count_of(texts))
        return texts[status];
    return status >= TRP_APPLICATION ? "application error" : "unknown status";
}
