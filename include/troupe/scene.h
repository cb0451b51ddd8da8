/* Scenes: the unit of sharding. Each lives on one worker and is an actor itself. */
#pragma once

#include <troupe/event.h>

/* Declares `trp_status function(Type *self)` as the start handler of a scene type. At start-up,
 * when every scene exists, they run one at a time in the order of the configuration, or all at once
 * in an elastic cluster. One may wait; if it fails, so does the node. A scene begins to tick when
 * its start handler has returned. */
#define TRP_SCENE_START(Type, function) TRP__NOTICE(Type, TRP__OPCODE_SCENE_START, function)

/* Published in each scene after its start handler, and before its first tick. */
TRP_VALUE(trp_scene_created, {});

/* Zero means the default. Pointers are borrowed until the call returns. */
typedef struct trp_scene_options {
    const char *name; /* One is made up if this is null. */
    trp_id id;
    uint32_t zone;
    uint32_t tick_hz; /* 20 unless given; at most 1,000; or TRP_NO_TICKS. */
    uint32_t worker;  /* TRP_WORKER(index). Otherwise it goes to the least loaded. */
    /* A scene, or any actor. When that ends, the new scene is disposed. The successor of a
     * transient scene becomes the parent of its child scenes. */
    trp_instance parent;
    uint64_t timeout_ms; /* For each step of the start. 0 for TRP_DEFAULT_TIMEOUT_MS. */
    /* From TRP_START_WITH(&message). The scene's handler for it runs before its start handler, and
     * in both trp_sender is the creator. */
    const trp_message_type *start_type;
    const void *start;
} trp_scene_options;

enum {
    TRP_DEFAULT_TICK_HZ = 20,
    TRP_MAX_TICK_HZ = 1000,
    TRP_MAX_SCENE_NAME = 255, /* Bytes. */
};

#define TRP_NO_TICKS UINT32_MAX
#define TRP_WORKER(index) ((index) + 1)
#define TRP_START_WITH(...) .start_type = TRP_MESSAGE_TYPE(__VA_ARGS__), .start = (__VA_ARGS__)

/* Creates a scene and waits until it has started and every worker can find it:
 * trp_scene_create(Room, &room, .name = "lobby"). `scene` is a trp_instance * or null.
 *
 * Returns: TRP_ALREADY_EXISTS if the name is taken, even by a scene that is still starting;
 *          TRP_INVALID_ARGUMENT; the failure of its start, after which it is gone; or any failure
 *          of a call, after which it is disposed again, in the middle of its start if need be. */
#define trp_scene_create(Type, scene, ...) \
    trp__scene_create(&Type##__type, scene, &(trp_scene_options){__VA_ARGS__})

/* Has a scene on any worker disposed, after the mail that was sent to it before. Never waits. Code
 * within the scene can also call trp_dispose on it. */
TRP_API void trp_scene_dispose(trp_instance scene);

/* The scene with this name, on any worker, or zero. One that has just ended may still be found for
 * a moment. `name` is borrowed. */
TRP_API trp_instance trp_scene_find(const char *name);

/* The scenes of a type on all workers, oldest first. trp_scene_at gives zero past the end. */
#define trp_scene_count(Type) trp__scene_count(&Type##__type)
#define trp_scene_at(Type, index) trp__scene_at(&Type##__type, index)

/* Deals any number, such as an id, to one of those scenes, or gives zero if there is none. A number
 * keeps its scene for as long as no scene of the type is made or ends. */
#define trp_scene_for(Type, number) trp__scene_for(&Type##__type, number)

typedef struct trp_scene_info {
    const char *name;
    uint32_t index; /* The N of NAME.N, for a scene that the configuration gives a count. */
    uint32_t zone;
    uint32_t tick_hz;
    uint32_t worker, worker_count;
    const char *node;
    trp_instance parent;
} trp_scene_info;

/* About the scene that holds `entity`. The scene owns the result. */
TRP_API const trp_scene_info *trp_scene_info_of(const void *entity);

/* Monotonic nanoseconds from the node's clock, and its random numbers, which are not for secrets.
 */
TRP_API uint64_t trp_now_ns(void);
TRP_API uint64_t trp_random(void);

TRP_API TRP_CHECKED trp_status trp__scene_create(const trp_type *type, trp_instance *scene,
                                                 const trp_scene_options *options);
TRP_API uint32_t trp__scene_count(const trp_type *type);
TRP_API trp_instance trp__scene_at(const trp_type *type, uint32_t index);
TRP_API trp_instance trp__scene_for(const trp_type *type, uint64_t number);
