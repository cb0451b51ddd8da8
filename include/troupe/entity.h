/* Entities: the nodes of a scene's tree.
 *
 * An entity is a struct that its scene owns, and a pointer to the struct stands for the entity.
 * It has components, one of each type, and children; both are entities too. The pointer is good
 * until the code that holds it returns or waits. To hold an entity for longer, use a trp_ref. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include <troupe/module.h>

/* Names an entity for good. Never 0. Generated ids are 2^52 and above. */
typedef uint64_t trp_id;

/* Each defines a struct type and declares it to the module: TRP_COMPONENT(Health, { int points; }).
 * They may stand in a header that several files or modules share.
 *
 * A TRP_COMPONENT can be a component or a child. A TRP_ACTOR is a child with a mailbox. A TRP_SCENE
 * is the root of a scene, and has a mailbox too. */
#define TRP_COMPONENT(Type, ...) TRP__DEFINE_TYPE(Type, TRP__PLAIN, __VA_ARGS__)
#define TRP_ACTOR(Type, ...) TRP__DEFINE_TYPE(Type, TRP__ACTOR, __VA_ARGS__)
#define TRP_SCENE(Type, ...) TRP__DEFINE_TYPE(Type, TRP__SCENE, __VA_ARGS__)

/* Defines a struct that is not an entity: an event, Awake's arguments, a query or a job. */
#define TRP_VALUE(Type, ...) TRP__DEFINE_TYPE(Type, TRP__VALUE, __VA_ARGS__)

typedef struct trp_create_options {
    trp_id id;                              /* 0 to have one generated. */
    const struct trp__arguments *arguments; /* From TRP_WITH. Borrowed. */
} trp_create_options;

/* Arguments for TRP_AWAKE_WITH: trp_create(map, Monster, nullptr, TRP_WITH(Spawn, .level = 3)). */
#define TRP_WITH(Value, ...)              \
    .arguments = &(struct trp__arguments) \
    {                                     \
        &Value##__type, &(Value)          \
        {                                 \
            __VA_ARGS__                   \
        }                                 \
    }

/* Creates a zeroed child of `parent` and runs its Awake systems. `out` is a Type ** or null, and
 * any trp_create_options follow it: trp_create(map, Monster, &monster, .id = 7).
 *
 * Returns: TRP_ALREADY_EXISTS if the scene has that id; TRP_CANCELLED if the parent is disposed,
 *          or Awake disposed the child; TRP_INVALID_ARGUMENT if no Awake takes the arguments, or if
 *          a stored entity would have to save a type with neither TRP_SAVED nor TRP_TRANSIENT;
 *          TRP_OVERLOADED if the worker holds 2^26 entities. */
#define trp_create(parent, Type, out, ...) \
    trp__create(parent, &Type##__type, TRP__OUT(Type, out), (trp_create_options){__VA_ARGS__})

/* As trp_create, for a component. Returns TRP_ALREADY_EXISTS also if the entity has one of that
 * type, or already has a handler for a message that the component handles. */
#define trp_add(entity, Type, out, ...) \
    trp__add(entity, &Type##__type, TRP__OUT(Type, out), (trp_create_options){__VA_ARGS__})

/* Ends an entity: its children, then its components, newest first, then itself. Their timers stop,
 * their waits end as cancelled, and calls waiting in their mailboxes fail as not found. Safe to
 * repeat, and on null. Called from a Destroy system, it takes effect when that disposal is done. */
TRP_API void trp_dispose(void *entity);

/* Makes `child` the newest child of another entity of the same scene.
 *
 * Returns: TRP_INVALID_ARGUMENT for a component, a scene, a parent that is within the child, or a
 *          child that a stored entity could not save; TRP_CANCELLED if either is disposed. */
TRP_API TRP_CHECKED trp_status trp_reparent(void *child, void *parent);

/* Whether disposal has begun. `self` stays readable until its handler returns, even then. */
TRP_API bool trp_disposed(const void *entity);

/* Each gives a Type *, or null if there is no such entity of that type. */
#define trp_get(entity, Type) ((Type *)trp__get(entity, &Type##__type))
#define trp_parent(entity, Type) ((Type *)trp__parent(entity, &Type##__type))
#define trp_child(parent, Type, id) ((Type *)trp__child(parent, &Type##__type, id))
#define trp_scene_of(entity, Type) ((Type *)trp__scene_of(entity, &Type##__type))

/* Loops over the children of one type, oldest first. The body may dispose any of them, but may
 * neither reparent one nor wait. */
#define TRP_EACH_CHILD(parent, Type, child)                                    \
    for (Type *child = trp__next_child(parent, nullptr, &Type##__type); child; \
         child = trp__next_child(nullptr, child, &Type##__type))

TRP_API trp_id trp_id_of(const void *entity);

enum {
    TRP_MAX_NAME_BYTES = 1024
};

/* Gives an entity a name, or changes it. A name is compared byte for byte, and is unique among the
 * entities of one type in a scene. Like an id, it moves and is saved with its entity.
 *
 * Thread:    code of the entity's scene.
 * Ownership: `name` is copied.
 * Returns:   TRP_ALREADY_EXISTS if another entity has it; TRP_INVALID_ARGUMENT if it is empty or
 *            too long; TRP_CANCELLED if the entity is disposed or moving. */
TRP_API TRP_CHECKED trp_status trp_set_name(void *entity, const char *name);

/* In its scene: the entity's name, or null. The entity owns it, until it is renamed or disposed. */
TRP_API const char *trp_get_name(const void *entity);

/* In the scene of `entity`: the Type * that has this name there, or null. `name` is borrowed. */
#define trp_find_by_name(entity, Type, name) \
    ((Type *)trp__find_by_name(entity, &Type##__type, name))

/* A hash of the name, from 1 to 2^52 - 1, which is the same on every node and in every release. Use
 * it with trp_scene_for, or as the id for a name that your own code fixes. Names that users choose
 * can be made to collide, so give those to trp_set_name. Any thread. `name` is borrowed. */
TRP_API trp_id trp_id_named(const char *name);

/* A checked reference, for use within one scene. Zero is empty. */
typedef struct trp_ref {
    uint64_t handle;
} trp_ref;

TRP_API trp_ref trp_ref_of(const void *entity);
/* A Type *, or null once the entity is disposed. */
#define trp_deref(ref, Type) ((Type *)trp__deref(ref, &Type##__type))

/* The rest serves the macros above. */

enum trp__role {
    TRP__PLAIN,
    TRP__ACTOR,
    TRP__SCENE,
    TRP__VALUE, /* Not an entity: an event, arguments or the like. */
};

typedef struct trp_type {
    uint32_t key;
    enum trp__role role;
    uint32_t size, alignment;
    const char *name;
    const char *fields; /* As written, to tell apart two layouts of one size. */
} trp_type;

struct trp__arguments {
    const trp_type *type;
    const void *value;
};

#define TRP__DEFINE_TYPE(Type, role, ...) TRP__DEFINE_TYPE_AS(Type, role, #__VA_ARGS__, __VA_ARGS__)
#define TRP__DEFINE_TYPE_AS(Type, its_role, its_fields, ...)                                      \
    typedef struct Type __VA_ARGS__ Type;                                                         \
    static trp_type Type##__type = {0, its_role, sizeof(Type), alignof(Type), #Type, its_fields}; \
    enum {                                                                                        \
        Type##__role = (its_role)                                                                 \
    };                                                                                            \
    TRP__KEY_FROM_NAME(Type##__type)                                                              \
    TRP__DECLARE(.kind = TRP__TYPE, .name = #Type, .type = &Type##__type)

#define TRP__OUT(Type, out) \
    ((void **)_Generic((out), Type * *: (out), void *: (out), typeof(nullptr): (out)))

TRP_API TRP_CHECKED trp_status trp__create(void *parent, const trp_type *type, void **out,
                                           trp_create_options options);
TRP_API TRP_CHECKED trp_status trp__add(void *entity, const trp_type *type, void **out,
                                        trp_create_options options);
TRP_API void *trp__get(const void *entity, const trp_type *type);
TRP_API void *trp__parent(const void *entity, const trp_type *type);
TRP_API void *trp__child(const void *parent, const trp_type *type, trp_id id);
TRP_API void *trp__find_by_name(const void *entity, const trp_type *type, const char *name);
TRP_API void *trp__scene_of(const void *entity, const trp_type *type);
TRP_API void *trp__next_child(const void *parent, const void *after, const trp_type *type);
TRP_API void *trp__deref(trp_ref ref, const trp_type *type);
