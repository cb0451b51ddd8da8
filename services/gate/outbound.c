/* From a session's mail to frames. */
#include "proto/codec.h"
#include "runtime/dispatch.h"
#include "services/gate/session.h"

bool trp__link_check_output(struct trp_link *link)
{
    if (unlikely(link->stream &&
                 trp__stream_unsent(link->stream) > link->gate->config->max_unsent_bytes)) {
        trp__link_warn(link, "it does not read what it is sent");
        trp__link_close(link, TRP_OVERLOADED, "the client does not read what it is sent");
    }
    return !link->closed;
}

/* Returns where the body goes, or null if the link is closed. `end_frame` must follow. */
static uint8_t *begin_frame(struct trp_link *link, const struct frame *frame)
{
    if (!trp__link_check_output(link))
        return nullptr;
    return unlikely(link->resumption) ? trp__replay_add(&link->resumption->replay, frame)
                                      : trp__frame_write(link->stream, frame);
}

static void end_frame(struct trp_link *link, const struct frame *frame)
{
    if (unlikely(link->resumption))
        trp__resume_send_added(link, frame);
}

bool trp__link_send(struct trp_link *link, const struct frame *frame)
{
    uint8_t *body = begin_frame(link, frame);
    if (!body)
        return false;
    if (frame->body_size > 0)
        memcpy(body, frame->body, frame->body_size);
    end_frame(link, frame);
    return !link->closed;
}

void trp__link_send_error(struct trp_link *link, uint32_t call, trp_status status, const char *text)
{
    struct frame frame = error_frame(call, status, text);
    trp__link_send(link, &frame);
}

static const ProtobufCMessage *open_message(trp_gate *gate, const struct envelope *mail,
                                            const void *body)
{
    return trp__codec_open(gate->codec, registry_message(runtime_here()->registry, mail->opcode),
                           body, mail->size);
}

static void send_reply(struct trp_link *link, uint32_t call, const struct envelope *mail,
                       const void *body)
{
    const ProtobufCMessage *message = open_message(link->gate, mail, body);
    struct frame frame = {
        .opcode = mail->opcode,
        .call = call,
        .body_size = (uint32_t)protobuf_c_message_get_packed_size(message),
    };
    uint8_t *bytes = begin_frame(link, &frame);
    if (bytes) {
        protobuf_c_message_pack(message, bytes);
        end_frame(link, &frame);
    }
}

void trp__link_send_answer(struct trp_link *link, uint32_t call, const struct envelope *answer,
                           const void *body)
{
    if (!(answer->flags & MAIL_STATUS)) {
        if (call)
            send_reply(link, call, answer, body);
    } else if (answer->opcode != TRP_OK) {
        trp__link_send_error(link, call, answer->opcode, nullptr);
    }
}

static bool repeats(const struct last_push *last, const struct envelope *mail, const void *body)
{
    return last->opcode == mail->opcode && buffer_size(&last->body) == mail->size &&
           (mail->size == 0 || memcmp(buffer_bytes(&last->body), body, mail->size) == 0);
}

static struct frame encode_push(trp_gate *gate, const struct envelope *mail, const void *body)
{
    struct last_push *last = &gate->last_push;
    if (!repeats(last, mail, body)) {
        trp__buffer_clear(&last->body);
        trp__buffer_clear(&last->encoded);
        last->opcode = mail->opcode;
        buffer_add(&last->body, body, mail->size);
        const ProtobufCMessage *message = open_message(gate, mail, body);
        protobuf_c_message_pack(
            message, buffer_append(&last->encoded, protobuf_c_message_get_packed_size(message)));
    }
    return (struct frame){.opcode = mail->opcode,
                          .body_size = (uint32_t)buffer_size(&last->encoded),
                          .body = buffer_bytes(&last->encoded)};
}

/* A push that finds the client gone is counted like any other lost mail. */
static trp_status push(struct trp_link *link, const struct envelope *mail, const void *body)
{
    if (!link->closed) {
        struct frame frame = encode_push(link->gate, mail, body);
        if (trp__link_send(link, &frame))
            return TRP_OK;
    }
    if (mail->flags & MAIL_CALL)
        return TRP_NOT_FOUND;
    trp__mail_undeliverable(runtime_here(), mail, TRP_NOT_FOUND, "its client has gone");
    return TRP_OK;
}

static trp_status forward_to_client(void *self, void *body, size_t)
{
    struct trp_link *link = ((trp_session *)self)->link;
    const struct envelope *mail = &runtime_here()->task->mail;
    if (!link)
        return TRP_NOT_FOUND;
    if (!(mail->flags & MAIL_ANSWER))
        return push(link, mail, body);
    if (!mail->call) {
        trp__link_send_answer(link, 0, mail, body);
    } else {
        struct call *call = handles_find(&runtime_here()->calls, mail->call);
        if (call)
            trp__client_call_end(container_of(call, struct client_call, call), mail, body);
    }
    return TRP_OK;
}
FALLBACK(trp_session, forward_to_client);
