#include "client/calls.h"

#include "scheduler/base.h"

enum {
    MIN_CAPACITY = 4
};

static struct call **slot_of(const struct call_table *table, uint32_t number)
{
    return &table->slots[number & (table->capacity - 1)];
}

/* Numbers that differ in their low bits still differ with one bit more, so nothing collides. */
static void grow(struct call_table *table)
{
    struct call_table old = *table;
    table->capacity = old.capacity ? old.capacity * 2 : MIN_CAPACITY;
    table->slots = must(calloc(table->capacity, sizeof(struct call *)));
    for (uint32_t i = 0; i < old.capacity; i++)
        if (old.slots[i])
            *slot_of(table, old.slots[i]->number) = old.slots[i];
    free(old.slots);
}

uint32_t trp__calls_next_number(struct call_table *table)
{
    if (unlikely(table->count >= table->capacity / 2))
        grow(table);
    do
        table->last_number++;
    while (table->last_number == 0 || *slot_of(table, table->last_number));
    return table->last_number;
}

void trp__calls_add(struct call_table *table, struct call *call)
{
    call->number = trp__calls_next_number(table);
    *slot_of(table, call->number) = call;
    table->count++;
}

struct call *trp__calls_find(const struct call_table *table, uint32_t number)
{
    struct call *call = table->count > 0 ? *slot_of(table, number) : nullptr;
    return call && call->number == number ? call : nullptr;
}

void trp__calls_remove(struct call_table *table, const struct call *call)
{
    *slot_of(table, call->number) = nullptr;
    table->count--;
}
