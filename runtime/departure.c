/* The old place's side of a move. It runs as a handler of the actor, so mail waits meanwhile.
 *
 * Until the new scene admits the actor, any failure leaves all as it was. After that only the
 * actor's disposal, a save that stays open, or the loss of another node stops the move. */
#include <inttypes.h>

#include "runtime/backlog.h"
#include "runtime/call.h"
#include "runtime/dispatch.h"
#include "runtime/group_handoff.h"
#include "runtime/host.h"
#include "runtime/inquiry.h"
#include "runtime/lock.h"
#include "runtime/move.h"
#include "runtime/pack.h"
#include "runtime/reply.h"
#include "runtime/routine.h"
#include "runtime/switch.h"
#include "runtime/tick.h"
#include "runtime/watch.h"

/* Each move lifts the refusal of sends for a moment, so moving must not outrun the backlog. */
enum {
    MAX_BACKLOGS_CARRIED = 16
};

struct departure {
    struct entity *actor;
    trp_instance self, scene;
    trp_instance receiver; /* The root scene of the new place. */
    trp_instance copy;     /* Once it has been admitted. */
    uint64_t ticket;
    uint32_t contact; /* With the new place, if that is on another node. */
    /* The new place has reported its actors to this term of the shard, without the copy. So no
     * earlier term may have the last word on the move. */
    uint64_t term;
    struct packed offered;
    bool had_groups;
    Troupe__Commit commit; /* It owns what it points at. */
};

static struct task *other_task_on(const struct runtime *runtime, const struct entity *entity,
                                  uint16_t flags)
{
    struct task *task = nullptr;
    while ((task = trp__task_next_on(entity, task)) &&
           (task == runtime->task || (task->mail.flags & flags) != flags))
        continue;
    return task;
}

/* Waits for the tree's pins, and its other tasks whose mail has these flags. */
static trp_status outlast(struct runtime *runtime, struct entity *actor, uint16_t flags)
{
    for (bool waited = true; waited;) {
        TREE_EACH(entity, actor) {
            struct task *task = other_task_on(runtime, entity, flags);
            waited = task;
            TRP_TRY(task ? trp__lock_outlast(runtime, task, task->cancelled ? UINT64_MAX : 0)
                         : trp__move_outlast_pin(runtime, entity, &waited));
            if (waited) /* The tree may have changed. */
                break;
        }
    }
    return TRP_OK;
}

static trp_status seal(struct departure *departure, trp_error *error)
{
    struct entity *actor = departure->actor;
    trp_id_of(actor->data);
    TREE_EACH(entity, actor) {
        if (entity != actor && entity->state & ENTITY_ACTOR)
            return trp__fail(error, TRP_INVALID_ARGUMENT, "it holds another actor, %s",
                             trp__entity_describe(entity).text);
        entity->state |= ENTITY_SEALED;
    }
    return trp__pack(actor, &departure->offered, error);
}

static void unseal(struct runtime *runtime, struct entity *actor)
{
    TREE_EACH(entity, actor) {
        if (entity->state & ENTITY_SILENCED && entity->store->ticks)
            trp__tick_enqueue(runtime, entity);
        entity->state &= (uint16_t)~(ENTITY_SEALED | ENTITY_SILENCED);
    }
}

/* Steps through the entities that are packed. */
static struct entity *next_packed(const struct entity *actor, const struct entity *entity)
{
    struct entity *next = entity->first ?: entity_skip(actor, entity);
    while (next && trp__pack_leaves_out(next))
        next = entity_skip(actor, next);
    return next;
}

static trp_status offer(struct runtime *runtime, struct departure *departure)
{
    struct entity *actor = departure->actor;
    trp_error error;
    trp_status status = seal(departure, &error);
    if (status != TRP_OK) {
        trp__worker_warn(&runtime->worker, &runtime->move_log, "%s cannot move: %s",
                         trp__entity_describe(actor).text, error.text);
        return status;
    }
    Troupe__Offer request = {
        .ticket = departure->ticket,
        .scene_handle = departure->scene.handle,
        .from_handle = actor->store->scene->root->handle,
        .tree = {departure->offered.size, departure->offered.data},
        .registered = actor->state & ENTITY_REGISTERED,
        .is_from_starting_scene =
            !actor->store->scene->started || actor->store->scene->is_provisional,
    };
    request.groups = trp__groups_of(actor, &request.n_groups);
    departure->had_groups = request.n_groups;
    for (const struct entity *entity = actor; entity; entity = next_packed(actor, entity))
        request.entity_count++;
    departure->receiver = trp__root_at(runtime, departure->scene.place);
    departure->contact = trp__contact_get_number(runtime, departure->scene.place);
    Troupe__Admitted admitted;
    TRP_TRY(call_from(runtime, departure->self, departure->receiver, &request, &admitted,
                      DEFAULT_TIMEOUT_NS));
    departure->copy = (trp_instance){departure->scene.place, admitted.handle};
    departure->term = admitted.term;
    return TRP_OK;
}

/* After this the actor runs no more code here, until its Destroy systems. */
static trp_status silence(struct runtime *runtime, struct entity *actor)
{
    TREE_EACH(entity, actor) {
        entity->state |= ENTITY_SILENCED;
        if (entity->state & (ENTITY_NEWCOMER | ENTITY_TICKING))
            trp__tick_dequeue(entity);
        for (struct task *task = nullptr; (task = trp__task_next_on(entity, task));)
            if (task != runtime->task)
                trp__task_cancel(runtime, task);
    }
    return outlast(runtime, actor, 0);
}

static trp_status relocate(struct runtime *runtime, const struct departure *departure)
{
    trp_id id = departure->actor->id;
    if (!(departure->actor->state & ENTITY_REGISTERED))
        return TRP_OK;
    return inquire(runtime, departure->self, id, departure->term,
                   (&(Troupe__Relocate){
                       .id = id, .place = departure->copy.place, .handle = departure->copy.handle}),
                   nullptr, NEVER);
}

/* Mail goes ahead of the commit, addressed to the instance, which is all that takes any so far. */
static void send_backlog(struct runtime *runtime, const struct departure *departure)
{
    for (struct letters letters = trp__backlog_take(runtime, departure->actor); letters.first;) {
        struct letter *letter = trp__letters_pop(&letters);
        bool is_ours = !(letter->envelope.flags & MAIL_TO_GROUP) || !departure->had_groups;
        letter->envelope.to = departure->copy;
        letter->envelope.flags &= (uint16_t)~(MAIL_BY_ID | MAIL_RESENT | MAIL_TO_GROUP);
        if (letter->envelope.flags & MAIL_TIMER) /* Its entity may have left the tree. */
            trp__routine_lose_turn(runtime, &letter->envelope);
        if (is_ours &&
            letter->envelope.flags & MAIL_QUEUES) /* Unlike a coroutine that has not begun. */
            trp__mail_forward(runtime, &letter->envelope, letter->body);
        free(letter);
    }
}

/* Other code of the scene may have changed the actor's state since the offer. */
static void stow_changes(struct runtime *runtime, const struct departure *departure,
                         Troupe__Commit *commit)
{
    struct packed now = {};
    trp_error error;
    if (trp__pack(departure->actor, &now, &error) != TRP_OK)
        trp__log(runtime->worker.log, TRP_ERROR, "%s moves as it was offered: %s",
                 trp__entity_describe(departure->actor).text, error.text);
    else if (now.size != departure->offered.size ||
             memcmp(now.data, departure->offered.data, now.size) != 0)
        Troupe__Commit__set_tree(commit, (ProtobufCBinaryData){now.size, now.data});
    free(now.data);
}

static void stow(struct runtime *runtime, const struct departure *departure, Troupe__Commit *commit)
{
    struct entity *actor = departure->actor;
    stow_changes(runtime, departure, commit);
    uint32_t number = 0;
    for (struct entity *entity = actor; entity; entity = next_packed(actor, entity), number++) {
        trp__timers_stow(runtime, entity, number, commit);
        trp__watches_stow(entity, number, commit);
    }
    trp__debts_stow(runtime, actor, commit);

    size_t group_count;
    const uint64_t *groups = trp__groups_of(actor, &group_count);
    for (size_t i = 0; i < group_count; i++)
        Troupe__Commit__append_groups(commit, groups[i]);
}

static void end_here(struct runtime *runtime, const struct departure *departure)
{
    struct entity *actor = departure->actor;
    actor->state &= (uint16_t)~(ENTITY_CLAIMS_ID | ENTITY_REGISTERED);
    trp__forwarder_add(runtime, actor->handle, departure->copy);
    runtime->moving = actor;
    trp__entity_dispose(runtime, actor);
    runtime->moving = nullptr;
    if (actor->store->scene->root)
        trp_publish(actor->store->scene->root->data, trp_departed, actor->id, departure->scene);
}

/* A commit that is on its way to another node. */
struct pending_commit {
    struct call call;
    trp_id id;
};

static void end_pending_commit(struct runtime *runtime, struct call *call, struct mail *reply)
{
    struct pending_commit *pending = container_of(call, struct pending_commit, call);
    if (reply_status(reply) != TRP_OK)
        trp__worker_warn(&runtime->worker, &runtime->move_log,
                         "the actor %" PRIu64
                         " may be lost: its new node went out of reach as it moved",
                         pending->id);
    free(pending);
}

static void *post_remote_commit(struct runtime *runtime, const struct departure *departure,
                                const Troupe__Commit *commit, struct envelope *envelope)
{
    for (size_t i = 0; i <= commit->n_debts; i++) {
        struct envelope request = commit_call_at(commit, i, departure->self);
        if (envelope_awaits_answer(&request))
            trp__call_track_transfer(runtime, &request, departure->copy.place);
    }
    struct pending_commit *pending = must(malloc(sizeof *pending));
    *pending = (struct pending_commit){{.answered = end_pending_commit}, departure->actor->id};
    return trp__call_post(runtime, &pending->call, envelope);
}

static void commit(struct runtime *runtime, struct departure *departure,
                   const Troupe__Move *request)
{
    departure->commit.ticket = departure->ticket;
    departure->commit.registered = departure->actor->state & ENTITY_REGISTERED;
    stow(runtime, departure, &departure->commit);
    send_backlog(runtime, departure);
    end_here(runtime, departure);

    Troupe__Debt caller = debt_of(&runtime->task->mail);
    runtime->task->mail.flags &= (uint16_t)~MAIL_DUTIES;
    Troupe__Commit whole = departure->commit;
    whole.caller = &caller;
    whole.reply_opcode = request->reply_opcode;
    whole.reply = request->reply;
    whole.switch_count = runtime->switch_count;
    whole.now_ns = runtime->worker.now_ns;
    /* What Destroy and the event have sent goes out first. And the commit may be of any size. */
    trp__post_flush_others(&runtime->worker.post, departure->receiver.place);
    struct envelope envelope = mail_addressed(
        departure->self, trp__at_instance(departure->receiver), Troupe__Commit__type.opcode, 0);
    envelope.size = (uint32_t)Troupe__Commit__type.measure(&whole);
    void *body = departure->contact ? post_remote_commit(runtime, departure, &whole, &envelope)
                                    : trp__mail_post_accepted(runtime, &envelope).body;
    Troupe__Commit__type.flatten(&whole, body);
}

static trp_status carry_out(struct runtime *runtime, struct departure *departure,
                            const Troupe__Move *request)
{
    TRP_TRY(offer(runtime, departure));
    TRP_TRY(silence(runtime, departure->actor));
    TRP_TRY(departure->had_groups
                ? trp__group_marks_take(runtime, departure->actor, &departure->commit)
                : trp__routes_settle(runtime, departure->self.handle, ROUND_NARROW));
    TRP_TRY(relocate(runtime, departure));
    TRP_TRY(outlast(runtime, departure->actor, 0)); /* Other code may have saved it meanwhile. */
    if (trp__contact_get_number(runtime, departure->scene.place) != departure->contact)
        return TRP_UNREACHABLE;
    commit(runtime, departure, request);
    runtime->meters.moves++;
    return TRP_OK;
}

static void withdraw(struct runtime *runtime, const struct departure *departure)
{
    struct entity *actor = departure->actor;
    runtime->meters.failed_moves++;
    if (!(actor->state & ENTITY_GONE))
        unseal(runtime, actor);
    if (!(actor->state & ENTITY_GONE) &&
        runtime->switch_count != departure->commit.offer_switch_count)
        trp__switch_load_tree(runtime, actor);
    mail_notify(runtime, departure->self, departure->receiver,
                &(Troupe__Withdraw){.ticket = departure->ticket});
}

static trp_status stay(struct runtime *runtime, const Troupe__Move *request)
{
    trp__move_answer(runtime, &runtime->task->mail, request->reply_opcode, request->reply);
    runtime->task->mail.flags &= (uint16_t)~MAIL_DUTIES;
    return TRP_OK;
}

static trp_status move(void *self, const Troupe__Move *request)
{
    struct runtime *runtime = runtime_here();
    struct entity *actor = entity_of(self);
    trp_instance scene = {request->scene_place, request->scene_handle};
    if (!actor->parent)
        return TRP_INVALID_ARGUMENT;
    if (trp_instance_equal(scene, entity_instance(runtime, actor->store->scene->root)) ||
        (request->only_handle && request->only_handle != actor->handle))
        return stay(runtime, request);
    if (runtime->refuses_moves)
        return TRP_SHUTTING_DOWN;
    if (trp__backlog_size(actor) >
        (size_t)MAX_BACKLOGS_CARRIED * runtime->backlog_bytes +
            runtime->worker.post.window_bytes * runtime->worker.post.peer_count)
        return TRP_OVERLOADED;

    trp_status status = outlast(runtime, actor, MAIL_QUEUES);
    if (status == TRP_OK) {
        struct departure departure = {
            .actor = actor,
            .self = entity_instance(runtime, actor),
            .scene = scene,
            .commit.offer_switch_count = runtime->switch_count,
            .ticket = trp__worker_random(&runtime->worker) | 1,
        };
        uint32_t period = trp__turnstile_enter(&runtime->turnstile, &runtime->worker);
        if ((status = carry_out(runtime, &departure, request)) != TRP_OK)
            withdraw(runtime, &departure);
        trp__turnstile_leave(&runtime->turnstile, &runtime->worker, period);
        free(departure.offered.data);
        Troupe__Commit__clear(&departure.commit);
    }
    return status == TRP_CANCELLED ? TRP_NOT_FOUND : status;
}
HANDLER_ON_ANY_ACTOR(Troupe__Move, move);
