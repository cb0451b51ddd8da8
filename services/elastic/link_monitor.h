/* This node's part in ending a partition (partition.h): it reports the members that it cannot
 * reach, confirms a partition that lasts, and finds whether it is evicted. All is on the first
 * worker. */
#pragma once

#include "services/elastic/partition.h"
#include "services/elastic/petition.h"

/* Zero at first. */
struct link_monitor {
    struct {
        uint64_t seat_term; /* Of the member that has no contact with this node; or 0. */
        uint64_t since_ns;
    } outages[SEAT_COUNT];
    uint32_t number_end; /* No member has had this number or a higher one. */
    struct partition partition;
    uint64_t partition_since_ns;
};

/* Follows each new snapshot. */
void trp__link_monitor_read_snapshot(struct link_monitor *monitor, const struct snapshot *snapshot);

/* Compares the contacts with the members in `snapshot`, and adds to `petition` the changes that
 * this node's records need. Returns whether this node is evicted. */
bool trp__link_monitor_update(struct link_monitor *monitor, const struct snapshot *snapshot,
                              struct petition *petition);
