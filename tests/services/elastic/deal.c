/* Properties of the deal, from random holdings. */
#include <criterion/criterion.h>
#include <stdio.h>

#include "runtime/roster.h"
#include "services/elastic/deal.h"
#include "services/elastic/records.h"

enum {
    SEEDS = 300,
    NODES = 12,
    POSTS = 40,
};

struct world {
    uint32_t reach[NODES]; /* 0 unless it is ready. */
    uint32_t holders[POSTS];
    uint32_t count;
    bool evens_out, is_rolling; /* The latter if the nodes differ in the count. */
};

static int by_key(const void *left, const void *right)
{
    return strcmp(((const struct notarial_record *)left)->key,
                  ((const struct notarial_record *)right)->key);
}

static void deal(const struct world *world, uint32_t count, struct post_lot *lots)
{
    struct snapshot snapshot = {calloc(NODES + POSTS, sizeof *snapshot.records), 0};
    for (uint32_t node = 0; node < NODES; node++) {
        struct notarial_record *record = &snapshot.records[snapshot.count];
        snapshot.count += world->reach[node] && asprintf(&record->key, READY_KEY, node) > 0 &&
                          asprintf(&record->value, "{\"map\":%u}", world->reach[node]) > 0;
    }
    for (uint32_t i = 0; i < world->count; i++) {
        struct notarial_record *record = &snapshot.records[snapshot.count];
        snapshot.count += world->holders[i] != NO_NODE &&
                          asprintf(&record->key, POST_KEY, "map", i) > 0 &&
                          asprintf(&record->value, "%u", world->holders[i]) > 0;
    }
    qsort(snapshot.records, snapshot.count, sizeof *snapshot.records, by_key);
    trp__deal(&snapshot, "map", world->evens_out, count, lots);
    trp__snapshot_free(&snapshot);
}

static uint32_t below(uint32_t limit)
{
    return (uint32_t)random() % limit;
}

static struct world random_world(unsigned seed)
{
    srandom(seed);
    struct world world = {
        .count = 1 + below(POSTS), .evens_out = below(4), .is_rolling = !below(3)};
    for (uint32_t node = 0; node < NODES; node++)
        if (below(2))
            world.reach[node] = world.is_rolling ? 1 + below(world.count) : world.count;
    world.reach[below(NODES)] = world.count;
    uint32_t holder_count = 1 + below(NODES);
    for (uint32_t i = 0; i < world.count; i++)
        world.holders[i] = below(5) ? below(holder_count) : NO_NODE;
    return world;
}

/* One node does what the deal asks of it. Returns false if it asks nothing of any. */
static bool let_one_act(struct world *world)
{
    struct post_lot lots[POSTS], seen[POSTS];
    deal(world, world->count, lots);
    uint32_t actors[POSTS], actor_count = 0;
    for (uint32_t i = 0; i < world->count; i++) {
        cr_assert(lots[i].heir < NODES && i < world->reach[lots[i].heir]);
        if (lots[i].holder != lots[i].heir)
            actors[actor_count++] = lots[i].holder == NO_NODE ? lots[i].heir : lots[i].holder;
    }
    if (!actor_count)
        return false;

    uint32_t node = actors[below(actor_count)], own_count = world->reach[node] ?: world->count;
    deal(world, own_count, seen);
    cr_assert(memcmp(seen, lots, own_count * sizeof *lots) == 0, "the nodes disagree");
    for (uint32_t i = 0; i < world->count; i++) {
        if (lots[i].holder == NO_NODE && lots[i].heir == node)
            world->holders[i] = node;
        else if (lots[i].holder == node && lots[i].heir != node)
            world->holders[i] = NO_NODE;
    }
    return true;
}

static uint32_t spread_of(const struct world *world)
{
    uint32_t loads[NODES] = {}, least = POSTS, most = 0;
    for (uint32_t i = 0; i < world->count; i++)
        loads[world->holders[i]]++;
    for (uint32_t node = 0; node < NODES; node++) {
        least = world->reach[node] && loads[node] < least ? loads[node] : least;
        most = loads[node] > most ? loads[node] : most;
    }
    return most - least;
}

Test(deal, all_agree_and_it_comes_to_rest_in_balance)
{
    for (unsigned seed = 1; seed <= SEEDS; seed++) {
        struct world first = random_world(seed), world = first;
        for (int acts = 0; let_one_act(&world); acts++)
            cr_assert_lt(acts, 4 * POSTS, "seed %u does not come to rest", seed);
        if (world.evens_out && !world.is_rolling)
            cr_assert_leq(spread_of(&world), 1, "seed %u", seed);
        for (uint32_t i = 0; !world.evens_out && i < world.count; i++)
            if (first.holders[i] != NO_NODE && i < world.reach[first.holders[i]])
                cr_assert_eq(world.holders[i], first.holders[i], "seed %u", seed);
    }
}
