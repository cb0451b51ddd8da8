#include "scheduler/spelling.h"

#include <ctype.h>
#include <string.h>
#include <sys/param.h>

enum {
    NAME_BYTES_MAX = 64 /* The rest of a longer name is not compared. */
};

/* Levenshtein's distance, ignoring case. `row[j]` is the cost of reaching `j` letters of `name`. */
static size_t edit_distance(const char *typed, const char *name)
{
    size_t length = strnlen(name, NAME_BYTES_MAX), row[NAME_BYTES_MAX + 1];
    for (size_t j = 0; j <= length; j++)
        row[j] = j;
    for (; *typed; typed++) {
        size_t diagonal = row[0]++;
        for (size_t j = 1; j <= length; j++) {
            size_t replaced =
                diagonal + (tolower((unsigned char)*typed) != tolower((unsigned char)name[j - 1]));
            diagonal = row[j];
            row[j] = MIN(replaced, MIN(row[j], row[j - 1]) + 1);
        }
    }
    return row[length];
}

void trp__spelling_consider(struct spelling *spelling, const char *name)
{
    size_t distance = edit_distance(spelling->typed, name);
    size_t most = MAX(strlen(name) / 2, MIN(strlen(name) - 1, 2)); /* A swap costs 2. */
    if (distance <= most && (!spelling->nearest || distance < spelling->distance)) {
        spelling->nearest = name;
        spelling->distance = distance;
    }
}
