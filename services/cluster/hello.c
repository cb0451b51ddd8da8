/* What a node says of itself to another, and whether two nodes can work together. */
#include "services/cluster/links.h"
#include "services/cluster/translate.h"

enum {
    IS_BIG_ENDIAN = BYTE_ORDER == BIG_ENDIAN
};

/* Addresses are left out, since each node may have its own way to another. */
static uint64_t hash_layout(const struct cluster *cluster)
{
    const struct plan *plan = cluster->plan;
    uint64_t hash = plan->config.location_shards;
    for (uint32_t i = 0; plan->roster && i < plan->config.location_shards; i++)
        hash = XXH3_64bits_withSeed(&plan->roster->shards[i].node, sizeof(uint32_t), hash);
    for (uint32_t i = 0; plan->roster && i < cluster->size; i++) {
        const char *name = cluster->config->nodes[i].name;
        hash = XXH3_64bits_withSeed(name, strlen(name), hash);
    }
    /* Nodes that differed in this would each keep a part of the world in a store of their own. */
    const struct store_config *store = &plan->config.store;
    return hash + (store->url.value ? 0 : store->node + 1);
}

/* This node's messages. They are copied, since a reload frees the registry. */

void trp__hello_free_messages(struct cluster *cluster)
{
    for (size_t i = 0; i < cluster->message_count; i++) {
        free(cluster->messages[i]->name);
        free(cluster->messages[i]);
    }
    free(cluster->messages);
    cluster->messages = nullptr;
    cluster->message_count = 0;
}

void trp__cluster_announce(struct cluster *cluster, const struct registry *registry)
{
    pthread_mutex_lock(&cluster->lock);
    trp__hello_free_messages(cluster);
    cluster->messages = must(calloc(registry->messages.count, sizeof(Troupe__Link__Message *)));
    for (uint32_t opcode = 0; opcode <= UINT16_MAX; opcode++) {
        const trp_message_type *type = registry_message(registry, (uint16_t)opcode);
        if (!type)
            continue;
        Troupe__Link__Message *message = must(malloc(sizeof *message));
        troupe__link__message__init(message);
        message->opcode = opcode;
        message->name = must(strdup(type->descriptor->name));
        message->layout = type->layout;
        cluster->messages[cluster->message_count++] = message;
    }
    pthread_mutex_unlock(&cluster->lock);
}

/* Sending */

void trp__hello_send(struct cluster *cluster, struct stream *stream)
{
    const struct host *host = cluster->host;
    const struct plan *plan = cluster->plan;
    Troupe__Link__Hello hello = TROUPE__LINK__HELLO__INIT;
    hello.protocol = LINK_PROTOCOL;
    hello.pointer_bytes = sizeof(void *);
    hello.big_endian = IS_BIG_ENDIAN;
    hello.name = (char *)cluster->name;
    hello.first_place = host->first_place;
    hello.layout = hash_layout(cluster);
    hello.port = (uint32_t)strtoul(strrchr(cluster->address, ':') + 1, nullptr, 10);

    hello.root_handles = must(calloc(host->options.workers, sizeof *hello.root_handles));
    for (; hello.n_root_handles < host->options.workers; hello.n_root_handles++)
        hello.root_handles[hello.n_root_handles] = host->roots[hello.n_root_handles].handle;

    Troupe__Link__Shard *shards = must(calloc(plan->own_shard_count + 1, sizeof *shards));
    hello.shards = must(calloc(plan->own_shard_count + 1, sizeof(Troupe__Link__Shard *)));
    for (uint32_t i = 0; i < plan->own_shard_count; i++) {
        troupe__link__shard__init(hello.shards[hello.n_shards++] = &shards[i]);
        shards[i].place = host->shards[plan->scenes[i].index].place;
        shards[i].handle = host->shards[plan->scenes[i].index].handle;
    }

    pthread_mutex_lock(&cluster->lock);
    hello.messages = cluster->messages;
    hello.n_messages = cluster->message_count;
    struct frame frame = {.opcode = LINK_HELLO,
                          .body_size = (uint32_t)troupe__link__hello__get_packed_size(&hello)};
    troupe__link__hello__pack(&hello, trp__frame_write(stream, &frame));
    pthread_mutex_unlock(&cluster->lock);
    free(hello.root_handles);
    free(hello.shards);
    free(shards);
}

/* Judging. A name may be quoted, since its node has proved that it knows the secret. */

/* Both lists are in order of opcode. */
static trp_status compare_messages(const struct cluster *cluster, const Troupe__Link__Hello *hello,
                                   const char *self, trp_error *error)
{
    for (size_t here = 0, there = 0; here < cluster->message_count && there < hello->n_messages;) {
        const Troupe__Link__Message *own = cluster->messages[here], *other = hello->messages[there];
        if (own->opcode == other->opcode && strcmp(own->name, other->name) != 0)
            return trp__fail(error, TRP_DENIED, "opcode %u is %s on node %s, but %s on node %s",
                             own->opcode, own->name, self, other->name, hello->name);
        here += own->opcode <= other->opcode;
        there += other->opcode <= own->opcode;
    }
    return TRP_OK;
}

static bool has_scene_for(const struct cluster *cluster, uint32_t node, uint32_t shard)
{
    return !cluster->plan->roster || cluster->plan->roster->shards[shard].node == node;
}

static bool is_whole(const struct cluster *cluster, const Troupe__Link__Hello *hello)
{
    uint32_t node = place_node(hello->first_place);
    size_t shard_count = 0;
    for (uint32_t i = 0; i < cluster->plan->config.location_shards; i++)
        shard_count += has_scene_for(cluster, node, i);
    return node < cluster->size &&
           (!cluster->plan->roster ||
            strcmp(cluster->config->nodes[node].name, hello->name) == 0) &&
           hello->n_root_handles > 0 && hello->n_root_handles <= MAX_WORKERS &&
           hello->n_shards == shard_count;
}

static trp_status judge(struct cluster *cluster, const Troupe__Link__Hello *hello, trp_error *error)
{
    const char *self = cluster->name;
    if (hello->protocol != LINK_PROTOCOL)
        return trp__fail(error, TRP_DENIED,
                         "node %s has version %d of the link protocol, but node %s has version %u",
                         self, LINK_PROTOCOL, hello->name, hello->protocol);
    if (hello->pointer_bytes != sizeof(void *) || !hello->big_endian != !IS_BIG_ENDIAN)
        return trp__fail(error, TRP_DENIED, "nodes %s and %s differ in pointer size or byte order",
                         self, hello->name);
    if (hello->layout != hash_layout(cluster))
        return trp__fail(
            error, TRP_DENIED,
            "nodes %s and %s differ in the list of nodes or the layout of shards, or "
            "in where the store is; `nodes`, `location` and `store.node` must name the "
            "same, in the same order, and all or none have `store.url`",
            self, hello->name);
    if (!is_whole(cluster, hello))
        return trp__fail(error, TRP_DENIED, "the Hello of node %s is malformed", hello->name);
    pthread_mutex_lock(&cluster->lock);
    trp_status status = compare_messages(cluster, hello, self, error);
    pthread_mutex_unlock(&cluster->lock);
    return status;
}

/* The bond that a Hello describes */

static void free_bond(struct contact *contact)
{
    struct bond *bond = bond_of(contact);
    trp__table_free(&bond->layouts);
    free((void *)contact->root_handles);
    free((void *)contact->shards);
    free(bond->has_lane);
    free(bond->lanes_by_worker);
    free(bond);
}

static struct bond *make_bond(struct cluster *cluster, const Troupe__Link__Hello *hello)
{
    const struct plan *plan = cluster->plan;
    uint32_t node = place_node(hello->first_place);
    trp_instance *shards = must(calloc(plan->config.location_shards, sizeof *shards));
    for (uint32_t i = 0, told = 0; i < plan->config.location_shards; i++) {
        if (!has_scene_for(cluster, node, i))
            continue;
        shards[i] = (trp_instance){hello->shards[told]->place, hello->shards[told]->handle};
        told++;
    }
    size_t roots_size = hello->n_root_handles * sizeof *hello->root_handles;
    struct bond *bond = must(malloc(sizeof *bond));
    *bond = (struct bond){
        .contact.references = 1,
        .contact.free = free_bond,
        .contact.node = node,
        .contact.first_place = hello->first_place,
        .contact.worker_count = (uint32_t)hello->n_root_handles,
        .contact.root_handles = memcpy(must(malloc(roots_size)), hello->root_handles, roots_size),
        .contact.shards = shards,
        .cluster = cluster,
        .lanes_by_worker = must(calloc(plan->config.workers, sizeof(struct lanes *))),
        .has_lane = must(calloc(hello->n_root_handles, sizeof(bool))),
    };
    for (size_t i = 0; i < hello->n_messages; i++)
        trp__layouts_add(&bond->layouts, (uint16_t)hello->messages[i]->opcode,
                         hello->messages[i]->layout);
    return bond;
}

trp_status trp__hello_read(struct cluster *cluster, const struct frame *frame, struct bond **bond,
                           uint16_t *port, trp_error *error)
{
    Troupe__Link__Hello *hello =
        troupe__link__hello__unpack(nullptr, frame->body_size, frame->body);
    if (!hello)
        return trp__fail(error, TRP_DENIED, "a Hello is malformed");
    trp_status status = judge(cluster, hello, error);
    if (status == TRP_OK)
        *bond = make_bond(cluster, hello);
    *port = (uint16_t)hello->port;
    troupe__link__hello__free_unpacked(hello, nullptr);
    return status;
}
