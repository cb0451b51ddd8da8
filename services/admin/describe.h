/* Entities, addresses and mail as JSON, and from a ref back to entities. All but the last run on
 * the worker that owns what they describe, and change nothing. */
#pragma once

#include "runtime/entity.h"
#include "runtime/mail.h"
#include "services/admin/survey.h"

/* Its `ref`, `type`, `scene` and `worker`. The ref of a scene is its name, that of another entity
 * its id, and that of one which has never needed an id is "@WORKER.HANDLE". */
json_t *trp__describe_entity(const struct runtime *runtime, const struct entity *entity);
json_t *trp__describe_scene(const struct runtime *runtime, const struct scene *scene);
/* Only a `ref`, for trp__describe_addresses to complete; or null for nobody. */
json_t *trp__describe_address(const struct runtime *runtime, trp__address address);
/* With the message's fields, if it is small. `body` is left as it is. */
json_t *trp__describe_mail(const struct runtime *runtime, const struct envelope *envelope,
                           const void *body);

/* Ids are unique only within a scene, so a ref may name several entities. */
struct matches {
    struct entity *all[16];
    size_t count;
};
struct matches trp__entities_named(struct runtime *runtime, const char *ref);

/* On the asker's thread: asks the workers who is behind the addresses in an answer. Returns it. */
json_t *trp__describe_addresses(struct observer *observer, json_t *answer);
