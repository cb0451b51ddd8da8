#include "runtime/mail.h"

#include "runtime/call_tracking.h"
#include "runtime/move.h"
#include "runtime/task.h"

void *trp__letters_append(struct letters *letters, const struct envelope *envelope)
{
    struct letter *letter = must(malloc(letter_size(envelope)));
    letter->next = nullptr;
    letter->envelope = *envelope;
    trp__letters_splice(letters, &(struct letters){letter, letter, letter_size(envelope)});
    return letter->body;
}

struct letter *trp__letters_pop(struct letters *letters)
{
    struct letter *letter = letters->first;
    letters->first = letter->next;
    letters->bytes -= letter_size(&letter->envelope);
    return letter;
}

void trp__letters_splice(struct letters *letters, struct letters *from)
{
    if (!from->first)
        return;
    *(letters->first ? &letters->last->next : &letters->first) = from->first;
    letters->last = from->last;
    letters->bytes += from->bytes;
    *from = (struct letters){};
}

static trp__room refuse(trp_status status)
{
    return (trp__room){.status = status};
}

/* Callers wait, so they cannot flood. They get room beyond what a flood of sends has filled. */
static bool has_window(struct peer *peer, const struct envelope *envelope)
{
    return peer_window_open(peer) ||
           ((envelope->flags & (MAIL_CALL | MAIL_FROM_CLIENT)) == MAIL_CALL &&
            peer->in_flight_bytes < 2 * (uint64_t)peer->window_bytes);
}

/* TRP_OK if the peer, which may be null, takes the mail. */
TRP__INLINE trp_status check_admission(struct runtime *runtime, struct peer *peer,
                                       const struct envelope *envelope, enum admission admission)
{
    if (!peer)
        return trp__post_absence(&runtime->worker.post, envelope->to.place);
    if (admission == ALWAYS_ACCEPTED)
        return TRP_OK;
    bool is_refused = !(envelope->flags & MAIL_TO_NEW) && peer_refuses(peer, envelope->to.handle);
    return is_refused || (!peer_fits(peer, mail_size(envelope)) && !has_window(peer, envelope))
               ? TRP_OVERLOADED
               : TRP_OK;
}

TRP__INLINE trp__room append_mail(struct runtime *runtime, struct peer *peer,
                                  const struct envelope *envelope)
{
    size_t size = mail_size(envelope);
    if (!peer_fits(peer, size))
        trp__post_open(&runtime->worker.post, peer, size);
    return (trp__room){.body = mail_pack(peer_append(peer, size), envelope)};
}

static bool is_control(const struct envelope *envelope, enum control control)
{
    return envelope->flags & MAIL_CONTROL && envelope->opcode == control;
}

static trp__room post_to_far_instance(struct runtime *runtime, const struct envelope *envelope,
                                      enum admission admission)
{
    struct peer *peer = trp__post_far_peer(&runtime->worker.post, envelope->to.place);
    trp_status status = check_admission(runtime, peer, envelope, admission);
    if (status != TRP_OK)
        return refuse(status);
    struct envelope counted;
    if (!is_control(envelope, CONTROL_ROUND) && !is_control(envelope, CONTROL_ROUND_BACK)) {
        peer->mailed = true;
        if (envelope_awaits_answer(envelope) && !is_control(envelope, CONTROL_REDIRECT))
            envelope = trp__call_track_hop(runtime, envelope, peer->place, &counted);
    }
    return append_mail(runtime, peer, envelope);
}

TRP__INLINE trp__room post_to_instance(struct runtime *runtime, const struct envelope *envelope,
                                       enum admission admission)
{
    struct peer *peer = post_near_peer(&runtime->worker.post, envelope->to.place);
    if (!peer)
        return post_to_far_instance(runtime, envelope, admission);
    trp_status status = check_admission(runtime, peer, envelope, admission);
    return status == TRP_OK ? append_mail(runtime, peer, envelope) : refuse(status);
}

/* The usual envelope is not copied: wide loads of fields that were just stored would stall. */
TRP__INLINE trp__room post_from_anywhere(struct runtime *runtime, const struct envelope *envelope,
                                         enum admission admission)
{
    struct envelope relayed;
    if (envelope->from.place != runtime->place || envelope->relay.hop_count) {
        relayed = *envelope;
        relayed.flags |= MAIL_RELAYED;
        envelope = &relayed;
    }
    return post_to_instance(runtime, envelope, admission);
}

trp__room trp__mail_post(struct runtime *runtime, const struct envelope *envelope,
                         enum admission admission)
{
    if (envelope->size > TRP_MAX_MESSAGE_BYTES)
        return refuse(TRP_TOO_LARGE);
    struct envelope routed;
    if (envelope->flags & MAIL_BY_ID) {
        const struct route *route = routes_find_open(&runtime->routes, envelope->id);
        if (!route)
            return trp__route_hold(runtime, envelope, admission);
        routed = *envelope;
        routed.to = route->to;
        envelope = &routed;
    }
    return post_from_anywhere(runtime, envelope, admission);
}

trp__room trp__mail_post_accepted(struct runtime *runtime, const struct envelope *envelope)
{
    return post_from_anywhere(runtime, envelope, ALWAYS_ACCEPTED);
}

void trp__mail_forward(struct runtime *runtime, const struct envelope *envelope, const void *body)
{
    trp__room room = trp__mail_post_accepted(runtime, envelope);
    if (room.body)
        memcpy(room.body, body, envelope->size);
    else
        trp__mail_undeliverable(runtime, envelope, room.status, "its node is out of reach");
}

void trp__mail_notify(struct runtime *runtime, trp_instance from, trp__address to,
                      const trp_message_type *type, const void *message)
{
    struct envelope envelope = mail_addressed(from, to, type->opcode, type->measure(message));
    trp__room room = trp__mail_post(runtime, &envelope, ALWAYS_ACCEPTED);
    if (room.body)
        type->flatten(message, room.body);
}

void trp__mail_control(struct runtime *runtime, trp_instance from, trp_instance to,
                       enum control control, uint64_t call)
{
    struct envelope envelope = {
        .to = to,
        .from = from,
        .call = call,
        .opcode = (uint16_t)control,
        .flags = MAIL_CONTROL | (call ? MAIL_CALL : 0),
    };
    trp__mail_post(runtime, &envelope, ALWAYS_ACCEPTED);
}

/* Answers */

TRP__INLINE void *answer(struct runtime *runtime, const struct envelope *request, uint16_t opcode,
                         size_t size, uint16_t flags)
{
    /* Word by word, as they were just stored: a wider load would wait for those stores. */
    struct envelope envelope = {
        .to = {request->from.place, request->from.handle},
        .from = {request->to.place, request->to.handle},
        .size = (uint32_t)size,
        .opcode = opcode,
    };
    if (request->flags & MAIL_FROM_CLIENT) {
        envelope.call = request->flags & MAIL_CALL ? request->call : 0;
        envelope.flags = flags | MAIL_QUEUES | MAIL_ANSWER | MAIL_CALL;
        return post_to_instance(runtime, &envelope, ALWAYS_ACCEPTED).body;
    }
    envelope.to.handle = request->call;
    envelope.flags = flags | MAIL_REPLY;
    return post_to_instance(runtime, &envelope, ALWAYS_ACCEPTED).body;
}

void *trp__mail_answer(struct runtime *runtime, const struct envelope *request, uint16_t opcode,
                       size_t size)
{
    return answer(runtime, request, opcode, size, 0);
}

bool trp__mail_answer_status(struct runtime *runtime, const struct envelope *request,
                             trp_status status)
{
    if (!(request->flags & (MAIL_CALL | MAIL_FROM_CLIENT)) || request->flags & MAIL_ANSWER)
        return false;
    /* A handler may return any number, and none may turn into success by being cut short. */
    answer(runtime, request, (unsigned)status <= UINT16_MAX ? (uint16_t)status : TRP_FAILED, 0,
           MAIL_STATUS);
    return true;
}

void *trp__post_reply(uint16_t opcode, size_t size)
{
    struct runtime *runtime = trp__runtime;
    struct envelope *request = &runtime->task->mail;
    if (!(request->flags & MAIL_CALL))
        return nullptr;
    if (unlikely(runtime->task->move) && size <= TRP_MAX_MESSAGE_BYTES)
        return trp__move_hold_reply(runtime->task, opcode, size);
    void *body = nullptr;
    if (likely(size <= TRP_MAX_MESSAGE_BYTES))
        body = answer(runtime, request, opcode, size, 0);
    else
        trp__mail_answer_status(runtime, request, TRP_TOO_LARGE);
    request->flags &= (uint16_t)~MAIL_CALL;
    return body;
}

void trp__mail_undeliverable(struct runtime *runtime, const struct envelope *envelope,
                             trp_status status, const char *reason)
{
    if (trp__mail_answer_status(runtime, envelope, status))
        return;
    /* Late answers are discarded by design, and the runtime's own notices expect to miss. */
    if (envelope->flags & (MAIL_ANSWER | MAIL_TIMER) || envelope->opcode < TRP_FIRST_USER_OPCODE)
        return;
    runtime->undelivered++;
    trp__worker_warn(&runtime->worker, &runtime->undelivered_log, "%s was not delivered: %s",
                     trp__registry_message_name(runtime->registry, envelope->opcode), reason);
}

/* The sends of user code. Each has a fast path that makes no call, and leaves the rest to this. */

static __attribute__((noinline)) trp__room post_slowly(uint64_t place, uint64_t handle, trp_id id,
                                                       uint32_t new_type, uint16_t opcode,
                                                       size_t size)
{
    struct runtime *runtime = runtime_here();
    trp__address to = {{place, handle}, id, new_type, false};
    struct envelope envelope = mail_addressed(task_sender(runtime), to, opcode, size);
    return id ? trp__mail_post(runtime, &envelope, MAY_BE_REFUSED)
           : envelope.size > TRP_MAX_MESSAGE_BYTES
               ? refuse(TRP_TOO_LARGE)
               : post_to_instance(runtime, &envelope, MAY_BE_REFUSED);
}

TRP__INLINE void *post_quickly(struct runtime *runtime, trp_instance to, uint64_t id,
                               uint16_t flags, uint16_t opcode, size_t size)
{
    struct envelope envelope = {.to = to,
                                .from = runtime->task->mail.to,
                                .id = id,
                                .size = (uint32_t)size,
                                .opcode = opcode,
                                .flags = flags};
    /* A system has no mail to say who is sending. */
    if (unlikely(!envelope.from.handle || size > TRP_MAX_MESSAGE_BYTES))
        return nullptr;
    return mail_try_post(runtime, &envelope);
}

trp__room trp__post(uint64_t place, uint64_t handle, uint16_t opcode, size_t size)
{
    trp_instance to = {place, handle};
    void *body = post_quickly(runtime_here(), to, 0, MAIL_QUEUES, opcode, size);
    return likely(body) ? (trp__room){.body = body}
                        : post_slowly(to.place, to.handle, 0, 0, opcode, size);
}

trp__room trp__post_by_id(trp_id to, uint16_t opcode, size_t size)
{
    struct runtime *runtime = runtime_here();
    const struct route *route = routes_find_open(&runtime->routes, to);
    void *body = route
                     ? post_quickly(runtime, route->to, to, MAIL_QUEUES | MAIL_BY_ID, opcode, size)
                     : nullptr;
    return likely(body) ? (trp__room){.body = body} : post_slowly(0, 0, to, 0, opcode, size);
}

trp__room trp__post_if_awake(trp_id to, uint16_t opcode, size_t size)
{
    struct runtime *runtime = runtime_here();
    struct envelope envelope = mail_addressed(task_sender(runtime), TRP_IF_AWAKE(to), opcode, size);
    return trp__mail_post(runtime, &envelope, MAY_BE_REFUSED);
}

trp__room trp__post_to_new(trp_instance scene, uint32_t type, uint16_t opcode, size_t size)
{
    void *body = post_quickly(runtime_here(), scene, type, MAIL_QUEUES | MAIL_TO_NEW, opcode, size);
    return likely(body) ? (trp__room){.body = body}
                        : post_slowly(scene.place, scene.handle, 0, type, opcode, size);
}
