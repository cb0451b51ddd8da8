#include "printable.h"

#include <string.h>

#include "scheduler/base.h"
#include "scheduler/log.h"

/* The caller frees it. */
static char *escaped(const char *text)
{
    char *copy = must(malloc(strlen(text) * ESCAPE_BYTES + 1));
    trp__escape(text, copy);
    return copy;
}

/* A message's fields become one string of JSON. */
static void fold_message(json_t *object, const char *key)
{
    if (!json_is_object(json_object_get(object, key)))
        return;
    char *text = must(json_dumps(json_object_get(object, key), JSON_REAL_PRECISION(7)));
    json_object_set_new(object, key, json_string(text));
    free(text);
}

void make_printable(json_t *value)
{
    if (json_is_string(value)) {
        char *text = escaped(json_string_value(value));
        json_string_set(value, text);
        free(text);
    }
    fold_message(value, "fields");
    fold_message(value, "state");
    size_t i;
    const char *key;
    json_t *each;
    json_array_foreach(value, i, each)
        make_printable(each);
    json_object_foreach(value, key, each)
        make_printable(each);
}
