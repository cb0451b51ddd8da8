/* A batch of changes to the notary's records. Changes that do not fit are dropped, and are left for
 * the next batch. Thread: whichever owns the batch. */
#pragma once

#include "services/elastic/notary.h"

/* Records to make, all or none, and others to remove first. It is allocated zeroed, with calloc. */
struct petition {
    struct notarial_record making[MAX_RECORDS_AT_ONCE], removing[MAX_RECORDS_AT_ONCE];
    size_t making_count, removing_count;
};

/* Frees `petition` and its texts. */
void trp__petition_free(struct petition *petition);

/* Adds the creation of a record. `key` and `value` are copied. */
void trp__petition_add_creation(struct petition *petition, const char *key, const char *value);

/* Adds the removal of the record `key`, if it still has `term`. `key` is copied. */
void trp__petition_add_removal(struct petition *petition, const char *key, uint64_t term);

/* Adds the changes that give the record with the formatted key the decimal `value`, or remove it if
 * `value` is 0. Returns true if `snapshot` needs no change. */
[[gnu::format(printf, 4, 5)]] bool trp__petition_set_number(struct petition *petition,
                                                            const struct snapshot *snapshot,
                                                            uint64_t value, const char *format,
                                                            ...);
