/* A shard of the location directory: an ordinary scene that maps some ids to their actors.
 *
 * A move or a release can be cut short between nodes, so an entry holds each incarnation that may
 * be the live one. Its holder is the likeliest, and gives way to the next only when somebody has
 * asked it and been told no. Silence never frees an id. For the same reason, a shard in a cluster
 * calls no id unknown until every worker of every member has said which it holds.
 *
 * In an elastic cluster each node has a scene for every shard, which is idle unless the roster says
 * that it is in office. */
#pragma once

#include "services/location/census.h"
#include <troupe/entity.h>

#define SHARD_GROUP "troupe.location"

/* A table pauses its worker as it grows, so millions of entries are kept in many. */
enum {
    SHARD_PARTS = 64
};

TRP_SCENE(trp_location_shard, {
    struct table entries[SHARD_PARTS];
    uint64_t last_version;
    struct table last_runs; /* Of each node. */
    struct census census;   /* Until it is whole. */
    uint64_t term;          /* The latest that it has heard of. Its entries are of that term. */
    uint64_t roster_serial; /* Of the roster that it has last looked at. */
    bool in_office, is_whole;
});
