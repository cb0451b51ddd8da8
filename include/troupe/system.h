/* Systems: functions that run at points in an entity's life.
 *
 *     static trp_status regenerate(Health *self) { ... }
 *     TRP_UPDATE(Health, regenerate);
 *
 * A system cannot wait; one that tries gets TRP_CANNOT_WAIT. If it returns an error, that is logged
 * and the rest still run. Several systems of one kind run in the order of their modules, then of
 * their files' names, then of their lines. */
#pragma once

#include <troupe/entity.h>

/* When the entity has been created. */
#define TRP_AWAKE(Type, function) TRP__SYSTEM(TRP__AWAKE, Type, function)
/* Likewise, but only when it is created with TRP_WITH(Value, ...). The signature is
 * `trp_status function(Type *self, const Value *arguments)`. */
#define TRP_AWAKE_WITH(Type, Value, function)                                      \
    TRP__REQUIRE_SIGNATURE(function, trp_status (*)(Type *, const Value *));       \
    TRP__SWEEP(Type, function(trp__self, trp__argument), TRP__UNIQUE(trp__sweep_), \
               .kind = TRP__AWAKE, .name = #function, .value = &Value##__type)
/* Instead of Awake, when it has been unpacked or has moved. Its descendants' have run already. */
#define TRP_DESERIALIZE(Type, function) TRP__SYSTEM(TRP__DESERIALIZE, Type, function)
/* Once, in the first tick that begins after it was created, before any Update of that tick. */
#define TRP_START(Type, function) TRP__SYSTEM(TRP__START, Type, function)
/* In that tick and each later one. Types take turns in the order of their declarations, and
 * entities of one type oldest first. */
#define TRP_UPDATE(Type, function) TRP__SYSTEM(TRP__UPDATE, Type, function)
/* After every Update of that tick. */
#define TRP_LATE_UPDATE(Type, function) TRP__SYSTEM(TRP__LATE_UPDATE, Type, function)
/* From within trp_changed. */
#define TRP_CHANGE(Type, function) TRP__SYSTEM(TRP__CHANGE, Type, function)
/* After a reload, before the entity's worker handles anything else; or, if it is moving, when the
 * move ends. */
#define TRP_LOAD(Type, function) TRP__SYSTEM(TRP__LOAD, Type, function)
/* When it is disposed, after its children and components have been. */
#define TRP_DESTROY(Type, function) TRP__SYSTEM(TRP__DESTROY, Type, function)

/* Runs the entity's Change systems, unless they are running already or it is disposed. */
TRP_API void trp_changed(void *entity);

/* The time that the present tick stands for: one period, or more after ticks were skipped. */
TRP_API double trp_tick_seconds(void);

/* The rest serves the macros above. */

/* Runs a system over a queue of entities, in which disposed ones are null. The loop is compiled
 * with the system, so that a small one is inlined. */
typedef void trp__sweep(void *const *queue, size_t count, void **running, const void *argument);
TRP_API void trp__system_failed(trp_status status);

#define TRP__SYSTEM(its_kind, Type, system)                 \
    TRP__REQUIRE_SIGNATURE(system, trp_status (*)(Type *)); \
    TRP__SWEEP(Type, system(trp__self), TRP__UNIQUE(trp__sweep_), .kind = its_kind, .name = #system)

#define TRP__SWEEP(Type, call, sweep, ...)                                             \
    static void sweep(void *const *trp__queue, size_t trp__count, void **trp__running, \
                      const void *trp__argument)                                       \
    {                                                                                  \
        (void)trp__argument;                                                           \
        for (size_t trp__i = 0; trp__i < trp__count; trp__i++) {                       \
            Type *trp__self = trp__queue[trp__i];                                      \
            if (!trp__self)                                                            \
                continue;                                                              \
            *trp__running = trp__self;                                                 \
            trp_status trp__status = call;                                             \
            if (trp__status != TRP_OK)                                                 \
                trp__system_failed(trp__status);                                       \
        }                                                                              \
    }                                                                                  \
    TRP__DECLARE(.type = &Type##__type, .function = (trp__function)sweep, __VA_ARGS__)
