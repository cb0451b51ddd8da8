#include "runtime/reply.h"

#include <xxhash.h>

#include "runtime/call_tracking.h"
#include "runtime/task.h"

struct owed_reply {
    struct tie tie;
    struct envelope request;
};

trp_reply_token trp__reply_token_of(const struct envelope *request)
{
    /* Calls are numbered by the caller's worker, and a client's by its gate. */
    uint64_t call[] = {request->from.place, request->call, request->flags & MAIL_FROM_CLIENT};
    return (trp_reply_token){XXH3_64bits(call, sizeof call) | 1};
}

static void settle(struct runtime *runtime, struct owed_reply *owed)
{
    table_drop(&runtime->owed, trp__reply_token_of(&owed->request).key);
    tie_undo(&owed->tie);
    free(owed);
}

static void debtor_disposed(struct runtime *runtime, struct tie *tie)
{
    struct owed_reply *owed = container_of(tie, struct owed_reply, tie);
    trp__mail_answer_status(runtime, &owed->request, TRP_NOT_FOUND);
    settle(runtime, owed);
}

static TRP__COLD void refuse_debt(struct runtime *runtime, const struct entity *actor,
                                  struct envelope *request)
{
    trp__worker_warn(&runtime->worker, &runtime->owed_log,
                     "%s may not put off a reply, because its worker owes %zu already",
                     trp__entity_describe(actor).text, runtime->owed.count);
    trp__mail_answer_status(runtime, request, TRP_OVERLOADED);
    request->flags &= (uint16_t)~(MAIL_CALL | MAIL_FROM_CLIENT);
}

static void owe(struct runtime *runtime, struct entity *actor, const struct envelope *request)
{
    struct owed_reply *owed = must(malloc(sizeof *owed));
    owed->request = *request;
    tie_to(actor, &owed->tie, debtor_disposed);
    table_put(&runtime->owed, trp__reply_token_of(request).key, owed);
}

trp_reply_token trp_reply_later(void)
{
    struct runtime *runtime = runtime_here();
    struct envelope *request = &runtime->task->mail;
    struct entity *actor = slots_find(&runtime->slots, request->to.handle);
    if (!actor || !(request->flags & (MAIL_CALL | MAIL_PUT_OFF)))
        return (trp_reply_token){};
    /* A watch is a call too, but any answer to it means that the actor has ended. */
    if (request->flags & MAIL_CALL && request->opcode >= TRP_FIRST_USER_OPCODE &&
        runtime->owed.count >= runtime->max_owed) {
        refuse_debt(runtime, actor, request);
        return (trp_reply_token){};
    }
    trp_reply_token token = trp__reply_token_of(request);
    if (request->flags & MAIL_CALL) {
        owe(runtime, actor, request);
        request->flags ^= MAIL_CALL | MAIL_PUT_OFF;
    }
    return token;
}

static uint16_t reply_opcode_of(const struct runtime *runtime, const struct owed_reply *owed)
{
    return registry_message(runtime->registry, owed->request.opcode)->reply_opcode;
}

trp_status trp__reply_now(trp_reply_token token, const trp_message_type *type, const void *reply)
{
    struct runtime *runtime = runtime_here();
    struct owed_reply *owed = table_get(&runtime->owed, token.key);
    if (!owed)
        return TRP_NOT_FOUND;
    if (reply_opcode_of(runtime, owed) != type->opcode)
        return TRP_INVALID_ARGUMENT;
    size_t size = type->measure(reply);
    if (size > TRP_MAX_MESSAGE_BYTES)
        return TRP_TOO_LARGE;
    void *body = trp__mail_answer(runtime, &owed->request, type->opcode, size);
    if (body)
        type->flatten(reply, body);
    settle(runtime, owed);
    return TRP_OK;
}

trp_status trp_reply_status(trp_reply_token token, trp_status status)
{
    struct runtime *runtime = runtime_here();
    struct owed_reply *owed = table_get(&runtime->owed, token.key);
    if (!owed)
        return TRP_NOT_FOUND;
    if (status == TRP_OK && reply_opcode_of(runtime, owed))
        return TRP_INVALID_ARGUMENT;
    trp__mail_answer_status(runtime, &owed->request, status);
    settle(runtime, owed);
    return TRP_OK;
}

void trp__reply_forget(struct runtime *runtime, trp_reply_token token)
{
    struct owed_reply *owed = table_get(&runtime->owed, token.key);
    if (owed)
        settle(runtime, owed);
}

bool trp__reply_is_owed(const struct entity *actor)
{
    return tie_of_kind(actor->ties, debtor_disposed);
}

void trp__debts_stow(struct runtime *runtime, struct entity *actor, Troupe__Commit *commit)
{
    for (struct tie *tie = actor->ties; (tie = tie_of_kind(tie, debtor_disposed));) {
        struct owed_reply *owed = container_of(tie, struct owed_reply, tie);
        tie = tie->next;
        Troupe__Debt debt = debt_of(&owed->request);
        Troupe__Commit__append_debts(commit, &debt);
        settle(runtime, owed);
    }
}

void trp__debt_unstow(struct runtime *runtime, struct entity *actor, const Troupe__Debt *debt)
{
    struct envelope request = debt_request(debt, entity_instance(runtime, actor));
    owe(runtime, actor, &request);
    if (request.opcode == Troupe__Watch__type.opcode)
        trp__call_send_redirect(runtime, &request);
}

void trp__debts_drop_watches(struct runtime *runtime, uint32_t node)
{
    struct handle_list tokens = {};
    TABLE_EACH(struct table_pointer, entry, &runtime->owed) {
        const struct envelope *request = &((struct owed_reply *)entry->value)->request;
        if (request->opcode == Troupe__Watch__type.opcode &&
            place_node(request->from.place) == node)
            handle_list_add(&tokens, entry->key);
    }
    for (size_t i = 0; i < tokens.count; i++)
        trp__reply_forget(runtime, (trp_reply_token){tokens.handles[i]});
    free(tokens.handles);
}
