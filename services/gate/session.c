#include "services/gate/session.h"

#include <unistr.h>

#include "runtime.troupe.h"
#include "runtime/task.h"

void trp__session_open(trp_session *session, trp_gate *gate, int fd,
                       const struct layer_options *layers)
{
    struct trp_link *link = session->link = must(malloc(sizeof *link));
    *link =
        (struct trp_link){.session = session, .instance = trp_instance_of(session), .gate = gate};
    list_init(&link->calls);
    link->stream = trp__stream_open(gate->io, fd, &trp__link_events, link);
    trp__stream_add_layers(link->stream, layers);
    trp__pace_start(link);
}

const char *trp_session_address(const trp_session *session)
{
    return session->link ? session->link->address : "";
}

void trp__link_warn(struct trp_link *link, const char *cause)
{
    if (!link->address[0] && link->stream)
        trp__stream_peer(link->stream, link->address);
    gate_warn(&link->gate->client_log, "the client at %s was closed: %s",
              link->address[0] ? link->address : "an unknown address", cause);
}

/* The end */

void trp__link_drop_stream(struct trp_link *link)
{
    if (link->stream)
        trp__stream_close(link->stream);
    link->stream = nullptr;
    trp__pace_reset(link);
}

static void hang_up(struct trp_link *link, trp_status reason, const char *text)
{
    if (link->stream && reason != TRP_OK) {
        struct frame frame = error_frame(0, reason, text);
        trp__frame_send(link->stream, &frame);
    }
    if (link->stream && link->resumption)
        trp__frame_send(link->stream, &(struct frame){.opcode = FRAME_OPCODE_GOODBYE});
    link->closed = true;
    trp__link_drop_stream(link);
    timer_cancel(&link->login);
    LIST_EACH(each, &link->calls)
        trp__client_call_free(container_of(each, struct client_call, in_link));
}

void trp__link_close(struct trp_link *link, trp_status reason, const char *text)
{
    if (link->closed)
        return;
    hang_up(link, reason, text);
    /* By mail, so that a login that is under way finishes, and its actor hears of the end. */
    mail_notify(runtime_here(), link->instance, link->instance, &(Troupe__Closed){});
}

void trp__link_end(struct trp_link *link, trp_status reason, const char *text)
{
    if (link->reason == TRP_OK && reason != TRP_OK) {
        link->reason = reason;
        link->reason_text = text ? must(strdup(text)) : nullptr;
    }
    link->ending = true;
    if (link->call_count == 0 || !link->stream)
        trp__link_close(link, link->reason, link->reason_text);
}

trp_status trp_session_kick(trp_instance session, trp_status reason, const char *text)
{
    text = text ?: "";
    size_t size = strnlen(text, TRP_MAX_KICK_TEXT_BYTES + 1);
    if (reason <= TRP_OK || reason > UINT16_MAX || size > TRP_MAX_KICK_TEXT_BYTES ||
        u8_check((const uint8_t *)text, size))
        return TRP_INVALID_ARGUMENT;
    if (!session.place)
        return TRP_NOT_FOUND;
    struct runtime *runtime = runtime_here();
    mail_notify(runtime, task_sender(runtime), session,
                &(Troupe__Kick){.status = reason, .text = (char *)text});
    return TRP_OK;
}

static trp_status kick(trp_session *self, const Troupe__Kick *request)
{
    if (self->link) /* One that a module has created has none. */
        trp__link_end(self->link, (trp_status)request->status,
                      *request->text ? request->text : nullptr);
    return TRP_OK;
}
TRP_HANDLER(trp_session, Troupe__Kick, kick);

static trp_status dispose(trp_session *self, const Troupe__Closed *)
{
    trp_dispose(self);
    return TRP_OK;
}
TRP_HANDLER(trp_session, Troupe__Closed, dispose);

/* A module may dispose a session too. */
static trp_status disconnect(trp_session *self)
{
    struct trp_link *link = self->link;
    if (!link)
        return TRP_OK;
    if (!link->closed)
        hang_up(link, TRP_OK, nullptr);
    if (link->actor)
        mail_notify(runtime_here(), link->instance, link->actor, &(Troupe__Unbind){});
    gate_count_departure(link->gate);
    trp__resume_free(link);
    free(link->reason_text);
    free(link);
    self->link = nullptr;
    return TRP_OK;
}
TRP_DESTROY(trp_session, disconnect);
