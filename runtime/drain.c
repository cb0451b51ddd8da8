#include "runtime/drain.h"

#include "runtime.troupe.h"
#include "runtime/call.h"
#include "runtime/dispatch.h"
#include "runtime/scene.h"

enum {
    MOVES_AT_ONCE = 256
};

/* The scene that has taken its name, or zero. */
static trp_instance successor_of(const struct runtime *runtime, const struct entity *root)
{
    const struct listing *listing =
        trp__directory_find(&runtime->directory, root->store->scene->info.name);
    return listing && listing->term && listing->scene.place != runtime->place ? listing->scene
                                                                              : (trp_instance){};
}

/* That, or else the next younger scene of its type, or else the oldest. */
static trp_instance next_scene(const struct runtime *runtime, const struct entity *root)
{
    if (successor_of(runtime, root).place)
        return successor_of(runtime, root);
    const trp_type *type = root->store->kind->type;
    uint32_t count = trp__scene_count(type), own = 0;
    while (own < count &&
           !trp_instance_equal(trp__scene_at(type, own), entity_instance(runtime, root)))
        own++;
    return trp__scene_at(type, own + 1 < count ? own + 1 : 0);
}

/* It goes round the scenes in turn, and stops short of the oldest a second time. */
void trp__drain_redirect(struct runtime *runtime, const struct entity *root,
                         struct envelope *envelope, const void *body)
{
    envelope->to = next_scene(runtime, root);
    bool wraps = trp_instance_equal(envelope->to, trp__scene_at(root->store->kind->type, 0));
    if (!envelope->to.place || (wraps && envelope->flags & MAIL_RESENT)) {
        trp__mail_undeliverable(runtime, envelope, TRP_SHUTTING_DOWN, "its scene is drained");
        return;
    }
    envelope->flags |= wraps ? MAIL_RESENT : 0;
    trp__mail_forward(runtime, envelope, body);
}

static void list_instance(uint64_t *list, size_t *count, trp_instance instance)
{
    list[(*count)++] = instance.place;
    list[(*count)++] = instance.handle;
}

static trp_instance listed_instance(const uint64_t *list, size_t count, size_t index)
{
    index %= count / 2;
    return (trp_instance){list[2 * index], list[2 * index + 1]};
}

static void list_refuges(const struct runtime *runtime, const struct entity *root,
                         enum drain_purpose purpose, Troupe__Residents *residents)
{
    const trp_type *type = root->store->kind->type;
    trp_instance successor = successor_of(runtime, root);
    residents->scenes = trp_alloc((trp__scene_count(type) + 1) * sizeof(trp_instance));
    if (successor.place) {
        list_instance(residents->scenes, &residents->n_scenes, successor);
        return;
    }
    for (uint32_t i = 0; i < trp__scene_count(type); i++) {
        trp_instance scene = trp__scene_at(type, i);
        if (purpose == DRAIN_FOR_MODULE
                ? !trp_instance_equal(scene, entity_instance(runtime, root))
                : trp__post_far_peer(&runtime->worker.post, scene.place) != nullptr)
            list_instance(residents->scenes, &residents->n_scenes, scene);
    }
}

static void list_actors(const struct runtime *runtime, const struct entity *root,
                        Troupe__Residents *residents)
{
    residents->actors = trp_alloc(MOVES_AT_ONCE * sizeof(trp_instance));
    for (struct entity *each = root->first; each && residents->n_actors / 2 < MOVES_AT_ONCE;) {
        bool is_actor = each->state & ENTITY_ACTOR;
        if (is_actor && !kind_is_builtin(each->store->kind))
            list_instance(residents->actors, &residents->n_actors, entity_instance(runtime, each));
        each = !is_actor && each->first ? each->first : entity_skip(root, each);
    }
}

static trp_status list_residents(void *self, const Troupe__Drain *request,
                                 Troupe__Residents *residents)
{
    struct runtime *runtime = runtime_here();
    struct entity *root = entity_of(self);
    if (root->parent)
        return TRP_NOT_FOUND;
    list_refuges(runtime, root, request->purpose, residents);
    list_actors(runtime, root, residents);
    if (!residents->n_scenes && (residents->n_actors || request->purpose == DRAIN_FOR_MODULE))
        return request->purpose == DRAIN_FOR_MODULE ? TRP_NOT_FOUND : TRP_UNREACHABLE;
    root->store->scene->draining = true;
    if (!residents->n_actors && request->purpose == DRAIN_TO_RETIRE)
        trp__scene_retire(runtime, root->store->scene);
    return TRP_OK;
}
HANDLER_ON_ANY_ACTOR(Troupe__Drain, list_residents);

static trp_status reopen(void *self, const Troupe__Reopen *)
{
    if (!entity_of(self)->parent)
        entity_of(self)->store->scene->draining = false;
    return TRP_OK;
}
HANDLER_ON_ANY_ACTOR(Troupe__Reopen, reopen);

/* Offers each actor to one scene after another, until it is gone from here. */
static trp_status move_out(const Troupe__Residents *residents, size_t first_scene,
                           trp_wait_options options)
{
    size_t count = residents->n_actors / 2, scene_count = residents->n_scenes / 2;
    Troupe__Move *moves = trp_alloc(count * sizeof *moves);
    trp_request *requests = trp_alloc(count * sizeof *requests);
    for (size_t i = 0; i < count; i++)
        requests[i] = TRP_REQUEST(listed_instance(residents->actors, residents->n_actors, i),
                                  &moves[i], nullptr);

    trp_status status = TRP_OK;
    for (size_t attempt = 0; attempt < scene_count && count && status != TRP_CANCELLED; attempt++) {
        for (size_t i = 0; i < count; i++) {
            Troupe__Move *move = (Troupe__Move *)requests[i].request;
            trp_instance scene = listed_instance(residents->scenes, residents->n_scenes,
                                                 first_scene + (size_t)(move - moves) + attempt);
            *move = (Troupe__Move){.scene_place = scene.place,
                                   .scene_handle = scene.handle,
                                   .only_handle = requests[i].to.instance.handle};
        }
        status = trp__call_all(requests, count, options);
        size_t left = 0;
        for (size_t i = 0; i < count; i++)
            if (requests[i].status != TRP_OK)
                requests[left++] = requests[i];
        count = left;
    }
    return status;
}

/* A failure counts only if the scene's next list shows that the same actor is still there. */
static trp_status drain(enum drain_purpose purpose, trp_instance scene, trp_wait_options options)
{
    trp_status failure = TRP_OK;
    uint64_t first_actor = 0;
    for (size_t moved = 0;; moved += MOVES_AT_ONCE) {
        trp_arena_position mark = trp_arena_mark();
        Troupe__Residents residents;
        TRP_TRY(trp_call(scene, &(Troupe__Drain){.purpose = purpose}, &residents,
                         .timeout_ms = options.timeout_ms));
        if (!residents.n_actors)
            return TRP_OK;
        if (failure != TRP_OK && residents.actors[1] == first_actor)
            return failure == TRP_NOT_FOUND && purpose != DRAIN_FOR_MODULE ? TRP_UNREACHABLE
                                                                           : failure;
        first_actor = residents.actors[1];
        failure = move_out(&residents, moved, options);
        trp_arena_rewind(mark);
    }
}

trp_status trp__scene_drain_for(enum drain_purpose purpose, trp_instance scene,
                                trp_wait_options options)
{
    struct runtime *runtime = runtime_here();
    trp_status status = drain(purpose, scene, options);
    if (status != TRP_OK)
        mail_notify(runtime, task_sender(runtime), scene, &(Troupe__Reopen){});
    return status;
}

trp_status trp__scene_drain(trp_instance scene, trp_wait_options options)
{
    return trp__scene_drain_for(DRAIN_FOR_MODULE, scene, options);
}
