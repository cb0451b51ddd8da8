/* Actors: handlers, sends and calls. docs/guarantees.md says exactly what is promised.
 *
 * Wherever a function takes `to`, that is one of:
 *
 *     a trp_instance          one incarnation of an actor; the fastest
 *     a trp_id                an actor that called trp_register, wherever it is
 *     TRP_NEW(Type, scene)    a new actor in that scene, which gets this as its first message */
#pragma once

#include <troupe/entity.h>
#include <troupe/message.h>

/* The address of one incarnation of an actor. Opaque; copy it freely, also into messages as two
 * fixed64 fields. Once the actor ends it reaches nobody, ever. Zero is nobody. */
typedef struct trp_instance {
    uint64_t place, handle;
} trp_instance;

TRP__INLINE bool trp_instance_equal(trp_instance a, trp_instance b)
{
    return a.place == b.place && a.handle == b.handle;
}

/* Any of the three, inside the macros. */
typedef struct trp__address {
    trp_instance instance;
    trp_id id;
    uint32_t new_type;
    bool if_awake;
} trp__address;

/* The address of the entity if it is an actor, else of the nearest actor above it. */
TRP_API trp_instance trp_instance_of(const void *entity);

/* Whether the instance is of this node, or of a running node that is in contact with it. That says
 * nothing of whether its actor is alive. */
TRP_API bool trp_is_reachable(trp_instance instance);

/* Who sent the message being handled. Zero outside a handler. */
TRP_API trp_instance trp_sender(void);

/* Declares the handler for a message that reaches an actor of this type, or one that has a
 * component of this type. Its signature follows from the schema:
 *
 *     trp_status function(Type *self, const Message *request);
 *     trp_status function(Type *self, const Message *request, Reply *reply);
 *
 * It may wait. `request` is borrowed until it returns. `reply` starts empty and is copied after it
 * returns TRP_OK, so it may point at the request, the arena or a component, but not at a local. Any
 * other status goes to the caller instead. */
#define TRP_HANDLER(Type, Message, function)                    \
    TRP__REQUIRE_SIGNATURE(function, Message##__HANDLER(Type)); \
    TRP__HANDLE(&Type##__type, Message, function, TRP__UNIQUE(trp__handler_))

/* A mailbox is ordered: while a handler waits, the actor's later mail waits too. With this, actors
 * of the type go on to their next message meanwhile. */
#define TRP_UNORDERED(Type) \
    TRP__DECLARE(.kind = TRP__UNORDERED, .name = #Type, .type = &Type##__type)

/* The new actor is a child of the scene. If its first handler fails, it is disposed again. */
#define TRP_NEW(Type, scene) ((trp__address){.instance = (scene), .new_type = Type##__type.key})

/* trp_send(to, &message). Never waits. Messages from one actor to another, through one kind of
 * address, arrive in the order sent.
 *
 * Ownership: the message is copied.
 * Returns:   TRP_OK when accepted, though the target may turn out not to exist. Otherwise nothing
 *            was queued: TRP_OVERLOADED, TRP_TOO_LARGE, TRP_UNREACHABLE if it needs a node that is
 *            out of contact, or TRP_NOT_FOUND for an address that is zero or from an ended run. */
#define trp_send(to, ...) trp__send(TRP__ADDRESS(to), TRP_MESSAGE_TYPE(__VA_ARGS__), (__VA_ARGS__))

enum {
    TRP_DEFAULT_TIMEOUT_MS = 30000
};

typedef struct trp_wait_options {
    uint64_t timeout_ms;   /* 0 for TRP_DEFAULT_TIMEOUT_MS. */
    trp_instance *replier; /* For a call: where to note who answered. */
} trp_wait_options;

/* As trp_send, but waits for room instead of returning TRP_OVERLOADED. Any trp_wait_options follow.
 * Here and in trp_call, a message literal with a comma in it needs parentheses around it.
 *
 * Returns: also any failure of a wait (see wait.h), with nothing queued. */
#define trp_send_wait(to, message, ...)                                     \
    trp__send_or_wait(TRP__ADDRESS(to), TRP_MESSAGE_TYPE(message), message, \
                      (trp_wait_options){__VA_ARGS__})

/* Sends a request and waits for its reply: trp_call(to, &request, &reply, .timeout_ms = 500).
 * With a null reply it waits only until the message has been handled, one-way ones too.
 *
 * Ownership: the request is copied. What the reply points at is in the arena.
 * Returns:   the handler's status, TRP_NOT_FOUND if the actor or a handler does not exist, or any
 *            failure of trp_send or of a wait. A call that timed out may still run. */
#define trp_call(to, request, reply, ...)                              \
    trp__call_at(TRP__ADDRESS(to), TRP_MESSAGE_TYPE(request), request, \
                 TRP__REPLY_TO(request, reply), (trp_wait_options){__VA_ARGS__})

/* One of several calls. The runtime fills in `status`. */
typedef struct trp_request {
    trp_status status;
    struct trp__address to;
    const trp_message_type *type;
    const void *request;
    void *reply;
} trp_request;

/* A trp_request with the arguments of a trp_call, which are borrowed until trp_call_all returns. */
#define TRP_REQUEST(to, request, reply)                                          \
    ((trp_request){TRP_OK, TRP__ADDRESS(to), TRP_MESSAGE_TYPE(request), request, \
                   TRP__REPLY_TO(request, reply)})

/* Makes all of the calls at once, and waits until each has ended. Any trp_wait_options follow.
 * Returns TRP_OK if all succeeded, or else the status of the first in the array that did not. */
#define trp_call_all(requests, count, ...) \
    trp__call_all(requests, count, (trp_wait_options){__VA_ARGS__})

/* Stands for a reply that has been put off. Zero is none. */
typedef struct trp_reply_token {
    uint64_t key;
} trp_reply_token;

/* In a handler: leaves the call open when the handler returns TRP_OK, so that the actor can go on
 * to its next message. Gives zero if nobody waits. If the actor ends first, the call fails as not
 * found. The actor owes each token an answer, even after its caller has given up. On a worker that
 * owes `limits.owed_replies` already, this fails the call as overloaded and gives zero. */
TRP_API trp_reply_token trp_reply_later(void);

/* Each ends the call: trp_reply(token, &reply), which copies the reply, or with a status alone.
 *
 * Thread:  any code in the scene of the actor that put it off.
 * Returns: TRP_NOT_FOUND if it has been ended already. With the call still open: TRP_TOO_LARGE, or
 *          TRP_INVALID_ARGUMENT for a reply of the wrong type, or TRP_OK in place of one. */
#define trp_reply(token, ...) trp__reply_now(token, TRP_MESSAGE_TYPE(__VA_ARGS__), (__VA_ARGS__))
TRP_API trp_status trp_reply_status(trp_reply_token token, trp_status status);

/* The arena: memory that lasts until the running handler, routine or system has returned and its
 * reply has been copied. trp_alloc's is zeroed. */
TRP_API void *trp_alloc(size_t size) __attribute__((malloc, returns_nonnull));
TRP_API char *trp_format(const char *format, ...)
    __attribute__((format(printf, 1, 2), returns_nonnull));

/* For long loops: frees what the arena has gained since `mark`, received replies included. */
typedef struct trp_arena_block *trp_arena_position;
TRP_API trp_arena_position trp_arena_mark(void);
TRP_API void trp_arena_rewind(trp_arena_position mark);

/* The rest serves the macros above. */

/* clang-format off */
#define TRP__REPLY_TO(request, reply)                                                   \
    _Generic((reply), void *: (reply), typeof(nullptr): (reply), default:                  \
        _Generic((reply), typeof(TRP__REPLY_OF(request)): (reply), default:         \
            trp__wrong_reply_type()))
#define TRP__ADDRESS(to) \
    _Generic((to), trp_instance: trp__at_instance, trp__address: trp__at, default: trp__at_id)(to)
/* clang-format on */

/* An instance is copied word by word, here and below. Whole, it would go by way of the stack. */
TRP__INLINE trp__address trp__at_instance(trp_instance instance)
{
    return (trp__address){.instance = {instance.place, instance.handle}};
}

TRP__INLINE trp__address trp__at_id(trp_id id)
{
    return (trp__address){.id = id};
}

TRP__INLINE trp__address trp__at(trp__address address)
{
    return address;
}

/* Where to write the body of an accepted message; or null, and why it was refused. */
typedef struct trp__room {
    void *body;
    trp_status status;
} trp__room;

TRP_API trp__room trp__post(uint64_t place, uint64_t handle, uint16_t opcode, size_t size);
TRP_API trp__room trp__post_by_id(trp_id to, uint16_t opcode, size_t size);
TRP_API trp__room trp__post_if_awake(trp_id to, uint16_t opcode, size_t size);
TRP_API trp__room trp__post_to_new(trp_instance scene, uint32_t type, uint16_t opcode, size_t size);
/* Null if nobody waits for the reply. */
TRP_API void *trp__post_reply(uint16_t opcode, size_t size);
/* A copy in the arena. */
TRP_API void *trp__keep(const void *body, size_t size);
TRP_API TRP_CHECKED trp_status trp__send_wait(trp__address to, const trp_message_type *type,
                                              const void *message, trp_wait_options options);
TRP_API TRP_CHECKED trp_status trp__call(trp__address to, const trp_message_type *type,
                                         const void *request, void *reply,
                                         trp_wait_options options);
TRP_API TRP_CHECKED trp_status trp__call_instance(trp_instance to, const trp_message_type *type,
                                                  const void *request, void *reply,
                                                  trp_wait_options options);
TRP_API TRP_CHECKED trp_status trp__call_all(trp_request *requests, size_t count,
                                             trp_wait_options options);
TRP_API trp_status trp__reply_now(trp_reply_token token, const trp_message_type *type,
                                  const void *reply);
void *trp__wrong_reply_type(void) __attribute__((error("this is not the request's reply type")));

TRP__INLINE TRP_CHECKED trp_status trp__send(trp__address to, const trp_message_type *type,
                                             const void *message)
{
    size_t size = type->measure(message);
    trp_instance instance = {to.instance.place, to.instance.handle};
    trp__room room = to.new_type ? trp__post_to_new(instance, to.new_type, type->opcode, size)
                     : to.id && to.if_awake ? trp__post_if_awake(to.id, type->opcode, size)
                     : to.id ? trp__post_by_id(to.id, type->opcode, size)
                             : trp__post(instance.place, instance.handle, type->opcode, size);
    if (!room.body)
        return room.status;
    type->flatten(message, room.body);
    return TRP_OK;
}

TRP__INLINE TRP_CHECKED trp_status trp__send_or_wait(trp__address to, const trp_message_type *type,
                                                     const void *message, trp_wait_options options)
{
    trp_status status = trp__send(to, type, message);
    return status == TRP_OVERLOADED ? trp__send_wait(to, type, message, options) : status;
}

TRP__INLINE TRP_CHECKED trp_status trp__call_at(trp__address to, const trp_message_type *type,
                                                const void *request, void *reply,
                                                trp_wait_options options)
{
    trp_instance instance = {to.instance.place, to.instance.handle};
    return to.id || to.new_type ? trp__call(to, type, request, reply, options)
                                : trp__call_instance(instance, type, request, reply, options);
}

/* The request is taken out of its batch first, so that a handler that waits holds no batch. */
TRP__INLINE void trp__open(const trp_message_type *type, void *message, void *body, size_t size)
{
    type->open(message, type->flat ? body : trp__keep(body, size));
}

TRP__INLINE void trp__reply(const trp_message_type *type, const void *reply)
{
    void *body = trp__post_reply(type->opcode, type->measure(reply));
    if (body)
        type->flatten(reply, body);
}

typedef trp_status trp__handler(void *self, void *body, size_t size);

#define TRP__RUN_ONE_WAY(Message, handler) return handler(trp__self, &trp__request)
#define TRP__RUN_CALL(Message, handler)                       \
    Message##__reply trp__answer = Message##__blank_reply();  \
    TRP_TRY(handler(trp__self, &trp__request, &trp__answer)); \
    trp__reply(TRP_MESSAGE_TYPE(&trp__answer), &trp__answer); \
    return TRP_OK

#define TRP__HANDLE(its_type, Message, handler, entry)                          \
    static trp_status entry(void *trp__self, void *trp__body, size_t trp__size) \
    {                                                                           \
        Message trp__request;                                                   \
        trp__open(&Message##__type, &trp__request, trp__body, trp__size);       \
        Message##__RUN(Message, handler);                                       \
    }                                                                           \
    TRP__DECLARE(.kind = TRP__HANDLER, .name = #handler, .type = its_type,      \
                 .message = &Message##__type, .function = (trp__function)entry)

/* Declares a function of `self` alone, with more fields for its declaration. */
#define TRP__BARE(Type, bare, entry, ...)                    \
    TRP__REQUIRE_SIGNATURE(bare, trp_status (*)(Type *));    \
    static trp_status entry(void *trp__self, void *, size_t) \
    {                                                        \
        return bare(trp__self);                              \
    }                                                        \
    TRP__DECLARE(.type = &Type##__type, .function = (trp__function)entry, __VA_ARGS__)

/* The runtime's messages that modules handle. */
enum {
    TRP__OPCODE_SCENE_START = 3,
    TRP__OPCODE_DISCONNECT = 4,
    TRP__OPCODE_ENDED = 5,
    TRP__OPCODE_CONNECT = 45,
};

#define TRP__NOTICE(Type, its_opcode, function)                                                    \
    TRP__BARE(Type, function, TRP__UNIQUE(trp__handler_), .kind = TRP__HANDLER, .name = #function, \
              .number = its_opcode)
