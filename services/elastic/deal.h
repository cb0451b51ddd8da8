/* Who is to have each post of a group. It follows from a snapshot alone, so nodes agree on it
 * without a leader; where their snapshots differ, the notary lets only one have a post. */
#pragma once

#include "services/elastic/notary.h"

struct post_lot {
    uint32_t holder; /* Or NO_NODE. */
    uint32_t heir;   /* Who should have it, or NO_NODE if no ready node can. */
    uint64_t term;   /* The holder's. */
};

/* Fills in the first `count` posts. Vacant ones, and those of nodes that are not ready, go to the
 * nodes with fewest. If `evens_out`, so do others, until no node has two more than another. */
void trp__deal(const struct snapshot *snapshot, const char *group, bool evens_out, uint32_t count,
               struct post_lot *lots);

/* Only `holder` and `term`. */
struct post_lot trp__post_lot(const struct snapshot *snapshot, const char *group, uint32_t index);
