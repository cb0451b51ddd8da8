#include "runtime/dispatch.h"

#include <stdio.h>

#include "runtime/arrival.h"
#include "runtime/backlog.h"
#include "runtime/bounce.h"
#include "runtime/call.h"
#include "runtime/creation_queue.h"
#include "runtime/deadlock.h"
#include "runtime/drain.h"
#include "runtime/errand.h"
#include "runtime/mailbox.h"
#include "runtime/routine.h"
#include "runtime/switch.h"
#include "runtime/tap.h"

/* With more entities than this, receivers are prefetched. Looking ahead in another core's batch has
 * cache misses of its own, so that pays only later. */
enum {
    MANY_FOR_OWN_MAIL = 1 << 11,
    MANY_FOR_ANY_MAIL = 1 << 14,
};

static struct found_handler find_fallback(struct entity *actor)
{
    for (struct entity *each = actor; each; each = entity_next_claimant(actor, each))
        if (each->store->kind->of[TRP__FALLBACK].count)
            return (struct found_handler){each->store->kind->of[TRP__FALLBACK].all[0], each,
                                          nullptr};
    return (struct found_handler){};
}

struct found_handler trp__dispatch_resolve(struct runtime *runtime, struct entity *actor,
                                           const struct envelope *envelope)
{
    if (envelope->flags & MAIL_ANSWER)
        return find_fallback(actor);
    struct found_handler found = find_handler(runtime->registry, actor, envelope->opcode);
    /* A client's own message never falls back, which would only send it straight out again. */
    if (found.handler || envelope->flags & MAIL_FROM_CLIENT)
        return found;
    const trp_message_type *type = registry_message(runtime->registry, envelope->opcode);
    return type && type->push ? find_fallback(actor) : found;
}

static TRP__COLD void report_unhandled(struct runtime *runtime, struct entity *actor,
                                       const struct envelope *envelope)
{
    char reason[sizeof(struct description) + 32];
    snprintf(reason, sizeof reason, "%s has no handler for it", trp__entity_describe(actor).text);
    trp__mail_undeliverable(runtime, envelope, TRP_NOT_FOUND, reason);
    if (envelope->flags & MAIL_TO_NEW)
        trp__entity_dispose(runtime, actor);
}

void trp__dispatch_to(struct runtime *runtime, struct entity *actor,
                      const struct envelope *envelope, void *body)
{
    if (envelope->flags & MAIL_TIMER) {
        trp__routine_take_turn(runtime, envelope);
        return;
    }
    if (unlikely(actor_is_quiet(actor)))
        entity_update_bars(actor);
    runtime->meters.messages[mail_is_by_id(envelope->flags)]++;
    if (unlikely(actor->barred & BARRED_BY_TAP))
        trp__taps_tell(actor, envelope, body);
    bool intercepted = actor->state & ENTITY_INTERCEPTED && !(envelope->flags & MAIL_ANSWER) &&
                       envelope->opcode >= TRP_FIRST_USER_OPCODE &&
                       registry_message(runtime->registry, envelope->opcode);
    struct found_handler found =
        intercepted ? (struct found_handler){&trp__mailbox_interceptor, actor, nullptr}
                    : trp__dispatch_resolve(runtime, actor, envelope);
    struct task task;
    if (likely(found.handler))
        task_run(runtime, &task, found.handler, found.self->data, envelope, body);
    else
        report_unhandled(runtime, actor, envelope);
}

trp_status trp__dispatch_notice(struct runtime *runtime, struct entity *actor, uint16_t opcode)
{
    struct found_handler found = find_handler(runtime->registry, actor, opcode);
    return found.handler ? trp__task_continue(runtime, found.handler, found.self, nullptr, 0)
                         : TRP_OK;
}

static uint64_t source_of_batch(const struct runtime *runtime)
{
    return runtime->worker.post.reading->source;
}

static void dispatch_in_turn(struct runtime *runtime, struct entity *actor,
                             const struct envelope *envelope, void *body)
{
    if (actor_takes_mail_now(actor))
        trp__dispatch_to(runtime, actor, envelope, body);
    else
        trp__backlog_append(runtime, actor, source_of_batch(runtime), envelope, body);
}

static void answer_whether_claimed(struct runtime *runtime, const struct entity *actor,
                                   const struct envelope *question)
{
    trp__mail_answer_status(runtime, question,
                            actor && actor->state & ENTITY_CLAIMS_ID ? TRP_OK : TRP_NOT_FOUND);
}

static void receive_control(struct runtime *runtime, struct envelope *envelope, void *body)
{
    struct entity *actor = slots_find(&runtime->slots, envelope->to.handle);
    switch ((enum control)envelope->opcode) {
    case CONTROL_REFUSE:
    case CONTROL_ADMIT:
        trp__backlog_heed(runtime, envelope);
        break;
    case CONTROL_MARKER:
        if (actor)
            trp__bounce_end(actor, source_of_batch(runtime));
        if (!actor || !trp__arrival_parks(actor, envelope))
            answer_whether_claimed(runtime, actor, envelope);
        break;
    case CONTROL_CHECK_CLAIM:
        answer_whether_claimed(runtime, actor, envelope);
        break;
    case CONTROL_RECEIPT:
        trp__mail_answer_status(runtime, envelope, TRP_OK);
        break;
    case CONTROL_ERRAND:
        errand_receive(runtime, body);
        break;
    case CONTROL_PROBE:
        if (actor)
            trp__deadlock_receive(runtime, actor, envelope, body);
        else if (envelope->flags & MAIL_BY_ID)
            trp__bounce(runtime, nullptr, source_of_batch(runtime), envelope, body);
        else
            trp__forward(runtime, envelope, body);
        break;
    case CONTROL_ROUND:
        trp__mail_control(runtime, envelope->to, envelope->from, CONTROL_ROUND_BACK,
                          ++runtime->serial);
        break;
    case CONTROL_ROUND_BACK:
        trp__round_answered(runtime, post_peer(&runtime->worker.post, envelope->from.place),
                            envelope->call);
        break;
    case CONTROL_GREETING:
        trp__greeting_receive(runtime, envelope->from.place, envelope->call);
        break;
    case CONTROL_REDIRECT:
        trp__call_handle_redirect(runtime, envelope);
        break;
    case CONTROL_SWITCH:
        trp__switch_registry(runtime);
        break;
    }
}

static void dispatch_to_new(struct runtime *runtime, struct entity *parent,
                            struct envelope *envelope, void *body)
{
    if (unlikely(parent->store->scene->draining) && !parent->parent) {
        trp__drain_redirect(runtime, parent, envelope, body);
        return;
    }
    if (unlikely(parent->store->scene->creation_queue) &&
        trp__creation_queue_defer(parent->store->scene->creation_queue, envelope, body))
        return;
    struct entity *actor = nullptr;
    trp_status status =
        trp__entity_create(runtime, parent, (uint32_t)envelope->id, (trp_create_options){}, &actor);
    if (status == TRP_OK && !(actor->state & ENTITY_ACTOR)) {
        trp__entity_dispose(runtime, actor);
        status = TRP_INVALID_ARGUMENT;
    }
    if (status != TRP_OK) {
        trp__mail_undeliverable(runtime, envelope, status, "its actor could not be created");
        return;
    }
    envelope->to.handle = actor->handle;
    trp__dispatch_to(runtime, actor, envelope, body);
}

static void forward_or_fail(struct runtime *runtime, struct envelope *envelope, const void *body)
{
    if (!trp__forward(runtime, envelope, body))
        trp__mail_undeliverable(runtime, envelope, TRP_NOT_FOUND, "its actor has ended");
}

/* Everything but replies, groups, and mail for a handler of an actor that is ready for it. */
static __attribute__((noinline)) void receive(struct runtime *runtime, struct mail *mail)
{
    struct envelope envelope = mail_unpack(mail, source_of_batch(runtime), runtime->place);
    struct entity *actor = slots_find(&runtime->slots, mail->to);
    if (unlikely(mail->flags & MAIL_BOUNCED))
        trp__route_bounced(runtime, &envelope, mail->body);
    else if (unlikely(mail->flags & MAIL_CONTROL))
        receive_control(runtime, &envelope, mail->body);
    else if (mail->flags & MAIL_BY_ID && trp__bounce_is_due(actor, source_of_batch(runtime)))
        trp__bounce(runtime, actor, source_of_batch(runtime), &envelope, mail->body);
    else if (!actor || !(actor->state & ENTITY_ACTOR))
        forward_or_fail(runtime, &envelope, mail->body);
    else if (mail->flags & MAIL_TO_NEW)
        dispatch_to_new(runtime, actor, &envelope, mail->body);
    else
        dispatch_in_turn(runtime, actor, &envelope, mail->body);
}

/* The fast path. One task serves a whole run of mail, so that each piece costs only the stores that
 * differ. Returns false, with nothing done, unless a handler can take the mail at once. */
TRP__INLINE bool run_directly(struct runtime *runtime, struct task *task, struct entity *actor,
                              struct mail *mail, uint16_t flags)
{
    if (unlikely(flags & actor->barred))
        return false;
    struct found_handler found = find_handler(runtime->registry, actor, mail->opcode);
    if (unlikely(!found.handler))
        return false;
    found.entry->runs[mail_is_by_id(flags)]++;
    task->self = found.self->data;
    task->declaration = found.handler;
    task_enter(runtime, task);
    task->mail.to.handle = actor->handle;
    task->mail.from.handle = mail->from;
    task->mail.opcode = mail->opcode;
    task->mail.flags = flags;
    task->mail.call =
        ((uint64_t *)((char *)mail + mail->size))[-2]; /* Unused unless it is a call. */
    trp_status status =
        handler_run(found.handler, task->self, mail->body, mail->size - sizeof *mail);
    if (unlikely(task_needs_finishing(runtime, task, status)))
        trp__task_finish(runtime, task, status);
    runtime->task = nullptr;
    return true;
}

TRP__INLINE void begin_run(struct runtime *runtime, struct task *task)
{
    task_init(task, true);
    task->mail.to.place = runtime->place;
    task->mail.from.place = source_of_batch(runtime);
    task->mail.relay = (struct relay){};
}

/* The cursor stays on the mail until every member has had it. */
static __attribute__((noinline)) void receive_for_group(struct runtime *runtime, struct mail *mail)
{
    struct worker *worker = &runtime->worker;
    struct task task;
    begin_run(runtime, &task);
    worker->post.cursor = (char *)mail;
    uint64_t source = source_of_batch(runtime);
    bool sent_here = source == runtime->place;
    for (struct entity *member; (member = groups_walk(&runtime->groups, mail->to, sent_here));) {
        runtime->last_receiver = member->handle;
        worker->pace.left--;
        if (!run_directly(runtime, &task, member, mail, MAIL_QUEUES)) {
            struct envelope envelope = mail_unpack(mail, source, runtime->place);
            envelope.id = mail->to;
            envelope.to.handle = member->handle;
            dispatch_in_turn(runtime, member, &envelope, mail->body);
        }
        if (fibers_detached(&worker->fibers) || worker->pace.left <= 0)
            return;
    }
    post_peer(&worker->post, source)->group_mark = mail_unpack(mail, 0, 0).call;
    worker->post.cursor += mail->size;
}

/* In a large world each receiver costs two cache misses, one after the other. Asked for together,
 * those of a whole stride overlap. */
static __attribute__((noinline)) void prefetch_receivers(const struct runtime *runtime)
{
    const struct post *post = &runtime->worker.post;
    const struct entity *receivers[MAX_STRIDE];
    int count = 0, left = runtime->worker.pace.left;
    for (const char *cursor = post->cursor; cursor != post->end && left--;) {
        const struct mail *mail = (const struct mail *)cursor;
        if (mail->flags & MAIL_TO_GROUP) /* It ends the stride. */
            break;
        cursor += mail->size;
        if (handle_index(mail->to) < runtime->slots.count)
            __builtin_prefetch(receivers[count++] =
                                   &runtime->slots.entities[handle_index(mail->to)]);
    }
    for (int i = 0; i < count; i++)
        __builtin_prefetch(receivers[i]->data, 1);
    __asm__ volatile(""); /* Or GCC sees no effect, and drops the call. */
}

void trp__dispatch_batch(struct worker *worker)
{
    struct runtime *runtime = runtime_of(worker);
    struct post *post = &worker->post;
    struct task task;
    begin_run(runtime, &task);
    if (unlikely(runtime->slots.count > MANY_FOR_OWN_MAIL) &&
        (runtime->slots.count > MANY_FOR_ANY_MAIL || source_of_batch(runtime) == runtime->place))
        prefetch_receivers(runtime);

    struct mail *mail;
    char *cursor = post->cursor;
    do {
        mail = (struct mail *)cursor;
        post->cursor = cursor += mail->size;
        worker->pace.left--;
        if (mail->flags & (MAIL_REPLY | MAIL_TO_GROUP)) {
            if (unlikely(mail->flags & MAIL_TO_GROUP)) {
                receive_for_group(runtime, mail);
                return;
            }
            if (cursor != post->end)
                call_prefetch(runtime, (struct mail *)cursor);
            call_answer(runtime, mail);
            continue;
        }
        struct entity *actor = slots_at(&runtime->slots, mail->to);
        if (unlikely(!actor || !run_directly(runtime, &task, actor, mail, mail->flags)))
            receive(runtime, mail);
        if (unlikely(fibers_detached(&worker->fibers)))
            return;
    } while (cursor != post->end && worker->pace.left > 0);
    runtime->last_receiver = mail->flags & MAIL_REPLY ? 0 : mail->to;
}
