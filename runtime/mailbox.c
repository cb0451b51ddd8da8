#include "runtime/mailbox.h"

#include <assert.h>

#include "runtime/backlog.h"
#include "runtime/call.h"
#include "runtime/dispatch.h"

static const struct trp__declaration *declared_on(const struct entity *entity)
{
    const struct declarations *mailboxes = &entity->store->kind->of[TRP__MAILBOX];
    /* A scene's root is looked at before its scene knows it. */
    uint32_t scene_type = (entity->store->scene->root ?: entity)->type;
    const struct trp__declaration *for_any = nullptr;
    for (uint32_t i = 0; i < mailboxes->count; i++) {
        if (mailboxes->all[i]->scene->key == scene_type)
            return mailboxes->all[i];
        if (!mailboxes->all[i]->scene->key)
            for_any = mailboxes->all[i];
    }
    return for_any;
}

static struct found_handler find_mailbox(struct entity *actor)
{
    for (struct entity *each = actor; each; each = entity_next_claimant(actor, each))
        if (declared_on(each))
            return (struct found_handler){declared_on(each), each, nullptr};
    return (struct found_handler){};
}

void trp__mailbox_review(struct entity *entity)
{
    entity->state &= (uint16_t)~ENTITY_INTERCEPTED;
    if (entity->state & ENTITY_ACTOR && find_mailbox(entity).handler)
        entity->state |= ENTITY_INTERCEPTED;
    entity_update_bars(entity);
}

/* Where nobody waits for an answer, the loss is counted and logged here, and not as a failure. */
static trp_status give_up(struct runtime *runtime, const struct task *task)
{
    if (task->mail.flags & (MAIL_CALL | MAIL_FROM_CLIENT | MAIL_PUT_OFF))
        return TRP_NOT_FOUND;
    trp__mail_undeliverable(runtime, &task->mail, TRP_NOT_FOUND,
                            "a mailbox passed it on, and there was no handler");
    return TRP_CANCELLED;
}

static trp_status intercept(void *self, void *body, size_t size)
{
    struct runtime *runtime = trp__runtime;
    struct task *task = runtime->task;
    struct found_handler mailbox = find_mailbox(entity_of(self));
    assert(mailbox.handler);
    trp_mail mail = {registry_message(runtime->registry, task->mail.opcode), trp__keep(body, size),
                     size, false};
    task->self = mailbox.self->data;
    task->declaration = mailbox.handler;
    meter_of(&runtime->meters, mailbox.handler)->runs++;
    TRP_TRY(((trp_status (*)(void *, trp_mail *))mailbox.handler->function)(task->self, &mail));
    if (!mail.passed)
        return TRP_OK;

    struct entity *actor = slots_find(&runtime->slots, task->mail.to.handle);
    struct found_handler found =
        actor ? trp__dispatch_resolve(runtime, actor, &task->mail) : (struct found_handler){};
    if (!found.handler)
        return give_up(runtime, task);
    /* The mailbox's component may have been disposed, which cancels nothing of the handler's. */
    task->cancelled = false;
    return trp__task_continue(runtime, found.handler, found.self, mail.body, size);
}

const struct trp__declaration trp__mailbox_interceptor = {
    .name = "a mailbox",
    .function = (trp__function)intercept,
};

const ProtobufCMessage *trp_mail_message(const trp_mail *mail)
{
    void *message = trp_alloc(mail->type->descriptor->sizeof_message);
    trp__open(mail->type, message, mail->body, mail->size);
    return message;
}

trp_status trp_mail_pass(trp_mail *mail)
{
    mail->passed = true;
    return TRP_OK;
}

trp_status trp__mail_hand_on(const trp_mail *mail, trp__address to, trp_wait_options options)
{
    struct runtime *runtime = runtime_here();
    struct envelope *received = &runtime->task->mail;

    struct envelope envelope = mail_addressed(received->from, to, received->opcode, mail->size);
    envelope.call = received->call;
    envelope.relay.hop_count = received->relay.hop_count;
    envelope.flags |= received->flags & MAIL_DUTIES;
    TRP_TRY(trp__send_body(runtime, &envelope, mail->body, wait_timeout_ns(options)));
    received->flags &= (uint16_t)~MAIL_DUTIES;
    return TRP_OK;
}
