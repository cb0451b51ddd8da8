/* Running systems. */
#pragma once

#include "runtime/entity.h"

/* Runs each system over the whole queue, in which disposed entities are null. */
void trp__systems_sweep(struct runtime *runtime, const struct declarations *systems,
                        void *const *queue, size_t count);

void trp__systems_run(struct runtime *runtime, const struct declarations *systems,
                      struct entity *entity, const struct trp__arguments *arguments);

/* `arguments` may be null. */
static inline void entity_run_systems(struct runtime *runtime, struct entity *entity,
                                      enum trp__declaration_kind which,
                                      const struct trp__arguments *arguments)
{
    const struct declarations *systems = &entity->store->kind->of[which];
    if (systems->count)
        trp__systems_run(runtime, systems, entity, arguments);
}
