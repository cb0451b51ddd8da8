/* The tree of entities in a scene, and their lives. */
#pragma once

#include "runtime/runtime.h"

/* Entities to run systems on, oldest first. A disposed one leaves a null. */
struct tick_queue {
    void **data;
    uint32_t count, capacity;
    uint32_t holes;
};

/* The entities of one type in one scene. The queues are a double buffer: a tick walks `ticking`,
 * which nothing resizes meanwhile, and entities created during it gather in `newcomers`. */
struct store {
    struct handler_entry *handlers; /* The worker's copy of the kind's. */
    struct scene *scene;
    const struct kind *kind;
    bool ticks;
    struct tick_queue ticking, newcomers;
    uint32_t started_count;     /* Of `ticking`, those that were there before the present tick. */
    struct store *next_ticking; /* In the order of their kinds. */
};

struct scene {
    trp_scene_info info;
    struct entity *root;    /* Null once it has been disposed. */
    struct table listeners; /* The root's kind's, borrowed while there is a root. */
    struct table stores;    /* By type. */
    struct table ids;       /* Entities, by id. */
    void *names;            /* The root of a tsearch tree. See runtime/names.h. */
    struct table locks;     /* By key, while they are held. */
    size_t entity_count;    /* Not yet freed. The last one takes the scene with it. */
    struct link link;       /* In the worker's list. */

    struct store *ticking_stores;
    struct timer tick;
    struct link tick_waiters; /* Jobs. */
    uint64_t last_tick_ns;
    double tick_seconds;
    uint64_t ticks, skipped_ticks, ticking_ns; /* So far. */
    bool announced; /* The first root knows of it, and must hear of its end. */
    bool started;
    bool draining;
    bool is_from_parent_start;             /* As in its SceneSpec. */
    bool is_provisional;                   /* Its start may still be undone. See BeginScene. */
    struct creation_queue *creation_queue; /* While a provisional scene's start handler runs. */
    bool retired;      /* It stays listed after its end, until a successor takes its name. */
    bool doomed;       /* To be disposed when `arrivals` falls to 0. */
    uint32_t arrivals; /* Admitted, and on their way. */
};

/* Something that must hear when an entity is disposed, such as a timer or a suspended handler. */
struct tie {
    struct tie *next, **previous;
    /* Runs after the entity's Destroy systems, with the tie undone. */
    void (*sever)(struct runtime *runtime, struct tie *tie);
};

static inline void tie_to(struct entity *entity, struct tie *tie,
                          void (*sever)(struct runtime *, struct tie *))
{
    *tie = (struct tie){entity->ties, &entity->ties, sever};
    if (tie->next)
        tie->next->previous = &tie->next;
    entity->ties = tie;
}

/* Safe to repeat. */
static inline void tie_undo(struct tie *tie)
{
    if (!tie->previous)
        return;
    *tie->previous = tie->next;
    if (tie->next)
        tie->next->previous = tie->previous;
    tie->previous = nullptr;
}

/* The newest tie of one kind at or after `tie`, or null. */
static inline struct tie *tie_of_kind(struct tie *tie,
                                      void (*sever)(struct runtime *, struct tie *))
{
    while (tie && tie->sever != sever)
        tie = tie->next;
    return tie;
}

static inline struct entity *entity_of(const void *data)
{
    return ((struct entity *const *)data)[-1];
}

/* The entity itself or the nearest above it. A scene's root is an actor, so there is one, unless
 * the entity has been disposed. */
static inline struct entity *entity_actor(struct entity *entity)
{
    while (entity && !(entity->state & ENTITY_ACTOR))
        entity = entity->parent;
    return entity;
}

static inline struct entity *entity_component(const struct entity *entity, uint32_t type)
{
    for (struct entity *each = entity->first; each && each->state & ENTITY_COMPONENT;
         each = each->next)
        if (each->type == type)
            return each;
    return nullptr;
}

/* Steps through an actor and then its components, the entities whose handlers take its mail. */
static inline struct entity *entity_next_claimant(const struct entity *actor,
                                                  const struct entity *claimant)
{
    struct entity *next = claimant == actor ? actor->first : claimant->next;
    return next && next->state & ENTITY_COMPONENT ? next : nullptr;
}

/* A walk over a tree, descendants first, starts here and ends at `root`. */
static inline struct entity *entity_deepest_first(struct entity *root)
{
    while (root->first)
        root = root->first;
    return root;
}

static inline struct entity *entity_after(const struct entity *entity)
{
    return entity->next ? entity_deepest_first(entity->next) : entity->parent;
}

/* A walk with parents first: the entity that follows all of those below `entity`, or null. */
static inline struct entity *entity_skip(const struct entity *root, const struct entity *entity)
{
    while (entity != root && !entity->next)
        entity = entity->parent;
    return entity == root ? nullptr : entity->next;
}

#define TREE_EACH(each, root) \
    for (struct entity *each = (root); each; each = each->first ?: entity_skip(root, each))

static inline trp_instance entity_instance(const struct runtime *runtime,
                                           const struct entity *actor)
{
    return (trp_instance){runtime->place, actor->handle};
}

/* An entity with no parent and no system run yet; or null if the worker is full. */
struct entity *trp__entity_allocate(struct runtime *runtime, struct scene *scene,
                                    const struct kind *kind, trp_id id);
/* As trp_create, by the key of a type. TRP_NOT_FOUND if no module declares it. */
TRP_CHECKED trp_status trp__entity_create(struct runtime *runtime, struct entity *parent,
                                          uint32_t type, trp_create_options options,
                                          struct entity **created);
/* As trp__entity_create, for a child or a component, but with no system run. Until
 * trp__entity_revive it is dormant: it takes no mail, and disposing it runs no Destroy. */
TRP_CHECKED trp_status trp__entity_restore(struct runtime *runtime, struct entity *parent,
                                           uint32_t type, bool as_component, trp_id id,
                                           struct entity **restored);
/* Runs Deserialize on a restored tree, descendants first, and lets it tick. Returns TRP_CANCELLED
 * if that disposed `root`. */
TRP_CHECKED trp_status trp__entity_revive(struct runtime *runtime, struct entity *root);
/* Runs Awake. Returns TRP_CANCELLED if that disposed the entity. */
TRP_CHECKED trp_status trp__entity_awake(struct runtime *runtime, struct entity *entity,
                                         const struct trp__arguments *arguments);
void trp__entity_dispose(struct runtime *runtime, struct entity *entity);

/* Has a disposed entity freed at the end of the step. No task may still hold it. */
static inline void entity_bury(struct runtime *runtime, struct entity *entity)
{
    entity->prev = runtime->buried;
    runtime->buried = entity;
}
void trp__entities_free_buried(struct runtime *runtime);

/* "Player 12 in map.0", for the log. */
struct description {
    char text[256];
};
struct description trp__entity_describe(const struct entity *entity);
