/* Getting a seat in an elastic cluster. These block, so they are not for workers. */
#pragma once

#include "services/cluster/cluster.h"
#include "services/elastic/notary.h"
#include "services/node/node.h"

/* Returns: as trp__membership_join. */
TRP_CHECKED trp_status trp__enrol(const trp_node *node, struct notary *notary, uint64_t run,
                                  uint32_t *number, trp_error *error);

/* SEAT_COUNT of them, which the caller frees. Never blocks. */
struct seat *trp__seats_read(const struct snapshot *snapshot);

/* Any thread; never blocks. Whether the member with the number `node` is configured with a gate. */
bool trp__seat_has_gate(const struct snapshot *snapshot, uint32_t node);

/* Gives the first of a block of ids that no node of this number has had. */
TRP_CHECKED trp_status trp__reserve_ids(struct notary *notary, uint32_t number, uint64_t *first);
