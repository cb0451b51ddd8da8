/* Fills a struct from a map in the tree, by a table with one row for each key. */
#pragma once

#include "services/node/config.h"
#include "services/node/config_tree.h"

struct config_key;

/* One key of one struct, while it is being read. */
struct config_slot {
    const struct config_key *key;
    const struct config_node *node; /* An empty stand-in if the key is absent. */
    bool absent;
    const struct config_node *own; /* Of a section: the same one under this node's name, or null. */
    void *field;
    struct config *config; /* Filled in as far as the rows before this one. */
    const trp_node_options *options;
    trp_error *error;
};

struct config_type {
    /* Stores the value, or the default if the key is absent. */
    trp_status (*read)(const struct config_slot *slot);
    /* Optional. The field may still be zero, or half read. */
    void (*release)(const struct config_key *key, void *field);
};

struct config_choice {
    const char *name;
    int value;
};

/* A table ends with a zeroed row, as does a list of choices. */
struct config_key {
    const char *name;
    const struct config_type *type;
    size_t offset; /* Of the field, in the struct that the table fills. */
    bool required;
    bool per_node; /* At the top. The same key under this node's name overrides it. */

    uint32_t min, max, fallback;
    /* If set, a number may be "auto", which is also its default. */
    uint32_t (*automatic)(const struct config *config);
    const struct config_choice *choices; /* The first is the default. */
    const struct config_key *keys;       /* Of a section. */
};

extern const struct config_type trp__config_number;  /* uint32_t */
extern const struct config_type trp__config_choice;  /* an enum */
extern const struct config_type trp__config_text;    /* struct config_text */
extern const struct config_type trp__config_path;    /* struct config_text, ready to open */
extern const struct config_type trp__config_section; /* the struct that `keys` fills */

/* Returns TRP_INVALID_ARGUMENT with "expected WHAT, not" and what was written. */
trp_status trp__config_expected(const struct config_slot *slot, const char *what);
/* Refuses what is not a map, and any key that `keys` does not name. */
TRP_CHECKED trp_status trp__config_check_keys(const struct config_node *map,
                                              const struct config_key *keys, trp_error *error);
/* Returns TRP_INVALID_ARGUMENT for a required key that `map` lacks. */
trp_status trp__config_missing(const struct config_node *map, const char *key, trp_error *error);
/* A slot for one of the several values that `slot` holds. */
struct config_slot trp__config_item(const struct config_slot *slot, const struct config_node *node,
                                    void *field);
/* Whether the text may name a scene or a node. */
bool trp__config_is_name(const char *text);
/* The `release` of any type that fills a struct config_text. */
void trp__config_release_text(const struct config_key *key, void *field);
