#include "services/elastic/notary.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "scheduler/base.h"

void trp__snapshot_free(struct snapshot *snapshot)
{
    for (size_t i = 0; i < snapshot->count; i++) {
        free(snapshot->records[i].key);
        free(snapshot->records[i].value);
    }
    free(snapshot->records);
    *snapshot = (struct snapshot){};
}

static int compare_key(const void *key, const void *record)
{
    return strcmp(key, ((const struct notarial_record *)record)->key);
}

const struct notarial_record *trp__snapshot_find(const struct snapshot *snapshot,
                                                 const char *format, ...)
{
    char key[RECORD_KEY_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(key, sizeof key, format, arguments);
    va_end(arguments);
    return snapshot->count ? bsearch(key, snapshot->records, snapshot->count,
                                     sizeof *snapshot->records, compare_key)
                           : nullptr;
}
