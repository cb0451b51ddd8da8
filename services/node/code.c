#include "services/node/code.h"

#include "scheduler/base.h"
#include "services/node/shared.h"

enum {
    LIBRARY,
    PROGRAM,
    FIRST_LOADED
};

/* On failure, `*at_fault` is the index of a loaded module, or negative for a linked one. */
static trp_status build_registry(struct code *code, const struct registry *previous, int *at_fault,
                                 trp_error *error)
{
    uint32_t count = FIRST_LOADED + code->module_count, index = 0;
    trp_module *all = must(calloc(count, sizeof *all));
    all[LIBRARY] = (trp_module)TRP_THIS_MODULE;
    all[PROGRAM] = code->linked;
    for (uint32_t i = 0; i < code->module_count; i++)
        all[FIRST_LOADED + i] = code->modules[i].module;
    trp_status status = trp__registry_build(all, count, previous, &code->registry, &index, error);
    free(all);
    *at_fault = (int)index - FIRST_LOADED;
    return status;
}

static void free_registry(struct registry *registry, const struct registry *heir)
{
    if (!registry)
        return;
    trp__shared_release(registry, heir);
    trp__registry_free(registry);
}

trp_status trp__code_load(struct code *code, const struct config *config, const trp_module *linked,
                          trp_error *error)
{
    *code = (struct code){.modules = must(calloc(config->module_count + 1, sizeof *code->modules))};
    if (linked && linked->abi_version != TRP_ABI_VERSION)
        return trp__fail(error, TRP_INVALID_ARGUMENT,
                         "the program was built for ABI version %u, but this is %u; rebuild it",
                         linked->abi_version, TRP_ABI_VERSION);
    if (linked)
        code->linked = *linked;
    for (uint32_t i = 0; i < config->module_count; i++, code->module_count++)
        if (trp__module_load(config->modules[i].value, &code->modules[i], error) != TRP_OK)
            return trp__blame(config->modules[i].origin, error);
    int at_fault;
    trp_status status = build_registry(code, nullptr, &at_fault, error);
    return status != TRP_OK && at_fault >= 0 ? trp__blame(config->modules[at_fault].origin, error)
                                             : status;
}

void trp__code_free(struct code *code)
{
    free_registry(code->registry, nullptr);
    while (code->module_count)
        trp__module_unload(&code->modules[--code->module_count]);
    while (code->retired_count)
        trp__module_unload(&code->retired[--code->retired_count]);
    free(code->modules);
    free(code->retired);
}

static trp_status assemble(struct code *next, const struct code *present, const char *const *paths,
                           const struct config *running, trp_error *error)
{
    for (uint32_t i = 0; i < present->module_count; i++, next->module_count++) {
        next->modules[i] = present->modules[i];
        if (paths[i])
            TRP_TRY(trp__module_load(paths[i], &next->modules[i], error));
    }
    int at_fault;
    trp_status status = build_registry(next, present->registry, &at_fault, error);
    return status != TRP_OK && at_fault >= 0
               ? trp__blame(paths[at_fault] ?: running->modules[at_fault].value, error)
               : status;
}

trp_status trp__code_prepare(struct code *next, const struct code *present,
                             const char *const *paths, const struct config *running,
                             const struct config *latest, trp_error *error)
{
    *next = (struct code){
        .linked = present->linked,
        .modules = must(calloc(present->module_count + 1, sizeof *next->modules)),
    };
    trp_status status = assemble(next, present, paths, running, error);
    if (status == TRP_OK)
        status = trp__shared_load(next->registry, running, latest, error);
    if (status == TRP_OK) {
        trp__shared_inherit(next->registry, present->registry);
        return TRP_OK;
    }
    free_registry(next->registry, nullptr);
    for (uint32_t i = 0; i < next->module_count; i++)
        if (paths[i])
            trp__module_unload(&next->modules[i]);
    free(next->modules);
    return status;
}

void trp__code_replace(struct code *code, struct code *next)
{
    free_registry(code->registry, next->registry);
    for (uint32_t i = 0; i < code->module_count; i++) {
        if (code->modules[i].library == next->modules[i].library)
            continue;
        trp__module_retire(&code->modules[i]);
        code->retired = array_make_room(code->retired, code->retired_count, sizeof *code->retired);
        code->retired[code->retired_count++] = code->modules[i];
    }
    free(code->modules);
    code->modules = next->modules;
    code->registry = next->registry;
}
