#include "services/node/config_cluster.h"

#include <errno.h>
#include <string.h>

#include "scheduler/base.h"

enum {
    SECRET_BYTES_MIN = 16
};

/* The nodes */

static bool is_wildcard(const char *address)
{
    return strstr(address, "0.0.0.0:") == address || strstr(address, "[::]:") == address;
}

static trp_status read_member(const struct config_slot *nodes, const struct config_node *entry)
{
    struct cluster_config *cluster = nodes->field;
    if (!trp__config_is_name(entry->key) || strlen(entry->key) > NODE_NAME_BYTES_MAX)
        return trp__config_fault(entry, nodes->error,
                                 "a node's name is up to %d of A to Z, a to z, 0 to 9, '_' and '-'",
                                 NODE_NAME_BYTES_MAX);
    struct member_config *member = &cluster->nodes[cluster->node_count++];
    member->name = entry->key;
    struct config_slot slot = trp__config_item(nodes, entry, member);
    TRP_TRY(trp__config_section.read(&slot));
    if (nodes->config->simulated)
        return TRP_OK;
    if (!member->listen.value)
        return trp__config_missing(entry, "listen", nodes->error);
    if (strlen(member_address(member)) >= MEMBER_ADDRESS_BYTES)
        return trp__config_fault(entry, nodes->error, "the address is too long");
    if (is_wildcard(member_address(member)))
        return trp__config_fault(entry, nodes->error,
                                 "other nodes cannot dial %s; give the address at which they can",
                                 member_address(member));
    return TRP_OK;
}

static bool find_member(const struct cluster_config *cluster, const char *name, uint32_t *number)
{
    for (*number = 0; *number < cluster->node_count; ++*number)
        if (strcmp(cluster->nodes[*number].name, name) == 0)
            return true;
    return false;
}

static trp_status choose_self(const struct config_slot *slot)
{
    struct cluster_config *cluster = slot->field;
    const char *name = slot->options->node;
    if (name && !find_member(cluster, name, &cluster->self))
        return trp__config_fault(slot->node, slot->error,
                                 "--node names \"%.80s\", which is not here", name);
    if (!name && cluster->node_count > 1 && !slot->config->any_node)
        return trp__config_fault(slot->node, slot->error,
                                 "say which of them this one is, as in --node %s",
                                 cluster->nodes[0].name);
    if (cluster->node_count)
        cluster->own_entry = trp__config_find(slot->node, cluster->nodes[cluster->self].name);
    return TRP_OK;
}

static trp_status read_nodes(const struct config_slot *slot)
{
    const struct config_node *map = slot->node;
    struct cluster_config *cluster = slot->field;
    if (map->kind == CONFIG_TEXT || map->kind == CONFIG_LIST)
        return trp__config_expected(slot, "nodes by name, as in \"a: { listen: HOST:PORT }\"");
    if (map->child_count > MAX_NODES)
        return trp__config_fault(map, slot->error, "a cluster has at most %d nodes", MAX_NODES);
    cluster->nodes = must(calloc(map->child_count + 1, sizeof *cluster->nodes));
    for (const struct config_node *each = map->first; each; each = each->next)
        TRP_TRY(read_member(slot, each));
    return choose_self(slot);
}

static void release_nodes(const struct config_key *key, void *field)
{
    struct cluster_config *cluster = field;
    for (uint32_t i = 0; i < cluster->node_count; i++)
        trp__config_section.release(key, &cluster->nodes[i]);
    free(cluster->nodes);
}

/* Placement */

static trp_status read_node_name(const struct config_slot *slot)
{
    if (slot->absent)
        return TRP_OK;
    if (slot->node->kind != CONFIG_TEXT ||
        !find_member(&slot->config->cluster, slot->node->text, slot->field))
        return trp__config_expected(slot, "a name from `nodes`");
    return TRP_OK;
}

static trp_status add_to_list(const struct config_slot *slot, const struct config_node *name)
{
    struct node_list *list = slot->field;
    uint32_t number = 0;
    struct config_slot item = trp__config_item(slot, name, &number);
    TRP_TRY(read_node_name(&item));
    if (node_list_has(list, number))
        return trp__config_fault(name, slot->error, "%s is listed twice", name->text);
    list->numbers[list->count++] = number;
    return TRP_OK;
}

static trp_status read_node_list(const struct config_slot *slot)
{
    struct node_list *list = slot->field;
    uint32_t node_count = MAX(slot->config->cluster.node_count, 1);
    list->numbers = must(calloc(node_count, sizeof *list->numbers));
    if (slot->absent) {
        for (; list->count < node_count; list->count++)
            list->numbers[list->count] = list->count;
        return TRP_OK;
    }
    if (slot->node->kind != CONFIG_LIST || !slot->node->first)
        return add_to_list(slot, slot->node);
    for (const struct config_node *each = slot->node->first; each; each = each->next)
        TRP_TRY(add_to_list(slot, each));
    return TRP_OK;
}

static void release_node_list(const struct config_key *, void *field)
{
    free(((struct node_list *)field)->numbers);
}

const struct config_type trp__config_nodes = {read_nodes, release_nodes};
const struct config_type trp__config_node_list = {read_node_list, release_node_list};
const struct config_type trp__config_node_name = {read_node_name, nullptr};

/* The secret. No message quotes it. */

static trp_status take_text(const char *text, struct secret *secret)
{
    secret->size = strnlen(text, sizeof secret->bytes);
    memcpy(secret->bytes, text, secret->size);
    return TRP_OK;
}

static trp_status take_variable(const char *name, struct secret *secret, trp_error *error)
{
    const char *text = getenv(name);
    return text ? take_text(text, secret)
                : trp__fail(error, TRP_INVALID_ARGUMENT, "the variable is not set");
}

/* Editors add a line break, which is no part of the secret. */
trp_status trp__secret_read(const char *path, struct secret *secret, trp_error *error)
{
    FILE *file = fopen(path, "re");
    int failure = file ? 0 : errno;
    if (file) {
        secret->size = fread(secret->bytes, 1, sizeof secret->bytes, file);
        failure = ferror(file) ? errno : 0;
        fclose(file);
    }
    if (failure)
        return trp__fail(error, TRP_INVALID_ARGUMENT, "cannot read %s: %s", path,
                         strerror(failure));
    while (secret->size && secret->size < sizeof secret->bytes &&
           (secret->bytes[secret->size - 1] == '\n' || secret->bytes[secret->size - 1] == '\r'))
        secret->size--;
    return TRP_OK;
}

static trp_status take_secret(const struct cluster_config *cluster, struct secret *secret,
                              trp_error *error)
{
    const struct config_text *source = cluster->secret.value        ? &cluster->secret
                                       : cluster->secret_file.value ? &cluster->secret_file
                                                                    : &cluster->secret_env;
    trp_status status = source == &cluster->secret ? take_text(source->value, secret)
                        : source == &cluster->secret_file
                            ? trp__secret_read(source->value, secret, error)
                            : take_variable(source->value, secret, error);
    if (status == TRP_OK && (secret->size < SECRET_BYTES_MIN || secret->size > SECRET_BYTES_MAX))
        status = trp__fail(error, TRP_INVALID_ARGUMENT, "a secret is %d to %d bytes long",
                           SECRET_BYTES_MIN, SECRET_BYTES_MAX);
    return status == TRP_OK ? TRP_OK : trp__blame(source->origin, error);
}

trp_status trp__secret_load(const struct config *config, struct secret **secret, trp_error *error)
{
    const struct cluster_config *cluster = &config->cluster;
    *secret = nullptr;
    if (!cluster->node_count || config->simulated)
        return TRP_OK;
    if (!cluster->secret.value && !cluster->secret_file.value && !cluster->secret_env.value)
        return trp__config_fault(cluster->own_entry->parent, error,
                                 "nodes need a shared secret: set cluster.secret, "
                                 "cluster.secret_file or cluster.secret_env");
    *secret = must(calloc(1, sizeof **secret));
    return take_secret(cluster, *secret, error);
}

void trp__secret_free(struct secret *secret)
{
    if (secret)
        explicit_bzero(secret, sizeof *secret);
    free(secret);
}
