/* A hash table from non-zero 64-bit keys to entries that are stored inline, so that a look-up on
 * the path of a send touches one cache line. An entry is a struct whose first field is its key.
 * Adding or removing moves entries. Zero is an empty table. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct table {
    char *entries;
    size_t count;
    size_t capacity; /* A power of two, at least twice the count. */
    uint32_t shift;
    uint32_t salt; /* Changes when it shrinks. */
};

/* The entry for tables of plain pointers. */
struct table_pointer {
    uint64_t key;
    void *value;
};

static inline size_t table_home(const struct table *table, uint64_t key)
{
    return (key ^ table->salt) * UINT64_C(0x9e3779b97f4a7c15) >> table->shift;
}

static inline void *table_find(const struct table *table, uint64_t key, size_t entry_size)
{
    if (!table->count)
        return nullptr;
    for (size_t i = table_home(table, key);; i = (i + 1) & (table->capacity - 1)) {
        uint64_t *entry = (uint64_t *)(table->entries + i * entry_size);
        if (!*entry)
            return nullptr;
        if (*entry == key)
            return entry;
    }
}

/* The key must be absent. The new entry is zero but for its key. */
void *trp__table_add(struct table *table, uint64_t key, size_t entry_size);
void trp__table_remove(struct table *table, void *entry, size_t entry_size);
/* The first entry at or after `index`, or null. */
void *trp__table_from(const struct table *table, size_t index, size_t entry_size);
void trp__table_free(struct table *table);

static inline void *table_get(const struct table *table, uint64_t key)
{
    struct table_pointer *entry = table_find(table, key, sizeof *entry);
    return entry ? entry->value : nullptr;
}

static inline void table_put(struct table *table, uint64_t key, void *value)
{
    struct table_pointer *entry = trp__table_add(table, key, sizeof *entry);
    entry->value = value;
}

static inline void table_drop(struct table *table, uint64_t key)
{
    struct table_pointer *entry = table_find(table, key, sizeof *entry);
    trp__table_remove(table, entry, sizeof *entry);
}

/* The body must not add or remove. */
#define TABLE_EACH(type, each, table)                                \
    for (type *each = trp__table_from(table, 0, sizeof *each); each; \
         each =                                                      \
             trp__table_from(table, (size_t)(each - (type *)(table)->entries) + 1, sizeof *each))
