/* The tie between a session and the actor that its client speaks to. Each tells the other when it
 * ends. The actor also watches the session, whose notice by id misses one that has unregistered. In
 * a cluster the session watches the actor too, since a node that fails tells nobody. */
#include "runtime.troupe.h"
#include "runtime/call.h"
#include "runtime/dispatch.h"
#include "runtime/watch.h"
#include "services/gate/session.h"
#include <troupe/routine.h>
#include <troupe/watch.h>

/* On a bound actor. */
TRP_COMPONENT(trp_binding, { Troupe__BoundSession session; });
TRP_SAVED(trp_binding, session);

static trp_instance session_of(const trp_binding *binding)
{
    return binding ? (trp_instance){binding->session.place, binding->session.handle}
                   : (trp_instance){};
}

static void watch_partner(void *entity, trp__address partner)
{
    trp__watch_for(runtime_here(), entity_of(entity), partner, Troupe__PartnerEnded__type.opcode);
}

static void set_session(trp_binding *binding, trp_instance session)
{
    trp_unwatch(trp__watch_find(runtime_here(), entity_of(binding),
                                trp__at_instance(session_of(binding)),
                                Troupe__PartnerEnded__type.opcode));
    binding->session.place = session.place;
    binding->session.handle = session.handle;
    binding->session.has_ended = false;
    if (session.place)
        watch_partner(binding, trp__at_instance(session));
}

trp_status trp_session_bind(trp_session *session, trp_id actor)
{
    struct runtime *runtime = runtime_here();
    if (!session->link)
        return TRP_CANCELLED;
    if (session->link->actor)
        return TRP_ALREADY_EXISTS;
    /* Set first, so that a session that ends meanwhile unbinds again. */
    session->link->actor = actor;
    session->link->binding = true;
    trp_status status = call_from(runtime, session->link->instance, actor, &(Troupe__Bind){},
                                  nullptr, DEFAULT_TIMEOUT_NS);
    if (!session->link)
        return status;
    if (status != TRP_OK) {
        session->link->actor = 0;
        /* It may yet be handled, or its connect handler may have failed. */
        mail_notify(runtime, session->link->instance, actor, &(Troupe__Unbind){});
    } else if (runtime->contacts) {
        watch_partner(session, trp__at_id(actor));
    }
    session->link->binding = false;
    trp__pace_review_login(session->link, status == TRP_OK);
    trp__pace_read_on(session->link);
    return status;
}

trp_id trp_session_actor(const trp_session *session)
{
    return session->link ? session->link->actor : 0;
}

trp_instance trp_session_of(const void *entity)
{
    const struct entity *actor = entity_actor(entity_of(entity));
    return session_of(actor ? trp_get(actor->data, trp_binding) : nullptr);
}

static void kick(const trp_binding *binding, trp_status reason)
{
    mail_notify(runtime_here(), trp_instance_of(binding), session_of(binding),
                &(Troupe__Kick){.status = reason});
}

static trp_status bind_sender(void *actor, const Troupe__Bind *)
{
    trp_binding *binding = trp_get(actor, trp_binding);
    if (binding) {
        kick(binding, TRP_REPLACED);
        set_session(binding, trp_sender());
        return TRP_OK;
    }
    TRP_TRY(trp_add(actor, trp_binding, &binding));
    set_session(binding, trp_sender());
    return trp__dispatch_notice(runtime_here(), entity_of(actor), TRP__OPCODE_CONNECT);
}
HANDLER_ON_ANY_ACTOR(Troupe__Bind, bind_sender);

static trp_status unbind(trp_binding *binding)
{
    struct entity *actor = entity_of(binding)->parent;
    set_session(binding, (trp_instance){});
    trp_dispose(binding);
    return trp__dispatch_notice(runtime_here(), actor, TRP__OPCODE_DISCONNECT);
}

static trp_status unbind_sender(void *actor, const Troupe__Unbind *)
{
    trp_binding *binding = trp_get(actor, trp_binding);
    return binding && trp_instance_equal(session_of(binding), trp_sender()) ? unbind(binding)
                                                                            : TRP_OK;
}
HANDLER_ON_ANY_ACTOR(Troupe__Unbind, unbind_sender);

/* By mail, since the disconnect handler outlives the binding. */
static trp_status give_up_on_unbind(trp_binding *self)
{
    if (self->session.has_ended)
        mail_notify(runtime_here(), trp_instance_of(self), trp_instance_of(self),
                    &(Troupe__PartnerEnded){.place = self->session.place,
                                            .handle = self->session.handle,
                                            .unreachable = true});
    return TRP_OK;
}
TRP_ROUTINE(trp_binding, give_up_on_unbind);

static trp_status lose_partner(void *actor, const Troupe__PartnerEnded *ended)
{
    if (ended->id) {
        const trp_session *session = actor;
        if (ended->unreachable)
            trp__link_close(session->link, TRP_UNREACHABLE, nullptr);
        return TRP_OK;
    }
    trp_binding *binding = trp_get(actor, trp_binding);
    if (!binding ||
        !trp_instance_equal(session_of(binding), (trp_instance){ended->place, ended->handle}))
        return TRP_OK;
    if (ended->unreachable) {
        kick(binding, TRP_UNREACHABLE);
        return unbind(binding);
    }
    if (!(entity_of(actor)->state & ENTITY_REGISTERED))
        return unbind(binding);
    /* Its Unbind follows the client's last mail, unless a shard that is out of reach loses it. */
    binding->session.has_ended = true;
    trp_timer_start(binding, give_up_on_unbind, .after_ms = DEFAULT_TIMEOUT_NS / NS_PER_MS);
    return TRP_OK;
}
HANDLER_ON_ANY_ACTOR(Troupe__PartnerEnded, lose_partner);

static trp_status lose_actor(trp_binding *self)
{
    if (!trp_is_moving(self))
        kick(self, TRP_NOT_FOUND);
    return TRP_OK;
}
TRP_DESTROY(trp_binding, lose_actor);

/* A client follows its actor in a move, but not into a snapshot or the store. */
static trp_status keep_if_moved(trp_binding *self)
{
    if (!trp_is_moving(self)) {
        set_session(self, (trp_instance){});
        trp_dispose(self);
    }
    return TRP_OK;
}
TRP_DESERIALIZE(trp_binding, keep_if_moved);

/* The message was accepted, so it is not refused now. But waiting for room first passes the
 * session's back-pressure on to those who send to this actor. */
static trp_status push_to_session(void *self, void *body, size_t size)
{
    struct runtime *runtime = runtime_here();
    const struct envelope *mail = &runtime->task->mail;
    struct envelope push =
        mail_addressed(mail->to, trp__at_instance(session_of(self)), mail->opcode, size);
    trp__room room = trp__mail_post(runtime, &push, MAY_BE_REFUSED);
    if (room.status == TRP_OVERLOADED) {
        body = trp__keep(body, size);
        if (trp__send_body(runtime, &push, body, DEFAULT_TIMEOUT_NS) == TRP_OK)
            return TRP_OK;
        room = trp__mail_post(runtime, &push, ALWAYS_ACCEPTED);
    }
    if (room.body)
        memcpy(room.body, body, size);
    return room.status;
}
FALLBACK(trp_binding, push_to_session);
