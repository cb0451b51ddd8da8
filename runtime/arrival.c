#include "runtime/arrival.h"

#include "runtime/backlog.h"
#include "runtime/claim.h"
#include "runtime/group_handoff.h"
#include "runtime/inquiry.h"
#include "runtime/move.h"
#include "runtime/pack.h"
#include "runtime/reply.h"
#include "runtime/root.h"
#include "runtime/routine.h"
#include "runtime/switch.h"
#include "runtime/task.h"
#include "runtime/watch.h"

struct arrival {
    struct tie tie;
    struct entity *copy;
    uint64_t ticket;
    trp_instance from;
    struct letters markers;
    uint64_t switch_count; /* Load must run if the worker's differs at the arrival. */

    /* From the commit. */
    struct letters reply; /* One letter, whose envelope is that of the call. */
    uint16_t reply_opcode;
    bool registered;
    struct group_handoff groups;
};

static void answer_all(struct runtime *runtime, struct letters *calls, trp_status status)
{
    while (calls->first) {
        struct letter *call = trp__letters_pop(calls);
        trp__mail_answer_status(runtime, &call->envelope, status);
        free(call);
    }
}

static void end_arrival(struct runtime *runtime, struct tie *tie)
{
    struct arrival *arrival = container_of(tie, struct arrival, tie);
    struct scene *scene = arrival->copy->store->scene;
    answer_all(runtime, &arrival->markers, TRP_OK);
    answer_all(runtime, &arrival->reply, TRP_NOT_FOUND);
    table_drop(&runtime->arrivals, arrival->ticket);
    tie_undo(tie);
    trp__group_handoff_free(runtime, &arrival->groups);
    free(arrival);
    if (--scene->arrivals == 0 && scene->doomed && scene->root)
        trp__entity_dispose(runtime, scene->root);
}

bool trp__arrival_parks(struct entity *actor, const struct envelope *marker)
{
    struct tie *tie =
        actor->state & ENTITY_DORMANT ? tie_of_kind(actor->ties, end_arrival) : nullptr;
    if (tie)
        trp__letters_append(&container_of(tie, struct arrival, tie)->markers, marker);
    return tie;
}

/* Arriving */

static trp_status come_to_life(void *scene, void *body, size_t)
{
    struct runtime *runtime = trp__runtime;
    struct arrival *arrival = body;
    struct entity *actor = arrival->copy;
    if (arrival->registered)
        actor->state |= ENTITY_REGISTERED;
    else if (actor->state & ENTITY_CLAIMS_ID)
        trp__claim_release(runtime, actor);
    runtime->moving = actor;
    runtime->moving_is_doomed = false;
    trp_status status = trp__entity_revive(runtime, actor);
    runtime->moving = nullptr;
    if (runtime->moving_is_doomed)
        trp__entity_dispose(runtime, actor);
    else if (status == TRP_OK && arrival->switch_count != runtime->switch_count)
        trp__switch_load_tree(runtime, actor);
    if (!(actor->state & ENTITY_GONE))
        trp_publish(scene, trp_arrived, {actor->handle}, arrival->from);
    return TRP_OK;
}

static void reply_to_caller(struct runtime *runtime, struct arrival *arrival)
{
    struct letter *call = trp__letters_pop(&arrival->reply);
    trp__move_answer(runtime, &call->envelope, arrival->reply_opcode,
                     (ProtobufCBinaryData){call->envelope.size, (uint8_t *)call->body});
    free(call);
}

static void arrive(struct runtime *runtime, struct arrival *arrival)
{
    static const struct trp__declaration declaration = {.name = "an arrival",
                                                        .function = (trp__function)come_to_life};
    tie_undo(&arrival->tie); /* The move has succeeded, even if the actor's own code now ends it. */
    (void)!trp__task_run_briefly(runtime, &declaration, arrival->copy->store->scene->root, arrival);
    reply_to_caller(runtime, arrival);
    end_arrival(runtime, &arrival->tie);
}

static void arrive_after_handoff(struct runtime *runtime, struct group_handoff *handoff)
{
    arrive(runtime, container_of(handoff, struct arrival, groups));
}

/* The three messages */

static trp_status consult_scene(struct runtime *runtime, const struct arrival *arrival)
{
    const struct entity *copy = arrival->copy; /* Disposing it frees `arrival`. */
    struct scene *scene = copy->store->scene;
    const struct declarations *judges = &scene->root->store->kind->of[TRP__ADMIT];
    trp_applicant applicant = {{copy->handle}, arrival->from, scene->arrivals - 1};
    for (uint32_t i = 0; i < judges->count && !scene->doomed; i++) {
        TRP_TRY(trp__task_run_briefly(runtime, judges->all[i], scene->root, &applicant));
        if (copy->state & ENTITY_GONE)
            return TRP_DENIED;
    }
    return scene->doomed ? TRP_NOT_FOUND : TRP_OK;
}

static trp_status check_whole(struct runtime *runtime, struct entity *copy,
                              const Troupe__Offer *offer)
{
    uint32_t count = 0;
    TREE_EACH(entity, copy)
        count++;
    if (count == offer->entity_count)
        return TRP_OK;
    trp__worker_warn(&runtime->worker, &runtime->move_log,
                     "%s is refused: it has an entity of a type that this node lacks",
                     trp__entity_describe(copy).text);
    return TRP_INVALID_ARGUMENT;
}

static trp_status consider(trp_root *, const Troupe__Offer *offer, Troupe__Admitted *admitted)
{
    struct runtime *runtime = runtime_here();
    struct entity *root = slots_find(&runtime->slots, offer->scene_handle), *copy;
    /* The offer may have waited in a backlog while its contact ended. */
    if (!root || root->parent || runtime->closed ||
        !post_peer(&runtime->worker.post, trp_sender().place))
        return TRP_NOT_FOUND;
    if (root->store->scene->draining || runtime->refuses_moves)
        return TRP_SHUTTING_DOWN;
    if (root->store->scene->is_provisional && !offer->is_from_starting_scene)
        return TRP_UNREACHABLE;
    trp_error error;
    trp_status status =
        trp__unpack(runtime, root, offer->tree.data, offer->tree.len, &copy, &error);
    if (status != TRP_OK) {
        trp__worker_warn(&runtime->worker, &runtime->move_log, "a move failed: %s", error.text);
        return status;
    }

    struct arrival *arrival = must(malloc(sizeof *arrival));
    *arrival = (struct arrival){.copy = copy,
                                .switch_count = runtime->switch_count,
                                .ticket = offer->ticket,
                                .from = {trp_sender().place, offer->from_handle}};
    tie_to(copy, &arrival->tie, end_arrival);
    table_put(&runtime->arrivals, offer->ticket, arrival);
    root->store->scene->arrivals++;
    status = check_whole(runtime, copy, offer) ?: consult_scene(runtime, arrival);
    for (size_t i = offer->n_groups; i-- && status == TRP_OK;)
        status = trp_group_join(copy->data, (trp_group){offer->groups[i]});
    if (status != TRP_OK)
        trp__entity_dispose(runtime, copy);
    else if (offer->registered)
        copy->state |= ENTITY_CLAIMS_ID;
    admitted->handle = copy->handle;
    admitted->term = trp__term_of(runtime, copy->id);
    return status;
}
TRP_HANDLER(trp_root, Troupe__Offer, consider);

/* The id stays the original's. */
static void discard(struct runtime *runtime, const struct arrival *arrival)
{
    arrival->copy->state &= (uint16_t)~ENTITY_CLAIMS_ID;
    trp__entity_dispose(runtime, arrival->copy);
}

void trp__arrivals_forget_node(struct runtime *runtime, uint32_t node)
{
    struct handle_list tickets = {};
    TABLE_EACH(struct table_pointer, entry, &runtime->arrivals) {
        const struct arrival *arrival = entry->value;
        if (place_node(arrival->from.place) == node && !arrival->reply.first)
            handle_list_add(&tickets, entry->key);
    }
    for (size_t i = 0; i < tickets.count; i++)
        discard(runtime, table_get(&runtime->arrivals, tickets.handles[i]));
    free(tickets.handles);
}

static trp_status withdraw(trp_root *, const Troupe__Withdraw *request)
{
    struct runtime *runtime = runtime_here();
    struct arrival *arrival = table_get(&runtime->arrivals, request->ticket);
    if (arrival)
        discard(runtime, arrival);
    return TRP_OK;
}
TRP_HANDLER(trp_root, Troupe__Withdraw, withdraw);

static void unstow(struct runtime *runtime, struct entity *actor, const Troupe__Commit *commit)
{
    size_t count = 0, number = 0;
    TREE_EACH(entity, actor)
        count++;
    struct entity **tree = trp_alloc(count * sizeof(struct entity *));
    TREE_EACH(entity, actor)
        tree[number++] = entity;
    trp__timers_unstow(runtime, tree, count, commit);
    for (size_t i = 0; i < commit->n_watches && commit->watches[i]->entity < count; i++)
        trp__watch_unstow(runtime, tree[commit->watches[i]->entity], commit->watches[i]);
    for (size_t i = 0; i < commit->n_debts; i++)
        trp__debt_unstow(runtime, actor, commit->debts[i]);

    /* Both lists are in one order, and the actor can only have left some since the offer. */
    size_t joined_count, kept = 0;
    const uint64_t *joined = trp__groups_of(actor, &joined_count);
    for (size_t i = 0; i < joined_count; i++) {
        if (kept < commit->n_groups && commit->groups[kept] == joined[i])
            kept++;
        else
            trp_group_leave(actor->data, (trp_group){joined[i]});
    }
}

/* The copy has been discarded, so the actor is lost. */
static trp_status reject_commit(struct runtime *runtime, const Troupe__Commit *commit)
{
    for (size_t i = 0; i <= commit->n_debts; i++) {
        struct envelope request = commit_call_at(commit, i, runtime->task->mail.to);
        trp__mail_answer_status(runtime, &request, TRP_UNREACHABLE);
    }
    return TRP_UNREACHABLE;
}

static trp_status take_over(trp_root *, const Troupe__Commit *commit)
{
    struct runtime *runtime = runtime_here();
    struct arrival *arrival = table_get(&runtime->arrivals, commit->ticket);
    if (!arrival)
        return reject_commit(runtime, commit);
    struct entity *actor = arrival->copy;
    trp_error error;
    if (commit->tree.len &&
        trp__unpack_again(runtime, actor, commit->tree.data, commit->tree.len, &error) != TRP_OK)
        trp_log(TRP_ERROR, "%s has arrived incomplete: %s", trp__entity_describe(actor).text,
                error.text);
    unstow(runtime, actor, commit);

    struct envelope call = debt_request(commit->caller, entity_instance(runtime, actor));
    call.size = (uint32_t)commit->reply.len;
    void *reply = trp__letters_append(&arrival->reply, &call);
    if (call.size)
        memcpy(reply, commit->reply.data, call.size);
    arrival->reply_opcode = (uint16_t)commit->reply_opcode;
    arrival->registered = commit->registered;
    if (post_near_peer(&runtime->worker.post, trp_sender().place))
        arrival->switch_count = commit->offer_switch_count;
    else if (commit->switch_count != commit->offer_switch_count)
        arrival->switch_count = UINT64_MAX;
    if (commit->n_group_marks)
        trp__group_handoff_begin(runtime, &arrival->groups, actor, commit, arrive_after_handoff);
    else
        arrive(runtime, arrival);
    return TRP_OK;
}
TRP_HANDLER(trp_root, Troupe__Commit, take_over);
