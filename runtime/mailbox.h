/* Mailboxes that modules declare. */
#pragma once

#include "runtime/entity.h"

/* Sets or clears ENTITY_INTERCEPTED, after the entity's components or their declarations changed.
 */
void trp__mailbox_review(struct entity *entity);

/* What to run in place of a handler, with the intercepted actor as `self`. */
extern const struct trp__declaration trp__mailbox_interceptor;
