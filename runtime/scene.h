/* Making and ending scenes. */
#pragma once

#include "runtime.troupe.h"
#include "runtime/entity.h"

enum {
    AWAIT_NODES_MS = 30000 /* How long a start waits for the rest of its cluster. */
};

static inline bool kind_has_start_handler(const struct registry *registry, const struct kind *kind)
{
    return kind->handlers[registry->index_of[TRP__OPCODE_SCENE_START]];
}

/* Its root, with no system run yet; or null if the worker is full. */
struct entity *trp__scene_build(struct runtime *runtime, const Troupe__SceneSpec *spec);

/* Has all workers list a scene that has been opened, unless it has ended. */
void trp__scene_list(struct runtime *runtime, const Troupe__SceneSpec *spec, trp_instance scene);

/* These three wait, and may be called on any worker. */

/* Builds the scene on its worker, runs its Awake systems, and has it listed on all workers. */
TRP_CHECKED trp_status trp__scene_open(struct runtime *runtime, const Troupe__SceneSpec *spec,
                                       trp_instance *scene);
/* Returns once every worker has listed the scenes opened so far. */
TRP_CHECKED trp_status trp__scenes_sync(struct runtime *runtime);
/* Runs the start handler, and then lets the scene tick. */
TRP_CHECKED trp_status trp__scene_start(struct runtime *runtime, trp_instance scene);

/* On the first worker; waits. Makes `new_parent` the parent of the child scenes of `old_parent`, on
 * all nodes in contact. It skips those without actors that the start handler of `old_parent`
 * created, since that of `new_parent` has created its own. */
TRP_CHECKED trp_status trp__scenes_reparent(struct runtime *runtime, trp_instance old_parent,
                                            trp_instance new_parent);

/* Disposes the worker's scenes, newest first, and lets no more be built there. */
void trp__scenes_dispose(struct runtime *runtime, bool root_too);

/* Disposes it, but leaves it listed for a successor. */
void trp__scene_retire(struct runtime *runtime, struct scene *scene);

/* The scene's own entity has been disposed. */
void trp__scene_ended(struct runtime *runtime, struct scene *scene);
/* Its last entity has been freed. */
void trp__scene_free(struct scene *scene);
