/* The form that messages take in batches and queues, and the ways to send them. */
#pragma once

#include <string.h>

#include "runtime/runtime.h"

enum mail_flags {
    MAIL_QUEUES = 1 << 0,      /* It takes its turn in the receiver's mailbox. */
    MAIL_BY_ID = 1 << 1,       /* `id` is the id that it was sent to. */
    MAIL_CALL = 1 << 2,        /* `call` is the number that the answer must carry. */
    MAIL_RELAYED = 1 << 3,     /* The trailer has the whole envelope, with the sender's place. */
    MAIL_TO_NEW = 1 << 4,      /* `id` is the type of an actor to create for it. */
    MAIL_FROM_CLIENT = 1 << 5, /* Its reply or failure goes back as an ANSWER. */
    MAIL_REPLY = 1 << 6,       /* To an open call, whose number is in `to`. */
    MAIL_ANSWER = 1 << 7,      /* A reply that queues at a session, behind earlier pushes. */
    MAIL_STATUS = 1 << 8,      /* A reply or answer with no body, and a status as its opcode. */
    MAIL_BOUNCED = 1 << 9,     /* Back at the worker whose route to `id` was stale. */
    MAIL_CONTROL = 1 << 10,    /* For the runtime, with an enum control as its opcode. */
    MAIL_TIMER = 1 << 11,      /* Part of a backlog: the turn of the timer in `call`. */
    MAIL_TO_GROUP = 1 << 12,   /* `to` is a group; in a backlog, `id` is. `call` is a serial. */
    MAIL_PUT_OFF = 1 << 13,    /* Only in a task: a call whose reply now has a token. */
    MAIL_RESENT = 1 << 14,     /* It has bounced before. */
    MAIL_IF_AWAKE = 1 << 15,   /* By id, and it does not wake a stored actor. */

    /* Who must be answered, which passes to whoever takes the mail over. */
    MAIL_DUTIES = MAIL_CALL | MAIL_FROM_CLIENT,
};

enum control {
    CONTROL_REFUSE,      /* The sender's backlog is full. */
    CONTROL_ADMIT,       /* It no longer is. */
    CONTROL_CHECK_CLAIM, /* A call that is answered on arrival: does `to` still claim its id? */
    CONTROL_MARKER,      /* The same, at the end of a route. */
    CONTROL_RECEIPT,     /* Answered on arrival too, to learn that the mail before it is in. */
    CONTROL_ERRAND,      /* From another thread: a function to run. */
    CONTROL_PROBE,       /* Looks for a deadlock. */
    CONTROL_SWITCH,      /* What follows comes from a worker with a newer registry. */
    CONTROL_ROUND,       /* To be sent straight back as the next. */
    CONTROL_ROUND_BACK,  /* `call` is the sender's latest serial. */
    CONTROL_GREETING,    /* Likewise. It is the first mail of a contact. */
    CONTROL_REDIRECT,    /* See runtime/call_tracking.h. */
};

/* A piece of mail in a batch: this header, the body, and a trailer of as many of the last of
 * the words {relay, from.place, call, id} as its flags call for. A plain send has no trailer, so
 * one 64-bit field makes 32 bytes. */
struct mail {
    uint64_t to, from; /* Handles. The batch gives the places. */
    uint32_t size;     /* Of all three parts. */
    uint16_t opcode, flags;
    char body[];
};

static inline size_t trailer_size(unsigned flags)
{
    return flags & MAIL_RELAYED                  ? 4 * sizeof(uint64_t)
           : flags & (MAIL_CALL | MAIL_TO_GROUP) ? 2 * sizeof(uint64_t)
           : flags & (MAIL_BY_ID | MAIL_TO_NEW)  ? sizeof(uint64_t)
                                                 : 0;
}

/* The part of an envelope that is zero unless its mail has been relayed. */
struct relay {
    uint32_t hop_count; /* Of a call. See runtime/call_tracking.h. */
    uint32_t is_routed; /* The gate sent it to a scene, and `id` is its client's actor. */
};

/* The same, spelt out, for everything off the fastest path. */
struct envelope {
    trp_instance to, from;
    uint64_t call;
    uint64_t id;
    uint32_t size; /* Of the body. */
    uint16_t opcode, flags;
    struct relay relay;
};

/* Whether it is a request whose caller, an actor or a client, has an open call for it. */
static inline bool envelope_awaits_answer(const struct envelope *envelope)
{
    return (envelope->flags & (MAIL_CALL | MAIL_ANSWER)) == MAIL_CALL;
}

static inline bool envelope_is_call(const struct envelope *envelope, uint64_t caller_place,
                                    uint64_t call)
{
    return (envelope->flags & (MAIL_CALL | MAIL_FROM_CLIENT | MAIL_ANSWER)) == MAIL_CALL &&
           envelope->call == call && envelope->from.place == caller_place;
}

/* Mail that waits outside a batch. */
struct letter {
    struct letter *next;
    struct envelope envelope;
    char body[];
};

/* First in, first out. Zero is empty. */
struct letters {
    struct letter *first, *last;
    size_t bytes;
};

static inline size_t letter_size(const struct envelope *envelope)
{
    return sizeof(struct letter) + envelope->size;
}

/* Returns where the body goes. */
void *trp__letters_append(struct letters *letters, const struct envelope *envelope);
/* The caller frees it. */
struct letter *trp__letters_pop(struct letters *letters);
/* Moves all of `from` to the end of `letters`. */
void trp__letters_splice(struct letters *letters, struct letters *from);

TRP__INLINE size_t mail_size(const struct envelope *envelope)
{
    return sizeof(struct mail) + envelope->size + trailer_size(envelope->flags);
}

/* Returns where the body goes. */
TRP__INLINE void *mail_pack(struct mail *mail, const struct envelope *envelope)
{
    size_t size = mail_size(envelope), extra = trailer_size(envelope->flags);
    *mail = (struct mail){envelope->to.handle, envelope->from.handle, (uint32_t)size,
                          envelope->opcode, envelope->flags};
    uint64_t *end = (uint64_t *)((char *)mail + size);
    if (extra >= 1 * sizeof *end)
        end[-1] = envelope->id;
    if (extra >= 2 * sizeof *end)
        end[-2] = envelope->call;
    if (extra >= 4 * sizeof *end) {
        end[-3] = envelope->from.place;
        memcpy(&end[-4], &envelope->relay, sizeof envelope->relay);
    }
    return mail->body;
}

TRP__INLINE struct envelope mail_unpack(const struct mail *mail, uint64_t from_place,
                                        uint64_t to_place)
{
    size_t extra = trailer_size(mail->flags);
    const uint64_t *end = (const uint64_t *)((const char *)mail + mail->size);
    struct relay relay = {};
    if (extra >= 4 * sizeof *end)
        memcpy(&relay, &end[-4], sizeof relay);
    return (struct envelope){
        .to = {to_place, mail->to},
        .from = {extra >= 4 * sizeof *end ? end[-3] : from_place, mail->from},
        .call = extra >= 2 * sizeof *end ? end[-2] : 0,
        .id = extra >= 1 * sizeof *end ? end[-1] : 0,
        .size = (uint32_t)(mail->size - sizeof *mail - extra),
        .opcode = mail->opcode,
        .flags = mail->flags & (uint16_t)~MAIL_RELAYED,
        .relay = relay,
    };
}

/* Sends to `envelope->to`, or by id if it has MAIL_BY_ID. Returns where the body goes. */
trp__room trp__mail_post(struct runtime *runtime, const struct envelope *envelope,
                         enum admission admission);

/* Both pass on mail that was accepted before, to `envelope->to` whatever its flags and size. */
trp__room trp__mail_post_accepted(struct runtime *runtime, const struct envelope *envelope);
void trp__mail_forward(struct runtime *runtime, const struct envelope *envelope, const void *body);

/* Sends a message of the runtime's own from `from`. It is never refused. */
void trp__mail_notify(struct runtime *runtime, trp_instance from, trp__address to,
                      const trp_message_type *type, const void *message);
#define mail_notify(runtime, from, to, ...) \
    trp__mail_notify(runtime, from, TRP__ADDRESS(to), TRP_MESSAGE_TYPE(__VA_ARGS__), (__VA_ARGS__))

void trp__mail_control(struct runtime *runtime, trp_instance from, trp_instance to,
                       enum control control, uint64_t call);

/* Ends the call with a reply. Returns where the body goes, or null if the caller is out of reach.
 */
void *trp__mail_answer(struct runtime *runtime, const struct envelope *request, uint16_t opcode,
                       size_t size);

/* Ends the call, or tells the client. Returns false if there is nobody to tell. */
bool trp__mail_answer_status(struct runtime *runtime, const struct envelope *request,
                             trp_status status);

/* For accepted mail that cannot be handled: tells its sender, or else counts and logs the loss. */
void trp__mail_undeliverable(struct runtime *runtime, const struct envelope *envelope,
                             trp_status status, const char *reason);

/* An envelope for new mail. */
TRP__INLINE struct envelope mail_addressed(trp_instance from, trp__address to, uint16_t opcode,
                                           size_t size)
{
    return (struct envelope){
        .to = to.instance,
        .from = from,
        .id = to.new_type ? to.new_type : to.id,
        .size = (uint32_t)MIN(size, TRP_MAX_MESSAGE_BYTES + 1),
        .opcode = opcode,
        .flags = MAIL_QUEUES | (to.new_type ? MAIL_TO_NEW
                                : to.id     ? MAIL_BY_ID | (to.if_awake ? MAIL_IF_AWAKE : 0)
                                            : 0),
    };
}

static inline bool peer_refuses(const struct peer *peer, uint64_t receiver)
{
    return table_find(&peer->refusing, receiver, sizeof(struct refusal));
}

/* The fast path of every send: the open batch has room, and nobody there refuses mail. Otherwise
 * null. */
TRP__INLINE void *mail_try_post(struct runtime *runtime, const struct envelope *envelope)
{
    struct peer *peer = post_near_peer(&runtime->worker.post, envelope->to.place);
    if (unlikely(!peer || !peer_fits(peer, mail_size(envelope)) || peer->refusing.count))
        return nullptr;
    return mail_pack(peer_append(peer, mail_size(envelope)), envelope);
}

/* As trp__mail_post, with its fast path inline. */
TRP__INLINE trp__room mail_post(struct runtime *runtime, struct envelope envelope,
                                enum admission admission)
{
    void *body =
        envelope.size <= TRP_MAX_MESSAGE_BYTES ? mail_try_post(runtime, &envelope) : nullptr;
    if (likely(body))
        return (trp__room){.body = body};
    struct envelope copy = envelope; /* So that only this path puts it in memory. */
    return trp__mail_post(runtime, &copy, admission);
}
