#include "runtime/registry.h"

#include <string.h>
#include <xxhash.h>

#include "proto/state_schema.h"
#include "runtime/saved.h"
#include "scheduler/base.h"

typedef const struct trp__declaration declaration;

#define SITE "%s (%s:%d)"
#define SITE_OF(declared) (declared)->name, basename((declared)->file), (declared)->line

uint32_t trp__key_of_bytes(const char *name, size_t length)
{
    return (uint32_t)XXH3_64bits(name, length) | 1; /* Never 0. */
}

uint32_t trp__key_of(const char *name)
{
    return trp__key_of_bytes(name, strlen(name));
}

bool trp__declaration_is_builtin(declaration *declared)
{
    const trp_module library = TRP_THIS_MODULE;
    for (declaration *const *each = library.first; each < library.end; each++)
        if (*each == declared)
            return true;
    return false;
}

static void append(struct declarations *list, declaration *declared)
{
    list->all = array_make_room(list->all, list->count + 1, sizeof(declaration *));
    list->all[list->count++] = declared;
    list->all[list->count] = nullptr;
}

static trp_status add_message(struct registry *registry, declaration *declared, trp_error *error)
{
    const trp_message_type *type = declared->message;
    const trp_message_type *known = registry_message(registry, type->opcode);
    if (!known) {
        registry->index_of[type->opcode] = (uint16_t)registry->messages.count;
        append(&registry->messages, declared);
        return TRP_OK;
    }
    if (strcmp(known->descriptor->name, type->descriptor->name) != 0)
        return trp__fail(error, TRP_INVALID_ARGUMENT, "%s and %s both have the opcode %u",
                         known->descriptor->name, type->descriptor->name, type->opcode);
    if (known->layout != type->layout || known->reply_opcode != type->reply_opcode ||
        known->client != type->client || known->push != type->push)
        return trp__fail(error, TRP_INVALID_ARGUMENT,
                         "the message %s differs from the one that is already loaded",
                         type->descriptor->name);
    return TRP_OK;
}

static trp_status add_type(struct registry *registry, declaration *declared, trp_error *error)
{
    const trp_type *type = declared->type;
    const struct kind *known = table_get(&registry->kinds, type->key);
    if (!known) {
        struct kind *kind = must(malloc(sizeof *kind));
        *kind = (struct kind){
            .type = type,
            .declaration = declared,
            .order = (uint32_t)registry->kinds.count,
        };
        /* A module may declare routines on trp_session. */
        kind->is_internal = kind_is_builtin(kind) && type->role != TRP__ACTOR;
        table_put(&registry->kinds, type->key, kind);
        return TRP_OK;
    }
    if (strcmp(known->type->name, type->name) != 0)
        return trp__fail(error, TRP_INVALID_ARGUMENT,
                         "the names of the types " SITE " and " SITE " hash alike; rename one",
                         SITE_OF(known->declaration), SITE_OF(declared));
    if (known->type->size != type->size || known->type->alignment != type->alignment ||
        known->type->role != type->role || strcmp(known->type->fields, type->fields) != 0)
        return trp__fail(error, TRP_INVALID_ARGUMENT,
                         "the type " SITE " differs from the " SITE " that is already loaded",
                         SITE_OF(declared), SITE_OF(known->declaration));
    return TRP_OK;
}

static trp_status add_handler_to(struct registry *registry, struct kind *kind,
                                 declaration *declared, trp_error *error)
{
    uint16_t opcode = declared_opcode(declared);
    if (!registry->index_of[opcode])
        return trp__fail(error, TRP_INVALID_ARGUMENT, SITE " handles a message of no loaded schema",
                         SITE_OF(declared));
    declaration **handler = &kind->handlers[registry->index_of[opcode]];
    if (*handler)
        return trp__fail(error, TRP_INVALID_ARGUMENT, SITE " and " SITE " both handle %s on %s",
                         SITE_OF(*handler), SITE_OF(declared),
                         trp__registry_message_name(registry, opcode), kind->type->name);
    *handler = declared;
    return TRP_OK;
}

/* One with no type is the runtime's, for every actor. */
static trp_status add_handler(struct registry *registry, declaration *declared, trp_error *error)
{
    if (declared->type)
        return add_handler_to(registry, table_get(&registry->kinds, declared->type->key), declared,
                              error);
    TABLE_EACH(struct table_pointer, entry, &registry->kinds)
        if (role_has_mailbox(((struct kind *)entry->value)->type->role))
            TRP_TRY(add_handler_to(registry, entry->value, declared, error));
    return TRP_OK;
}

static trp_status add_unique(struct table *table, uint64_t key, declaration *declared,
                             trp_error *error)
{
    declaration *known = table_get(table, key);
    if (known)
        return trp__fail(error, TRP_INVALID_ARGUMENT, SITE " and " SITE " have the same %s",
                         SITE_OF(known), SITE_OF(declared),
                         declared->kind == TRP__INVOKED ? "key" : "name or hash");
    table_put(table, key, (void *)declared);
    return TRP_OK;
}

static void add_listener(struct registry *registry, declaration *declared)
{
    TABLE_EACH(struct table_pointer, entry, &registry->kinds) {
        struct kind *kind = entry->value;
        if (kind->type->role != TRP__SCENE ||
            (declared->scene->key && declared->scene->key != kind->type->key))
            continue;
        struct listeners *listeners =
            table_find(&kind->listeners, declared->value->key, sizeof *listeners);
        if (!listeners)
            listeners = trp__table_add(&kind->listeners, declared->value->key, sizeof *listeners);
        append(&listeners->declared, declared);
    }
}

static trp_status check_mailbox(const struct declarations *mailboxes, declaration *declared,
                                trp_error *error)
{
    for (uint32_t i = 0; mailboxes->all[i] != declared; i++) {
        if (mailboxes->all[i]->scene->key == declared->scene->key)
            return trp__fail(error, TRP_INVALID_ARGUMENT,
                             SITE " and " SITE " are both the mailbox of %s",
                             SITE_OF(mailboxes->all[i]), SITE_OF(declared), declared->type->name);
    }
    return TRP_OK;
}

static trp_status add_definition(struct registry *registry, declaration *declared, trp_error *error)
{
    return declared->kind == TRP__MESSAGE ? add_message(registry, declared, error)
           : declared->kind == TRP__TYPE  ? add_type(registry, declared, error)
                                          : TRP_OK;
}

static trp_status add_behaviour(struct registry *registry, declaration *declared, trp_error *error)
{
    if (declared->kind == TRP__MESSAGE || declared->kind == TRP__TYPE)
        return TRP_OK;
    append(&registry->of[declared->kind], declared);
    struct declarations *alike = nullptr;
    if (declared->type) {
        alike =
            &((struct kind *)table_get(&registry->kinds, declared->type->key))->of[declared->kind];
        append(alike, declared);
    }
    switch (declared->kind) {
    case TRP__HANDLER:
        return add_handler(registry, declared, error);
    case TRP__MAILBOX:
        return alike ? check_mailbox(alike, declared, error) : TRP_OK;
    case TRP__WAITING_LISTENER:
        add_listener(registry, declared);
        return add_unique(&registry->routines, trp__key_of(declared->name), declared, error);
    case TRP__ROUTINE:
        return add_unique(&registry->routines, trp__key_of(declared->name), declared, error);
    case TRP__LISTENER:
        add_listener(registry, declared);
        return TRP_OK;
    case TRP__INVOKED:
        return add_unique(&registry->invoked, invocation_key(declared->value, declared->number),
                          declared, error);
    default:
        return TRP_OK;
    }
}

static int compare_sites(const void *left, const void *right)
{
    declaration *a = *(declaration *const *)left, *b = *(declaration *const *)right;
    int by_file = strcmp(a->file, b->file);
    return by_file ? by_file : a->line != b->line ? a->line - b->line : strcmp(a->name, b->name);
}

/* The compiler and the linker order a section as they please, so this sorts it. */
static trp_status add_module(struct registry *registry, const trp_module *module,
                             trp_status (*add)(struct registry *, declaration *, trp_error *),
                             trp_error *error)
{
    size_t count = (size_t)(module->end - module->first);
    if (count == 0)
        return TRP_OK;
    declaration **sorted = must(calloc(count, sizeof(declaration *)));
    memcpy(sorted, module->first, count * sizeof(declaration *));
    qsort(sorted, count, sizeof(declaration *), compare_sites);
    trp_status status = TRP_OK;
    for (size_t i = 0; i < count && status == TRP_OK; i++)
        status = add(registry, sorted[i], error);
    free(sorted);
    return status;
}

static void inherit_definitions(struct registry *registry, const struct registry *previous,
                                trp_error *error)
{
    for (uint32_t i = 1; i < previous->messages.count; i++)
        add_message(registry, previous->messages.all[i], error);
    TABLE_EACH(struct table_pointer, entry, &previous->kinds) {
        const struct kind *old = entry->value;
        add_type(registry, old->declaration, error);
        ((struct kind *)table_get(&registry->kinds, entry->key))->order = old->order;
    }
}

static bool declares_type(const trp_module *modules, uint32_t module_count, uint64_t key)
{
    for (const trp_module *module = modules; module < modules + module_count; module++)
        for (declaration *const *each = module->first; each < module->end; each++)
            if ((*each)->kind == TRP__TYPE && (*each)->type->key == key)
                return true;
    return false;
}

/* Entities of a type that no module declares any more must still be packed and freed. */
static void inherit_saving(struct registry *registry, const struct registry *previous,
                           const trp_module *modules, uint32_t module_count, trp_error *error)
{
    for (enum trp__declaration_kind kind = TRP__SAVED; kind <= TRP__TRANSIENT; kind++) {
        const struct declarations *old = &previous->of[kind];
        for (uint32_t i = 0; i < old->count; i++)
            if (!declares_type(modules, module_count, old->all[i]->type->key))
                add_behaviour(registry, old->all[i], error);
    }
}

static trp_status fill(struct registry *registry, const trp_module *modules, uint32_t module_count,
                       uint32_t *module, trp_error *error)
{
    for (*module = 0; *module < module_count; ++*module)
        TRP_TRY(add_module(registry, &modules[*module], add_definition, error));
    TABLE_EACH(struct table_pointer, entry, &registry->kinds)
        ((struct kind *)entry->value)->handlers =
            must(calloc(registry->messages.count, sizeof(declaration *)));
    for (*module = 0; *module < module_count; ++*module)
        TRP_TRY(add_module(registry, &modules[*module], add_behaviour, error));
    TABLE_EACH(struct table_pointer, entry, &registry->kinds) {
        struct kind *kind = entry->value;
        const struct trp__saved *saved = kind_saved(kind);
        if (!saved)
            continue;
        trp__state_schema_write(&kind->state_schema, saved->shape->descriptor);
        registry->has_owning_state |= !saved->shape->flat;
    }
    return TRP_OK;
}

trp_status trp__registry_build(const trp_module *modules, uint32_t module_count,
                               const struct registry *previous, struct registry **built,
                               uint32_t *at_fault, trp_error *error)
{
    struct registry *registry = must(calloc(1, sizeof *registry));
    append(&registry->messages, nullptr);
    if (previous) {
        inherit_definitions(registry, previous, error);
        inherit_saving(registry, previous, modules, module_count, error);
    }
    trp_status status = fill(registry, modules, module_count, at_fault, error);
    if (status == TRP_OK) {
        *at_fault = 0; /* This check blames a type, which many modules may share. */
        status = trp__saved_check(registry, previous, error);
    }
    if (status == TRP_OK)
        *built = registry;
    else
        trp__registry_free(registry);
    return status;
}

void trp__registry_free(struct registry *registry)
{
    TABLE_EACH(struct table_pointer, entry, &registry->kinds) {
        struct kind *kind = entry->value;
        for (size_t i = 0; i < count_of(kind->of); i++)
            free(kind->of[i].all);
        TABLE_EACH(struct listeners, listeners, &kind->listeners)
            free(listeners->declared.all);
        trp__table_free(&kind->listeners);
        free(kind->handlers);
        free(kind->state_schema.data);
        free(kind);
    }
    trp__table_free(&registry->kinds);
    trp__table_free(&registry->routines);
    trp__table_free(&registry->invoked);
    trp__table_free(&registry->shared);
    for (size_t i = 0; i < count_of(registry->of); i++)
        free(registry->of[i].all);
    free(registry->messages.all);
    free(registry);
}

const char *trp__registry_message_name(const struct registry *registry, uint16_t opcode)
{
    const trp_message_type *type = registry_message(registry, opcode);
    return type ? type->descriptor->name : "an unknown message";
}

const struct kind *trp__registry_scene_kind(const struct registry *registry, const char *name)
{
    const struct kind *kind = table_get(&registry->kinds, trp__key_of(name));
    return kind && kind->type->role == TRP__SCENE && strcmp(kind->type->name, name) == 0 ? kind
                                                                                         : nullptr;
}
