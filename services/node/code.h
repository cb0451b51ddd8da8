/* The node's replaceable part: its modules, and the registry, settings and tables made of them. */
#pragma once

#include "runtime/loader.h"
#include "runtime/registry.h"
#include "services/node/config.h"

struct code {
    trp_module linked;             /* The program's own declarations. */
    struct loaded_module *modules; /* As in the configuration. */
    uint32_t module_count;
    struct registry *registry;
    /* Replaced, but still mapped: suspended handlers finish in them, and state may point there. */
    struct loaded_module *retired;
    size_t retired_count;
};

/* Loads the modules and builds the registry, with no settings or tables yet. `linked` may be null.
 * After a failure, too, the caller frees `code`. */
TRP_CHECKED trp_status trp__code_load(struct code *code, const struct config *config,
                                      const trp_module *linked, trp_error *error);
void trp__code_free(struct code *code);

/* Builds the code that is to follow `present`, settings and tables included. `paths` has an item
 * for each module: its new file, or null to keep it. After a failure there is nothing to free. */
TRP_CHECKED trp_status trp__code_prepare(struct code *next, const struct code *present,
                                         const char *const *paths, const struct config *running,
                                         const struct config *latest, trp_error *error);
/* Once no worker uses the registry of `code`: has it become `next`, which it takes. */
void trp__code_replace(struct code *code, struct code *next);
