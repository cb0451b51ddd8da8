#include "services/elastic/petition.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "scheduler/base.h"

void trp__petition_free(struct petition *petition)
{
    for (size_t i = 0; i < MAX_RECORDS_AT_ONCE; i++) {
        free(petition->making[i].key);
        free(petition->making[i].value);
        free(petition->removing[i].key);
    }
    free(petition);
}

void trp__petition_add_creation(struct petition *petition, const char *key, const char *value)
{
    if (petition->making_count < MAX_RECORDS_AT_ONCE)
        petition->making[petition->making_count++] =
            (struct notarial_record){.key = must(strdup(key)), .value = must(strdup(value))};
}

void trp__petition_add_removal(struct petition *petition, const char *key, uint64_t term)
{
    if (petition->removing_count < MAX_RECORDS_AT_ONCE)
        petition->removing[petition->removing_count++] =
            (struct notarial_record){.key = must(strdup(key)), .term = term};
}

bool trp__petition_set_number(struct petition *petition, const struct snapshot *snapshot,
                              uint64_t value, const char *format, ...)
{
    char key[RECORD_KEY_BYTES], text[24];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(key, sizeof key, format, arguments);
    va_end(arguments);
    const struct notarial_record *record = trp__snapshot_find(snapshot, "%s", key);
    if (value == (record ? strtoull(record->value, nullptr, 10) : 0))
        return true;
    if (record)
        trp__petition_add_removal(petition, key, record->term);
    snprintf(text, sizeof text, "%" PRIu64, value);
    if (value)
        trp__petition_add_creation(petition, key, text);
    return false;
}
