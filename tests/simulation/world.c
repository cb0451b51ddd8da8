/* What befalls the walkers from outside, and one whole run. */
#include "world.h"

#include <stdio.h>

#include "cluster.h"
#include "group_outage.h"
#include "node_loss.h"
#include "swarm.h"

enum {
    FIRST_WALKERS = 8,
    ROUNDS = 40,
    SETTLING_MS = 15000,
    QUIET_MS = 5000, /* With SETTLING_MS, less than a call's deadline. */
    SETTLING_AFTER_FAULTS_MS = 600000,
};

static trp_status admit(Zone *, const trp_applicant *)
{
    return below(16) ? TRP_OK : TRP_DENIED;
}
TRP_ADMIT(Zone, admit);

static trp_status count_departure(Zone *, const trp_departed *)
{
    ledger.departures++;
    return TRP_OK;
}
TRP_ON(Zone, trp_departed, count_departure);

static trp_status count_arrival(Zone *, const trp_arrived *)
{
    ledger.arrivals++;
    return TRP_OK;
}
TRP_ON(Zone, trp_arrived, count_arrival);

TRP_COMPONENT(Meddler, {});

static void meddle_with(void *actor)
{
    Mind *mind = trp_get(actor, Mind);
    if (mind) {
        mind->life.gifts++;
        ledger.walkers[mind->life.index].gifts++;
    }
    if (below(512) == 0)
        trp_dispose(actor);
    else if (below(32) == 0)
        check_move(trp_move(actor, any_zone()));
}

/* It reaches into walkers whatever stage of a move they are at. */
static trp_status meddle(Meddler *meddler)
{
    Zone *self = trp_parent(meddler, Zone);
    if (ledger.winding_down) {
        trp_dispose(meddler);
        return TRP_OK;
    }
    TRP_EACH_CHILD(self, Walker, walker)
        meddle_with(walker);
    TRP_EACH_CHILD(self, Rover, rover)
        meddle_with(rover);
    return TRP_OK;
}
TRP_UPDATE(Meddler, meddle);

static trp_status open_zone(Zone *self)
{
    return trp_add(self, Meddler, nullptr);
}
TRP_AWAKE(Zone, open_zone);

static trp_status give_birth(Zone *self, const Swarm__Birth *birth)
{
    void *actor;
    trp_id id = FIRST_ID + birth->index;
    TRP_TRY(below(4) ? trp_create(self, Walker, (Walker **)&actor, .id = id)
                     : trp_create(self, Rover, (Rover **)&actor, .id = id));
    return trp_send(trp_instance_of(actor), birth);
}
TRP_HANDLER(Zone, Swarm__Birth, give_birth);

static trp_status open_post(Post *self, const Swarm__Birth *birth)
{
    self->index = birth->index;
    ledger.posts[birth->index] = trp_instance_of(self);
    return TRP_OK;
}
TRP_HANDLER(Post, Swarm__Birth, open_post);

static void add_walker(void)
{
    if (ledger.walker_count < WALKERS)
        (void)!trp_send(any_zone(), &(Swarm__Birth){.index = ledger.walker_count++});
}

TRP_ACTOR(Usurper, {});

/* Tries to take a walker's id, which must not work while that is alive, wherever it is. */
static trp_status usurp(Home *home, uint32_t index)
{
    Usurper *usurper;
    TRP_TRY(trp_create(home, Usurper, &usurper, .id = FIRST_ID + index));
    trp_ref ref = trp_ref_of(usurper);
    trp_status status = trp_register(usurper);
    if (status == TRP_OK && !ledger.stopping) {
        CHECK_EQ(ledger.walkers[index].copies, 0);
        ledger.walkers[index].usurped = true;
    }
    trp_dispose(trp_deref(ref, Usurper));
    return status;
}

/* Once all has healed, each walker can be reached if it is alive, and its id is free if not. */
static trp_status call_the_roll(void *home, void *)
{
    for (uint32_t i = 0; i < ledger.walker_count; i++) {
        bool alive = ledger.walkers[i].copies;
        if (!ledger.walkers[i].born)
            continue;
        CHECK_EQ(trp_call((trp_id)FIRST_ID + i, &(Swarm__Roll){}, nullptr),
                 alive ? TRP_OK : TRP_NOT_FOUND);
        trp_status status = usurp(home, i);
        CHECK_EQ(status, alive ? TRP_ALREADY_EXISTS : TRP_OK);
    }
    return TRP_OK;
}

static trp_status interfere(Home *self)
{
    uint32_t index = below(ledger.walker_count), choice = below(32);
    trp_id id = FIRST_ID + index;
    ledger.waits_open++;
    if (choice < 12)
        check_move(trp_move(id, any_zone()));
    else if (choice < 16)
        check_move(trp_move(ledger.walkers[index].instance, any_zone()));
    else if (choice < 22)
        add_walker();
    else if (choice < 24)
        (void)!trp_send(id, &(Swarm__Quit){});
    else if (choice < 25)
        trp_scene_dispose(any_zone());
    else if (choice < 26)
        check_move(trp_scene_drain(any_zone()));
    else if (choice < 28)
        CHECK(trp_scene_create(Zone, nullptr, .tick_hz = 500) == TRP_OK || ledger.stopping);
    else if (ledger.walkers[index].born)
        (void)!usurp(self, index);
    ledger.waits_open--;
    return TRP_OK;
}
TRP_ROUTINE(Home, interfere);

static trp_status populate(void *, void *)
{
    for (uint32_t i = 0; i < POSTS; i++)
        CHECK_OK(
            trp_call(TRP_NEW(Post, trp_scene_at(Home, i)), &(Swarm__Birth){.index = i}, nullptr));
    for (int i = 0; i < FIRST_WALKERS; i++)
        add_walker();
    return TRP_OK;
}

static trp_status stir(void *home, void *dice)
{
    trp_go((Home *)home, interfere);
    *(uint64_t *)dice = trp_random();
    return TRP_OK;
}

/* The seed's digits choose the settings, so that any few hundred seeds try them all. */
static unsigned choose(uint64_t *digits, unsigned count, const unsigned *choices)
{
    unsigned choice = choices[*digits % count];
    *digits /= count;
    return choice;
}
#define CHOOSE(digits, ...) \
    choose(digits, sizeof((unsigned[]){__VA_ARGS__}) / sizeof(unsigned), (unsigned[]){__VA_ARGS__})

static void configure(uint64_t seed, unsigned node_count, bool is_elastic, unsigned *delay_ms)
{
    uint64_t digits = seed;
    unsigned workers = node_count > 4 ? CHOOSE(&digits, 1, 2) : CHOOSE(&digits, 3, 1, 2, 5);
    *delay_ms = CHOOSE(&digits, 2, 0, 20, 200);
    unsigned cache = CHOOSE(&digits, 1, 4, 1000);
    unsigned backlog = CHOOSE(&digits, 1 << 20, 2048);
    unsigned shards = CHOOSE(&digits, 1, 4) * node_count;
    char text[512];
    snprintf(text, sizeof text,
             "workers: %u\n"
             "location: { shards: %u, cache: %u }\n"
             "limits: { backlog_bytes: %u, window_bytes: 65536 }\n"
             "log: { level: warning }\n"
             "scenes:\n"
             "  home: { type: Home, count: %d%s }\n"
             "  zone: { type: Zone, count: %u, tick_hz: 500 }\n"
             "  listener: { type: Listener, count: %u, tick_hz: 0 }\n",
             workers, shards, cache, backlog, POSTS, node_count > 1 ? ", node: n0" : "",
             node_count + 3, is_elastic ? 1 : node_count * workers);
    ledger = (struct ledger){.is_prompt = *delay_ms <= (node_count > 1 ? 0 : 2)};
    cluster_start(text, node_count, is_elastic, (trp_simulation){seed, *delay_ms});
}

/* Over slow links, a walker may need longer than SETTLING_MS for the moves in its backlog. */
static void wait_until_moves_end(void)
{
    uint64_t departure_count;
    do {
        departure_count = ledger.departures;
        trp_node_advance(test_node, QUIET_MS);
    } while (ledger.departures != departure_count);
}

void world_run(uint64_t seed, unsigned node_count, bool is_elastic)
{
    unsigned delay_ms;
    configure(seed, node_count, is_elastic, &delay_ms);
    bool has_faults = node_count > 1 && seed % 5 < 3;
    CHECK_OK(trp_node_run(test_node, "home.0", populate, nullptr));
    for (int i = 0; i < ROUNDS; i++) {
        uint64_t dice;
        trp_reload_report report;
        CHECK_OK(trp_node_run(test_node, "home.0", stir, &dice));
        if (dice % 32 == 0)
            CHECK_OK(trp_node_reload(cluster_node(dice / 32), nullptr, &report));
        else if (has_faults && dice % 32 < 8)
            cluster_befall(dice / 32);
        else if (is_elastic && !has_faults && dice % 32 < 3)
            cluster_renew(dice / 32);
        trp_node_advance(test_node, 1 + delay_ms / 16);
    }
    /* Some runs stop in mid-flight instead, which must leave nothing behind. */
    if (seed % 7) {
        ledger.winding_down = true;
        cluster_heal();
        trp_node_advance(test_node, ledger.lossy ? SETTLING_AFTER_FAULTS_MS : SETTLING_MS);
        wait_until_moves_end();
        ledger_audit();
        CHECK_OK(trp_node_run(test_node, "home.0", call_the_roll, nullptr));
        if (node_count > 1 && !is_elastic && seed % 11 < 4)
            group_outage_run(seed, node_count);
        if (node_count > 1)
            node_loss_run(node_count);
    }
    ledger.stopping = true;
    cluster_stop();
    for (uint32_t i = 0; i < ledger.walker_count; i++)
        CHECK(ledger.walkers[i].ended || !ledger.walkers[i].born || ledger.lossy);
    CHECK_EQ(log_count(""), 0);
    group_outage_check_log();
}
