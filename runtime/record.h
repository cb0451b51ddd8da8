/* One entity of a packed tree, and the records that an entity holds on to because no module
 * declares their types. */
#pragma once

#include "proto/wire.h"
#include "runtime/entity.h"

enum {
    PACKED_FORMAT = 2,
    CHECKSUM_FIELD_BYTES = 1 + 8,
};

/* The field numbers of proto/packed.proto. */
enum tree_field {
    TREE_FORMAT = 1,
    TREE_ENTITIES,
    TREE_CHECKSUM,
};

enum record_field {
    RECORD_TYPE = 1,
    RECORD_DEPTH,
    RECORD_COMPONENT,
    RECORD_ID,
    RECORD_STATE,
    RECORD_ASIDE,
    RECORD_NAME,
    RECORD_SCHEMA,
    RECORD_SCHEMA_NUMBER,
};

struct record {
    struct span type, state, name;
    struct span schema; /* Of `state`. Empty if that is unknown, or is given by number. */
    uint64_t
        schema_number; /* Counts, from 1, the earlier records of a tree that have a `schema`. */
    uint64_t depth;
    trp_id id;
    bool component, aside;
};

/* The schemas that a tree's records have had so far. Zero is empty. The owner frees `all`, and the
 * bytes are borrowed. */
struct schema_list {
    struct span *all;
    size_t count;
};

/* Before a record is written: replaces its schema by a number, if an earlier one had it. */
void trp__record_share_schema(struct schema_list *schemas, struct record *record);
/* The reverse, after it is read. Fails for a number that is out of range. */
TRP_CHECKED bool trp__record_resolve_schema(struct schema_list *schemas, struct record *record);

/* Takes the next of a tree's entities. Fails if it is malformed. */
TRP_CHECKED bool trp__record_read(struct span *entities, struct record *record);
/* Returns the `contents` for trp__record_end, so that state may be encoded in place in between. */
size_t trp__record_begin(struct output *output, const struct record *record);
/* Writes the fields that follow the state. */
void trp__record_end(struct output *output, const struct record *record, size_t contents);

/* Null if no module declares its type. */
const struct kind *trp__record_kind(const struct registry *registry, const struct record *record);

/* Keeps a copy until `holder` is disposed. The record's depth counts from `holder`. */
void trp__record_set_aside(struct entity *holder, const struct record *record);
struct span trp__records_aside(const struct entity *holder);
void trp__records_forget(struct entity *holder);
