/* A worker's part in a reload. The first worker to switch tells all others, ahead of any mail that
 * the new code sends, and so does each of them. */
#pragma once

#include "runtime/runtime.h"

/* Changes to the host's present registry, unless the worker has already. */
void trp__switch_registry(struct runtime *runtime);

/* For a new entity whose type has a Load system. */
void trp__switch_enlist(struct runtime *runtime, struct entity *entity);

/* On its worker: runs the Load systems of a tree that a reload skipped because it was moving. */
void trp__switch_load_tree(struct runtime *runtime, struct entity *root);
