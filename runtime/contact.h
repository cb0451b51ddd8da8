/* Other nodes, as the runtime sees them. It knows no socket: services/cluster, or a simulation,
 * makes the contacts and carries the batches.
 *
 * A contact is one unbroken link to one run of another node. Within it, batches from one worker to
 * another arrive once and in order. If any of them cannot, the whole contact ends, at both nodes,
 * and whatever was on its way is lost. */
#pragma once

#include <stdatomic.h>

#include "runtime/roster.h"
#include <troupe/actor.h>

struct host;

/* It never changes once it has been given to the host. Its maker may keep more around it. */
struct contact {
    atomic_uint references;
    void (*free)(struct contact *contact); /* On any thread, after the last reference has gone. */
    uint32_t node;
    uint32_t number; /* Not 0, and not that of any earlier contact of this host. */
    uint64_t first_place;
    uint32_t worker_count;
    const uint64_t *root_handles; /* One for each of its workers. */
    const trp_instance *shards;   /* One for each shard of the cluster; zero unless it is there. */
};

static inline void contact_release(struct contact *contact)
{
    if (contact && atomic_fetch_sub(&contact->references, 1) == 1)
        contact->free(contact);
}

/* Both run on a worker, which holds a reference meanwhile, and neither may suspend or send mail. */
struct carrier {
    /* Takes a batch for one of the contact's workers. Its `source`, `credit` and bytes must arrive.
     * One with no bytes only returns credit. */
    void (*carry)(struct carrier *carrier, struct contact *contact, uint64_t place,
                  struct batch *batch);
    /* This worker is done with the contact, because that has ended or the worker has. */
    void (*part)(struct carrier *carrier, struct contact *contact);
};

/* Any thread but a worker, one call at a time. Ends the present contact with `node`, if there is
 * one, and begins `contact` unless that is null; the workers take references of their own. Errands
 * and batches that are given to the workers after this returns come after the change. */
void trp__host_set_contact(struct host *host, uint32_t node, struct contact *contact);

/* In turn with trp__host_set_contact. There may be no contact with a run that is not in it. */
void trp__host_set_roster(struct host *host, struct roster *roster);

/* Any thread. Takes a batch, from trp__batch_create, that has come for the worker at `place`. If
 * its contact has ended by the time it is read, it is dropped. */
void trp__host_receive(struct host *host, const struct contact *contact, uint64_t place,
                       struct batch *batch);

/* The rest is the runtime's own. */

struct runtime;

void trp__contacts_init(struct runtime *runtime);
void trp__contacts_free(struct runtime *runtime);

/* The first mail from a worker of another node, in the present contact. */
struct greeting {
    uint64_t place;
    uint64_t remote_serial; /* Its serial when it sent that. */
    uint64_t local_serial;  /* This worker's when that arrived. Later group mail is sent to it. */
};

/* On the worker: takes a CONTROL_GREETING. */
void trp__greeting_receive(struct runtime *runtime, uint64_t place, uint64_t serial);
/* On the worker. Null if there is none. It is borrowed until the worker next reads mail. */
const struct greeting *trp__greeting_find(const struct runtime *runtime, uint64_t place);

/* On the worker. The number of the contact through which it reaches `place`, or 0 if there is none.
 */
uint32_t trp__contact_get_number(const struct runtime *runtime, uint64_t place);

/* The root scene of a worker, or an address that cannot be reached. */
trp_instance trp__root_at(const struct runtime *runtime, uint64_t place);
/* Likewise, the shard of the location directory that has this number, or this id. Between two terms
 * it is this node's own, which is idle. */
trp_instance trp__shard_at(const struct runtime *runtime, uint32_t index);
trp_instance trp__shard_of(const struct runtime *runtime, trp_id id);

/* Whom to ask whether an actor is alive. For one of another run than that which is in contact, it
 * is a nobody of that run: only an answer from there shows that the actor's is over, and not newer.
 */
trp_instance trp__witness_of(const struct runtime *runtime, trp_instance actor);
