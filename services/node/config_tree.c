#include "services/node/config_tree.h"

#include <ctype.h>
#include <search.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "scheduler/base.h"

static int compare_keys(const void *left, const void *right)
{
    const struct config_node *a = left, *b = right;
    return strcmp(a->key, b->key);
}

struct config_node trp__config_stand_in(const struct config_node *parent, const char *key)
{
    return (struct config_node){
        .key = key,
        .file = parent->file,
        .line = parent->line,
        .depth = parent->depth + 1,
        .parent = parent,
    };
}

struct config_node *trp__config_find(const struct config_node *parent, const char *key)
{
    struct config_node **found =
        tfind(&(struct config_node){.key = key}, &parent->index, compare_keys);
    return found ? *found : nullptr;
}

struct config_node *trp__config_put(struct config_node *parent, const char *key)
{
    struct config_node *child = trp__config_find(parent, key);
    if (child) {
        trp__config_clear(child);
        return child;
    }
    child = must(malloc(sizeof *child));
    *child = trp__config_stand_in(parent, must(strdup(key)));
    must(tsearch(child, &parent->index, compare_keys));
    *(parent->last ? &parent->last->next : &parent->first) = child;
    parent->last = child;
    parent->child_count++;
    return child;
}

static void free_child(void *node)
{
    struct config_node *child = node;
    trp__config_clear(child);
    free((char *)child->key);
    free(child);
}

void trp__config_clear(struct config_node *node)
{
    tdestroy(node->index, free_child);
    free(node->text);
    node->kind = CONFIG_EMPTY;
    node->index = node->text = nullptr;
    node->first = node->last = nullptr;
    node->child_count = 0;
}

/* Long keys are cut, to leave room for the message. */
static void print_path(FILE *out, const struct config_node *node)
{
    if (node->depth > 1)
        print_path(out, node->parent);
    fprintf(out, "%c%.80s", node->depth > 1 ? '.' : ' ', node->key);
}

char *trp__config_origin(const struct config_node *node)
{
    char *origin;
    size_t size;
    FILE *out = must(open_memstream(&origin, &size));
    if (node->file)
        fprintf(out, "%s:%u%s", node->file, node->line, node->parent ? ":" : "");
    else
        fputs("--set", out);
    if (node->parent)
        print_path(out, node);
    fclose(out);
    return must(origin);
}

trp_status trp__config_fault(const struct config_node *node, trp_error *error, const char *format,
                             ...)
{
    char message[sizeof error->text];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);

    char *origin = trp__config_origin(node);
    trp__fail(error, TRP_INVALID_ARGUMENT, "%s: %s", origin, message);
    free(origin);

    /* Keys and values are quoted back, and may hold line breaks. */
    for (char *each = error->text; *each; each++)
        if (iscntrl((unsigned char)*each))
            *each = ' ';
    return TRP_INVALID_ARGUMENT;
}

trp_status trp__config_check_depth(const struct config_node *node, trp_error *error)
{
    if (node->depth > CONFIG_DEPTH_MAX)
        return trp__config_fault(node, error, "nested more than %d deep", CONFIG_DEPTH_MAX);
    return TRP_OK;
}
