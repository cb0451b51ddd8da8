/* A YAML document as a tree in which every value knows where it was written. Aliases and merge keys
 * are already expanded, and no key is repeated. The tree knows none of Troupe's keys. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include <troupe/status.h>

/* Far more than any configuration needs, and it bounds every recursion over a tree. */
enum {
    CONFIG_DEPTH_MAX = 32
};

enum config_kind {
    CONFIG_EMPTY, /* Nothing, `~` or `null`. */
    CONFIG_TEXT,  /* Any other scalar, quoted or not. */
    CONFIG_LIST,  /* Its children have the keys "0", "1" and so on. */
    CONFIG_MAP,
};

/* A node owns its key, text and children. A zeroed one is an empty root. */
struct config_node {
    enum config_kind kind;
    const char *key;
    char *text;

    const char *file; /* Borrowed. Null for a value from --set. */
    uint32_t line;

    uint32_t depth;
    uint32_t child_count;
    const struct config_node *parent;
    struct config_node *first, *last, *next; /* In the order written. */
    void *index;                             /* The children by key, for tsearch. */
};

/* These three fill or change `root`, which the caller clears whether or not they succeed. */
TRP_CHECKED trp_status trp__config_parse(struct config_node *root, const char *name,
                                         const char *bytes, size_t size, trp_error *error);
TRP_CHECKED trp_status trp__config_parse_file(struct config_node *root, const char *path,
                                              trp_error *error);
/* `assignment` is "dotted.path=YAML". Missing keys on the path are created. */
TRP_CHECKED trp_status trp__config_override(struct config_node *root, const char *assignment,
                                            trp_error *error);

/* Frees the node's value, which leaves it empty. */
void trp__config_clear(struct config_node *node);
struct config_node *trp__config_find(const struct config_node *parent, const char *key);
/* Returns the child with this key, emptied if it existed and added if not. */
struct config_node *trp__config_put(struct config_node *parent, const char *key);
/* An empty node outside the tree, placed as the child `key` would be. It borrows `key`. */
struct config_node trp__config_stand_in(const struct config_node *parent, const char *key);

/* "world.yaml:7: gate.listen" or "--set gate.listen". The caller frees it. */
char *trp__config_origin(const struct config_node *node);
/* Writes the node's origin and the message as one line, and returns TRP_INVALID_ARGUMENT. */
trp_status trp__config_fault(const struct config_node *node, trp_error *error, const char *format,
                             ...) __attribute__((format(printf, 3, 4)));
TRP_CHECKED trp_status trp__config_check_depth(const struct config_node *node, trp_error *error);
