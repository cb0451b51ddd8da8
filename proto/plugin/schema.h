/* A module's messages, with their names resolved and their options checked. */
#pragma once

#include <stdint.h>

#include "protoc.pb-c.h"

enum kind {
    SCALAR,
    STRING,
    BYTES,
    MESSAGE,
};

/* How a struct says whether a field is set. */
enum presence {
    ALWAYS,  /* It does not. */
    FLAGGED, /* By has_NAME. */
    POINTED, /* By the pointer itself. */
    CHOSEN,  /* By the case of its oneof. */
    COUNTED, /* By n_NAME. */
};

struct field {
    const Protoc__Field *source;
    enum kind kind;
    enum presence presence;
    const char *member;
    const char *presence_member;   /* Null when there is none. */
    const struct message *message; /* The type of a field of kind MESSAGE. */
};

struct message {
    struct message *next;
    const Protoc__File *file;
    const Protoc__Message *source;
    const char *full_name;
    const char *struct_name;
    struct field *fields;
    size_t field_count;
    const Protoc__TroupeOption *option; /* Null for one that is only ever part of another. */
    const struct message *reply;
    bool is_map_entry;
};

struct schema {
    const char *name;
    const Protoc__File **files; /* Those that need C code, imported ones included. */
    size_t file_count;
    struct message *messages;
    size_t message_count;
};

#define EACH_MESSAGE(name, schema) \
    for (struct message *name = (schema)->messages; name; name = name->next)
#define EACH_FIELD(name, message)                      \
    for (const struct field *name = (message)->fields; \
         name < (message)->fields + (message)->field_count; name++)

/* Refuses the request, and so does not return, when the schema has a mistake. */
struct schema trp__read_schema(const Protoc__Request *request);

/* The `layout` of trp_message_type. */
uint64_t trp__layout_hash(const struct schema *schema, const struct message *message);
