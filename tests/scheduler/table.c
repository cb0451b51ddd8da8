#include "scheduler/table.h"

#include <criterion/criterion.h>

#include "support/seed.h"

TestSuite(table, .timeout = 120);

enum {
    KEYS = 600
};

struct entry {
    uint64_t key;
    uint64_t value, padding;
};

static struct table table;
static struct entry model[KEYS]; /* A value of 0 is absent. */

/* Adds the key if it is absent and `present`, or removes it if the reverse. */
static void make(struct entry *expected, bool present)
{
    struct entry *entry = table_find(&table, expected->key, sizeof *entry);
    if ((entry ? entry->value : 0) != expected->value)
        cr_assert_fail("key %zu has the wrong value", (size_t)(expected - model));
    if (present && !entry) {
        entry = trp__table_add(&table, expected->key, sizeof *entry);
        if (entry->value)
            cr_assert_fail("a new entry is not zero");
        entry->value = expected->value = 1 + random();
    } else if (!present && entry) {
        trp__table_remove(&table, entry, sizeof *entry);
        expected->value = 0;
    }
}

static void expect_each_entry_once(void)
{
    uint64_t sum = 0, count = 0;
    for (int i = 0; i < KEYS; i++) {
        sum += model[i].value;
        count += model[i].value != 0;
    }
    TABLE_EACH(struct entry, entry, &table)
        sum -= entry->value;
    cr_assert_eq(sum, 0);
    cr_assert_eq(table.count, count);
}

Test(table, agrees_with_a_model_while_it_grows_and_shrinks)
{
    seed_random();
    for (uint64_t i = 0; i < KEYS; i++)
        model[i].key = (uint64_t)random() << 32 | (i + 1);
    for (int round = 0; round < 100; round++) {
        long percent_present = round % 2 ? random() % 100 : random() % 4;
        for (int i = 0; i < 5 * KEYS; i++)
            make(&model[random() % KEYS], random() % 100 < percent_present);
        expect_each_entry_once();
    }
    trp__table_free(&table);
}

Test(table, gives_memory_back_when_emptied)
{
    for (uint64_t key = 1; key <= 100000; key++)
        table_put(&table, key, &table);
    for (uint64_t key = 1; key <= 100000; key++)
        table_drop(&table, key);
    cr_assert_leq(table.capacity, 256);
    trp__table_free(&table);
}

static size_t longest_run(void)
{
    const struct table_pointer *entries = (const struct table_pointer *)table.entries;
    size_t longest = 0;
    for (size_t i = 0, run = 0; i < table.capacity; i++) {
        run = entries[i].key ? run + 1 : 0;
        longest = run > longest ? run : longest;
    }
    return longest;
}

Test(table, stays_spread_when_emptied_in_its_own_order)
{
    static uint64_t keys[100000];
    size_t count = 0;
    for (uint64_t key = 1; key <= 100000; key++)
        table_put(&table, key, &table);
    TABLE_EACH(struct table_pointer, entry, &table)
        keys[count++] = entry->key;
    for (size_t i = 0; i < count; i++) {
        size_t capacity = table.capacity;
        table_drop(&table, keys[i]);
        if (table.capacity != capacity)
            cr_assert_lt(longest_run(), 100, "with %zu left", table.count);
    }
    trp__table_free(&table);
}

Test(table, never_finds_the_key_that_marks_a_vacancy)
{
    table_put(&table, 1, &table);
    cr_assert_null(table_find(&table, 0, sizeof(struct table_pointer)));
    trp__table_free(&table);
}
