/* Moving actors between scenes. docs/moves.md has the protocol and the exact promises.
 *
 * An actor takes along its id, its packed tree (see saved.h), its waiting mail, its timers, groups,
 * watches and watchers, the replies that it has put off, and its client. Its coroutines are
 * cancelled. It gets a new instance id, and the old one forwards only for a moment, so address an
 * actor that moves by id.
 *
 * From when the move begins until it ends, nothing can be added to the tree: trp_create, trp_add,
 * trp_reparent, trp_register and trp_group_join give TRP_CANCELLED. */
#pragma once

#include <troupe/event.h>

/* trp_move(actor, scene). `actor` is an instance, an id, or any entity of the actor. Any
 * trp_wait_options follow, and `replier` is given the new instance. A move to the present scene
 * succeeds. One that fails leaves the actor where it was, with its mail.
 *
 * In the actor's own handler or timer this only asks. The move begins when that returns TRP_OK, and
 * its reply is held until the actor has arrived, or replaced by the move's failure. Code that
 * cannot wait also only asks, and a failure is logged. Anywhere else this waits until the move is
 * over, though a coroutine of the actor itself is cancelled half-way like the others.
 *
 * Returns: TRP_NOT_FOUND for a missing actor or scene; the scene's refusal; TRP_ALREADY_EXISTS if
 *          the scene has one of the tree's ids or names, or this handler has asked already;
 *          TRP_INVALID_ARGUMENT, with the reason in the log, for a tree that cannot be packed or
 *          holds another actor; the same for a scene; TRP_OVERLOADED if its backlog is many times
 *          over the limit; TRP_SHUTTING_DOWN; or any failure of a call. After TRP_TIMED_OUT or
 *          TRP_DEADLOCK the actor may still move. */
#define trp_move(actor, scene, ...) \
    trp__move(TRP__MOVER(actor), scene, (trp_wait_options){__VA_ARGS__})

/* Whether a Destroy or Deserialize system is running because of a move. It is not for the Destroy
 * of an entity that Deserialize disposes. */
TRP_API bool trp_is_moving(const void *entity);

/* Published in the old scene, after the actor's Destroy systems. */
TRP_VALUE(trp_departed, {
    trp_id id;
    trp_instance to;
});

/* Published in the new scene, after its Deserialize systems and before its mail. */
TRP_VALUE(trp_arrived, {
    trp_ref actor;
    trp_instance from;
});

typedef struct trp_applicant {
    trp_ref actor; /* Only to read saved state from, and only until the function returns. */
    trp_instance from;
    uint32_t ahead; /* Actors that the scene has admitted, and that have not arrived yet. */
} trp_applicant;

/* Declares `trp_status function(Scene *self, const trp_applicant *applicant)`, which lets an actor
 * into scenes of that type by returning TRP_OK. It cannot wait. While an admitted actor is on its
 * way, disposing the scene takes effect only once it has arrived. */
#define TRP_ADMIT(Scene, function) TRP__ADMIT_AS(Scene, function, TRP__UNIQUE(trp__admit_))

/* Moves all of a scene's actors to the other scenes of its type, in turn, and waits until none is
 * left. From then on the scene admits nobody, and TRP_NEW makes its actors in those others. Any
 * trp_wait_options follow, and apply to each move.
 *
 * Returns: TRP_NOT_FOUND if the scene is missing or the only one of its type, or the failure of a
 *          move that no other scene would take. The scene is then open again. */
#define trp_scene_drain(scene, ...) trp__scene_drain(scene, (trp_wait_options){__VA_ARGS__})

/* The rest serves the macros above. */

TRP__INLINE trp__address trp__at_entity(const void *entity)
{
    return trp__at_instance(trp_instance_of(entity));
}

/* clang-format off */
#define TRP__MOVER(actor)                                                                 \
    _Generic((actor), trp_instance: trp__at_instance, trp_id: trp__at_id, int: trp__at_id, \
             default: trp__at_entity)(actor)
/* clang-format on */

#define TRP__ADMIT_AS(Scene, admit, entry)                                         \
    TRP__REQUIRE_SIGNATURE(admit, trp_status (*)(Scene *, const trp_applicant *)); \
    static trp_status entry(void *trp__scene, void *trp__applicant, size_t)        \
    {                                                                              \
        return admit(trp__scene, trp__applicant);                                  \
    }                                                                              \
    TRP__DECLARE(.kind = TRP__ADMIT, .name = #admit, .type = &Scene##__type,       \
                 .function = (trp__function)entry)

TRP_API
TRP_CHECKED trp_status trp__move(trp__address actor, trp_instance scene, trp_wait_options options);
TRP_API TRP_CHECKED trp_status trp__scene_drain(trp_instance scene, trp_wait_options options);
