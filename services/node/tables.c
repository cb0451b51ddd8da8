/* Loads the modules' read-only tables. */
#include <errno.h>
#include <stdarg.h>
#include <string.h>
#include <xxhash.h>

#include "scheduler/base.h"
#include "services/node/shared.h"

typedef const struct trp__declaration declaration;

uint64_t trp__table_key(const char *definition, size_t size)
{
    return XXH3_64bits_withSeed(definition, strlen(definition), size) | 1;
}

/* TRP_TABLE and TRP_TABLE_SOURCE declare the same kind, and only the second has a function. */
static const struct trp__shared *table_of(declaration *declared)
{
    return declared->function ? ((const struct trp__table_source *)declared->detail)->table
                              : declared->detail;
}

static void release_empty(const struct shared_entry *entry)
{
    free(entry->value);
}

static void release_loaded(const struct shared_entry *entry)
{
    ((const struct trp__table_source *)entry->declared->detail)->release(entry->value);
    release_empty(entry);
}

static trp_status add_empty(struct registry *registry, declaration *source, trp_error *error)
{
    const struct trp__shared *table = table_of(source);
    const struct shared_entry *known = shared_find(registry, table->key);
    if (known)
        return trp__fail(error, TRP_INVALID_ARGUMENT,
                         "the table %s has two sources, %s:%d and %s:%d", source->name,
                         basename(known->declared->file), known->declared->line,
                         basename(source->file), source->line);
    /* Whole cache lines, so that no worker writes beside it. */
    size_t alignment = MAX(table->alignment, CACHE_LINE);
    size_t size = roundup(MAX(table->size, 1), alignment);
    void *value = memset(must(aligned_alloc(alignment, size)), 0, size);
    shared_add(registry, (struct shared_entry){table->key, value, source, release_empty});
    return TRP_OK;
}

static trp_status load(struct shared_entry *entry, const char *folder, trp_error *error)
{
    trp_error reason = {""};
    entry->release = release_loaded;
    trp_status status = ((trp_status (*)(void *, trp_loading *))entry->declared->function)(
        entry->value, &(trp_loading){folder, &reason});
    if (status == TRP_OK)
        return TRP_OK;
    return trp__fail(error, TRP_INVALID_ARGUMENT, "%s (loading the table %s)",
                     reason.text[0] ? reason.text : trp_status_text(status), entry->declared->name);
}

trp_status trp__tables_load(struct registry *registry, const char *folder, trp_error *error)
{
    declaration **all = registry->of[TRP__TABLE].all;
    uint32_t count = registry->of[TRP__TABLE].count;
    for (uint32_t i = 0; i < count; i++)
        if (all[i]->function)
            TRP_TRY(add_empty(registry, all[i], error));
    for (uint32_t i = 0; i < count; i++)
        if (!shared_find(registry, table_of(all[i])->key))
            return trp__fail(
                error, TRP_INVALID_ARGUMENT,
                "no module has a TRP_TABLE_SOURCE for the table %s as %s:%d defines it",
                all[i]->name, basename(all[i]->file), all[i]->line);
    for (uint32_t i = 0; i < count; i++)
        if (all[i]->function)
            TRP_TRY(load(shared_find(registry, table_of(all[i])->key), folder, error));
    return TRP_OK;
}

trp_status trp_loading_fail(trp_loading *loading, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(loading->error->text, sizeof loading->error->text, format, arguments);
    va_end(arguments);
    return TRP_INVALID_ARGUMENT;
}

trp_status trp_loading_open(trp_loading *loading, const char *path, FILE **file)
{
    char *whole = trp__path_from(loading->folder, path);
    *file = fopen(whole, "re");
    trp_status status =
        *file ? TRP_OK : trp_loading_fail(loading, "cannot read %s: %s", whole, strerror(errno));
    free(whole);
    return status;
}
