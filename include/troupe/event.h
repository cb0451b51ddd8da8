/* Events and queries: calls within one scene whose callers do not know who answers.
 *
 *     TRP_VALUE(Died, { trp_id victim; });
 *
 *     static trp_status drop_loot(Dungeon *scene, const Died *event) { ... }
 *     TRP_ON(Dungeon, Died, drop_loot);
 *     ...
 *     trp_publish(self, Died, .victim = trp_id_of(self));
 *
 * Handlers run in the order of their modules, files and lines. If one fails, that is logged and the
 * rest still run. Each borrows the event until it returns. */
#pragma once

#include <troupe/actor.h>

/* Declares a handler for scenes of one type. With trp_any_scene it is for all, and `scene` can be
 * passed wherever an entity can. */
#define TRP_ON(Scene, Event, function) \
    TRP__LISTEN(TRP__LISTENER, Scene, Event, function, TRP__UNIQUE(trp__listener_))

/* Likewise, for a handler that waits. trp_publish starts it as a coroutine of the scene, with a
 * copy of the event; so such an event must not point at the publisher's memory. */
#define TRP_ON_WAITING(Scene, Event, function) \
    TRP__LISTEN(TRP__WAITING_LISTENER, Scene, Event, function, TRP__UNIQUE(trp__listener_))

typedef struct trp_any_scene trp_any_scene;

/* Runs the handlers in the scene of `entity`, with the event's fields as they follow. Never waits:
 * a TRP_ON handler that tries gets TRP_CANNOT_WAIT. */
#define trp_publish(entity, Event, ...) trp__publish(entity, &Event##__type, &(Event){__VA_ARGS__})

/* Runs them one after another as part of the publisher, so that each may wait. Returns the first
 * failure, and stops early only if the publisher is cancelled. */
#define trp_publish_wait(entity, Event, ...) \
    trp__publish_wait(entity, &Event##__type, &(Event){__VA_ARGS__})

/* Defines a value that has exactly one handler for each key, and a result. */
#define TRP_QUERY(Query, Result, ...) \
    typedef Result Query##__result;   \
    TRP__DEFINE_TYPE_AS(Query, TRP__VALUE, #Result " " #__VA_ARGS__, __VA_ARGS__)

/* Declares `trp_status function(void *entity, const Query *query, Result *result)` for a constant
 * 32-bit key. It runs as part of its invoker: it may wait if that may, and `entity` survives the
 * wait only if it is the invoker's `self`. Two for one key stop start-up. */
#define TRP_INVOKED(Query, key, function) \
    TRP__INVOKED_AS(Query, key, function, TRP__UNIQUE(trp__invoked_))

/* trp_invoke(self, Damage, spell, &points, .level = 3). Returns the handler's status, or
 * TRP_NOT_FOUND if the key has none. */
#define trp_invoke(entity, Query, key, result, ...)                 \
    trp__invoke(entity, &Query##__type, key, &(Query){__VA_ARGS__}, \
                _Generic((result), Query##__result *: (result)))

/* The rest serves the macros above. */

/* Its key stays 0, which no declared type has. */
static const trp_type trp_any_scene__type __attribute__((unused)) = {.name = "any scene"};

enum {
    trp_any_scene__role = TRP__SCENE
};

#define TRP__REQUIRE_SCENE(Scene) \
    static_assert((int)Scene##__role == TRP__SCENE, #Scene " is not a type of scene")

typedef trp_status trp__invoked(void *entity, const void *query, void *result);

#define TRP__LISTEN(its_kind, Scene, Event, listener, entry)                  \
    TRP__REQUIRE_SCENE(Scene);                                                \
    TRP__REQUIRE_SIGNATURE(listener, trp_status (*)(Scene *, const Event *)); \
    static trp_status entry(void *trp__scene, void *trp__event, size_t)       \
    {                                                                         \
        return listener(trp__scene, trp__event);                              \
    }                                                                         \
    TRP__DECLARE(.kind = its_kind, .name = #Scene "." #Event "." #listener,   \
                 .scene = &Scene##__type, .value = &Event##__type,            \
                 .function = (trp__function)entry)

#define TRP__INVOKED_AS(Query, key, handler, entry)                                                \
    TRP__REQUIRE_SIGNATURE(handler, trp_status (*)(void *, const Query *, Query##__result *));     \
    static trp_status entry(void *trp__entity, const void *trp__query, void *trp__result)          \
    {                                                                                              \
        return handler(trp__entity, trp__query, trp__result);                                      \
    }                                                                                              \
    TRP__DECLARE(.kind = TRP__INVOKED, .name = #handler, .value = &Query##__type, .number = (key), \
                 .function = (trp__function)entry)

TRP_API void trp__publish(void *entity, const trp_type *type, const void *event);
TRP_API TRP_CHECKED trp_status trp__publish_wait(void *entity, const trp_type *type,
                                                 const void *event);
TRP_API TRP_CHECKED trp_status trp__invoke(void *entity, const trp_type *type, uint32_t key,
                                           const void *query, void *result);
