#include "runtime/contact.h"

#include "runtime/arrival.h"
#include "runtime/backlog.h"
#include "runtime/call.h"
#include "runtime/claim.h"
#include "runtime/errand.h"
#include "runtime/reply.h"
#include "runtime/root.h"

static void carry_far(struct transport *transport, uint64_t place, struct batch *batch)
{
    struct runtime *runtime = container_of(transport, struct runtime, far_transport);
    struct carrier *carrier = runtime->host->options.carrier;
    carrier->carry(carrier, runtime->contacts[place_node(place)], place, batch);
}

static void let_go(struct runtime *runtime, uint32_t node)
{
    struct carrier *carrier = runtime->host->options.carrier;
    trp__post_flush(&runtime->worker.post);
    trp__post_part(&runtime->worker.post, node);
    carrier->part(carrier, runtime->contacts[node]);
    contact_release(runtime->contacts[node]);
    runtime->contacts[node] = nullptr;
}

void trp__greeting_receive(struct runtime *runtime, uint64_t place, uint64_t serial)
{
    post_peer(&runtime->worker.post, place)->group_mark = serial;
    *(struct greeting *)trp__table_add(&runtime->greetings, place, sizeof(struct greeting)) =
        (struct greeting){place, serial, runtime->serial};
}

const struct greeting *trp__greeting_find(const struct runtime *runtime, uint64_t place)
{
    return table_find(&runtime->greetings, place, sizeof(struct greeting));
}

/* Undoes all that depends on the other node's doing its part. */
static void end_contact(struct runtime *runtime, uint32_t node)
{
    const struct far_node *far = &runtime->worker.post.far[node];
    for (struct peer *peer = far->peers; peer < far->peers + far->count; peer++) {
        struct greeting *greeting = table_find(&runtime->greetings, peer->place, sizeof *greeting);
        if (greeting)
            trp__table_remove(&runtime->greetings, greeting, sizeof *greeting);
        if (peer->owes_round)
            trp__round_answered(runtime, peer, 0);
    }
    let_go(runtime, node);
    trp__calls_fail_at(runtime, node);
    trp__routes_forget_node(runtime, node);
    trp__backlogs_forget_node(runtime, node);
    trp__debts_drop_watches(runtime, node);
    trp__arrivals_forget_node(runtime, node);
    trp__root_forget_node(runtime, node);
    runtime_offer_room(runtime);
}

static void begin_contact(struct runtime *runtime, struct contact *contact)
{
    runtime->contacts[contact->node] = contact;
    trp__post_meet(&runtime->worker.post, contact->first_place, contact->worker_count,
                   contact->number);
    for (uint32_t i = 0; i < contact->worker_count; i++)
        trp__mail_control(runtime, (trp_instance){.place = runtime->place},
                          (trp_instance){.place = contact->first_place + i}, CONTROL_GREETING,
                          ++runtime->serial);
    trp__claims_report_to(runtime, contact->node);
    trp__root_greet(runtime, contact);
}

#define tell_shards(runtime, ...)                                                             \
    for (uint32_t i = 0; i < (runtime)->host->options.shard_count; i++)                       \
        if ((runtime)->host->shards[i].place == (runtime)->place)                             \
    mail_notify(runtime, trp__root_at(runtime, (runtime)->place), (runtime)->host->shards[i], \
                __VA_ARGS__)

struct change {
    struct errand errand;
    uint32_t node;
    struct contact *contact;
};

static void apply(struct runtime *runtime, struct errand *errand)
{
    struct change *change = container_of(errand, struct change, errand);
    if (runtime->contacts[change->node])
        end_contact(runtime, change->node);
    if (change->contact)
        begin_contact(runtime, change->contact);
    runtime->contact_serial = ++runtime->serial;

    tell_shards(runtime, &(Troupe__ContactChanged){
                             .first_place = change->contact ? change->contact->first_place : 0});
    free(change);
}

void trp__host_set_contact(struct host *host, uint32_t node, struct contact *contact)
{
    if (contact)
        contact->references += host->options.workers;
    for (uint32_t i = 0; i < host->options.workers; i++) {
        struct change *change = must(malloc(sizeof *change));
        *change = (struct change){{apply}, node, contact};
        trp__errand_send(host, host->first_place + i, &change->errand);
    }
}

struct succession {
    struct errand errand;
    struct roster *roster;
};

static void adopt(struct runtime *runtime, struct errand *errand)
{
    struct succession *succession = container_of(errand, struct succession, errand);
    struct roster *before = runtime->roster;
    runtime->roster = succession->roster;
    trp__claims_report_since(runtime, before);
    bool has_other_members = memcmp(before->members, runtime->roster->members,
                                    before->node_count * sizeof *before->members) != 0;
    tell_shards(runtime, &(Troupe__RosterChanged){.has_other_members = has_other_members});
    trp__roster_release(before);
    free(succession);
}

void trp__host_set_roster(struct host *host, struct roster *roster)
{
    for (uint32_t i = 0; i < host->options.workers; i++) {
        struct succession *succession = must(malloc(sizeof *succession));
        *succession = (struct succession){{adopt}, roster_share(roster)};
        trp__errand_send(host, host->first_place + i, &succession->errand);
    }
}

void trp__host_receive(struct host *host, const struct contact *contact, uint64_t place,
                       struct batch *batch)
{
    batch->contact = contact->number;
    worker_receive(&host->runtimes[place - host->first_place]->worker, batch);
}

void trp__contacts_init(struct runtime *runtime)
{
    uint32_t node_count = runtime->host->options.node_count;
    runtime->roster = roster_share(runtime->host->options.roster);
    if (!node_count)
        return;
    runtime->contacts = must(calloc(node_count, sizeof(struct contact *)));
    runtime->far_transport.carry = carry_far;
    trp__post_join(&runtime->worker.post, node_count, &runtime->far_transport);
}

void trp__contacts_free(struct runtime *runtime)
{
    for (uint32_t node = 0; node < runtime->host->options.node_count; node++)
        if (runtime->contacts[node])
            let_go(runtime, node);
    free(runtime->contacts);
    trp__table_free(&runtime->greetings);
    trp__roster_release(runtime->roster);
}

uint32_t trp__contact_get_number(const struct runtime *runtime, uint64_t place)
{
    const struct post *post = &runtime->worker.post;
    return trp__post_far_peer(post, place) ? post->far[place_node(place)].contact : 0;
}

trp_instance trp__root_at(const struct runtime *runtime, uint64_t place)
{
    const struct post *post = &runtime->worker.post;
    if (post_near_peer(post, place))
        return runtime->host->roots[place - post->first_place];
    const struct contact *contact =
        trp__post_far_peer(post, place) ? runtime->contacts[place_node(place)] : nullptr;
    return (trp_instance){place, contact ? contact->root_handles[place - contact->first_place] : 0};
}

trp_instance trp__shard_at(const struct runtime *runtime, uint32_t index)
{
    uint32_t node = runtime->roster->shards[index].node;
    return node == runtime->host->options.node || node == NO_NODE ? runtime->host->shards[index]
           : runtime->contacts[node] ? runtime->contacts[node]->shards[index]
                                     : (trp_instance){place_unheard_of(node), 1};
}

trp_instance trp__shard_of(const struct runtime *runtime, trp_id id)
{
    return trp__shard_at(runtime, host_shard_index(runtime->host, id));
}

trp_instance trp__witness_of(const struct runtime *runtime, trp_instance actor)
{
    uint32_t node = place_node(actor.place);
    if (post_peer(&runtime->worker.post, actor.place))
        return actor;
    return node == runtime->host->options.node ? (trp_instance){.place = runtime->place}
           : runtime->contacts[node] ? (trp_instance){.place = runtime->contacts[node]->first_place}
                                     : actor;
}

bool trp_is_reachable(trp_instance instance)
{
    return post_peer(&runtime_here()->worker.post, instance.place);
}
