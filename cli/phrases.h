/* Parts of the node's answers, in words. */
#pragma once

#include <jansson.h>

struct phrase {
    char text[512];
};

struct phrase phrase(const char *format, ...) __attribute__((format(printf, 1, 2)));

struct phrase name_duration(double ns);
struct phrase name_duration_at(const json_t *object, const char *key_of_ms);
struct phrase name_size(json_int_t bytes);
/* "Player 12 in map.0". */
struct phrase name_entity(const json_t *entity);
struct phrase name_entity_at(const json_t *object, const char *key);
struct phrase name_activity(const json_t *worker);
struct phrase name_awaited(const json_t *wait);
