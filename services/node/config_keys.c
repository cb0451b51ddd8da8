#include "services/node/config_keys.h"

#include <ctype.h>
#include <string.h>
#include <sys/param.h>

#include "scheduler/base.h"
#include "scheduler/spelling.h"

enum {
    NAMES_BYTES_MAX = 512, /* For a message that lists a table. */
};

trp_status trp__config_expected(const struct config_slot *slot, const char *what)
{
    static const char *const kinds[] = {
        [CONFIG_EMPTY] = "an empty value",
        [CONFIG_LIST] = "a list",
        [CONFIG_MAP] = "keys and values",
    };
    const struct config_node *node = slot->node;
    if (node->kind == CONFIG_TEXT)
        return trp__config_fault(node, slot->error, "expected %s, not \"%.80s\"", what, node->text);
    return trp__config_fault(node, slot->error, "expected %s, not %s", what, kinds[node->kind]);
}

struct config_slot trp__config_item(const struct config_slot *slot, const struct config_node *node,
                                    void *field)
{
    struct config_slot item = *slot;
    item.node = node;
    item.absent = false;
    item.own = nullptr;
    item.field = field;
    return item;
}

/* A dot would be ambiguous, in the names of counted scenes and in --set. */
bool trp__config_is_name(const char *text)
{
    static const char allowed[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-";
    return *text && !text[strspn(text, allowed)];
}

static bool says(const struct config_node *node, const char *word)
{
    return node->kind == CONFIG_TEXT && strcmp(node->text, word) == 0;
}

static void append_name(char names[NAMES_BYTES_MAX], const char *name, bool last)
{
    size_t used = strlen(names);
    const char *separator = last ? " or " : ", ";
    snprintf(names + used, NAMES_BYTES_MAX - used, "%s%s", used ? separator : "", name);
}

static bool parse_number(const struct config_slot *slot, uint32_t *number)
{
    const char *text = slot->node->text;
    if (!text || !isdigit((unsigned char)*text))
        return false;
    char *end;
    unsigned long long parsed = strtoull(text, &end, 10);
    *number = (uint32_t)parsed;
    return !*end && parsed >= slot->key->min && parsed <= slot->key->max;
}

static trp_status read_number(const struct config_slot *slot)
{
    const struct config_key *key = slot->key;
    uint32_t *number = slot->field;
    if (key->automatic && (slot->absent || says(slot->node, "auto"))) {
        *number = key->automatic(slot->config);
    } else if (slot->absent) {
        *number = key->fallback;
    } else if (!parse_number(slot, number)) {
        char range[80];
        snprintf(range, sizeof range, "%sa whole number from %u to %u",
                 key->automatic ? "auto or " : "", key->min, key->max);
        return trp__config_expected(slot, range);
    }
    return TRP_OK;
}

/* YAML also spells its booleans True and TRUE. */
static bool picks(const struct config_node *node, const char *choice)
{
    if (strcmp(choice, "true") == 0 || strcmp(choice, "false") == 0)
        return node->kind == CONFIG_TEXT && strcasecmp(node->text, choice) == 0;
    return says(node, choice);
}

static trp_status read_choice(const struct config_slot *slot)
{
    char names[NAMES_BYTES_MAX] = "";
    for (const struct config_choice *choice = slot->key->choices; choice->name; choice++) {
        if (slot->absent || picks(slot->node, choice->name)) {
            memcpy(slot->field, &choice->value, sizeof choice->value);
            return TRP_OK;
        }
        append_name(names, choice->name, !choice[1].name);
    }
    return trp__config_expected(slot, names);
}

static trp_status read_text(const struct config_slot *slot)
{
    if (slot->absent)
        return TRP_OK;
    if (slot->node->kind != CONFIG_TEXT || !*slot->node->text)
        return trp__config_expected(slot, "text");
    *(struct config_text *)slot->field = (struct config_text){
        .value = must(strdup(slot->node->text)),
        .origin = trp__config_origin(slot->node),
    };
    return TRP_OK;
}

void trp__config_release_text(const struct config_key *, void *field)
{
    struct config_text *text = field;
    free(text->value);
    free(text->origin);
}

/* Even a bare name gains a folder, since dlopen would look for it on the library path. */
static trp_status read_path(const struct config_slot *slot)
{
    struct config_text *path = slot->field;
    TRP_TRY(read_text(slot));
    if (!path->value)
        return TRP_OK;
    free(path->value);
    path->value = trp__path_from(slot->node->file ? slot->config->folder : ".", slot->node->text);
    return TRP_OK;
}

static trp_status check_known(const struct config_key *keys, const struct config_node *node,
                              trp_error *error)
{
    char names[NAMES_BYTES_MAX] = "";
    struct spelling spelling = {.typed = node->key};
    for (const struct config_key *key = keys; key->name; key++) {
        if (strcmp(key->name, node->key) == 0)
            return TRP_OK;
        trp__spelling_consider(&spelling, key->name);
        append_name(names, key->name, !key[1].name);
    }
    if (spelling.nearest)
        return trp__config_fault(node, error, "unknown key; did you mean %s?", spelling.nearest);
    return trp__config_fault(node, error, "unknown key; expected %s", *names ? names : "none");
}

trp_status trp__config_check_keys(const struct config_node *map, const struct config_key *keys,
                                  trp_error *error)
{
    if (map->kind != CONFIG_MAP && map->kind != CONFIG_EMPTY)
        return trp__config_expected(&(struct config_slot){.node = map, .error = error},
                                    "keys and values, as in \"key: value\"");
    for (const struct config_node *each = map->first; each; each = each->next)
        TRP_TRY(check_known(keys, each, error));
    return TRP_OK;
}

trp_status trp__config_missing(const struct config_node *map, const char *key, trp_error *error)
{
    struct config_node stand_in = trp__config_stand_in(map, key);
    return trp__config_fault(&stand_in, error, "this key is required");
}

/* What this node's entry says for a key. It yields to --set, which is for the node being started.
 */
static const struct config_node *own_value(const struct config_slot *section,
                                           const struct config_key *key,
                                           const struct config_node *common)
{
    const struct config_node *own =
        key->per_node ? section->config->cluster.own_entry : section->own;
    if (!own || (common && !common->file && common->kind != CONFIG_MAP))
        return nullptr;
    return trp__config_find(own, key->name);
}

static trp_status read_key(const struct config_slot *section, const struct config_key *key)
{
    const struct config_node *node = trp__config_find(section->node, key->name);
    const struct config_node *own = own_value(section, key, node);
    if (own && !(key->keys && node))
        node = own;
    struct config_node stand_in = trp__config_stand_in(section->node, key->name);
    if (!node && key->required)
        return trp__config_missing(section->node, key->name, section->error);

    struct config_slot slot =
        trp__config_item(section, node ? node : &stand_in, (char *)section->field + key->offset);
    slot.key = key;
    slot.absent = !node;
    slot.own = own;
    return key->type->read(&slot);
}

/* Unknown keys are reported first, because a typo also makes a required key look absent. */
static trp_status read_section(const struct config_slot *slot)
{
    TRP_TRY(trp__config_check_keys(slot->node, slot->key->keys, slot->error));
    if (slot->own)
        TRP_TRY(trp__config_check_keys(slot->own, slot->key->keys, slot->error));
    for (const struct config_key *key = slot->key->keys; key->name; key++)
        TRP_TRY(read_key(slot, key));
    return TRP_OK;
}

static void release_section(const struct config_key *section, void *field)
{
    for (const struct config_key *key = section->keys; key->name; key++)
        if (key->type->release)
            key->type->release(key, (char *)field + key->offset);
}

const struct config_type trp__config_number = {.read = read_number};
const struct config_type trp__config_choice = {.read = read_choice};
const struct config_type trp__config_text = {.read = read_text,
                                             .release = trp__config_release_text};
const struct config_type trp__config_path = {.read = read_path,
                                             .release = trp__config_release_text};
const struct config_type trp__config_section = {.read = read_section, .release = release_section};
