/* Private to the steward: what it knows of the posts. All is on the first worker. */
#pragma once

#include "services/elastic/duty.h"
#include "services/elastic/link_monitor.h"

/* The shards, or one entry of `scenes`. */
struct post_group {
    const char *name;
    uint32_t count;
    bool is_hosted; /* This node may have its posts. */
    bool is_mobile; /* One can be handed on while it runs. */
    struct post_lot *lots;
    trp_duty **duties; /* Null for the shards. */
};

enum stage {
    STAGE_JOINING,
    STAGE_SERVING,
    STAGE_DRAINING,
    STAGE_DRAINED, /* The scenes that are not mobile have ended, and are saved. */
    STAGE_STOPPING,
    STAGE_STOPPED,
};

TRP_COMPONENT(trp_steward, {
    enum stage stage;
    uint32_t number; /* This node's. */
    struct snapshot snapshot;
    struct post_group *groups;
    uint32_t group_count;
    uint64_t next_petition_ns;
    uint64_t gathering_until_ns;
    struct link_monitor links;
    struct timer timer;   /* The worker's own, which no limit rejects. */
    bool is_linked;       /* With the other members, or it has stopped waiting for them. */
    bool has_started;     /* Its first scenes have, so nothing fails the start of the node. */
    bool has_handed_over; /* It is stopping, and has no more actors to move away. */
    bool has_petition, has_business; /* As of the last review. The second includes the first. */
});

#define EACH_GROUP(self, group)                                                                   \
    for (struct post_group *group = (self)->groups; group < (self)->groups + (self)->group_count; \
         group++)

/* Asks the notary for whatever the deal has this node take or give up. Returns whether anything is
 * left to ask for. */
bool trp__steward_petition(trp_steward *self);

/* Follows each new snapshot. Counts a successor's failure to start as a setback of the scene that
 * waits for it. */
void trp__steward_count_failures(trp_steward *self);
