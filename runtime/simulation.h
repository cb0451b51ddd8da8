/* Runs the workers of one or more hosts on one thread, against a virtual clock. A seed decides the
 * order of their steps, how long each takes, and how long each batch is on its way.
 *
 * Only the order within each pair of workers is kept. That is weaker than what threads give, so a
 * protocol that passes here relies on no more. */
#pragma once

#include <unistd.h>

#include "runtime/contact.h"
#include "scheduler/pool.h"
#include "scheduler/worker.h"
#include <troupe/simulation.h>

struct simulation;

/* Something that happens at a virtual time. `happen` frees it, and does no more with `dropped`. */
struct occurrence {
    struct link link;
    uint64_t due_ns;
    void (*happen)(struct simulation *simulation, struct occurrence *occurrence, bool dropped);
};

struct simulated_worker {
    struct runtime *runtime;
    uint64_t due_ns; /* Of its next step. */
    uint64_t paused_until_ns;
};

struct simulation {
    struct clock clock;
    struct transport transport;
    struct poller poller;
    uint64_t now_ns;
    uint64_t random;
    uint64_t max_delay_ns;
    uint64_t rarity; /* One delay in this many is a long one. */

    struct simulated_worker *workers;
    size_t worker_count;
    uint32_t host_count;
    struct table channels; /* When the last batch will arrive, for each source and target. */
    struct link agenda;    /* struct occurrence, earliest first. */
    struct link chores;    /* struct pool_work */
    bool at_chore;

    /* For network.c. */
    struct carrier carrier;
    struct host **online;    /* By node. */
    struct roster **rosters; /* The latest of each of those. */
    struct table links;
    uint32_t contact_count;
};

struct simulation *trp__simulation_create(const trp_simulation *options);
/* Once the host has its workers, and before they are freed. The last to leave frees the simulation.
 */
void trp__simulation_join(struct simulation *simulation, struct host *host);
void trp__simulation_leave(struct simulation *simulation, struct host *host);

uint64_t trp__simulation_random(struct simulation *simulation);
/* With null, they are really random. */
static inline uint64_t random_bits(struct simulation *simulation)
{
    if (simulation)
        return trp__simulation_random(simulation);
    uint64_t bits;
    arc4random_buf(&bits, sizeof bits);
    return bits;
}
/* Usually up to `usual_ns`, and now and then much more. */
uint64_t trp__simulation_delay_ns(struct simulation *simulation, uint64_t usual_ns);

void trp__simulation_plan(struct simulation *simulation, struct occurrence *occurrence);
/* When a batch that is sent now, and not before `earliest_ns`, arrives. */
uint64_t trp__simulation_arrival_ns(struct simulation *simulation, uint64_t source, uint64_t target,
                                    uint64_t earliest_ns);
/* The batch has arrived. It is dropped if its worker has ended. */
void trp__simulation_deliver(struct simulation *simulation, uint64_t place, struct batch *batch);

void trp__simulation_pause(struct simulation *simulation, const struct host *host,
                           uint64_t duration_ns);

/* Has what would be another thread's work done between two steps, one piece at a time. */
void trp__simulation_defer(struct simulation *simulation, struct pool_work *work);

/* Does the next thing that is due by `until_ns`. If there is none, goes to that time and returns
 * false. */
bool trp__simulation_step(struct simulation *simulation, uint64_t until_ns);

static inline void simulation_advance(struct simulation *simulation, uint64_t duration_ns)
{
    for (uint64_t until_ns = ns_after(simulation->now_ns, duration_ns);
         trp__simulation_step(simulation, until_ns);)
        continue;
}

/* With null, it sleeps. */
static inline void pause_in(struct simulation *simulation, uint64_t duration_ns)
{
    if (simulation)
        simulation_advance(simulation, duration_ns);
    else
        usleep((useconds_t)(duration_ns / NS_PER_US));
}
