/* A worker whose mail finds no actor under an id asks the waker on the node of that id's shard.
 * Only wakers load the types that wake, and each sees to one id at a time, so it is woken once
 * however many ask. */
#include "services/store/waker.h"

#include <inttypes.h>

#include "runtime/backlog.h"
#include "runtime/call.h"
#include "runtime/inquiry.h"
#include "runtime/root.h"
#include "services/node/node.h"
#include "services/store/load.h"
#include "services/store/request.h"

enum {
    MAX_COROUTINES = 256, /* Enough to share commits. Further ids wait their turn. */
};

/* Longer than all of an usher's own waits, so that a second one starts only if its answer is lost.
 */
constexpr uint64_t ACTIVATION_TIMEOUT_NS = 5 * DEFAULT_TIMEOUT_NS;

/* In the chosen scene. It does the waiting, so that the scene's own mail goes on. */
TRP_ACTOR(trp_usher, {});

/* Mail that came for it meanwhile must not be told that there is no such actor. */
static void turn_away(struct runtime *runtime, struct entity *actor, trp_status status)
{
    for (struct letters letters = trp__backlog_take(runtime, actor); letters.first;) {
        struct letter *letter = trp__letters_pop(&letters);
        trp__mail_undeliverable(runtime, &letter->envelope,
                                status == TRP_CANCELLED ? TRP_UNREACHABLE : status,
                                "its actor cannot be woken");
        free(letter);
    }
    trp__entity_dispose(runtime, actor);
}

/* A waker that has lost contact with an usher may start another. So the id is claimed before the
 * epoch is raised: the loser must not take the winner's right to save. */
static trp_status show_in(trp_usher *self, const Troupe__ShowIn *request,
                          Troupe__Location *location)
{
    struct runtime *runtime = runtime_here();
    const struct kind *kind = table_get(&runtime->registry->kinds, request->type);
    if (node_here()->state == NODE_STOPPING)
        return TRP_SHUTTING_DOWN;
    if (!kind || !kind->of[TRP__WAKES].count) /* This node has another edition of the module. */
        return TRP_INVALID_ARGUMENT;
    struct entity *actor;
    TRP_TRY(trp__entity_restore(runtime, entity_of(self)->parent, request->type, false, request->id,
                                &actor));
    location->place = runtime->place;
    location->handle = actor->handle;
    trp_status status = trp_register(actor->data) ?: trp__load_into(actor);
    if (!slots_find(&runtime->slots, location->handle))
        return TRP_CANCELLED;
    if (status == TRP_OK)
        status = trp__entity_revive(runtime, actor);
    else
        turn_away(runtime, actor, status);
    trp_dispose(self);
    return status;
}
TRP_HANDLER(trp_usher, Troupe__ShowIn, show_in);

/* Shows a dormant copy to the function of its type. */
static trp_status choose_scene(trp_waker *self, Troupe__ShowIn *request, trp_instance *scene)
{
    struct query query = {.statement = SQL_PEEK, .id = request->id};
    struct entity *copy;
    TRP_TRY(trp__query_run(&query, (trp_wait_options){}));
    TRP_TRY(trp__load_unpack(entity_of(self), &query, &copy));
    const struct declarations *wakes = &copy->store->kind->of[TRP__WAKES];
    request->type = copy->type;
    if (wakes->count)
        *scene = ((trp__chooser *)wakes->all[0]->function)(copy->data);
    trp_dispose(copy->data);
    return wakes->count ? TRP_OK : TRP_NOT_FOUND;
}

static trp_status locate(trp_waker *self, trp_id id, Troupe__Location *location)
{
    struct runtime *runtime = runtime_here();
    return inquire(runtime, trp_instance_of(self), id, 0, &(Troupe__Locate){.id = id}, location,
                   NEVER);
}

static trp_status wake(trp_waker *self, trp_id id, Troupe__Location *location)
{
    struct runtime *runtime = runtime_here();
    trp_status status = locate(self, id, location); /* It may have woken since the asker looked. */
    if (status != TRP_NOT_FOUND)
        return status;
    if (node_here()->state == NODE_STOPPING)
        return TRP_SHUTTING_DOWN;
    Troupe__ShowIn request = {.id = id};
    trp_instance scene = {};
    TRP_TRY(choose_scene(self, &request, &scene));
    status = call_from(runtime, trp_instance_of(self), TRP_NEW(trp_usher, scene), &request,
                       location, ACTIVATION_TIMEOUT_NS);
    if (status == TRP_OK || (status == TRP_ALREADY_EXISTS && locate(self, id, location) == TRP_OK))
        return TRP_OK;
    trp__worker_warn(&runtime->worker, &runtime->store_log,
                     "the stored entity %" PRIu64 " cannot be woken in its scene: %s", id,
                     trp_status_text(status));
    return status == TRP_NOT_FOUND || status == TRP_CANCELLED ? TRP_UNREACHABLE : status;
}

/* Each worker has one question open for an id at most, and bounds the mail that it holds. */
struct waking {
    struct link link;
    trp_id id;
    struct letters askers;
};

static void answer_all(struct letters *askers, trp_status status, const Troupe__Location *location)
{
    struct runtime *runtime = runtime_here();
    const trp_message_type *type = TRP_MESSAGE_TYPE(location);
    while (askers->first) {
        struct letter *asker = trp__letters_pop(askers);
        void *body = status == TRP_OK ? trp__mail_answer(runtime, &asker->envelope, type->opcode,
                                                         type->measure(location))
                                      : nullptr;
        if (body)
            type->flatten(location, body);
        else
            trp__mail_answer_status(runtime, &asker->envelope, status);
        free(asker);
    }
}

static trp_status work(trp_waker *self)
{
    while (!list_empty(&self->queue)) {
        struct waking *waking = container_of(list_pop(&self->queue), struct waking, link);
        /* The answer may be out of date for those who ask meanwhile, so they get another. */
        struct letters askers = {};
        trp__letters_splice(&askers, &waking->askers);
        Troupe__Location location;
        trp_status status = wake(self, waking->id, &location);
        answer_all(&askers, status == TRP_CANCELLED ? TRP_SHUTTING_DOWN : status, &location);
        trp_arena_rewind(nullptr);
        if (waking->askers.first) {
            list_append(&self->queue, &waking->link);
        } else {
            table_drop(&self->wakings, waking->id);
            free(waking);
        }
    }
    self->coroutines--;
    return TRP_OK;
}
TRP_ROUTINE(trp_waker, work);

static trp_status ask(trp_waker *self, const Troupe__Wake *request, Troupe__Location *)
{
    struct runtime *runtime = runtime_here();
    struct waking *waking = table_get(&self->wakings, request->id);
    if (!waking) {
        waking = must(malloc(sizeof *waking));
        *waking = (struct waking){.id = request->id};
        table_put(&self->wakings, request->id, waking);
        list_append(&self->queue, &waking->link);
    }
    /* Unlike a reply token, this is never refused. */
    struct envelope *call = &runtime->task->mail;
    call->size = 0;
    trp__letters_append(&waking->askers, call);
    call->flags &= (uint16_t)~MAIL_CALL;
    if (self->coroutines < MAX_COROUTINES) {
        self->coroutines++;
        trp_go(self, work);
    }
    return TRP_OK;
}
TRP_HANDLER(trp_waker, Troupe__Wake, ask);

/* Other nodes know this one's roots, but not its waker. */
static trp_status pass_to_waker(trp_root *, const Troupe__Wake *request, Troupe__Location *)
{
    struct runtime *runtime = runtime_here();
    if (node_here()->state == NODE_STOPPING)
        return TRP_SHUTTING_DOWN;
    if (!runtime->host->waker.place)
        return TRP_UNREACHABLE;
    struct envelope *call = &runtime->task->mail;
    const trp_message_type *type = TRP_MESSAGE_TYPE(request);
    struct envelope onward = mail_addressed(call->from, trp__at_instance(runtime->host->waker),
                                            type->opcode, type->measure(request));
    onward.call = call->call;
    onward.flags |= MAIL_CALL;
    type->flatten(request, trp__mail_post_accepted(runtime, &onward).body);
    call->flags &= (uint16_t)~MAIL_CALL;
    return TRP_OK;
}
TRP_HANDLER(trp_root, Troupe__Wake, pass_to_waker);

static trp_status open_up(trp_waker *self)
{
    list_init(&self->queue);
    runtime_here()->host->waker = trp_instance_of(self);
    return TRP_OK;
}
TRP_AWAKE(trp_waker, open_up);

/* The node has cancelled its waits, so no coroutine holds any of these. */
static trp_status close_down(trp_waker *self)
{
    LIST_EACH(link, &self->queue) {
        struct waking *waking = container_of(link, struct waking, link);
        answer_all(&waking->askers, TRP_SHUTTING_DOWN, nullptr);
        free(waking);
    }
    trp__table_free(&self->wakings);
    return TRP_OK;
}
TRP_DESTROY(trp_waker, close_down);
