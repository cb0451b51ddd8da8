#include "runtime/entity.h"

#include <string.h>

#include "runtime/backlog.h"
#include "runtime/claim.h"
#include "runtime/dispatch.h"
#include "runtime/host.h"
#include "runtime/mailbox.h"
#include "runtime/saved.h"
#include "runtime/scene.h"
#include "runtime/stored_tree.h"
#include "runtime/switch.h"
#include "runtime/task.h"
#include "runtime/tick.h"

/* Creation */

static TRP__COLD struct store *add_store(struct runtime *runtime, struct scene *scene,
                                         const struct kind *kind)
{
    struct store *store = must(malloc(sizeof *store));
    *store = (struct store){.scene = scene, .kind = kind};
    store->handlers = trp__meters_bind(&runtime->meters, runtime->registry, kind);
    table_put(&scene->stores, kind->type->key, store);
    trp__tick_add_store(store);
    return store;
}

/* Null if no module declares the type. */
static inline struct store *store_for(struct runtime *runtime, struct scene *scene, uint32_t type)
{
    struct store *store = table_get(&scene->stores, type);
    if (likely(store))
        return store;
    const struct kind *kind = table_get(&runtime->registry->kinds, type);
    return kind ? add_store(runtime, scene, kind) : nullptr;
}

/* The room before the user's struct: a pointer to the entity, padded to keep the alignment. */
static size_t prefix_size(const trp_type *type)
{
    return MAX(type->alignment, sizeof(struct entity *));
}

static inline void *allocate_data(const trp_type *type, struct entity *entity)
{
    /* Never of size 0, so that `data` points into its own allocation. */
    size_t prefix = prefix_size(type), size = prefix + MAX(type->size, 1);
    char *block = prefix <= alignof(max_align_t) ? malloc(size)
                                                 : aligned_alloc(prefix, roundup(size, prefix));
    struct entity **data = (struct entity **)((char *)must(block) + prefix);
    data[-1] = entity;
    return memset(data, 0, type->size);
}

static inline struct entity *allocate(struct runtime *runtime, struct store *store)
{
    struct entity *entity = trp__slots_take(&runtime->slots);
    if (!entity)
        return nullptr;
    const trp_type *type = store->kind->type;
    *entity = (struct entity){
        .handle = entity->handle,
        .data = allocate_data(type, entity),
        .type = type->key,
        .state = type->role == TRP__PLAIN ? 0 : ENTITY_ACTOR,
        .store = store,
    };
    if (store->kind->of[TRP__SAVED].count) {
        trp__saved_init(entity);
        if (runtime->task)
            runtime->task->last_created = entity->handle;
    }
    if (store->kind->of[TRP__MAILBOX].count)
        trp__mailbox_review(entity);
    if (store->kind->of[TRP__LOAD].count)
        trp__switch_enlist(runtime, entity);
    entity_update_bars(entity);
    store->scene->entity_count++;
    return entity;
}

static void attach(struct entity *parent, struct entity *entity)
{
    struct entity *first = parent->first;
    entity->parent = parent;
    entity->prev = first ? first->prev : entity;
    if (!first || entity->state & ENTITY_COMPONENT) {
        entity->next = first;
        parent->first = entity;
    } else {
        entity->next = nullptr;
        first->prev->next = entity;
    }
    if (first)
        first->prev = entity;
}

/* Leaves `next` as it is, so that a loop over children can step on from a disposed one. */
static void detach(struct entity *entity)
{
    struct entity *parent = entity->parent;
    (entity->next ? entity->next : parent->first)->prev = entity->prev;
    *(parent->first == entity ? &parent->first : &entity->prev->next) = entity->next;
    entity->parent = nullptr;
}

static void set_id(struct entity *entity, trp_id id)
{
    entity->id = id;
    if (!(entity->state & ENTITY_BURIED))
        table_put(&entity->store->scene->ids, id, entity);
}

/* Nobody can look for an id that has never been asked for, so most entities never pay for one. */
trp_id trp_id_of(const void *data)
{
    struct runtime *runtime = runtime_here();
    struct entity *entity = entity_of(data);
    while (!entity->id) {
        trp_id id = trp__id_generate(runtime->host->options.ids, &runtime->ids);
        if (!table_get(&entity->store->scene->ids, id))
            set_id(entity, id);
    }
    return entity->id;
}

struct entity *trp__entity_allocate(struct runtime *runtime, struct scene *scene,
                                    const struct kind *kind, trp_id id)
{
    struct entity *entity = allocate(runtime, store_for(runtime, scene, kind->type->key));
    if (entity && id)
        set_id(entity, id);
    return entity;
}

trp_status trp__entity_awake(struct runtime *runtime, struct entity *entity,
                             const struct trp__arguments *arguments)
{
    if (entity->store->ticks)
        trp__tick_enqueue(runtime, entity);
    entity_run_systems(runtime, entity, TRP__AWAKE, arguments);
    return entity->state & ENTITY_GONE ? TRP_CANCELLED : TRP_OK;
}

static bool claims_a_handled_message(struct runtime *runtime, struct entity *host,
                                     const struct kind *kind)
{
    const struct declarations *handlers = &kind->of[TRP__HANDLER];
    for (uint32_t i = 0; i < handlers->count; i++)
        if (find_handler(runtime->registry, host, declared_opcode(handlers->all[i])).handler)
            return true;
    return false;
}

static bool some_awake_takes(const struct kind *kind, const struct trp__arguments *arguments)
{
    const struct declarations *systems = &kind->of[TRP__AWAKE];
    for (uint32_t i = 0; i < systems->count; i++)
        if (systems->all[i]->value && systems->all[i]->value->key == arguments->type->key)
            return true;
    return false;
}

/* Everything but running its systems. `state` may have ENTITY_COMPONENT and ENTITY_DORMANT. */
TRP__INLINE trp_status build(struct runtime *runtime, struct entity *parent, uint32_t type,
                             uint16_t state, trp_create_options options, struct entity **built)
{
    struct store *store = store_for(runtime, parent->store->scene, type);
    if (!store)
        return TRP_NOT_FOUND;
    enum trp__role role = store->kind->type->role;
    if ((role != TRP__PLAIN && (role != TRP__ACTOR || state & ENTITY_COMPONENT)) ||
        (options.arguments && !some_awake_takes(store->kind, options.arguments)))
        return TRP_INVALID_ARGUMENT;
    if (parent->state & (ENTITY_GONE | ENTITY_SEALED))
        return TRP_CANCELLED;
    if (options.id && table_get(&store->scene->ids, options.id))
        return TRP_ALREADY_EXISTS;
    if (state & ENTITY_COMPONENT &&
        (entity_component(parent, type) || claims_a_handled_message(runtime, parent, store->kind)))
        return TRP_ALREADY_EXISTS;
    if (unlikely(stored_tree_needs_check(runtime, parent, store->kind, state & ENTITY_COMPONENT)))
        TRP_TRY(trp__stored_tree_check_new(runtime, parent, store->kind, state & ENTITY_COMPONENT));

    struct entity *entity = *built = allocate(runtime, store);
    if (!entity)
        return TRP_OVERLOADED;
    entity->state |= state;
    if (state & ENTITY_DORMANT)
        entity_update_bars(entity);
    attach(parent, entity);
    if (state & ENTITY_COMPONENT && store->kind->of[TRP__MAILBOX].count)
        trp__mailbox_review(parent);
    if (options.id)
        set_id(entity, options.id);
    return TRP_OK;
}

trp_status trp__entity_create(struct runtime *runtime, struct entity *parent, uint32_t type,
                              trp_create_options options, struct entity **created)
{
    TRP_TRY(build(runtime, parent, type, 0, options, created));
    return trp__entity_awake(runtime, *created, options.arguments);
}

trp_status trp__entity_restore(struct runtime *runtime, struct entity *parent, uint32_t type,
                               bool as_component, trp_id id, struct entity **restored)
{
    return build(runtime, parent, type, ENTITY_DORMANT | (as_component ? ENTITY_COMPONENT : 0),
                 (trp_create_options){.id = id}, restored);
}

trp_status trp__create(void *parent, const trp_type *type, void **out, trp_create_options options)
{
    struct entity *child;
    trp_status status =
        trp__entity_create(runtime_here(), entity_of(parent), type->key, options, &child);
    if (out)
        *out = status == TRP_OK ? child->data : nullptr;
    return status;
}

trp_status trp__add(void *entity, const trp_type *type, void **out, trp_create_options options)
{
    struct runtime *runtime = runtime_here();
    struct entity *component;
    trp_status status =
        build(runtime, entity_of(entity), type->key, ENTITY_COMPONENT, options, &component);
    if (status == TRP_OK)
        status = trp__entity_awake(runtime, component, options.arguments);
    if (out)
        *out = status == TRP_OK ? component->data : nullptr;
    return status;
}

trp_status trp_reparent(void *child_data, void *parent_data)
{
    struct entity *child = entity_of(child_data), *parent = entity_of(parent_data);
    if ((child->state | parent->state) & (ENTITY_GONE | ENTITY_SEALED))
        return TRP_CANCELLED;
    if (child->state & ENTITY_COMPONENT || child->store->scene != parent->store->scene)
        return TRP_INVALID_ARGUMENT;
    for (const struct entity *above = parent; above; above = above->parent)
        if (above == child)
            return TRP_INVALID_ARGUMENT;
    TRP_TRY(trp__stored_tree_check_subtree(runtime_here(), parent, child));
    detach(child);
    attach(parent, child);
    return TRP_OK;
}

/* Disposal */

/* Its children and components are gone already. */
static void finish(struct runtime *runtime, struct entity *entity)
{
    if (!(entity->state & ENTITY_DORMANT))
        entity_run_systems(runtime, entity, TRP__DESTROY, nullptr);
    while (entity->ties) {
        struct tie *tie = entity->ties;
        tie_undo(tie);
        tie->sever(runtime, tie);
    }
    if (entity->state & ENTITY_CLAIMS_ID)
        trp__claim_release(runtime, entity);
    if (entity->backlog)
        trp__backlog_discard(runtime, entity);
    if (entity->state & (ENTITY_NEWCOMER | ENTITY_TICKING))
        trp__tick_dequeue(entity);
    if (entity->id)
        table_drop(&entity->store->scene->ids, entity->id);
    struct entity *parent = entity->parent;
    if (!parent) {
        trp__scene_ended(runtime, entity->store->scene);
    } else {
        detach(entity);
        if (entity->state & ENTITY_COMPONENT && parent->state & ENTITY_INTERCEPTED)
            trp__mailbox_review(parent);
    }
    entity->state |= ENTITY_BURIED;
    if (!entity->tasks)
        entity_bury(runtime, entity);
}

static void doom(struct entity *entity)
{
    /* A stored entity is saved now, while its tree is still whole. */
    const struct declarations *stored = &entity->store->kind->of[TRP__STORED];
    if (unlikely(stored->count))
        ((void (*)(void *))stored->all[0]->function)(entity->data);
    entity->state |= ENTITY_GONE;
    entity_update_bars(entity);
}

/* Without recursion, since a tree may be deeper than a coroutine's stack. */
static void dispose_tree(struct runtime *runtime, struct entity *root)
{
    doom(root);
    for (struct entity *entity = root;;) {
        while (entity->first) {
            struct entity *last = entity->first->prev;
            entity = last->state & ENTITY_COMPONENT ? entity->first : last;
            doom(entity);
        }
        struct entity *parent = entity->parent;
        finish(runtime, entity);
        if (entity == root)
            return;
        entity = parent;
    }
}

/* An actor that has been admitted may have left its old place already, and must not be lost. */
static bool scene_puts_off_its_end(const struct runtime *runtime, struct scene *scene)
{
    return scene->doomed = scene->arrivals && !runtime->closed;
}

/* While it is dormant it would get no Destroy, and neither its client nor its module would know. */
static bool mover_puts_off_its_end(struct runtime *runtime, const struct entity *entity)
{
    bool puts_off = entity == runtime->moving && entity->state & ENTITY_DORMANT;
    if (puts_off)
        runtime->moving_is_doomed = true;
    return puts_off;
}

void trp__entity_dispose(struct runtime *runtime, struct entity *entity)
{
    struct handle_list *waiting = &runtime->to_dispose;
    if (entity->state & ENTITY_GONE || mover_puts_off_its_end(runtime, entity) ||
        (!entity->parent && scene_puts_off_its_end(runtime, entity->store->scene)))
        return;
    if (runtime->disposing) {
        handle_list_add(waiting, entity->handle);
        return;
    }
    runtime->disposing = true;
    dispose_tree(runtime, entity);
    for (size_t i = 0; i < waiting->count; i++)
        if ((entity = slots_find(&runtime->slots, waiting->handles[i])))
            dispose_tree(runtime, entity);
    runtime->disposing = false;
    if (waiting->count) {
        free(waiting->handles);
        *waiting = (struct handle_list){};
    }
}

void trp_dispose(void *entity)
{
    if (entity)
        trp__entity_dispose(runtime_here(), entity_of(entity));
}

void trp__entities_free_buried(struct runtime *runtime)
{
    while (runtime->buried) {
        struct entity *entity = runtime->buried;
        struct store *store = entity->store;
        runtime->buried = entity->prev;
        if (store->kind->of[TRP__SAVED].count)
            trp__saved_free(entity);
        free((char *)entity->data - prefix_size(store->kind->type));
        trp__slots_release(&runtime->slots, entity);
        if (--store->scene->entity_count == 0)
            trp__scene_free(store->scene);
    }
}
