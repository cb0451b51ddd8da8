/* Emptying a scene. The caller of trp_scene_drain does the work, so the scene's mailbox stays free
 * for the handlers that the moves wait for. */
#pragma once

#include "runtime/entity.h"
#include "runtime/mail.h"

/* Passes mail for a new actor from a draining scene to another of its type. */
void trp__drain_redirect(struct runtime *runtime, const struct entity *root,
                         struct envelope *envelope, const void *body);

enum drain_purpose {
    DRAIN_FOR_MODULE,
    DRAIN_OFF_NODE,  /* To other nodes only. A scene with no actors needs none to go to. */
    DRAIN_TO_RETIRE, /* Likewise, and the scene then retires, before any more can come. */
};

/* As trp_scene_drain. A scene whose name has been taken drains into its successor. Unless it is
 * for the module, TRP_NOT_FOUND means only that `scene` itself is gone. */
TRP_CHECKED trp_status trp__scene_drain_for(enum drain_purpose purpose, trp_instance scene,
                                            trp_wait_options options);
