/* Loads modules from shared objects. */
#pragma once

#include <troupe/module.h>

struct loaded_module {
    trp_module module;
    void *library;
    int copy;
};

/* Loads a private copy of the file, so that rebuilding it does not disturb the node. Returns
 * TRP_INVALID_ARGUMENT with the reason. */
TRP_CHECKED trp_status trp__module_load(const char *path, struct loaded_module *loaded,
                                        trp_error *error);
void trp__module_unload(struct loaded_module *loaded);
/* Gives back its descriptor. It stays mapped until it is unloaded. */
void trp__module_retire(struct loaded_module *loaded);
