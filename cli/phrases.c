#include "phrases.h"

#include <stdarg.h>
#include <string.h>
#include <unistr.h>

#include "scheduler/json.h"

enum {
    STALL_SHOWN_MS = 100 /* A shorter one is ordinary work. */
};

struct phrase phrase(const char *format, ...)
{
    struct phrase made;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(made.text, sizeof made.text, format, arguments);
    va_end(arguments);
    /* A cut may have fallen within a character. */
    char *broken = (char *)u8_check((const uint8_t *)made.text, strlen(made.text));
    if (broken)
        *broken = '\0';
    return made;
}

struct phrase name_duration(double ns)
{
    return ns < 1e3   ? phrase("%.0f ns", ns)
           : ns < 1e6 ? phrase("%.1f us", ns / 1e3)
           : ns < 1e9 ? phrase("%.1f ms", ns / 1e6)
                      : phrase("%.1f s", ns / 1e9);
}

struct phrase name_duration_at(const json_t *object, const char *key_of_ms)
{
    json_int_t ms = number_at(object, key_of_ms);
    json_int_t minutes = ms / 60000;
    return ms < 1000       ? phrase("%lld ms", ms)
           : minutes < 2   ? name_duration((double)ms * 1e6)
           : minutes < 120 ? phrase("%lld min", minutes)
                           : phrase("%lld h", minutes / 60);
}

struct phrase name_size(json_int_t bytes)
{
    return bytes < 1 << 10   ? phrase("%lld B", bytes)
           : bytes < 1 << 20 ? phrase("%.1f KiB", (double)bytes / (1 << 10))
                             : phrase("%.1f MiB", (double)bytes / (1 << 20));
}

struct phrase name_entity(const json_t *entity)
{
    const char *ref = text_at(entity, "ref"), *type = text_at(entity, "type");
    const char *scene = text_at(entity, "scene");
    if (!*type)
        return phrase("%s", *ref ? ref : "nobody");
    return strcmp(ref, scene) == 0 ? phrase("%s %s", type, ref)
                                   : phrase("%s %s in %s", type, ref, scene);
}

struct phrase name_entity_at(const json_t *object, const char *key)
{
    return name_entity(json_object_get(object, key));
}

struct phrase name_activity(const json_t *worker)
{
    const char *where = text_at(worker, "where");
    if (number_at(worker, "stalled_ms") < STALL_SHOWN_MS)
        return phrase("%s", truth_at(worker, "idle") ? "idle" : "working");
    return phrase("stuck for %.1f s%s%s", (double)number_at(worker, "stalled_ms") / 1e3,
                  *where ? " " : "", where);
}

struct phrase name_awaited(const json_t *wait)
{
    const json_t *first = json_array_get(json_object_get(wait, "on"), 0);
    const char *kind = text_at(first, "kind"), *message = text_at(first, "message");
    struct phrase at = name_entity_at(first, "at");
    struct phrase named =
        strcmp(kind, "reply") == 0  ? phrase("the reply to %s from %s", message, at.text)
        : strcmp(kind, "room") == 0 ? phrase("room for %s at %s", message, at.text)
        : strcmp(kind, "lock") == 0
            ? phrase("a lock that %s holds on %s", text_at(first, "holder"), at.text)
            : phrase("%s", kind);
    return count_at(wait, "on") > 1 ? phrase("%s, and more", named.text) : named;
}
