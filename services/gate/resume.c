/* Sessions that outlive their connections. A session stays on its worker, and the connection that
 * resumes it is brought there. So one thread decides between resuming and expiring. */
#include <openssl/crypto.h>
#include <sys/random.h>

#include "runtime.troupe.h"
#include "runtime/mail.h"
#include "services/gate/session.h"

/* Opaque to the client. */
struct token {
    uint64_t worker, handle;
    uint8_t secret[16];
};
static_assert(sizeof(struct token) == RESUME_TOKEN_BYTES, "the protocol fixes its size");

struct handover {
    struct stream *stream;
    struct token token;
    uint64_t received;
    uint32_t call;
};

static void send_answer(struct trp_link *link, uint32_t call)
{
    struct resume_answer answer = {
        .received = htole64(link->resumption->replay.received),
        .grace_ms = htole32(link->gate->config->resume_grace_ms),
    };
    memcpy(answer.token, link->resumption->token, sizeof answer.token);
    trp__frame_send(link->stream, &(struct frame){FRAME_OPCODE_RESUMED, 0, call, sizeof answer,
                                                  (const uint8_t *)&answer});
}

static trp_status make_resumable(struct trp_link *link, uint32_t call)
{
    struct token token = {.worker = runtime_here()->worker.index};
    if (getrandom(token.secret, sizeof token.secret, GRND_NONBLOCK) != sizeof token.secret)
        return TRP_FAILED;
    link->resumption = must(calloc(1, sizeof *link->resumption));
    link->resumption->handle = token.handle = handles_issue(&link->gate->resumable, link);
    memcpy(link->resumption->token, &token, sizeof token);
    send_answer(link, call);
    return TRP_OK;
}

void trp__resume_free(struct trp_link *link)
{
    if (link->resumption) {
        handles_close(&link->gate->resumable, link->resumption->handle);
        trp__buffer_clear(&link->resumption->replay.frames);
    }
    free(link->resumption);
    free(link->handover);
}

/* While the client is there, and while it is away */

void trp__resume_send_added(struct trp_link *link, const struct frame *frame)
{
    struct replay *replay = &link->resumption->replay;
    if (link->stream)
        trp__replay_send_last(replay, frame, link->stream);
    trp__replay_trim(replay, link->gate->config->resume_bytes);
    if (!link->stream && replay->forgotten > link->resumption->sent_before_leaving) {
        trp__link_warn(link, "more than gate.resume_bytes was sent to it while it was away");
        trp__link_close(link, TRP_OVERLOADED, nullptr);
    }
}

static void expire(struct timer *clock)
{
    trp__link_close(container_of(clock, struct trp_link, clock), TRP_TIMED_OUT, nullptr);
}

bool trp__resume_await(struct trp_link *link)
{
    if (!link->resumption || link->ending)
        return false;
    link->resumption->sent_before_leaving = link->resumption->replay.sent;
    trp__link_drop_stream(link);
    trp__pace_set_clock(link, expire, link->gate->config->resume_grace_ms);
    return true;
}

/* On the worker that the new connection was dealt to */

static trp_status take_request(struct trp_link *link, const struct frame *frame)
{
    static const uint8_t no_token[RESUME_TOKEN_BYTES];
    struct resume_request request;
    if (link->has_spoken || frame->body_size != sizeof request ||
        !link->gate->config->resume_grace_ms)
        return TRP_DENIED;
    memcpy(&request, frame->body, sizeof request);
    if (memcmp(request.token, no_token, sizeof no_token) == 0)
        return make_resumable(link, frame->call);

    link->handover = must(malloc(sizeof *link->handover));
    *link->handover = (struct handover){
        .stream = link->stream, .received = le64toh(request.received), .call = frame->call};
    memcpy(&link->handover->token, request.token, sizeof request.token);
    link->ending = true;
    trp__stream_detach(link->stream);
    return TRP_OK;
}

trp_status trp__resume_take_frame(struct trp_link *link, const struct frame *frame)
{
    if (frame->opcode == FRAME_OPCODE_RESUME)
        return take_request(link, frame);
    if (!link->resumption || frame->opcode == FRAME_OPCODE_RESUMED)
        return TRP_DENIED;
    if (frame->opcode == FRAME_OPCODE_GOODBYE)
        trp__link_end(link, TRP_OK, nullptr);
    else if (!trp__replay_acknowledged(&link->resumption->replay, frame))
        trp__link_end(link, TRP_BAD_MESSAGE, "the acknowledgement is malformed or too high");
    return TRP_OK;
}

void trp__resume_hand_over(void *context)
{
    struct trp_link *link = context;
    trp_instance home = trp_scene_at(trp_gate, (uint32_t)link->handover->token.worker);
    mail_notify(runtime_here(), link->instance, home.place ? home : trp_instance_of(link->gate),
                &(Troupe__Handover){.handover = {sizeof *link->handover, (void *)link->handover}});
    link->stream = nullptr;
    trp__link_close(link, TRP_OK, nullptr);
}

/* On the session's worker */

static struct trp_link *find_link(trp_gate *gate, const struct token *token)
{
    struct trp_link *link = handles_find(&gate->resumable, token->handle);
    if (!link || link->closed || link->ending ||
        CRYPTO_memcmp(link->resumption->token, token, sizeof *token) != 0)
        return nullptr;
    return link;
}

static void refuse(trp_gate *gate, const struct handover *handover, const char *text)
{
    struct frame frame = error_frame(handover->call, TRP_NOT_FOUND, text);
    trp__stream_attach(handover->stream, gate->io, nullptr, nullptr);
    trp__frame_send(handover->stream, &frame);
    trp__stream_close(handover->stream);
}

static trp_status resume(trp_gate *self, const Troupe__Handover *message)
{
    struct handover handover;
    memcpy(&handover, message->handover.data, sizeof handover);
    struct trp_link *link = find_link(self, &handover.token);
    if (!link) {
        refuse(self, &handover, "there is no such session");
    } else if (handover.received < link->resumption->replay.acknowledged) {
        /* From an attempt that the client has abandoned, and that a later one has overtaken. */
        refuse(self, &handover, "the request is older than the client's last acknowledgement");
    } else if (!trp__replay_skip(&link->resumption->replay, handover.received)) {
        refuse(self, &handover, "the session cannot go on from that frame");
        trp__link_close(link, TRP_NOT_FOUND, nullptr);
    } else {
        trp__link_drop_stream(link); /* The gate may not have noticed yet that it is dead. */
        link->stream = handover.stream;
        trp__stream_attach(link->stream, self->io, &trp__link_events, link);
        trp__stream_peer(link->stream, link->address);
        send_answer(link, handover.call);
        trp__replay_send_all(&link->resumption->replay, link->stream);
        trp__pace_restart_idle_clock(link);
    }
    return TRP_OK;
}
TRP_HANDLER(trp_gate, Troupe__Handover, resume);
