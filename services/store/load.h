/* Bringing stored entities back. */
#pragma once

#include "services/store/database.h"

/* Unpacks what a query found, and leaves it dormant. Logs why if it cannot, and never returns
 * TRP_NOT_FOUND. */
TRP_CHECKED trp_status trp__load_unpack(struct entity *parent, const struct query *found,
                                        struct entity **root);

/* Waits for what is stored under the type and id of a dormant entity, gives it that, and makes it
 * the owner. It stays dormant. */
TRP_CHECKED trp_status trp__load_into(struct entity *root);
