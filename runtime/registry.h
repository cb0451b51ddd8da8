/* Everything that a node's modules declare, checked and arranged for look-up. Once built it never
 * changes, and all workers share it. */
#pragma once

#include <string.h>

#include "proto/wire.h"
#include "scheduler/base.h"
#include "scheduler/table.h"
#include <troupe/troupe.h>

/* Declarations, in the order in which they run. Unless there are none, a null follows them. */
struct declarations {
    const struct trp__declaration **all;
    uint32_t count;
};

struct listeners {
    uint64_t event;
    struct declarations declared;
};

/* A declared type. */
struct kind {
    const trp_type *type;
    const struct trp__declaration *declaration;
    uint32_t order; /* Of their declarations, which is the order in which types tick. */
    /* Only the runtime declares routines on it. Its timers are exempt from limits.timers. */
    bool is_internal;
    struct output state_schema; /* Of its saved state, if it has any. See proto/state_schema.h. */
    const struct trp__declaration **handlers; /* By the index of their message. */
    struct table listeners; /* For a scene type: struct listeners, by the key of their event. */
    struct declarations of[TRP__DECLARATION_KINDS]; /* All that is declared on the type. */
};

struct registry {
    /* Opcodes are sparse, so each has a small index, which is 0 for an unknown one. */
    uint16_t index_of[UINT16_MAX + 1];
    struct declarations messages; /* By index. */
    struct table kinds;           /* By key. */
    struct table routines;        /* Declarations, by key. */
    struct table invoked;         /* Declarations, by invocation_key. */
    struct declarations of[TRP__DECLARATION_KINDS];
    bool has_owning_state; /* The saved state of some type has a string, a list or the like. */
    /* Settings and read-only tables, by a key of their own. Whoever builds the registry owns them,
     * and puts them here before any worker sees it. */
    struct table shared;
};

/* For a reload, `previous` is the registry in use. Its types and messages may not change, and they
 * stay known even if no module declares them now, since entities and mail may still have them.
 *
 * Returns: TRP_INVALID_ARGUMENT, naming both sides, for declarations that conflict. `*at_fault` is
 *          then the index of the module with the later one. */
TRP_CHECKED trp_status trp__registry_build(const trp_module *modules, uint32_t module_count,
                                           const struct registry *previous,
                                           struct registry **registry, uint32_t *at_fault,
                                           trp_error *error);
void trp__registry_free(struct registry *registry);

static inline const trp_message_type *registry_message(const struct registry *registry,
                                                       uint16_t opcode)
{
    uint16_t index = registry->index_of[opcode];
    return index ? registry->messages.all[index]->message : nullptr;
}

static inline uint16_t declared_opcode(const struct trp__declaration *declaration)
{
    return declaration->message ? declaration->message->opcode : (uint16_t)declaration->number;
}

static inline bool kind_is_builtin(const struct kind *kind)
{
    return strncmp(kind->type->name, "trp_", strlen("trp_")) == 0;
}

static inline bool role_has_mailbox(enum trp__role role)
{
    return role == TRP__ACTOR || role == TRP__SCENE;
}

/* Room for one value of the type. The caller frees it. */
static inline void *allocate_value(const trp_type *type)
{
    return must(aligned_alloc(type->alignment, MAX(type->size, type->alignment)));
}

static inline uint64_t invocation_key(const trp_type *query, uint32_t key)
{
    return (uint64_t)query->key << 32 | key;
}

/* Any thread. Whether it is one of the library's own declarations, and not a module's. */
bool trp__declaration_is_builtin(const struct trp__declaration *declared);

/* As trp__key_of, for a name with no NUL after it. */
uint32_t trp__key_of_bytes(const char *name, size_t length);

/* The message's name in its schema, for the log. */
const char *trp__registry_message_name(const struct registry *registry, uint16_t opcode);

/* Null unless a scene type has this name. */
const struct kind *trp__registry_scene_kind(const struct registry *registry, const char *name);
