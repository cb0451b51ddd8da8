#include <string.h>

#include "client.h"
#include "relay.h"
#include "scheduler/base.h"
#include "scheduler/thread.h"
#include "services/etcd/records.h"
#include "support/seed.h"

TestSuite(calls, .init = set_up, .fini = tear_down, .timeout = 120);

/* 0 if there is no such record. */
static uint64_t term_of(struct notary *notary, const char *key)
{
    struct snapshot snapshot;
    uint64_t term = 0;
    cr_assert_eq(notary->list(notary, &snapshot), TRP_OK);
    for (size_t i = 0; i < snapshot.count; i++)
        if (strcmp(snapshot.records[i].key, key) == 0)
            term = snapshot.records[i].term;
    trp__snapshot_free(&snapshot);
    return term;
}

static uint64_t next_count(struct client *client, const char *counter)
{
    uint64_t value;
    cr_assert_eq(client->notary->count(client->notary, counter, &value), TRP_OK);
    return value;
}

Test(calls, records_are_made_together_and_removed_by_term)
{
    server_start("");
    /* It would refuse every request. */
    setenv("http_proxy", relay_start(), 1);
    relay_set(RELAY_CUT);
    struct client *client = client_open(server_url(), "");
    struct notary *notary = client->notary;
    expect_listed(client, "");
    cr_expect_eq(notary->make(notary, RECORDS({"b", "\"é\n\xff"}, {"a/1", ""})), TRP_OK);
    cr_expect_eq(notary->make(notary, RECORDS({"c", "3"}, {"b", "2"})), TRP_ALREADY_EXISTS);
    expect_listed(client, "a/1= b=\"é\n\xff ");

    uint64_t term = term_of(notary, "b");
    cr_expect_eq(notary->remove(notary, RECORDS({"a/1", .term = term + 1}, {"b", .term = term},
                                                {"none", .term = term})),
                 TRP_OK);
    cr_expect_eq(client_make(client, "b", "again"), TRP_OK);
    cr_expect_gt(term_of(notary, "b"), term);
    cr_expect_eq(notary->remove(notary, RECORDS({"b", .term = term})), TRP_OK);
    cr_expect(notary->make(notary, nullptr, 0) == TRP_OK &&
              notary->remove(notary, nullptr, 0) == TRP_OK);
    expect_listed(client, "a/1= b=again ");
    relay_stop();
}

Test(calls, the_most_records_fit_in_one_call)
{
    server_start("");
    struct client *client = client_open(server_url(), "");
    struct notary *notary = client->notary;
    char keys[MAX_RECORDS_AT_ONCE + 1][8];
    struct notarial_record records[count_of(keys)];
    for (unsigned i = 0; i < count_of(keys); i++) {
        snprintf(keys[i], sizeof keys[i], "%02u", i);
        records[i] = (struct notarial_record){keys[i], keys[i]};
    }
    cr_expect_eq(notary->make(notary, records, count_of(records)), TRP_TOO_LARGE);
    cr_expect_eq(notary->remove(notary, records, count_of(records)), TRP_TOO_LARGE);
    cr_expect_eq(notary->make(notary, records, MAX_RECORDS_AT_ONCE), TRP_OK);
    struct snapshot all;
    cr_assert_eq(notary->list(notary, &all), TRP_OK);
    cr_expect_eq(all.count, MAX_RECORDS_AT_ONCE);
    cr_expect_eq(notary->remove(notary, all.records, all.count), TRP_OK);
    trp__snapshot_free(&all);
    expect_listed(client, "");
}

Test(calls, records_end_with_their_maker_and_counters_with_nobody)
{
    server_start("");
    struct client *maker = client_open(server_url(), ""), *peer = client_open(server_url(), "");
    struct client *stranger = client_open(server_url(), "name: troupe0");
    cr_expect_eq(client_make(maker, "a", "1"), TRP_OK);
    cr_expect_eq(client_make(peer, "b", "2"), TRP_OK);
    cr_expect_eq(client_make(stranger, "a", "3"), TRP_OK);
    cr_expect_eq(next_count(maker, "a"), 1);
    expect_listed(peer, "a=1 b=2 ");
    client_close(maker);
    expect_listed(peer, "b=2 ");
    expect_listed(stranger, "a=3 ");
    cr_expect_eq(next_count(peer, "a"), 2);
    cr_expect_eq(next_count(peer, "b"), 1);
    cr_expect_eq(next_count(stranger, "a"), 1);
}

Test(calls, a_write_whose_answer_is_lost_is_not_repeated)
{
    server_start("");
    char urls[128];
    snprintf(urls, sizeof urls, "%s,%s", relay_start(), server_url());
    struct gateway gateway;
    struct etcd_config config = {.urls.value = urls};
    struct etcd_reply reply;
    cr_assert_eq(trp__gateway_init(&gateway, &config, &reply.reason), TRP_OK);
    relay_set(RELAY_DEAF);
    cr_expect_eq(trp__etcd_call(&gateway, trp__records_count("troupe", "a"), NEVER, &reply),
                 TRP_UNREACHABLE);
    cr_expect_eq(next_count(client_open(server_url(), ""), "a"), 2);

    /* A write that never left is another matter. */
    relay_stop();
    gateway.preferred = 0;
    cr_expect_eq(trp__etcd_call(&gateway, trp__records_count("troupe", "a"), NEVER, &reply),
                 TRP_OK);
    json_decref(reply.json);
    trp__gateway_free(&gateway);
}

enum {
    RACERS = 4,
    ROUNDS = 12,
    KEYS = 24,
};

struct racer {
    struct notary *notary;
    pthread_t thread;
    unsigned wants[ROUNDS][2];
    trp_status made[ROUNDS];
    uint64_t counts[ROUNDS];
};

static void *race(void *argument)
{
    struct racer *racer = argument;
    for (int i = 0; i < ROUNDS; i++) {
        char first[] = {'a' + racer->wants[i][0], 0}, second[] = {'a' + racer->wants[i][1], 0};
        racer->made[i] = racer->notary->make(racer->notary, RECORDS({first, ""}, {second, ""}));
        racer->notary->count(racer->notary, "laps", &racer->counts[i]);
    }
    return nullptr;
}

/* The racers ask for overlapping pairs of keys, two through each notary. */
Test(calls, a_race_gives_no_key_and_no_count_twice)
{
    seed_random();
    server_start("");
    struct client *sides[] = {client_following(server_url(), ""), client_open(server_url(), "")};
    struct racer racers[RACERS] = {};
    for (struct racer *racer = racers; racer < racers + RACERS; racer++) {
        racer->notary = sides[(racer - racers) % 2]->notary;
        for (int i = 0; i < ROUNDS; i++) {
            racer->wants[i][0] = random() % KEYS;
            racer->wants[i][1] = (racer->wants[i][0] + 1 + random() % (KEYS - 1)) % KEYS;
        }
        racer->thread = trp__thread_start("racer", ANY_CPU, race, racer);
    }

    unsigned owners[KEYS] = {}, counted[RACERS * ROUNDS + 1] = {};
    for (struct racer *racer = racers; racer < racers + RACERS; racer++) {
        pthread_join(racer->thread, nullptr);
        for (int i = 0; i < ROUNDS; i++) {
            cr_expect(racer->made[i] == TRP_OK || racer->made[i] == TRP_ALREADY_EXISTS);
            owners[racer->wants[i][0]] += racer->made[i] == TRP_OK;
            owners[racer->wants[i][1]] += racer->made[i] == TRP_OK;
            cr_assert(racer->counts[i] >= 1 && racer->counts[i] < count_of(counted));
            cr_expect_eq(++counted[racer->counts[i]], 1);
        }
    }
    char won[4 * KEYS] = "", *end = won;
    for (int key = 0; key < KEYS; key++) {
        cr_expect_leq(owners[key], 1);
        if (owners[key])
            end += sprintf(end, "%c= ", 'a' + key);
    }
    cr_expect_str_not_empty(won);
    expect_listed(sides[1], won);
    EVENTUALLY(client_sees(sides[0], won));
}
