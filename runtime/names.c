#include "runtime/names.h"

#include <search.h>

struct name_key {
    uint32_t type;
    struct span text;
};

struct name {
    struct name_key key; /* First, since the scene's tree holds pointers to keys. */
    struct tie tie;
    struct entity *entity;
    char text[];
};

static int compare_keys(const void *left, const void *right)
{
    const struct name_key *a = left, *b = right;
    if (a->type != b->type)
        return a->type < b->type ? -1 : 1;
    if (span_size(a->text) != span_size(b->text))
        return span_size(a->text) < span_size(b->text) ? -1 : 1;
    return memcmp(a->text.at, b->text.at, span_size(a->text));
}

static struct span get_span(const char *text, size_t size)
{
    return (struct span){(const uint8_t *)text, (const uint8_t *)text + size};
}

static struct entity *find_entity(const struct scene *scene, uint32_t type, struct span text)
{
    struct name *const *found = tfind(&(struct name_key){type, text}, &scene->names, compare_keys);
    return found ? (*found)->entity : nullptr;
}

static void remove_name(struct runtime *, struct tie *tie)
{
    struct name *name = container_of(tie, struct name, tie);
    tdelete(&name->key, &name->entity->store->scene->names, compare_keys);
    tie_undo(tie);
    free(name);
}

static struct name *find_name(const struct entity *entity)
{
    struct tie *tie =
        entity->store->scene->names ? tie_of_kind(entity->ties, remove_name) : nullptr;
    return tie ? container_of(tie, struct name, tie) : nullptr;
}

trp_status trp__name_set(struct entity *entity, struct span text)
{
    struct scene *scene = entity->store->scene;
    size_t size = span_size(text);
    if (size == 0 || size > TRP_MAX_NAME_BYTES)
        return TRP_INVALID_ARGUMENT;
    const struct entity *holder = find_entity(scene, entity->type, text);
    if (holder)
        return holder == entity ? TRP_OK : TRP_ALREADY_EXISTS;

    struct name *name = must(malloc(sizeof *name + size + 1)), *previous = find_name(entity);
    *(char *)mempcpy(name->text, text.at, size) = '\0';
    name->key = (struct name_key){entity->type, get_span(name->text, size)};
    name->entity = entity;
    if (previous)
        remove_name(nullptr, &previous->tie);
    tie_to(entity, &name->tie, remove_name);
    must(tsearch(&name->key, &scene->names, compare_keys));
    return TRP_OK;
}

struct span trp__name_get(const struct entity *entity)
{
    const struct name *name = find_name(entity);
    return name ? name->key.text : (struct span){};
}

trp_status trp_set_name(void *data, const char *name)
{
    struct entity *entity = entity_of(data);
    if (entity->state & (ENTITY_GONE | ENTITY_SEALED))
        return TRP_CANCELLED;
    return name ? trp__name_set(entity, get_span(name, strnlen(name, TRP_MAX_NAME_BYTES + 1)))
                : TRP_INVALID_ARGUMENT;
}

const char *trp_get_name(const void *entity)
{
    return (const char *)trp__name_get(entity_of(entity)).at;
}

void *trp__find_by_name(const void *entity, const trp_type *type, const char *name)
{
    const struct entity *found =
        name ? find_entity(entity_of(entity)->store->scene, type->key, get_span(name, strlen(name)))
             : nullptr;
    return found && !(found->state & (ENTITY_GONE | ENTITY_DORMANT)) ? found->data : nullptr;
}
