/* A notary, and all that it has told and logged. Those left open are closed after the test. */
#pragma once

#include <stdatomic.h>

#include "server.h"
#include "services/etcd/etcd.h"

#define RECORDS(...)                         \
    (struct notarial_record[]){__VA_ARGS__}, \
        sizeof((struct notarial_record[]){__VA_ARGS__}) / sizeof(struct notarial_record)

struct client {
    struct config config;
    struct log *log;
    struct notary *notary;
    trp_status open_status;
    trp_error error;

    atomic_uint snapshots, renewals, lapses, losses;
    _Atomic uint64_t until_ns, lapsed_ns;
    atomic_bool held;            /* While it is set, `changed` does not return. */
    atomic_bool may_lapse_early; /* etcd may forget its lease before `until_ns`. */
    char seen[1024];             /* The last snapshot, as "key=value key=value ". */
    char logged[4096];
};

/* `keys` are further ones under `cluster`, as in "name: a, lease_ms: 1000". Only after `client_try`
 * can `notary` be null, with `error` saying why. */
struct client *client_try(const char *urls, const char *keys);
/* Unlike client_try, which does as a starting node, it does not retry a transient error. */
struct client *client_try_once(const char *urls, const char *keys);
struct client *client_open(const char *urls, const char *keys);
struct client *client_following(const char *urls, const char *keys);
void client_close(struct client *client);
void clients_close(void);

bool client_sees(struct client *client, const char *records);
/* How many times the text is in its log. */
unsigned client_logged(struct client *client, const char *text);
/* Until it has been renewed that many more times. */
void client_await_renewals(struct client *client, unsigned count);

trp_status client_make(struct client *client, char *key, char *value);
void expect_listed(struct client *client, const char *records);
