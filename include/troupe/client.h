/* A client for robots and load tests, in which one thread drives thousands of connections.
 * docs/protocol.md describes the frames. Include the generated NAME.troupe.h as well; a program
 * that is only a client defines TRP_MESSAGES_ONLY before it.
 *
 * Thread:    a client and its connections belong to the thread that created the client, which need
 *            not be in a node. For more cores, give each thread a client.
 * Callbacks: run only inside trp_client_poll and trp_client_destroy, and may call anything here but
 *            those two. `context` is the connection's; the rest is borrowed until they return. */
#pragma once

#include <troupe/message.h>

typedef struct trp_client trp_client;
typedef struct trp_connection trp_connection;

/* Zero means the default. */
typedef struct trp_client_options {
    uint32_t timeout_ms;     /* For each call and ping; 30 s. */
    uint32_t keepalive_ms;   /* A silent connection pings after one to two of these; 10 s. */
    uint32_t max_calls;      /* Open on one connection; 4,096. */
    size_t max_unsent_bytes; /* A connection with this much refuses more; 1 MiB. */
    bool epoll;              /* Use epoll even where io_uring is available. */
    /* Speak TLS. The server's certificate must name the host of the address, and go back to an
     * authority in the PEM file, or else to one that the system trusts. A file implies `tls`. */
    bool tls;
    const char *tls_authorities;
} trp_client_options;

/* How a call, a one-way message or a connection ended. */
typedef struct trp_outcome {
    trp_status status;
    const char *text; /* For a person; never null. It may be the server's, unchecked. */
    uint64_t tag;     /* What was given with the call or ping, or else 0. */
} trp_outcome;

typedef void trp_outcome_callback(void *context, const trp_outcome *outcome);

/* Any of these may be left out. */
typedef struct trp_connection_options {
    void *context;
    /* The server sent an error that belongs to no call, or a push that does not decode. */
    trp_outcome_callback *on_error;
    /* Runs exactly once, after every call has ended; then the connection is freed. The status is
     * TRP_CANCELLED if this side closed it, the server's error if that was its last frame,
     * TRP_BAD_MESSAGE or TRP_TOO_LARGE for an impossible frame, or else TRP_UNREACHABLE. */
    trp_outcome_callback *on_close;

    /* Ask for a session that outlives a dropped connection. The client then connects again by
     * itself, and messages go on in both directions with none lost or repeated; meanwhile sends are
     * kept, and calls' deadlines run. If an attempt after the server's grace time fails too, the
     * connection closes as TRP_NOT_FOUND or TRP_UNREACHABLE. A server that does not offer it causes
     * an `on_error`, and the connection goes on without. */
    bool resume;
    trp_outcome_callback *on_resume; /* Runs each time that it has come back. */
} trp_connection_options;

/* Raises the process's limit on descriptors as far as it may, since each connection takes one.
 * Any thread. */
TRP_API void trp_client_raise_descriptor_limit(void);

/* `options` is copied, and may be null. The caller owns `*client`. */
TRP_API TRP_CHECKED trp_status trp_client_create(const trp_client_options *options,
                                                 trp_client **client, trp_error *error);

/* Closes each connection that is left, gives the server up to two seconds to take what was sent,
 * and frees the client. */
TRP_API void trp_client_destroy(trp_client *client);

/* Sends what is queued, waits up to `timeout_ms` for something to happen, and runs the callbacks of
 * a bounded amount of it. It may return early with nothing done, so call it in a loop. */
TRP_API void trp_client_poll(trp_client *client, uint32_t timeout_ms);

/* Sets the function that gets one type of pushed message on all of the client's connections:
 *
 *     void function(void *context, const Message *message);
 *
 * A push that has no function is skipped. */
#define trp_client_on_push(client, Message, function) \
    trp__client_on_push(client, &Message##__type,     \
                        TRP__CALLBACK(function, void (*)(void *, const Message *)))

/* Starts to connect to an address such as "127.0.0.1:7000" or "[::1]:7000". The connection can be
 * used at once, and closes as TRP_UNREACHABLE if the server turns out not to be there. Blocks only
 * to resolve a name, and only if it differs from the last one.
 *
 * Ownership: the arguments are copied, and `options` may be null. The client owns `*connection`,
 *            which is valid until its `on_close` returns. After a failure nothing is called. */
TRP_API TRP_CHECKED trp_status trp_client_connect(trp_client *client, const char *address,
                                                  const trp_connection_options *options,
                                                  trp_connection **connection, trp_error *error);

/* trp_connection_send(connection, &message) queues a one-way message for the next poll.
 *
 * Ownership: the message is copied.
 * Returns:   TRP_OK; or, with nothing queued, TRP_OVERLOADED at a limit of trp_client_options,
 *            TRP_TOO_LARGE, or TRP_UNREACHABLE if the connection is closing. */
#define trp_connection_send(connection, ...) \
    trp__connection_send(connection, TRP_MESSAGE_TYPE(__VA_ARGS__), (__VA_ARGS__))

/* trp_connection_call(connection, function, tag, &request) queues a request, and returns as a send
 * does. After TRP_OK, and only then, the call ends with exactly one run of
 *
 *     void function(void *context, const trp_outcome *outcome, const Reply *reply);
 *
 * `reply` is null unless the status is TRP_OK. Otherwise that is the server's error, TRP_TIMED_OUT,
 * TRP_BAD_MESSAGE for an answer that is no Reply, or the reason why the connection closed. `tag` is
 * any number, such as the time. */
#define trp_connection_call(connection, function, tag, ...)                             \
    trp__connection_call(                                                               \
        connection, TRP_MESSAGE_TYPE(__VA_ARGS__), (__VA_ARGS__),                       \
        TRP_MESSAGE_TYPE(TRP__REPLY_OF(__VA_ARGS__)),                                   \
        TRP__CALLBACK(function, void (*)(void *, const trp_outcome *,                   \
                                         const typeof(*TRP__REPLY_OF(__VA_ARGS__)) *)), \
        tag)

/* A call that the gate itself answers, before login too. */
TRP_API TRP_CHECKED trp_status trp_connection_ping(trp_connection *connection,
                                                   trp_outcome_callback *function, uint64_t tag);

/* What was sent is still delivered, unless the connection is down, or the server reads none of it
 * for 2 s or not all of it in 30 s. Nothing more is received.
 * Open calls end as TRP_CANCELLED in this poll or the next, and then `on_close` runs. Until then
 * this is safe to repeat. */
TRP_API void trp_connection_close(trp_connection *connection);

/* The rest serves the macros above. */

/* Compiles only if `function` has the type that follows. */
#define TRP__CALLBACK(function, ...) ((trp__function) _Generic((function), __VA_ARGS__: (function)))

TRP_API void trp__client_on_push(trp_client *client, const trp_message_type *type,
                                 trp__function function);
TRP_API TRP_CHECKED trp_status trp__connection_send(trp_connection *connection,
                                                    const trp_message_type *type,
                                                    const void *message);
TRP_API TRP_CHECKED trp_status trp__connection_call(trp_connection *connection,
                                                    const trp_message_type *type,
                                                    const void *request,
                                                    const trp_message_type *reply_type,
                                                    trp__function function, uint64_t tag);
