#include "services/elastic/simulated_notary.h"

#include <string.h>
#include <xxhash.h>

constexpr uint64_t USUAL_NEWS_NS = NS_PER_MS;

struct leased_record {
    struct notarial_record record;
    const struct client *owner;
};

struct counter {
    uint64_t key, value;
};

struct archive {
    struct simulation *simulation;
    struct leased_record *records; /* In order of key. */
    size_t count;
    uint64_t revision;
    struct table counters;
    struct link clients;
    uint32_t open_count;
};

struct client {
    struct notary notary;
    struct link link;
    struct archive *archive;
    uint64_t lease_ns;
    const struct notary_events *events; /* Null unless it is following. */
    void *context;
    bool cut, lapsed, lost;
    struct occurrence news, expiry;
};

static struct client *client_of(struct notary *notary)
{
    return container_of(notary, struct client, notary);
}

static void plan_after(struct client *client, struct occurrence *occurrence, uint64_t delay_ns)
{
    occurrence->due_ns = client->archive->simulation->now_ns + delay_ns;
    trp__simulation_plan(client->archive->simulation, occurrence);
}

static void send_news(struct client *client)
{
    if (client->events && list_empty(&client->news.link))
        plan_after(client, &client->news,
                   trp__simulation_delay_ns(client->archive->simulation, USUAL_NEWS_NS));
}

static void announce(struct archive *archive)
{
    LIST_EACH(link, &archive->clients)
        send_news(container_of(link, struct client, link));
}

/* Records */

/* Where the key is, or would go. */
static size_t position_of(const struct archive *archive, const char *key, bool *found)
{
    size_t i = 0;
    while (i < archive->count && strcmp(archive->records[i].record.key, key) < 0)
        i++;
    *found = i < archive->count && strcmp(archive->records[i].record.key, key) == 0;
    return i;
}

static struct notarial_record copy_of(const struct notarial_record *record, uint64_t term)
{
    return (struct notarial_record){must(strdup(record->key)), must(strdup(record->value)), term};
}

static void erase(struct archive *archive, size_t index)
{
    struct leased_record *erased = &archive->records[index];
    free(erased->record.key);
    free(erased->record.value);
    memmove(erased, erased + 1, (--archive->count - index) * sizeof *erased);
    announce(archive);
}

static void revoke_lease(struct client *client)
{
    client->lost = true;
    for (size_t i = client->archive->count; i--;)
        if (client->archive->records[i].owner == client)
            erase(client->archive, i);
}

static trp_status reach(const struct client *client)
{
    return client->cut || client->lost ? TRP_UNREACHABLE : TRP_OK;
}

static trp_status list_records(struct notary *notary, struct snapshot *snapshot)
{
    const struct archive *archive = client_of(notary)->archive;
    TRP_TRY(reach(client_of(notary)));
    *snapshot = (struct snapshot){must(calloc(archive->count + 1, sizeof *snapshot->records)),
                                  archive->count};
    for (size_t i = 0; i < archive->count; i++)
        snapshot->records[i] =
            copy_of(&archive->records[i].record, archive->records[i].record.term);
    return TRP_OK;
}

static trp_status make_records(struct notary *notary, const struct notarial_record *records,
                               size_t count)
{
    struct archive *archive = client_of(notary)->archive;
    TRP_TRY(reach(client_of(notary)));
    bool found = false;
    for (size_t i = 0; i < count && !found; i++)
        position_of(archive, records[i].key, &found);
    if (found)
        return TRP_ALREADY_EXISTS;
    archive->revision++;
    archive->records =
        must(reallocarray(archive->records, archive->count + count, sizeof *archive->records));
    for (size_t i = 0; i < count; i++) {
        size_t index = position_of(archive, records[i].key, &found);
        struct leased_record *made = &archive->records[index];
        memmove(made + 1, made, (archive->count++ - index) * sizeof *made);
        *made = (struct leased_record){copy_of(&records[i], archive->revision), client_of(notary)};
    }
    announce(archive);
    return TRP_OK;
}

static trp_status remove_records(struct notary *notary, const struct notarial_record *records,
                                 size_t count)
{
    struct archive *archive = client_of(notary)->archive;
    TRP_TRY(reach(client_of(notary)));
    for (size_t i = 0; i < count; i++) {
        bool found;
        size_t index = position_of(archive, records[i].key, &found);
        if (found && archive->records[index].record.term == records[i].term)
            erase(archive, index);
    }
    return TRP_OK;
}

static trp_status advance_counter(struct notary *notary, const char *name, uint64_t *value)
{
    struct table *counters = &client_of(notary)->archive->counters;
    TRP_TRY(reach(client_of(notary)));
    uint64_t key = XXH3_64bits(name, strlen(name)) | 1;
    struct counter *counter = table_find(counters, key, sizeof *counter)
                                  ?: trp__table_add(counters, key, sizeof *counter);
    *value = ++counter->value;
    return TRP_OK;
}

/* Events. No occurrence is dropped, since the last notary closes before its simulation ends. */

static void deliver_news(struct simulation *, struct occurrence *news, bool)
{
    struct client *client = container_of(news, struct client, news);
    struct snapshot snapshot;
    if (client->events && list_records(&client->notary, &snapshot) == TRP_OK)
        client->events->changed(client->context, snapshot);
}

static bool has_connected_client(const struct archive *archive)
{
    LIST_EACH(link, &archive->clients)
        if (reach(container_of(link, struct client, link)) == TRP_OK)
            return true;
    return false;
}

/* As with etcd, it takes another node to delete the records of one whose lease has expired. */
static void expire(struct simulation *, struct occurrence *expiry, bool)
{
    struct client *client = container_of(expiry, struct client, expiry);
    bool was_lapsed = client->lapsed;
    if (was_lapsed && has_connected_client(client->archive))
        revoke_lease(client);
    else
        plan_after(client, expiry, client->lease_ns / 5);
    client->lapsed = true;
    if (client->events && (client->lost || !was_lapsed))
        (client->lost ? client->events->lost : client->events->lapsed)(client->context);
}

void trp__simulated_notary_set_cut(struct notary *notary, bool cut)
{
    struct client *client = client_of(notary);
    if (client->cut == cut || client->lost)
        return;
    client->cut = cut;
    if (cut) {
        plan_after(client, &client->expiry, client->lease_ns);
        return;
    }
    list_remove(&client->expiry.link);
    if (client->lapsed && client->events)
        client->events->renewed(client->context, NEVER);
    client->lapsed = false;
    send_news(client);
}

static void follow(struct notary *notary, const struct notary_events *events, void *context)
{
    struct client *client = client_of(notary);
    client->events = events;
    client->context = context;
    events->renewed(context, NEVER);
    send_news(client);
}

static void free_archive(struct archive *archive)
{
    while (archive->count)
        erase(archive, archive->count - 1);
    LIST_EACH(link, &archive->clients) {
        struct client *client = container_of(link, struct client, link);
        list_remove(&client->news.link);
        list_remove(&client->expiry.link);
        free(client);
    }
    trp__table_free(&archive->counters);
    free(archive->records);
    free(archive);
}

static void revoke_if_connected(struct notary *notary)
{
    if (!client_of(notary)->cut)
        revoke_lease(client_of(notary));
}

static void close_notary(struct notary *notary)
{
    struct client *client = client_of(notary);
    client->events = nullptr;
    revoke_if_connected(notary);
    if (--client->archive->open_count == 0)
        free_archive(client->archive);
}

struct notary *trp__simulated_notary_open(struct simulation *simulation, struct notary *beside,
                                          uint32_t lease_ms)
{
    struct archive *archive =
        beside ? client_of(beside)->archive : must(calloc(1, sizeof *archive));
    if (!beside)
        list_init(&archive->clients);
    archive->simulation = simulation;
    archive->open_count++;
    struct client *client = must(malloc(sizeof *client));
    *client = (struct client){
        .notary = {list_records, make_records, remove_records, advance_counter, follow,
                   revoke_if_connected, close_notary, lease_ms + lease_ms / 5},
        .archive = archive,
        .lease_ns = ns_from_ms(lease_ms),
        .news.happen = deliver_news,
        .expiry.happen = expire,
    };
    list_init(&client->news.link);
    list_init(&client->expiry.link);
    list_append(&archive->clients, &client->link);
    return &client->notary;
}
