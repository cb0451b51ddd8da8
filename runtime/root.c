/* Each worker's root scene, which builds and lists scenes by message. The first one decides. */
#include "runtime/root.h"

#include <stdio.h>

#include "runtime/call.h"

#include "runtime/scene.h"
#include "runtime/watch.h"

TRP_UNORDERED(trp_root);

trp_instance trp__root_create(struct runtime *runtime)
{
    char name[32];
    snprintf(name, sizeof name, "troupe.root.%u", runtime->worker.index);
    Troupe__SceneSpec spec = {.name = name, .type = trp_root__type.key};
    return entity_instance(runtime, must(trp__scene_build(runtime, &spec)));
}

static trp_status build_scene(trp_root *, const Troupe__BuildScene *request,
                              Troupe__SceneOpened *opened)
{
    struct runtime *runtime = runtime_here();
    if (runtime->closed)
        return TRP_SHUTTING_DOWN;
    struct entity *root = trp__scene_build(runtime, request->spec);
    if (!root)
        return TRP_OVERLOADED;
    TRP_TRY(trp__entity_awake(runtime, root, nullptr));
    struct scene *scene = root->store->scene;
    scene->announced = true;
    if (scene->info.parent.place)
        trp__watch_for(runtime, root, trp__at_instance(scene->info.parent),
                       Troupe__DisposeScene__type.opcode);
    opened->place = runtime->place;
    opened->handle = root->handle;
    return TRP_OK;
}
TRP_HANDLER(trp_root, Troupe__BuildScene, build_scene);

static trp_status abandon_scene(trp_root *, const Troupe__AbandonScene *request)
{
    struct runtime *runtime = runtime_here();
    struct entity *root = slots_find(&runtime->slots, request->handle);
    if (root)
        trp__entity_dispose(runtime, root);
    return TRP_OK;
}
TRP_HANDLER(trp_root, Troupe__AbandonScene, abandon_scene);

#define tell_other_roots(runtime, ...)                              \
    for (uint32_t i = 1; i < (runtime)->host->options.workers; i++) \
    mail_notify(runtime, first_root(runtime), (runtime)->host->roots[i], __VA_ARGS__)

#define tell_other_nodes(runtime, ...)                                 \
    for (uint32_t i = 0; i < (runtime)->host->options.node_count; i++) \
        if ((runtime)->contacts[i])                                    \
    mail_notify(runtime, first_root(runtime),                          \
                trp__root_at(runtime, (runtime)->contacts[i]->first_place), __VA_ARGS__)

static bool is_here(const struct runtime *runtime, trp_instance instance)
{
    return post_near_peer(&runtime->worker.post, instance.place);
}

/* Each node has services of its own. */
static bool is_shown_elsewhere(const struct runtime *runtime, const struct listing *listing)
{
    return listing->type && is_here(runtime, listing->scene) &&
           !kind_is_builtin(table_get(&runtime->registry->kinds, listing->type));
}

/* On the first worker, which changes its own directory at once, so that its decisions stand. */
static void unlist_on_this_node(struct runtime *runtime, const char *name)
{
    if (!runtime->closed) /* A stopping node would wake every worker for every scene. */
        tell_other_roots(runtime, &(Troupe__UnlistScene){.name = (char *)name});
    trp__directory_unlist(&runtime->directory, name);
}

/* Whoever asks may know that the name's last holder has ended, while the news is still on its way
 * here. The first round brings it to this mailbox, and the second takes its turn behind it. */
static trp_status reserve_name(struct runtime *runtime, const char *name)
{
    for (int round = 0; trp__directory_find(&runtime->directory, name); round++) {
        if (round == 2)
            return TRP_ALREADY_EXISTS;
        TRP_TRY(trp__scenes_sync(runtime));
    }
    trp__directory_reserve(&runtime->directory, name);
    return TRP_OK;
}

/* On the first worker. Nothing here has a deadline: a scene that was built after one had passed
 * would be listed nowhere. */
static trp_status open_scene(trp_root *self, const Troupe__OpenScene *request,
                             Troupe__SceneOpened *opened)
{
    struct runtime *runtime = runtime_here();
    struct directory *directory = &runtime->directory;
    Troupe__SceneSpec *spec = request->spec;
    if (!spec->term)
        TRP_TRY(reserve_name(runtime, spec->name));
    if (request->on_least_loaded)
        spec->worker = trp__placement_choose(&self->placement, runtime->host);
    trp__placement_count(&self->placement, runtime->host, spec->worker, 1);
    trp_status status = call_from(runtime, first_root(runtime), runtime->host->roots[spec->worker],
                                  &(Troupe__BuildScene){.spec = spec}, opened, NEVER);
    if (status != TRP_OK) {
        trp__placement_count(&self->placement, runtime->host, spec->worker, -1);
        if (trp__directory_is_assigned(directory, spec->name, (trp_instance){}))
            trp__directory_unlist(directory, spec->name);
        return status;
    }
    trp__directory_assign(directory, spec->name, (trp_instance){opened->place, opened->handle});
    return TRP_OK;
}
TRP_HANDLER(trp_root, Troupe__OpenScene, open_scene);

static trp_status announce_end(trp_root *self, const Troupe__SceneEnded *ended)
{
    struct runtime *runtime = runtime_here();
    trp__placement_count(&self->placement, runtime->host,
                         (uint32_t)(trp_sender().place - runtime->host->first_place), -1);
    if (!trp__directory_is_assigned(&runtime->directory, ended->name, trp_sender()))
        return TRP_OK;
    const struct listing *listing = trp__directory_find(&runtime->directory, ended->name);
    if (ended->retired)
        return TRP_OK;
    /* One that only ends with its node keeps its number among those of its type. */
    if (is_shown_elsewhere(runtime, listing) && !(listing->rank && runtime->closed))
        tell_other_nodes(runtime, &(Troupe__UnlistScene){.name = ended->name});
    if (listing->rank) {
        self->disposed =
            array_make_room(self->disposed, self->disposed_count, sizeof *self->disposed);
        self->disposed[self->disposed_count++] = must(strdup(ended->name));
    }
    unlist_on_this_node(runtime, ended->name);
    return TRP_OK;
}
TRP_HANDLER(trp_root, Troupe__SceneEnded, announce_end);

static trp_status close_root(trp_root *self)
{
    while (self->disposed_count)
        free(self->disposed[--self->disposed_count]);
    free(self->disposed);
    free(self->placement.loads);
    return TRP_OK;
}
TRP_DESTROY(trp_root, close_root);

/* By the time that it is heard of, a scene may have ended, and another have its name. */
static bool stands(const struct runtime *runtime, const struct listing *listing)
{
    const struct listing *known = trp__directory_find(&runtime->directory, listing->name);
    if (listing->term)
        return !known || listing->term >= known->term;
    return is_here(runtime, listing->scene)
               ? known && trp_instance_equal(known->scene, listing->scene)
               : !known || !known->type || !is_here(runtime, known->scene);
}

/* The first root hears of it first. */
static trp_status list_scene(trp_root *, const Troupe__ListScene *listed)
{
    struct runtime *runtime = runtime_here();
    struct listing listing = {.name = listed->name,
                              .scene = {listed->place, listed->handle},
                              .type = listed->type,
                              .rank = listed->rank,
                              .term = listed->term};
    bool decides = runtime->worker.index == 0;
    if (decides && !stands(runtime, &listing))
        return TRP_OK;
    trp__directory_list(&runtime->directory, &listing);
    if (decides)
        tell_other_roots(runtime, listed);
    if (decides &&
        is_shown_elsewhere(runtime, trp__directory_find(&runtime->directory, listed->name)))
        tell_other_nodes(runtime, listed);
    return TRP_OK;
}
TRP_HANDLER(trp_root, Troupe__ListScene, list_scene);

static trp_status unlist_scene(trp_root *, const Troupe__UnlistScene *unlisted)
{
    struct runtime *runtime = runtime_here();
    const struct listing *known = trp__directory_find(&runtime->directory, unlisted->name);
    if (runtime->worker.index != 0)
        trp__directory_unlist(&runtime->directory, unlisted->name);
    else if (known && known->type &&
             (place_node(known->scene.place) == place_node(trp_sender().place) ||
              listing_is_placeholder(known)))
        unlist_on_this_node(runtime, unlisted->name);
    return TRP_OK;
}
TRP_HANDLER(trp_root, Troupe__UnlistScene, unlist_scene);

/* The first root passes it on, so that it follows the listings down the same channels. */
static trp_status synchronise(trp_root *, const Troupe__Sync *request)
{
    struct runtime *runtime = runtime_here();
    if (runtime->worker.index != 0)
        return TRP_OK;
    /* A node that cannot be reached catches up when it can. */
    for (uint32_t i = 0; is_here(runtime, trp_sender()) && i < runtime->host->options.node_count;
         i++)
        if (runtime->contacts[i])
            (void)!call_from(runtime, first_root(runtime),
                             trp__root_at(runtime, runtime->contacts[i]->first_place), request,
                             nullptr, DEFAULT_TIMEOUT_NS);
    uint32_t others = runtime->host->options.workers - 1;
    if (!others)
        return TRP_OK;
    trp_request *calls = trp_alloc(others * sizeof *calls);
    for (uint32_t i = 0; i < others; i++)
        calls[i] = TRP_REQUEST(runtime->host->roots[i + 1], request, nullptr);
    return trp__call_each(runtime, calls, others, ALWAYS_ACCEPTED, DEFAULT_TIMEOUT_NS);
}
TRP_HANDLER(trp_root, Troupe__Sync, synchronise);

trp_status trp__roots_call_far(struct runtime *runtime, const trp_message_type *type,
                               const void *request)
{
    for (uint32_t node = 0; node < runtime->host->options.node_count; node++) {
        for (uint32_t i = 0; runtime->contacts[node] && i < runtime->contacts[node]->worker_count;
             i++) {
            trp_instance root = trp__root_at(runtime, runtime->contacts[node]->first_place + i);
            trp_status status = trp__call_from(runtime, first_root(runtime), trp__at_instance(root),
                                               type, request, nullptr, DEFAULT_TIMEOUT_NS);
            if (status != TRP_UNREACHABLE)
                TRP_TRY(status);
        }
    }
    return TRP_OK;
}

void trp__root_greet(struct runtime *runtime, const struct contact *contact)
{
    if (runtime->worker.index != 0)
        return;
    const trp_root *self = root_here(runtime);
    for (size_t i = 0; i < self->disposed_count && !runtime->closed; i++)
        mail_notify(runtime, first_root(runtime), trp__root_at(runtime, contact->first_place),
                    &(Troupe__UnlistScene){.name = self->disposed[i]});
    TABLE_EACH(struct listing, listing, &runtime->directory.by_name)
        if (is_shown_elsewhere(runtime, listing))
            mail_notify(runtime, first_root(runtime), trp__root_at(runtime, contact->first_place),
                        &(Troupe__ListScene){.name = listing->name,
                                             .type = listing->type,
                                             .rank = listing->rank,
                                             .term = listing->term,
                                             .place = listing->scene.place,
                                             .handle = listing->scene.handle});
}

/* Scenes of the configuration stay, out of reach, so that the others keep their numbers. */
void trp__root_forget_node(struct runtime *runtime, uint32_t node)
{
    if (runtime->worker.index != 0)
        return;
    char **names = nullptr;
    size_t count = 0;
    TABLE_EACH(struct listing, listing, &runtime->directory.by_name) {
        if (listing->type && !listing->rank && place_node(listing->scene.place) == node) {
            names = array_make_room(names, count, sizeof *names);
            names[count++] = listing->name;
        }
    }
    while (count)
        unlist_on_this_node(runtime, names[--count]);
    free(names);
}
