#include "runtime/scene.h"

#include "runtime/call.h"
#include "runtime/creation_queue.h"
#include "runtime/dispatch.h"
#include "runtime/root.h"
#include "runtime/tick.h"
#include "runtime/watch.h"

enum {
    AWAIT_PAUSE_MS = 10
};

struct entity *trp__scene_build(struct runtime *runtime, const Troupe__SceneSpec *spec)
{
    struct scene *scene = must(calloc(1, sizeof *scene));
    scene->info = (trp_scene_info){
        .name = must(strdup(spec->name)),
        .index = spec->index,
        .zone = spec->zone,
        .tick_hz = spec->tick_hz,
        .worker = runtime->worker.index,
        .worker_count = runtime->host->options.workers,
        .parent = {spec->parent_place, spec->parent_handle},
        .node = runtime->host->options.node_name,
    };
    scene->is_from_parent_start = spec->is_from_parent_start;
    trp__tick_init(scene);
    list_append(&runtime->scenes, &scene->link);
    scene->root = trp__entity_allocate(runtime, scene,
                                       table_get(&runtime->registry->kinds, spec->type), spec->id);
    if (!scene->root) {
        trp__scene_free(scene);
        return nullptr;
    }
    scene->listeners = scene->root->store->kind->listeners;
    return scene->root;
}

static trp_status await_others(struct runtime *runtime, const struct kind *kind)
{
    for (int waited_ms = 0;
         waited_ms < AWAIT_NODES_MS && kind_has_start_handler(runtime->registry, kind) &&
         !trp__directory_is_whole(&runtime->directory);
         waited_ms += AWAIT_PAUSE_MS)
        TRP_TRY(trp_sleep_ms(AWAIT_PAUSE_MS));
    return TRP_OK;
}

/* Ticks begin only once the start handler has returned, so one task does both. */
static trp_status begin(void *self, const Troupe__BeginScene *request)
{
    struct runtime *runtime = runtime_here();
    struct scene *scene = entity_of(self)->store->scene;
    bool is_provisional = scene->is_provisional = request->is_provisional;
    struct creation_queue queue;
    if (is_provisional)
        trp__creation_queue_open(&queue, scene);
    if (request->spec)
        trp__scene_list(runtime, request->spec, trp_instance_of(self));
    trp_status status =
        request->awaits_others ? await_others(runtime, scene->root->store->kind) : TRP_OK;
    if (status == TRP_OK)
        status = trp__dispatch_notice(runtime, scene->root, TRP__OPCODE_SCENE_START);
    if (is_provisional)
        trp__creation_queue_close(&queue, status);
    if (status != TRP_OK && is_provisional)
        trp__scene_retire(runtime, scene);
    TRP_TRY(status);
    if (scene->root)
        trp_publish(self, trp_scene_created);
    if (scene->root)
        trp__tick_begin(runtime, scene);
    return TRP_OK;
}
HANDLER_ON_ANY_ACTOR(Troupe__BeginScene, begin);

static trp_status confirm_scene(void *self, const Troupe__ConfirmScene *)
{
    entity_of(self)->store->scene->is_provisional = false;
    return TRP_OK;
}
HANDLER_ON_ANY_ACTOR(Troupe__ConfirmScene, confirm_scene);

static bool has_actors(const struct scene *scene)
{
    TREE_EACH(entity, scene->root)
        if (entity->parent && entity->state & ENTITY_ACTOR && !kind_is_builtin(entity->store->kind))
            return true;
    return false;
}

static trp_status reparent_scenes(trp_root *, const Troupe__ReparentScenes *request)
{
    struct runtime *runtime = runtime_here();
    trp_instance old_parent = {request->old_place, request->old_handle};
    uint16_t opcode = Troupe__DisposeScene__type.opcode;
    LIST_EACH(link, &runtime->scenes) {
        struct scene *scene = container_of(link, struct scene, link);
        if (!scene->root || !trp_instance_equal(scene->info.parent, old_parent) ||
            (scene->is_from_parent_start && !has_actors(scene)))
            continue;
        trp_unwatch(trp__watch_find(runtime, scene->root, trp__at_instance(old_parent), opcode));
        scene->info.parent = (trp_instance){request->new_place, request->new_handle};
        trp__watch_for(runtime, scene->root, trp__at_instance(scene->info.parent), opcode);
    }
    return TRP_OK;
}
TRP_HANDLER(trp_root, Troupe__ReparentScenes, reparent_scenes);

trp_status trp__scenes_reparent(struct runtime *runtime, trp_instance old_parent,
                                trp_instance new_parent)
{
    Troupe__ReparentScenes request = {
        .old_place = old_parent.place,
        .old_handle = old_parent.handle,
        .new_place = new_parent.place,
        .new_handle = new_parent.handle,
    };
    for (uint32_t i = 0; i < runtime->host->options.workers; i++)
        TRP_TRY(call_from(runtime, first_root(runtime), runtime->host->roots[i], &request, nullptr,
                          NEVER));
    return trp__roots_call_far(runtime, TRP_MESSAGE_TYPE(&request), &request);
}

static trp_status dispose_scene(void *self, const Troupe__DisposeScene *)
{
    /* A worker's root scene is never announced. */
    const struct scene *scene = entity_of(self)->store->scene;
    if (scene->root == entity_of(self) && scene->announced)
        trp_dispose(self);
    return TRP_OK;
}
HANDLER_ON_ANY_ACTOR(Troupe__DisposeScene, dispose_scene);

void trp_scene_dispose(trp_instance scene)
{
    struct runtime *runtime = runtime_here();
    mail_notify(runtime, task_sender(runtime), scene, &(Troupe__DisposeScene){});
}

void trp__scene_list(struct runtime *runtime, const Troupe__SceneSpec *spec, trp_instance scene)
{
    Troupe__ListScene listing = {.name = spec->name,
                                 .type = spec->type,
                                 .rank = spec->rank,
                                 .term = spec->term,
                                 .place = scene.place,
                                 .handle = scene.handle};
    mail_notify(runtime, task_sender(runtime), first_root(runtime), &listing);
}

trp_status trp__scene_open(struct runtime *runtime, const Troupe__SceneSpec *spec,
                           trp_instance *scene)
{
    Troupe__SceneOpened opened;
    TRP_TRY(call_from(runtime, task_sender(runtime), first_root(runtime),
                      &(Troupe__OpenScene){.spec = (Troupe__SceneSpec *)spec}, &opened, NEVER));
    *scene = (trp_instance){opened.place, opened.handle};
    trp__scene_list(runtime, spec, *scene);
    return TRP_OK;
}

trp_status trp__scenes_sync(struct runtime *runtime)
{
    return call_from(runtime, task_sender(runtime), first_root(runtime), &(Troupe__Sync){}, nullptr,
                     NEVER);
}

trp_status trp__scene_start(struct runtime *runtime, trp_instance scene)
{
    return call_from(runtime, task_sender(runtime), scene, &(Troupe__BeginScene){}, nullptr, NEVER);
}

void trp__scenes_dispose(struct runtime *runtime, bool root_too)
{
    runtime->closed = true;
    /* The root is the oldest. Disposed scenes stay in the list until the end of the step. */
    for (struct link *link = runtime->scenes.prev; link != &runtime->scenes; link = link->prev) {
        struct entity *root = container_of(link, struct scene, link)->root;
        if (root && (root_too || link != runtime->scenes.next))
            trp__entity_dispose(runtime, root);
    }
}

void trp__scene_retire(struct runtime *runtime, struct scene *scene)
{
    scene->retired = true;
    if (scene->root)
        trp__entity_dispose(runtime, scene->root);
}

void trp__scene_ended(struct runtime *runtime, struct scene *scene)
{
    timer_cancel(&scene->tick);
    if (scene->announced)
        mail_notify(
            runtime, entity_instance(runtime, scene->root), first_root(runtime),
            &(Troupe__SceneEnded){.name = (char *)scene->info.name, .retired = scene->retired});
    scene->root = nullptr;
    scene->listeners = (struct table){};
}

void trp__scene_free(struct scene *scene)
{
    TABLE_EACH(struct table_pointer, entry, &scene->stores) {
        struct store *store = entry->value;
        free(store->ticking.data);
        free(store->newcomers.data);
        free(store);
    }
    trp__table_free(&scene->stores);
    trp__table_free(&scene->ids);
    trp__table_free(&scene->locks);
    list_remove(&scene->link);
    free((char *)scene->info.name);
    free(scene);
}

const trp_scene_info *trp_scene_info_of(const void *entity)
{
    return &entity_of(entity)->store->scene->info;
}
