#include "runtime/network.h"

#include "runtime/host.h"

constexpr uint64_t USUAL_NOTICE_NS = 2 * NS_PER_MS;

enum {
    SLOW_LINK_ONE_IN = 4, /* One direction in this many has a latency for its whole contact. */
    LATENCY_SHIFT_COUNT = 8,
};

/* One direction of a link. */
struct way {
    uint64_t key;
    uint32_t contact; /* 0 while nothing gets through. */
    bool cut;
    uint64_t latency_ns;
    uint64_t notice_ns; /* When its receiving end learns, or learnt, of the last change. */
};

struct notice {
    struct occurrence occurrence;
    uint64_t first_place; /* Of the host that it is for. */
    uint32_t node;
    struct contact *contact;
};

struct crossing {
    struct occurrence arrival;
    struct batch *batch;
    uint64_t place;
};

static struct way *way_between(struct simulation *simulation, uint32_t from, uint32_t to)
{
    uint64_t key = ((uint64_t)from << PLACE_NODE_BITS | to) + 1;
    return table_find(&simulation->links, key, sizeof(struct way))
               ?: trp__table_add(&simulation->links, key, sizeof(struct way));
}

static void arrive(struct simulation *simulation, struct occurrence *arrival, bool dropped)
{
    struct crossing *crossing = container_of(arrival, struct crossing, arrival);
    struct batch *batch = crossing->batch;
    if (dropped ||
        way_between(simulation, place_node(batch->source), place_node(crossing->place))->contact !=
            batch->contact)
        free(batch);
    else
        trp__simulation_deliver(simulation, crossing->place, batch);
    free(crossing);
}

static void carry(struct carrier *carrier, struct contact *contact, uint64_t place,
                  struct batch *batch)
{
    struct simulation *simulation = container_of(carrier, struct simulation, carrier);
    const struct way *way = way_between(simulation, place_node(batch->source), contact->node);
    uint64_t earliest_ns = MAX(way->notice_ns, simulation->now_ns + way->latency_ns);
    struct crossing *crossing = must(malloc(sizeof *crossing));
    batch->contact = contact->number;
    *crossing = (struct crossing){
        {.due_ns = trp__simulation_arrival_ns(simulation, batch->source, place, earliest_ns),
         .happen = arrive},
        batch,
        place};
    trp__simulation_plan(simulation, &crossing->arrival);
}

static void part(struct carrier *, struct contact *)
{
}

static void free_contact(struct contact *contact)
{
    free((void *)contact->root_handles);
    free((void *)contact->shards);
    free(contact);
}

static struct contact *contact_with(const struct host *host, uint32_t number)
{
    uint64_t *roots = must(calloc(host->options.workers, sizeof *roots));
    for (uint32_t i = 0; i < host->options.workers; i++)
        roots[i] = host->roots[i].handle;
    size_t size = host->options.shard_count * sizeof *host->shards;
    struct contact *contact = must(malloc(sizeof *contact));
    *contact = (struct contact){
        .references = 1,
        .free = free_contact,
        .node = host->options.node,
        .number = number,
        .first_place = host->first_place,
        .worker_count = host->options.workers,
        .root_handles = roots,
        .shards = memcpy(must(malloc(size)), host->shards, size),
    };
    return contact;
}

static void give_notice(struct simulation *simulation, struct occurrence *occurrence, bool dropped)
{
    struct notice *notice = container_of(occurrence, struct notice, occurrence);
    struct host *host = simulation->online[place_node(notice->first_place)];
    if (!dropped && host && host->first_place == notice->first_place &&
        (!notice->contact ||
         roster_has(simulation->rosters[host->options.node], notice->contact->first_place)))
        trp__host_set_contact(host, notice->node, notice->contact);
    contact_release(notice->contact);
    free(notice);
}

/* Delays of single batches seldom let two exchanges over other links overtake a message. */
static uint64_t choose_latency_ns(struct simulation *simulation)
{
    if (!simulation->max_delay_ns || trp__simulation_random(simulation) % SLOW_LINK_ONE_IN)
        return 0;
    return simulation->max_delay_ns >> trp__simulation_random(simulation) % LATENCY_SHIFT_COUNT;
}

static void set_way(struct simulation *simulation, uint32_t from, uint32_t to, uint32_t contact)
{
    struct way *way = way_between(simulation, from, to);
    way->contact = contact;
    way->latency_ns = choose_latency_ns(simulation);
    if (!simulation->online[to])
        return;
    way->notice_ns = MAX(way->notice_ns, simulation->now_ns) +
                     trp__simulation_delay_ns(simulation, USUAL_NOTICE_NS);
    struct notice *notice = must(malloc(sizeof *notice));
    *notice = (struct notice){
        .occurrence = {.due_ns = way->notice_ns, .happen = give_notice},
        .first_place = simulation->online[to]->first_place,
        .node = from,
        .contact = contact ? contact_with(simulation->online[from], contact) : nullptr,
    };
    trp__simulation_plan(simulation, &notice->occurrence);
}

static bool knows(const struct simulation *simulation, uint32_t node, uint32_t other)
{
    return simulation->online[node] && simulation->online[other] &&
           roster_has(simulation->rosters[node], simulation->online[other]->first_place);
}

static void review(struct simulation *simulation, uint32_t a, uint32_t b)
{
    const struct way way = *way_between(simulation, a, b);
    bool works = a != b && knows(simulation, a, b) && knows(simulation, b, a) && !way.cut;
    if (works == (way.contact != 0))
        return;
    uint32_t contact = works ? ++simulation->contact_count : 0;
    set_way(simulation, a, b, contact);
    set_way(simulation, b, a, contact);
}

void trp__network_set_cut(struct simulation *simulation, uint32_t node, uint32_t other, bool cut)
{
    way_between(simulation, node, other)->cut = cut;
    way_between(simulation, other, node)->cut = cut;
    review(simulation, node, other);
}

void trp__network_connect(struct host *host)
{
    host->simulation->online[host->options.node] = host;
    host->simulation->rosters[host->options.node] = roster_share(host->options.roster);
    for (uint32_t node = 0; node < host->options.node_count; node++)
        review(host->simulation, host->options.node, node);
}

void trp__network_follow(struct host *host, struct roster *roster)
{
    struct roster *before = host->simulation->rosters[host->options.node];
    host->simulation->rosters[host->options.node] = roster;
    for (uint32_t node = 0; node < roster->node_count; node++) {
        if (before->members[node] == roster->members[node])
            continue;
        if (before->members[node])
            trp__host_set_contact(host, node, nullptr);
        review(host->simulation, host->options.node, node);
    }
    trp__host_set_roster(host, roster);
    trp__roster_release(before);
}

void trp__network_flush(struct host *host)
{
    struct simulation *simulation = host->simulation;
    uint64_t last_ns = simulation->now_ns;
    LIST_EACH(link, &simulation->agenda) {
        struct crossing *crossing = container_of(link, struct crossing, arrival.link);
        if (crossing->arrival.happen == arrive &&
            place_node(crossing->batch->source) == host->options.node)
            last_ns = crossing->arrival.due_ns;
    }
    simulation_advance(simulation, last_ns - MIN(last_ns, simulation->now_ns));
}

void trp__network_disconnect(struct host *host)
{
    struct simulation *simulation = host->simulation;
    if (simulation->online[host->options.node] != host)
        return;
    struct roster *roster = simulation->rosters[host->options.node];
    simulation->online[host->options.node] = nullptr;
    for (uint32_t node = 0; node < host->options.node_count; node++) {
        trp__network_set_cut(simulation, host->options.node, node, false);
        if (!roster->serial || roster->members[node])
            trp__host_set_contact(host, node, nullptr);
    }
    trp__roster_release(roster);
}

void trp__network_init(struct simulation *simulation)
{
    simulation->carrier = (struct carrier){carry, part};
    simulation->online = must(calloc(1 << PLACE_NODE_BITS, sizeof(struct host *)));
    simulation->rosters = must(calloc(1 << PLACE_NODE_BITS, sizeof(struct roster *)));
}

void trp__network_free(struct simulation *simulation)
{
    trp__table_free(&simulation->links);
    free(simulation->online);
    free(simulation->rosters);
}
