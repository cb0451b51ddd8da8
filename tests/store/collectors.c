#include "collectors.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include <troupe/client.h>

#include "fleet.h"
#include "world.troupe.h"

enum {
    COLLECTORS = 4,
    IN_FLIGHT = 2,
    PAUSE_MS = 100,
    /* Longer than AWAIT waits, so that a call that the nodes never answer fails the test. */
    PATIENCE_MS = 200000,
};

struct collector {
    char name[16];
    bool registered;
    unsigned visits[FLEET_NODES];
    uint64_t next_visit_ms;
    int64_t asked, confirmed;
    int64_t latest_confirmed; /* The value of `asked` for the latest coin that was confirmed. */
};

/* One connection. */
struct visit {
    struct collector *collector;
    trp_connection *connection;
    int node; /* Of the gate. */
    bool barging, closing;
};

/* A call's tag: what had been confirmed, and asked for, when it was made. */
#define TAG_OF(collector) ((uint64_t)(collector)->confirmed << 32 | (uint64_t)(collector)->asked)
#define CONFIRMED_BEFORE(outcome) ((int64_t)((outcome)->tag >> 32))
#define ASKED_WITH(outcome) ((int64_t)(uint32_t)(outcome)->tag)

static trp_client *client;
static struct collector collectors[COLLECTORS];
static unsigned still_barging, barged_in;
static int avoided = NOBODY;

/* The first collector, while it looks for a map on a certain node, and then stays on it. */
static struct {
    int node;
    bool has_arrived;
    unsigned journeys; /* Transfers and looks that are under way. */
} settler = {.node = NOBODY};

uint64_t collectors_now_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * UINT64_C(1000) + now.tv_nsec / 1000000;
}

static void stop_barging(struct visit *visit, bool got_in)
{
    still_barging -= visit->barging;
    barged_in += visit->barging && got_in;
    visit->barging = false;
}

static void closed(void *context, const trp_outcome *outcome)
{
    struct visit *visit = context;
    stop_barging(visit, false);
    visit->collector->visits[visit->node]--;
    visit->collector->next_visit_ms = collectors_now_ms() + PAUSE_MS;
    free(visit);
}

static bool goes_on(struct visit *visit, trp_status status)
{
    if (status != TRP_OK && !visit->closing) {
        visit->closing = true;
        trp_connection_close(visit->connection);
    }
    return !visit->closing;
}

static void transferred(void *context, const trp_outcome *outcome, const World__Transferred *reply)
{
    const struct visit *visit = context;
    settler.journeys -= visit->collector == collectors;
}

static void transfer(struct visit *visit)
{
    if (trp_connection_call(visit->connection, transferred, 0,
                            &(World__Transfer){.map = random() % FLEET_MAPS}) == TRP_OK)
        settler.journeys += visit->collector == collectors;
}

static void looked(void *context, const trp_outcome *outcome, const World__View *view)
{
    settler.journeys--;
    if (view && strcmp(view->node, fleet_name(settler.node)) == 0)
        settler.has_arrived = true;
    else if (view)
        transfer(context);
}

static void roam(struct visit *visit)
{
    if (visit->collector != collectors || settler.node == NOBODY) {
        if (random() % 8 == 0)
            transfer(visit);
    } else if (!settler.has_arrived && !settler.journeys) {
        settler.journeys +=
            trp_connection_call(visit->connection, looked, 0, &(World__Look){}) == TRP_OK;
    }
}

static void collect(struct visit *visit);

static void collected(void *context, const trp_outcome *outcome, const World__Purse *purse)
{
    struct visit *visit = context;
    struct collector *collector = visit->collector;
    if (purse) {
        CHECK(purse->coins > CONFIRMED_BEFORE(outcome) && purse->coins <= collector->asked);
        if (purse->coins > collector->confirmed) {
            collector->confirmed = purse->coins;
            if (visit->node != avoided)
                collector->latest_confirmed = ASKED_WITH(outcome);
        }
    }
    if (!goes_on(visit, outcome->status))
        return;
    roam(visit);
    collect(visit);
}

static void collect(struct visit *visit)
{
    visit->collector->asked++;
    goes_on(visit, trp_connection_call(visit->connection, collected, TAG_OF(visit->collector),
                                       &(World__Collect){.coins = 1}));
}

static void welcomed(void *context, const trp_outcome *outcome, const World__Welcome *welcome)
{
    struct visit *visit = context;
    CHECK(outcome->status != TRP_DENIED && outcome->status != TRP_NOT_FOUND);
    CHECK(!welcome || (welcome->coins >= CONFIRMED_BEFORE(outcome) &&
                       welcome->coins <= visit->collector->asked));
    stop_barging(visit, welcome);
    for (int i = 0; i < IN_FLIGHT && goes_on(visit, outcome->status); i++)
        collect(visit);
}

static void log_in(struct visit *visit)
{
    World__Login login = {.name = visit->collector->name, .password = "secret"};
    goes_on(visit,
            trp_connection_call(visit->connection, welcomed, TAG_OF(visit->collector), &login));
}

static void registered(void *context, const trp_outcome *outcome, const World__Registered *reply)
{
    struct visit *visit = context;
    if (!goes_on(visit, outcome->status == TRP_ALREADY_EXISTS ? TRP_OK : outcome->status))
        return;
    visit->collector->registered = true;
    log_in(visit);
}

static void pay_visit(struct collector *collector, int node, bool barging)
{
    struct visit *visit = malloc(sizeof *visit);
    *visit = (struct visit){collector, .node = node, .barging = barging};
    trp_error error;
    CHECK_OK(trp_client_connect(client, fleet_gate(node),
                                &(trp_connection_options){.context = visit, .on_close = closed},
                                &visit->connection, &error));
    collector->visits[node]++;
    still_barging += barging;
    World__Register request = {.name = collector->name, .password = "secret"};
    if (collector->registered)
        log_in(visit);
    else
        goes_on(visit, trp_connection_call(visit->connection, registered, 0, &request));
}

static bool is_visiting(const struct collector *collector)
{
    for (int node = 0; node < FLEET_NODES; node++)
        if (node != avoided && collector->visits[node])
            return true;
    return false;
}

void collectors_poll(void)
{
    for (struct collector *each = collectors; each < collectors + COLLECTORS; each++) {
        int node = (int)(random() % FLEET_NODES);
        if (node != avoided && !is_visiting(each) && collectors_now_ms() >= each->next_visit_ms)
            pay_visit(each, node, false);
    }
    trp_client_poll(client, 5);
}

void collectors_run_for(unsigned duration_ms)
{
    for (uint64_t until_ms = collectors_now_ms() + duration_ms; collectors_now_ms() < until_ms;)
        collectors_poll();
}

void collectors_await_progress(void)
{
    int64_t asked[COLLECTORS];
    for (int i = 0; i < COLLECTORS; i++)
        asked[i] = collectors[i].asked;
    for (int i = 0; i < COLLECTORS; i++)
        COLLECT_UNTIL(collectors[i].latest_confirmed > asked[i]);
}

void collectors_settle_on(int node)
{
    settler.node = node;
    settler.has_arrived = false;
    COLLECT_UNTIL(settler.has_arrived);
}

void collectors_avoid(int node)
{
    avoided = node;
    if (node == NOBODY)
        settler.node = NOBODY;
}

unsigned collectors_barge_in(int node)
{
    barged_in = 0;
    for (int i = 0; i < COLLECTORS; i++)
        pay_visit(&collectors[i], node, true);
    COLLECT_UNTIL(still_barging == 0);
    return barged_in;
}

int64_t collectors_coins(void)
{
    int64_t coins = 0;
    for (int i = 0; i < COLLECTORS; i++)
        coins += collectors[i].confirmed;
    return coins;
}

void collectors_open(void)
{
    trp_error error;
    CHECK_OK(trp_client_create(&(trp_client_options){.timeout_ms = PATIENCE_MS}, &client, &error));
    for (int i = 0; i < COLLECTORS; i++)
        snprintf(collectors[i].name, sizeof collectors[i].name, "player%d", i);
}

void collectors_close(void)
{
    trp_client_destroy(client);
}
