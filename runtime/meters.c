#include "runtime/meters.h"

#include <string.h>
#include <xxhash.h>

static uint64_t name_of(const struct trp__declaration *declaration)
{
    uint64_t type = declaration->type ? declaration->type->key : 0;
    return XXH3_64bits_withSeed(declaration->name, strlen(declaration->name),
                                type << 16 | declared_opcode(declaration)) |
           1;
}

struct meter *trp__meter_add(struct meters *meters, const struct trp__declaration *declaration)
{
    struct meter *meter = table_get(&meters->by_name, name_of(declaration));
    if (!meter) {
        meter = must(calloc(1, sizeof *meter));
        table_put(&meters->by_name, name_of(declaration), meter);
    }
    meter->declaration = declaration;
    table_put(&meters->by_declaration, (uintptr_t)declaration, meter);
    return meter;
}

struct handler_entry *trp__meters_bind(struct meters *meters, const struct registry *registry,
                                       const struct kind *kind)
{
    struct handler_entry *entries = table_get(&meters->entries, kind->type->key);
    if (entries)
        return entries;
    entries = must(calloc(registry->messages.count, sizeof *entries));
    for (uint32_t i = 0; i < registry->messages.count; i++)
        entries[i].handler = kind->handlers[i];
    table_put(&meters->entries, kind->type->key, entries);
    return entries;
}

static void gather(struct meters *meters, struct handler_entry *entry)
{
    for (size_t i = 0; i < count_of(entry->runs); i++) {
        if (!entry->runs[i])
            continue;
        meter_of(meters, entry->handler)->runs += entry->runs[i];
        meters->messages[i] += entry->runs[i];
        entry->runs[i] = 0;
    }
}

void trp__meters_gather(struct meters *meters, const struct registry *registry)
{
    TABLE_EACH(struct table_pointer, of_type, &meters->entries)
        for (uint32_t i = 0; i < registry->messages.count; i++)
            gather(meters, (struct handler_entry *)of_type->value + i);
}

static void free_with_values(struct table *table)
{
    TABLE_EACH(struct table_pointer, entry, table)
        free(entry->value);
    trp__table_free(table);
}

void trp__meters_unbind(struct meters *meters, const struct registry *registry)
{
    trp__meters_gather(meters, registry);
    free_with_values(&meters->entries);
    trp__table_free(&meters->by_declaration);
}

void trp__meters_free(struct meters *meters)
{
    free_with_values(&meters->entries);
    free_with_values(&meters->by_name);
    trp__table_free(&meters->by_declaration);
}
