/* Shorthand for Jansson. A key that is missing reads as 0, false or "". */
#pragma once

#include <jansson.h>
#include <stdint.h>

static inline json_int_t number_at(const json_t *object, const char *key)
{
    return json_integer_value(json_object_get(object, key));
}

static inline bool truth_at(const json_t *object, const char *key)
{
    return json_is_true(json_object_get(object, key));
}

static inline size_t count_at(const json_t *object, const char *key)
{
    return json_array_size(json_object_get(object, key));
}

static inline const char *text_at(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key)) ?: "";
}

static inline void set_number(json_t *object, const char *key, uint64_t number)
{
    json_object_set_new(object, key, json_integer((json_int_t)number));
}

/* As json_string, but text that is not UTF-8, such as a path, gets '?' for its other bytes. */
json_t *trp__json_text(const char *text);

/* Sorts a list of objects by one of their numbers, largest first. Equal ones keep their order. */
void trp__json_rank(json_t *list, const char *key);
