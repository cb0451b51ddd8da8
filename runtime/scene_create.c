/* Scenes that a module creates. The creator itself makes each call of the start, so those have its
 * deadline, end when it is cancelled, and are found in a deadlock. */
#include <inttypes.h>

#include "runtime/call.h"
#include "runtime/dispatch.h"
#include "runtime/root.h"
#include "runtime/scene.h"

/* Opening cannot be called off. If the creator gives up, this stays to dispose what comes of it. */
struct opening {
    struct call call;
    struct wait *wait;
    trp_instance scene;
};

static void abandon(struct runtime *runtime, trp_instance scene)
{
    mail_notify(runtime, trp__root_at(runtime, runtime->place), trp__root_at(runtime, scene.place),
                &(Troupe__AbandonScene){.handle = scene.handle});
}

static void scene_opened(struct runtime *runtime, struct call *call, struct mail *reply)
{
    struct opening *opening = container_of(call, struct opening, call);
    Troupe__SceneOpened opened = {};
    if (reply_status(reply) == TRP_OK)
        TRP_MESSAGE_TYPE(&opened)->open(&opened, reply->body);
    opening->scene = (trp_instance){opened.place, opened.handle};
    if (opening->wait) {
        wait_end(runtime, opening->wait, reply_status(reply));
        opening->wait = nullptr;
        return;
    }
    if (opened.place)
        abandon(runtime, opening->scene);
    free(opening);
}

/* It may set `scene` and still fail. */
static trp_status open_scene(struct runtime *runtime, const Troupe__OpenScene *request,
                             uint64_t timeout_ns, trp_instance *scene)
{
    struct wait wait;
    TRP_TRY(wait_prepare(runtime, &wait));
    wait.awaits = "a new scene";
    struct opening *opening = must(malloc(sizeof *opening));
    *opening = (struct opening){.call.answered = scene_opened, .wait = &wait};
    trp__call_open(runtime, &opening->call, trp__at_instance(first_root(runtime)),
                   TRP_MESSAGE_TYPE(request), request);
    trp_status status = trp__wait_suspend(runtime, &wait, timeout_ns);
    if (opening->wait) {
        opening->wait = nullptr;
        return status;
    }
    *scene = opening->scene;
    free(opening);
    return status;
}

/* In a cluster, a scene holds its name by registering an id that no node generates. */
TRP_ACTOR(trp_name, {});

static trp_status claim_name(void *scene, const Troupe__ClaimName *)
{
    const char *name = trp_scene_info_of(scene)->name;
    trp_name *holder;
    TRP_TRY(trp_create(scene, trp_name, &holder,
                       .id = XXH3_64bits(name, strlen(name)) | ~(ID_COUNTER_END - 1)));
    return trp_register(holder);
}
HANDLER_ON_ANY_ACTOR(Troupe__ClaimName, claim_name);

/* The name is a copy in the arena. */
static Troupe__SceneSpec spec_of(struct runtime *runtime, const trp_type *type,
                                 const trp_scene_options *options)
{
    const struct scene *creator = entity_of(runtime->task->self)->store->scene;
    return (Troupe__SceneSpec){
        .name = options->name
                    ? trp_format("%s", options->name)
                    : trp_format("%s#%" PRIu64, type->name,
                                 trp__id_generate(runtime->host->options.ids, &runtime->ids)),
        .type = type->key,
        .id = options->id,
        .zone = options->zone,
        .tick_hz = options->tick_hz == TRP_NO_TICKS ? 0 : options->tick_hz ?: TRP_DEFAULT_TICK_HZ,
        .worker = options->worker - 1,
        .parent_place = options->parent.place,
        .parent_handle = options->parent.handle,
        .is_from_parent_start = !creator->started && creator->root &&
            trp_instance_equal(options->parent, entity_instance(runtime, creator->root)),
    };
}

/* What the options point at is copied first, since it need not survive a wait. */
static trp_status open_and_start(struct runtime *runtime, const trp_type *type,
                                 const trp_scene_options *options, trp_instance *scene)
{
    size_t start_size = options->start ? options->start_type->measure(options->start) : 0;
    if (start_size > TRP_MAX_MESSAGE_BYTES)
        return TRP_TOO_LARGE;
    void *start = trp_alloc(start_size);
    if (options->start)
        options->start_type->flatten(options->start, start);
    Troupe__SceneSpec spec = spec_of(runtime, type, options);
    Troupe__OpenScene request = {.spec = &spec, .on_least_loaded = !options->worker};
    uint64_t timeout_ns = wait_timeout_ns((trp_wait_options){.timeout_ms = options->timeout_ms});
    trp_instance creator = task_sender(runtime);

    TRP_TRY(open_scene(runtime, &request, timeout_ns, scene));
    if (options->name && runtime->contacts)
        TRP_TRY(call_from(runtime, creator, *scene, &(Troupe__ClaimName){}, nullptr, timeout_ns));
    if (options->start)
        TRP_TRY(trp__call_body(runtime,
                               mail_addressed(creator, trp__at_instance(*scene),
                                              options->start_type->opcode, start_size),
                               start, timeout_ns));
    TRP_TRY(call_from(runtime, creator, *scene, &(Troupe__BeginScene){}, nullptr, timeout_ns));
    trp__scene_list(runtime, &spec, *scene);
    return call_from(runtime, creator, first_root(runtime), &(Troupe__Sync){}, nullptr, timeout_ns);
}

/* It waits, so that a second try finds the name free; but not for a worker that may be stuck. */
static void undo(struct runtime *runtime, trp_instance scene, trp_status failure)
{
    if (failure == TRP_TIMED_OUT ||
        call_from(runtime, task_sender(runtime), trp__root_at(runtime, scene.place),
                  &(Troupe__AbandonScene){.handle = scene.handle}, nullptr,
                  DEFAULT_TIMEOUT_NS) != TRP_OK)
        abandon(runtime, scene);
}

static bool is_valid(const struct runtime *runtime, const trp_type *type,
                     const trp_scene_options *options)
{
    return type->role == TRP__SCENE && options->worker <= runtime->host->options.workers &&
           (options->tick_hz <= TRP_MAX_TICK_HZ || options->tick_hz == TRP_NO_TICKS) &&
           (!options->name || (*options->name && strlen(options->name) <= TRP_MAX_SCENE_NAME));
}

trp_status trp__scene_create(const trp_type *type, trp_instance *scene,
                             const trp_scene_options *options)
{
    struct runtime *runtime = runtime_here();
    trp_arena_position mark = trp_arena_mark();
    trp_instance created = {};
    trp_status status = is_valid(runtime, type, options)
                            ? open_and_start(runtime, type, options, &created)
                            : TRP_INVALID_ARGUMENT;
    if (status != TRP_OK && created.place)
        undo(runtime, created, status);
    trp_arena_rewind(mark);
    if (scene)
        *scene = status == TRP_OK ? created : (trp_instance){};
    return status;
}
