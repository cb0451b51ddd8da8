/* Private to client/: what its files share. */
#pragma once

#include "client/calls.h"
#include "io/address.h"
#include "io/replay.h"
#include "proto/codec.h"
#include "scheduler/clock.h"

struct push_handler {
    const trp_message_type *type;
    trp__function function;
};

struct trp_client {
    trp_client_options options;
    struct io *io;
    struct tls *tls; /* Null for plain TCP. */

    /* Two, because a callback sends while it still reads what it received. */
    struct codec *decoder, *encoder;
    void *body; /* Scratch for the message being sent. */
    size_t body_capacity;

    struct push_handler *push_handlers;
    size_t push_handler_count;

    struct link open, closing;
    /* A poll gives all new calls their deadline, with one look at the clock. As they have the same
     * timeout, `timed_calls` stays sorted. */
    struct link new_calls, timed_calls;

    struct link away;         /* struct resume */
    uint64_t next_attempt_ns; /* No earlier is one of them due. */
    uint64_t next_keepalive_ns;

    char *last_address, *last_host;
    struct endpoint last_endpoint;
    bool destroying;
};

struct resume {
    trp_connection *connection;
    struct replay replay;
    uint8_t token[RESUME_TOKEN_BYTES];
    bool has_token;
    uint32_t grace_ms;
    uint32_t call; /* Of the request, until it is answered. */

    struct endpoint server;
    char *host;
    struct link away; /* Listed from a drop until the session is resumed. */
    uint64_t attempt_ns, give_up_ns;
    uint32_t pause_ms;
    bool is_last_attempt; /* It began after `give_up_ns`, so its failure closes the connection. */
};

static inline bool resume_is_away(const struct resume *resume)
{
    return !list_empty(&resume->away);
}

struct trp_connection {
    trp_client *client;
    struct stream *stream; /* Null once closing, and between attempts to resume. */
    struct resume *resume; /* Null for a session that ends with its connection. */
    trp_connection_options options;
    struct call_table calls;
    struct link member;
    bool closing;
    bool has_sent, has_heard; /* Since the last round of keep-alives. */
    bool is_doubted;          /* That round found it silent. */

    /* Why it is closing. Before that, the error in the latest frame, if that was one of no call. */
    trp_status reason;
    char *reason_text;
};

/* Each takes `fd`, which leads to `host`; for the first, to the client's last address. */
trp_connection *trp__connection_open(trp_client *client, int fd,
                                     const trp_connection_options *options);
void trp__connection_use(trp_connection *connection, int fd, const char *host);
void trp__connection_drop_stream(trp_connection *connection);
/* Pings if that is due, and gives up on a connection that can be replaced and has gone silent. */
void trp__connection_keep_alive(trp_connection *connection);
/* `callback` may be null. */
void trp__connection_notify(trp_connection *connection, trp_outcome_callback *callback,
                            trp_status status, const char *text);
/* Each starts to close. The second keeps a reason that the server has just given. */
void trp__connection_fail(trp_connection *connection, trp_status status, const char *text);
void trp__connection_end(trp_connection *connection, const char *text);
/* Ends the calls of a connection that is closing, tells its owner and frees it. */
void trp__connection_finish(trp_connection *connection);
/* Ends the call without a reply, and frees it. */
void trp__call_fail(struct call *call, trp_status status, const char *text);

void trp__resume_ask(trp_connection *connection, const struct endpoint *server, const char *host);
/* Returns false for a frame that is the application's. */
bool trp__resume_takes_frame(trp_connection *connection, const struct frame *frame);
/* Schedules an attempt to resume, or closes the connection if the last one has failed. `cause` is
 * borrowed. Returns false, with nothing done, if the session is not resumable. */
bool trp__resume_after_drop(trp_connection *connection, const char *cause);
void trp__resume_make_attempts(trp_client *client, uint64_t now_ns);
void trp__resume_forget(trp_connection *connection);
