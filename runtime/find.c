/* Getting from one entity to another. */
#include <inttypes.h>
#include <stdio.h>

#include "runtime/entity.h"

static void *data_if(const struct entity *entity, const trp_type *type)
{
    return entity && entity->type == type->key ? entity->data : nullptr;
}

bool trp_disposed(const void *entity)
{
    return entity_of(entity)->state & ENTITY_GONE;
}

void *trp__get(const void *entity, const trp_type *type)
{
    return data_if(entity_component(entity_of(entity), type->key), type);
}

void *trp__parent(const void *entity, const trp_type *type)
{
    return data_if(entity_of(entity)->parent, type);
}

void *trp__child(const void *parent, const trp_type *type, trp_id id)
{
    const struct entity *child = table_get(&entity_of(parent)->store->scene->ids, id);
    bool is_child = child && child->parent == entity_of(parent) &&
                    !(child->state & (ENTITY_COMPONENT | ENTITY_DORMANT));
    return is_child ? data_if(child, type) : nullptr;
}

void *trp__scene_of(const void *entity, const trp_type *type)
{
    return data_if(entity_of(entity)->store->scene->root, type);
}

void *trp__next_child(const void *parent, const void *after, const trp_type *type)
{
    struct entity *child = after ? entity_of(after)->next : entity_of(parent)->first;
    while (child && (child->type != type->key ||
                     child->state & (ENTITY_COMPONENT | ENTITY_GONE | ENTITY_DORMANT)))
        child = child->next;
    return data_if(child, type);
}

trp_ref trp_ref_of(const void *entity)
{
    return (trp_ref){entity ? entity_of(entity)->handle : 0};
}

void *trp__deref(trp_ref ref, const trp_type *type)
{
    return data_if(slots_find(&runtime_here()->slots, ref.handle), type);
}

trp_instance trp_instance_of(const void *entity)
{
    const struct entity *actor = entity_actor(entity_of(entity));
    return actor ? entity_instance(runtime_here(), actor) : (trp_instance){};
}

struct description trp__entity_describe(const struct entity *entity)
{
    struct description description;
    char id[24] = "";
    if (entity->id)
        snprintf(id, sizeof id, " %" PRIu64, entity->id);
    snprintf(description.text, sizeof description.text, "%s%s in %s",
             entity->store->kind->type->name, id, entity->store->scene->info.name);
    return description;
}
