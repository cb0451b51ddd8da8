/* From a client's frames to mail. */
#include "proto/codec.h"
#include "runtime/dispatch.h"
#include "services/gate/session.h"

static void answer_ping(struct trp_link *link, const struct frame *ping)
{
    struct frame pong = *ping;
    pong.opcode = FRAME_OPCODE_PONG;
    pong.status = 0;
    trp__link_send(link, &pong);
}

/* It follows the client's mail to the actor's worker, which answers as soon as it arrives. */
static void ask_for_receipt(struct runtime *runtime, struct trp_link *link, struct envelope like)
{
    struct client_call *call = trp__client_call_open(link, 0);
    call->is_receipt = true;
    like.call = call->handle;
    like.size = 0;
    like.opcode = CONTROL_RECEIPT;
    like.flags = (like.flags & MAIL_BY_ID) | MAIL_CONTROL | MAIL_CALL | MAIL_FROM_CLIENT;
    trp__mail_post(runtime, &like, ALWAYS_ACCEPTED);
}

static struct envelope address(const struct trp_link *link, bool for_session,
                               const trp_message_type *type, const void *message)
{
    const char *scene = for_session ? nullptr : table_get(link->gate->site->routes, type->opcode);
    trp__address to = for_session ? trp__at_instance(link->instance)
                      : scene     ? trp__at_instance(trp_scene_find(scene))
                                  : trp__at_id(link->actor);
    struct envelope envelope =
        mail_addressed(link->instance, to, type->opcode, type->measure(message));
    envelope.flags |= MAIL_FROM_CLIENT;
    if (unlikely(scene)) {
        envelope.id = link->actor;
        envelope.relay.is_routed = true;
        envelope.flags |= MAIL_RELAYED; /* So that the whole envelope reaches the handler. */
    }
    return envelope;
}

trp_id trp_routed_from(void)
{
    const struct task *task = runtime_here()->task;
    return task && task->mail.relay.is_routed ? task->mail.id : 0;
}

static trp_status post(struct runtime *runtime, struct trp_link *link, bool for_session,
                       const trp_message_type *type, const void *message, uint32_t call_number)
{
    struct envelope envelope = address(link, for_session, type, message);
    struct client_call *call = nullptr;
    if (call_number || for_session) {
        call = trp__client_call_open(link, call_number);
        envelope.call = call->handle;
        envelope.flags |= MAIL_CALL;
    }
    trp__room room = mail_post(runtime, envelope, MAY_BE_REFUSED);
    if (!room.body) {
        if (call)
            trp__client_call_free(call);
        return room.status;
    }
    type->flatten(message, room.body);
    if (unlikely(for_session)) {
        link->awaited = call;
        return TRP_OK;
    }
    link->posted += 1 + envelope.size / WEIGHT_BYTES;
    if (call)
        call->posted = link->posted;
    if (unlikely(link_window_is_full(link)))
        ask_for_receipt(runtime, link, envelope);
    return TRP_OK;
}

static trp_status take_message(struct runtime *runtime, struct trp_link *link,
                               const struct frame *frame)
{
    const trp_message_type *type = registry_message(runtime->registry, frame->opcode);
    if (!type && frame->opcode > FRAME_OPCODE_PONG)
        return TRP_UNKNOWN_OPCODE;
    if (!type || !type->client)
        return TRP_DENIED;
    const ProtobufCMessage *message;
    TRP_TRY(trp__codec_decode(link->gate->codec, type, frame->body, frame->body_size, &message));

    bool for_session =
        find_handler(runtime->registry, entity_of(link->session), type->opcode).handler;
    if (!for_session && !link->actor)
        return TRP_DENIED;
    if (frame->call && !type->reply_opcode) {
        trp__link_send_error(link, frame->call, TRP_INVALID_ARGUMENT,
                             "this message has no reply, so its call number must be 0");
        return TRP_OK;
    }
    return post(runtime, link, for_session, type, message, frame->call);
}

/* Returns false to have the frame offered again later. */
static bool take_frame(struct runtime *runtime, struct trp_link *link, const struct frame *frame)
{
    if (unlikely(link->gate->config->max_messages_per_second) &&
        frame->opcode != FRAME_OPCODE_ACKNOWLEDGE && !trp__pace_charge_rate(link))
        return false;
    trp_status status = TRP_OK;
    if (frame->opcode == FRAME_OPCODE_PING)
        answer_ping(link, frame);
    else if (unlikely(frame_is_about_resuming(frame)))
        status = trp__resume_take_frame(link, frame);
    else
        status = take_message(runtime, link, frame);

    if (unlikely(status == TRP_OVERLOADED)) {
        trp__pace_await_room(link);
        return false;
    }
    if (unlikely(status != TRP_OK))
        trp__link_send_error(link, frame->call, status, nullptr);
    if (unlikely(link->resumption) && !frame_is_about_resuming(frame) &&
        trp__link_check_output(link))
        trp__replay_count(&link->resumption->replay, frame, link->stream);
    link->has_spoken = true;
    link->refused_since_ns = 0;
    return true;
}

static size_t received(void *context, const uint8_t *bytes, size_t size)
{
    struct runtime *runtime = runtime_here();
    struct trp_link *link = context;
    if (unlikely(!link->has_spoken) && size > 0 && !link->address[0])
        trp__stream_peer(link->stream, link->address);
    trp__pace_restart_idle_clock(link);

    size_t taken = 0;
    while (taken < size && link_may_read(link)) {
        struct frame frame;
        size_t length;
        trp_status status = trp__frame_read(bytes + taken, size - taken,
                                            link->gate->config->max_frame_bytes, &frame, &length);
        if (status != TRP_OK)
            trp__link_end(link, status, nullptr);
        else if (length == 0)
            return taken;
        else if (take_frame(runtime, link, &frame))
            taken += length;
    }
    if (taken < size && link->stream)
        trp__pace_pause(link);
    return taken;
}

static void ended(void *context, int error)
{
    struct trp_link *link = context;
    const char *fault = trp__stream_fault(link->stream);
    if (fault)
        trp__link_warn(link, fault);
    /* A client that has only finished sending still gets its answers. */
    if (!trp__resume_await(link))
        (error ? trp__link_close : trp__link_end)(link, TRP_OK, nullptr);
}

const struct stream_events trp__link_events = {received, ended, trp__resume_hand_over};
