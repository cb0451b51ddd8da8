/* Keeps the tree of a stored entity packable, so that no mistake in it can disable its saves.
 *
 * Thread: the entities' worker. Each function logs why it fails, with the name of the type. */
#pragma once

#include "runtime/saved.h"

/* Before an entity of this kind is created below `parent`.
 *
 * Returns: TRP_INVALID_ARGUMENT for a type with fields that are neither saved nor transient;
 *          TRP_ALREADY_EXISTS for a component that `parent` still holds in packed form. */
TRP_CHECKED trp_status trp__stored_tree_check_new(struct runtime *runtime,
                                                  const struct entity *parent,
                                                  const struct kind *kind, bool is_component);

/* Before `root` is moved below `parent`. Returns TRP_INVALID_ARGUMENT, as above. */
TRP_CHECKED trp_status trp__stored_tree_check_subtree(struct runtime *runtime,
                                                      const struct entity *parent,
                                                      const struct entity *root);

/* The fast path of the first: false if it would certainly succeed. */
static inline bool stored_tree_needs_check(const struct runtime *runtime,
                                           const struct entity *parent, const struct kind *kind,
                                           bool is_component)
{
    return runtime->registry->of[TRP__STORED].count && parent->parent &&
           (!kind_is_packable(kind) || (is_component && parent->ties));
}
