/* The node that every workload runs on: a Stage on each worker for the actors, and a Director whose
 * script sets them up, times them and checks the result. */
#pragma once

#include <troupe/node.h>

#include "bench.troupe.h"
#include "harness/machine.h"
#include "harness/shapes.h"
#include "workloads/workloads.h"

constexpr int BENCH_PATIENCE_S = 30; /* A run that gets nowhere for this long has failed. */

TRP_SCENE(Stage, { uint32_t worker, workers; });

/* It adds up the Numbers that it is sent. */
TRP_SCENE(Director, {
    uint64_t received, sum;
    double last_s; /* When the latest one came. */
});

typedef trp_status bench_script(Director *director, struct run *run);

struct stage_options {
    uint32_t tick_hz;
    bool spare_stage; /* A lone worker gets a second Stage, so that there is one to move to. */
    bool epoll;
    const char *gate; /* Its keys, or null. */
    bool expects_warnings;
    const char *data; /* A folder, or null. */
    /* bench_perform sets these for a remote workload. */
    const char *node, *secret;
    uint16_t link_port;
};

/* Null, having said why, if the node does not start. */
trp_node *bench_node_start(const struct run *run, struct stage_options options);

/* The port that it has for this key of its configuration. */
uint16_t bench_port_of(const trp_node *node, const char *key);

/* Starts a node, or the two of a remote workload, runs the script and stops them. */
bool bench_perform(struct run *run, bench_script *script, struct stage_options options);

/* Declares that this type of actor answers Report with one of its fields. */
#define BENCH_ACTOR_REPORTS(Type, field)                                                      \
    static trp_status Type##_report(Type *self, const Bench__Report *, Bench__Answer *answer) \
    {                                                                                         \
        answer->value = self->field;                                                          \
        return TRP_OK;                                                                        \
    }                                                                                         \
    TRP_HANDLER(Type, Bench__Report, Type##_report)

/* Declares that this type of actor handles Register. */
#define BENCH_ACTOR_REGISTERS(Type)                                                           \
    static trp_status Type##_register(Type *self, const Bench__Register *, Bench__Answer *id) \
    {                                                                                         \
        id->value = trp_id_of(self);                                                          \
        return trp_register(self);                                                            \
    }                                                                                         \
    TRP_HANDLER(Type, Bench__Register, Type##_register)

/* The address that creates the workload's actor of this index, on its worker. */
#define BENCH_NEW(run, Type, index) TRP_NEW(Type, trp_scene_at(Stage, shape_worker_of(run, index)))

static inline Bench__Link bench_link_to(trp_instance to)
{
    return (Bench__Link){.place = to.place, .handle = to.handle};
}

static inline trp_instance bench_linked(const Bench__Link *link)
{
    return (trp_instance){link->place, link->handle};
}

/* Waits for `count` Numbers, and adds them to `*sum`. */
trp_status bench_collect(Director *director, uint64_t count, uint64_t *sum);

/* Sends Start to the actors, and collects a Number from each. */
trp_status bench_race(Director *director, const struct run *run, const trp_instance *actors,
                      uint32_t count, uint64_t *sum);

/* Fails unless the actors' answers to Report add up to `expected`. */
trp_status bench_audit(const char *what, const trp_instance *actors, uint32_t count,
                       uint64_t expected);

static inline trp_status bench_check(const char *what, uint64_t found, uint64_t expected)
{
    return bench_expect(what, found, expected) ? TRP_OK : TRP_FAILED;
}
