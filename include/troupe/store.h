/* The store: entity trees that outlive the node, in SQLite or PostgreSQL. See docs/store.md.
 *
 *     TRP_ACTOR(Player, { Game__PlayerState state; });
 *     TRP_SAVED(Player, state);
 *     TRP_STORED(Player);
 *     ...
 *     self->state.coins += 5;
 *     TRP_TRY(trp_store_save(self));
 *
 * Every function here that takes trp_wait_options, after its other arguments, waits. Besides any
 * failure of a wait, it can return TRP_UNREACHABLE if the store has failed or the node has none,
 * or TRP_OVERLOADED if its queue is full. After those, a write may or may not have been made. */
#pragma once

#include <troupe/actor.h>

enum {
    TRP_DEFAULT_SAVE_MS = 30000,
    TRP_DEFAULT_IDLE_MS = 60000,
    TRP_MAX_KEY_BYTES = 1024,
    TRP_MAX_STORED_BYTES = 16 << 20, /* Of one packed tree. */
};

/* Zero means the default. */
typedef struct trp_store_options {
    uint32_t save_ms; /* How often an owner is saved, if it has changed. */
} trp_store_options;

/* Lets entities of the type be stored. Any trp_store_options follow. An entity that was created in
 * the store or loaded from it is the *owner* of its id. If it has changed, an owner is saved
 * periodically, and before it is disposed for any reason. This may stand in a header, as a type
 * does. */
#define TRP_STORED(Type, ...)                                               \
    TRP__DECLARE(.kind = TRP__STORED, .name = #Type, .type = &Type##__type, \
                 .function = (trp__function)trp__store_leave,               \
                 .detail = &(const trp_store_options){__VA_ARGS__})

/* Stores an entity for the first time, and makes it the owner. `key` is null, or text by which to
 * find it, which is compared byte for byte and is unique within its type.
 *
 * Ownership: `key` is copied.
 * Returns:   TRP_ALREADY_EXISTS if the id or the key is taken; TRP_INVALID_ARGUMENT for a type that
 *            is not stored or a key that is too long; or as trp_store_save. */
#define trp_store_create(entity, key, ...) \
    trp__store_create(entity, key, (trp_wait_options){__VA_ARGS__})

/* Saves an owner as it is now. TRP_OK means that it is durable. After a failure of the store, the
 * runtime keeps trying.
 *
 * Returns: TRP_REPLACED if it was deleted or loaded again since; TRP_INVALID_ARGUMENT if it is not
 *          an owner; TRP_TOO_LARGE; or a failure of trp_pack, whose reason is logged. */
#define trp_store_save(entity, ...) trp__store_save(entity, (trp_wait_options){__VA_ARGS__})

/* Saves two owners of one scene, both or neither. Until that is confirmed, even if this call fails,
 * they are saved only together and neither moves. If one is replaced meanwhile, so is the other. */
#define trp_store_save_both(first, second, ...) \
    trp__store_save_both(first, second, (trp_wait_options){__VA_ARGS__})

/* Brings a stored entity back below `parent` as the owner, and runs Deserialize. It sees every save
 * that a node within reach began before, and any earlier owner can save no more. `out` is a Type **
 * or null.
 *
 * Returns: TRP_NOT_FOUND only if the store holds no such Type; TRP_ALREADY_EXISTS if the scene has
 *          the id or the name; TRP_INVALID_ARGUMENT for a type that is not stored, or that wakes;
 *          or another failure of trp_unpack, whose reason is logged. */
#define trp_store_load(parent, Type, out, id, ...)                        \
    trp__store_load(parent, &Type##__type, TRP__OUT(Type, out), id, true, \
                    (trp_wait_options){__VA_ARGS__})

/* As trp_store_load, but gives a copy that is never saved, and leaves the owner alone. */
#define trp_store_read(parent, Type, out, id, ...)                         \
    trp__store_load(parent, &Type##__type, TRP__OUT(Type, out), id, false, \
                    (trp_wait_options){__VA_ARGS__})

/* Sets the trp_id at `id` to that of the stored Type with this key, or returns TRP_NOT_FOUND. */
#define trp_store_find(Type, key, id, ...) \
    trp__store_find(&Type##__type, key, id, (trp_wait_options){__VA_ARGS__})

/* Removes a stored Type and frees its key, or returns TRP_NOT_FOUND. An owner in the caller's scene
 * lives on and is no longer stored. One elsewhere is replaced. */
#define trp_store_delete(Type, id, ...) \
    trp__store_delete(&Type##__type, id, (trp_wait_options){__VA_ARGS__})

/* Zero means the default. */
typedef struct trp_wake_options {
    /* An actor that has no client and no pending one-shot timer, and gets no mail for one to two
     * times this, is put away. */
    uint32_t idle_ms;
} trp_wake_options;

/* Has mail to the id of a stored actor of this type wake it, if it is not live: it is loaded once,
 * registered, and given the mail in order. So does trp_session_bind. Any trp_wake_options follow.
 * trp_store_create registers such an actor.
 *
 * `trp_instance function(const Type *stored)` gives the scene for it. It may only read saved state,
 * of the actor and its tree, and look for scenes. It runs in none of the module's scenes. */
#define TRP_WAKES(Type, function, ...)                                \
    TRP__REQUIRE_SIGNATURE(function, trp_instance (*)(const Type *)); \
    TRP__WAKES_AS(Type, function, TRP__UNIQUE(trp__chooser_), __VA_ARGS__)

/* An address for any send or call, which reaches the actor with this id only if it is live. */
#define TRP_IF_AWAKE(its_id) ((trp__address){.id = (its_id), .if_awake = true})

/* Disposes an owner, which saves it, as soon as it has handled its waiting mail; unless a client is
 * bound to it by then. If its type wakes, no mail to its id is lost. Never waits.
 *
 * Returns: false, with nothing done, if the actor is not an owner. */
TRP_API bool trp_store_put_away(void *actor);

/* The rest serves the macros above. */

typedef trp_instance trp__chooser(const void *stored);

#define TRP__WAKES_AS(Type, choose, entry, ...)                              \
    static trp_instance entry(const void *trp__stored)                       \
    {                                                                        \
        return choose(trp__stored);                                          \
    }                                                                        \
    TRP__DECLARE(.kind = TRP__WAKES, .name = #choose, .type = &Type##__type, \
                 .function = (trp__function)entry,                           \
                 .detail = &(const trp_wake_options){__VA_ARGS__})

TRP_API void trp__store_leave(void *data);
TRP_API TRP_CHECKED trp_status trp__store_create(void *data, const char *key,
                                                 trp_wait_options options);
TRP_API TRP_CHECKED trp_status trp__store_save(void *entity, trp_wait_options options);
TRP_API TRP_CHECKED trp_status trp__store_save_both(void *first, void *second,
                                                    trp_wait_options options);
TRP_API TRP_CHECKED trp_status trp__store_load(void *parent, const trp_type *type, void **out,
                                               trp_id id, bool own, trp_wait_options options);
TRP_API TRP_CHECKED trp_status trp__store_find(const trp_type *type, const char *key, trp_id *id,
                                               trp_wait_options options);
TRP_API TRP_CHECKED trp_status trp__store_delete(const trp_type *type, trp_id id,
                                                 trp_wait_options options);
