/* Entities' names. Each scene has an ordered tree of them, so no choice of names makes it slow.
 *
 * Thread: the entity's worker. */
#pragma once

#include "proto/wire.h"
#include "runtime/entity.h"

/* As trp_set_name, for text with no NUL after it, and also for a dormant entity. */
TRP_CHECKED trp_status trp__name_set(struct entity *entity, struct span text);

/* Empty if it has none. The entity owns the text. */
struct span trp__name_get(const struct entity *entity);
