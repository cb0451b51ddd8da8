/* What a node is going to be: its configuration, its modules, and where each scene goes. Making a
 * plan changes nothing outside the process, so `check` and `run` share all of it. */
#pragma once

#include "runtime.troupe.h"
#include "runtime/roster.h"
#include "services/node/code.h"

struct plan {
    trp_node_options options; /* With its own copy of the texts, to read them again. */
    struct config config;
    struct code code;
    /* This node's location shards, admin scene, waker and gates, then its configured scenes. */
    Troupe__SceneSpec *scenes;
    uint32_t scene_count, own_shard_count, first_gate, first_configured;
    /* The configured scenes of other nodes, or in an elastic cluster all of them. */
    Troupe__SceneSpec *far_scenes;
    uint32_t far_scene_count;
    struct roster *roster;    /* Null in an elastic cluster. */
    struct secret *secret;    /* Null unless the node has links. */
    struct tls *link_tls;     /* Null unless some of those are encrypted. */
    struct table gate_routes; /* The name of a scene, by opcode. */
    struct tls *tls;          /* The certificate that the gates begin with, or null. */
};

/* Returns TRP_INVALID_ARGUMENT, with nothing to free. */
TRP_CHECKED trp_status trp__plan_make(const trp_node_options *options, struct plan *plan,
                                      trp_error *error);
void trp__plan_free(struct plan *plan);
