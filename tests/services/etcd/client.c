#include "client.h"

#include <stdio.h>
#include <string.h>

#include "scheduler/base.h"
#include "services/etcd/channel.h"

static struct client clients[12];
static atomic_size_t client_count;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static void describe(struct snapshot *snapshot, char *text, size_t size)
{
    *text = '\0';
    for (size_t i = 0; i < snapshot->count; i++) {
        size_t used = strlen(text);
        snprintf(text + used, size - used, "%s=%s ", snapshot->records[i].key,
                 snapshot->records[i].value);
    }
    trp__snapshot_free(snapshot);
}

static void changed(void *context, struct snapshot snapshot)
{
    struct client *client = context;
    pthread_mutex_lock(&lock);
    describe(&snapshot, client->seen, sizeof client->seen);
    client->snapshots++;
    pthread_mutex_unlock(&lock);
    while (client->held)
        nap_ms(5);
}

static void renewed(void *context, uint64_t until_ns)
{
    struct client *client = context;
    if (until_ns <= client->until_ns || client->losses)
        trp__panic("a renewal out of order");
    client->until_ns = until_ns;
    client->renewals++;
}

static void lapsed(void *context)
{
    struct client *client = context;
    client->lapsed_ns = etcd_now_ns();
    if ((client->lapsed_ns < client->until_ns && !client->may_lapse_early) || client->losses)
        trp__panic("a lapse out of order");
    client->lapses++;
}

static void lost(void *context)
{
    ((struct client *)context)->losses++;
}

static void keep_line(void *context, trp_log_level, const char *line)
{
    struct client *client = context;
    pthread_mutex_lock(&lock);
    size_t used = strlen(client->logged);
    snprintf(client->logged + used, sizeof client->logged - used, "%s\n", line);
    pthread_mutex_unlock(&lock);
}

static struct client *create_client(const char *urls, const char *keys, unsigned attempt_count)
{
    size_t number = client_count++;
    if (number >= count_of(clients))
        trp__panic("too many clients");
    struct client *client = &clients[number];
    char yaml[2048];
    snprintf(yaml, sizeof yaml,
             "modules: [a.so]\nscenes: { map: { type: Map } }\nworkers: 1\n"
             "cluster: { etcd: '%s', %s }\n"
             "nodes: { a: { listen: '127.0.0.1:0' } }",
             urls, keys);
    client->log = trp__log_open(TRP_DEBUG, LOG_TEXT, keep_line, client);
    client->open_status =
        trp__config_load(&(trp_node_options){.text = yaml}, &client->config, &client->error);
    if (client->open_status != TRP_OK)
        return client;
    const struct etcd_config *config = &client->config.cluster.etcd;
    for (;; nap_ms(100)) {
        client->open_status = trp__etcd_open(config, client->log, &client->notary, &client->error);
        if (!is_transient_error(client->open_status) || --attempt_count == 0)
            return client;
    }
}

struct client *client_try(const char *urls, const char *keys)
{
    return create_client(urls, keys, 100);
}

struct client *client_try_once(const char *urls, const char *keys)
{
    return create_client(urls, keys, 1);
}

struct client *client_open(const char *urls, const char *keys)
{
    struct client *client = client_try(urls, keys);
    cr_assert_not_null(client->notary, "%s", client->error.text);
    return client;
}

struct client *client_following(const char *urls, const char *keys)
{
    struct client *client = client_open(urls, keys);
    client->notary->follow(client->notary, &(struct notary_events){changed, renewed, lapsed, lost},
                           client);
    cr_assert_gt(client->renewals, 0);
    EVENTUALLY(client->snapshots);
    return client;
}

void client_close(struct client *client)
{
    client->held = false;
    if (client->notary)
        client->notary->close(client->notary);
    if (client->log)
        trp__log_close(client->log);
    trp__config_free(&client->config);
    client->notary = nullptr;
    client->log = nullptr;
}

void clients_close(void)
{
    for (size_t i = 0; i < client_count; i++)
        client_close(&clients[i]);
}

bool client_sees(struct client *client, const char *records)
{
    pthread_mutex_lock(&lock);
    bool same = strcmp(client->seen, records) == 0;
    pthread_mutex_unlock(&lock);
    return same;
}

unsigned client_logged(struct client *client, const char *text)
{
    unsigned count = 0;
    pthread_mutex_lock(&lock);
    for (const char *at = client->logged; (at = strstr(at, text)); at++)
        count++;
    pthread_mutex_unlock(&lock);
    return count;
}

void client_await_renewals(struct client *client, unsigned count)
{
    unsigned wanted = client->renewals + count;
    EVENTUALLY(client->renewals >= wanted);
}

trp_status client_make(struct client *client, char *key, char *value)
{
    return client->notary->make(client->notary, RECORDS({key, value}));
}

void expect_listed(struct client *client, const char *records)
{
    struct snapshot snapshot;
    char text[sizeof client->seen];
    cr_assert_eq(client->notary->list(client->notary, &snapshot), TRP_OK);
    describe(&snapshot, text, sizeof text);
    cr_expect_str_eq(text, records, "listed \"%s\", not \"%s\"", text, records);
}
