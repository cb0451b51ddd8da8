/* What these tests share: a simulated cluster of nodes a, b, c and d, and the types that live
 * there.
 */
#pragma once

#include <criterion/criterion.h>

#include <troupe/simulation.h>

#include "runtime/cast.h"
#include "support/node.h"

enum {
    A,
    B,
    C,
    D,
    NODES,
};

enum {
    LEASE_MS = 5000,
    TAKEOVER_MS = 2 * LEASE_MS,
    SETTLING_MS = 3000,
};

#define ETCD "cluster: { etcd: 'http://etcd' }\n"

TRP_SCENE(Field, {}); /* Transient. */
TRP_SCENE(Manor, {}); /* Not so. */
TRP_ACTOR(Serf, {});  /* It answers an Ask with its node. */

/* Both kinds of scene run `starting` as their start handler, if it is set. */
extern script *starting;
extern bool admits_nobody;
extern unsigned serfs_alive, fields_alive;

extern trp_node *nodes[NODES];
/* Passed to each node that starts. It ends with null. */
extern const char *overrides[2];

/* Starts the first `count` nodes. Each has a stage pinned to it, besides the `scenes`. With a seed
 * of 0, nothing is delayed. */
void realm_open(unsigned count, uint64_t seed, const char *settings, const char *scenes);
void realm_close(void);
#define REALM_SUITE(suite) TestSuite(suite, .fini = realm_close, .timeout = 120)

trp_status try_join(int node, trp_error *error);
void join(int node);
trp_status stop(int node);
void crash(int node);
void advance(uint64_t duration_ms);

/* On the node's stage. */
trp_status run_on(int node, script *part);
/* In that scene, which must be on that node. */
void run_in(int node, const char *scene, script *part);

int node_of(const void *entity);
/* Each is what `asker` finds, or -1. */
int node_of_scene(int asker, const char *name);
int node_of_id(int asker, trp_id id);
/* The status of an Ask from the stage of `asker` to `id`. */
trp_status call_id(int asker, trp_id id);

/* Registers a serf as 7. */
script settle_serf;
