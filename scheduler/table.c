#include "scheduler/table.h"

#include <assert.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "scheduler/base.h"

enum {
    MIN_CAPACITY = 8,
    KEPT_CAPACITY = 256,  /* Small tables fill and empty too often to be worth shrinking. */
    HUGE_BYTES = 8 << 20, /* From this size jemalloc keeps blocks apart from the rest. */
};

static uint64_t *entry_at(const struct table *table, size_t index, size_t entry_size)
{
    return (uint64_t *)(table->entries + index * entry_size);
}

static size_t next_index(const struct table *table, size_t index)
{
    return (index + 1) & (table->capacity - 1);
}

static uint64_t *vacancy_for(const struct table *table, uint64_t key, size_t entry_size)
{
    size_t index = table_home(table, key);
    while (*entry_at(table, index, entry_size))
        index = next_index(table, index);
    return entry_at(table, index, entry_size);
}

/* Page faults would be most of the pause when a large table grows, and TLB misses of a look-up. */
static char *allocate(size_t size)
{
    char *entries = must(calloc(1, size));
    if (size >= HUGE_BYTES)
        madvise(entries - (uintptr_t)entries % (uintptr_t)getpagesize(), size, MADV_HUGEPAGE);
    return entries;
}

static void resize(struct table *table, size_t capacity, size_t entry_size)
{
    struct table old = *table;
    table->entries = allocate(capacity * entry_size);
    table->capacity = capacity;
    table->shift = 64 - (unsigned)__builtin_ctzll(capacity);
    for (size_t i = 0; i < old.capacity; i++) {
        const uint64_t *entry = entry_at(&old, i, entry_size);
        if (*entry)
            memcpy(vacancy_for(table, *entry, entry_size), entry, entry_size);
    }
    free(old.entries);
}

void *trp__table_add(struct table *table, uint64_t key, size_t entry_size)
{
    assert(key);
    if (++table->count * 2 > table->capacity)
        resize(table, table->capacity ? table->capacity * 2 : MIN_CAPACITY, entry_size);
    uint64_t *entry = vacancy_for(table, key, entry_size);
    *entry = key;
    return entry;
}

void trp__table_remove(struct table *table, void *entry, size_t entry_size)
{
    /* Later entries of the run slide into the hole if it is on their way from home, so there are
     * no tombstones. */
    size_t mask = table->capacity - 1;
    size_t hole = (size_t)((char *)entry - table->entries) / entry_size;
    for (size_t i = next_index(table, hole); *entry_at(table, i, entry_size);
         i = next_index(table, i)) {
        const uint64_t *later = entry_at(table, i, entry_size);
        if (((i - table_home(table, *later)) & mask) >= ((i - hole) & mask)) {
            memcpy(entry_at(table, hole, entry_size), later, entry_size);
            hole = i;
        }
    }
    memset(entry_at(table, hole, entry_size), 0, entry_size);

    if (--table->count * 16 >= table->capacity || table->capacity <= KEPT_CAPACITY)
        return;
    /* Removal in the table's own order leaves the rest at one end, where they would not fit. */
    table->salt += 0x9e3779b9;
    resize(table, table->capacity / 4, entry_size);
}

void *trp__table_from(const struct table *table, size_t index, size_t entry_size)
{
    for (; index < table->capacity; index++)
        if (*entry_at(table, index, entry_size))
            return entry_at(table, index, entry_size);
    return nullptr;
}

void trp__table_free(struct table *table)
{
    free(table->entries);
    *table = (struct table){};
}
