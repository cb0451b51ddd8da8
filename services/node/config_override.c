/* --set KEY=VALUE, applied to the tree before any key is read. */
#include "services/node/config_tree.h"

#include <string.h>

#include "scheduler/base.h"

/* Moves `*node` to its child `key`. A map gains the key if it lacks it; a list does not grow. */
static trp_status descend(struct config_node **node, const char *key, trp_error *error)
{
    struct config_node *parent = *node, *child = trp__config_find(parent, key);
    if (!child) {
        struct config_node place = trp__config_stand_in(parent, key);
        place.file = nullptr;
        TRP_TRY(trp__config_check_depth(&place, error));
        if (!*key)
            return trp__config_fault(&place, error, "a key is missing from the path");
        if (parent->kind == CONFIG_LIST)
            return trp__config_fault(&place, error, "the list has no such item");
        if (parent->kind == CONFIG_TEXT)
            return trp__config_fault(&place, error,
                                     "what comes before it is a value, without keys");
        parent->kind = CONFIG_MAP;
        child = trp__config_put(parent, key);
        child->file = nullptr;
    }
    *node = child;
    return TRP_OK;
}

static trp_status assign(struct config_node *node, char *path, const char *value, trp_error *error)
{
    while (path)
        TRP_TRY(descend(&node, strsep(&path, "."), error));
    trp__config_clear(node);

    /* "[::1]:7000" would need a second pair of quotes, inside the shell's, to be YAML. */
    if (value[0] == '[' && strstr(value, "]:")) {
        node->file = nullptr;
        node->kind = CONFIG_TEXT;
        node->text = must(strdup(value));
        return TRP_OK;
    }
    return trp__config_parse(node, nullptr, value, strlen(value), error);
}

trp_status trp__config_override(struct config_node *root, const char *assignment, trp_error *error)
{
    const char *equals = strchr(assignment, '=');
    if (!equals || equals == assignment)
        return trp__config_fault(&(struct config_node){}, error,
                                 "expected KEY=VALUE, not \"%.80s\"", assignment);
    char *path = must(strndup(assignment, equals - assignment));
    trp_status status = assign(root, path, equals + 1, error);
    free(path);
    return status;
}
