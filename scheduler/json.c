#include "scheduler/json.h"

#include <ctype.h>
#include <string.h>

#include "scheduler/base.h"

json_t *trp__json_text(const char *text)
{
    json_t *string = json_string(text);
    if (string)
        return string;
    char *plain = must(strdup(text));
    for (char *each = plain; *each; each++)
        if (!isascii(*each))
            *each = '?';
    string = json_string(plain);
    free(plain);
    return string;
}

struct ranked {
    json_int_t number;
    size_t position;
    json_t *object;
};

static int compare_ranks(const void *left, const void *right)
{
    const struct ranked *a = left, *b = right;
    if (a->number != b->number)
        return a->number > b->number ? -1 : 1;
    return a->position < b->position ? -1 : 1;
}

void trp__json_rank(json_t *list, const char *key)
{
    size_t count = json_array_size(list), i;
    struct ranked *ranked = must(calloc(count + 1, sizeof *ranked));
    json_t *each;
    json_array_foreach(list, i, each)
        ranked[i] = (struct ranked){number_at(each, key), i, json_incref(each)};
    qsort(ranked, count, sizeof *ranked, compare_ranks);
    for (i = 0; i < count; i++)
        json_array_set_new(list, i, ranked[i].object);
    free(ranked);
}
