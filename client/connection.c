/* One connection: messages to frames, frames to callbacks, and the close. */
#include "client/connection.h"

#include <string.h>

#include "scheduler/base.h"

enum {
    /* Room for the largest message, as a field can be longer on the wire than in a body. */
    MAX_FRAME_LENGTH = 4 * TRP_MAX_MESSAGE_BYTES,
    MAX_ERROR_TEXT_BYTES = 1024,
};

/* The macros in client.h have checked that a callback differs from these only in the type that its
 * last argument points at. */
typedef void push_callback(void *context, const void *message);
typedef void reply_callback(void *context, const trp_outcome *outcome, const void *reply);

/* Ending calls and the connection */

static void end_call(struct call *call, trp_status status, const char *text, const void *reply)
{
    trp_connection *connection = call->connection;
    trp__calls_remove(&connection->calls, call);
    list_remove(&call->by_deadline);

    trp_outcome outcome = {.status = status, .text = text, .tag = call->tag};
    if (call->reply_type)
        ((reply_callback *)call->function)(connection->options.context, &outcome, reply);
    else
        ((trp_outcome_callback *)call->function)(connection->options.context, &outcome);
    free(call);
}

void trp__call_fail(struct call *call, trp_status status, const char *text)
{
    end_call(call, status, text, nullptr);
}

void trp__connection_notify(trp_connection *connection, trp_outcome_callback *callback,
                            trp_status status, const char *text)
{
    if (callback)
        callback(connection->options.context, &(trp_outcome){.status = status, .text = text});
}

static void set_reason(trp_connection *connection, trp_status status, const char *text)
{
    free(connection->reason_text);
    connection->reason_text = must(strdup(text));
    connection->reason = status;
}

void trp__connection_drop_stream(trp_connection *connection)
{
    if (connection->stream)
        trp__stream_close(connection->stream);
    connection->stream = nullptr;
}

static void start_closing(trp_connection *connection)
{
    if (connection->resume && connection->stream)
        trp__frame_send(connection->stream, &(struct frame){.opcode = FRAME_OPCODE_GOODBYE});
    trp__resume_forget(connection);
    trp__connection_drop_stream(connection);
    connection->closing = true;
    list_remove(&connection->member);
    list_append(&connection->client->closing, &connection->member);
}

void trp__connection_fail(trp_connection *connection, trp_status status, const char *text)
{
    set_reason(connection, status, text);
    start_closing(connection);
}

void trp__connection_end(trp_connection *connection, const char *text)
{
    if (connection->reason == TRP_OK)
        set_reason(connection, TRP_UNREACHABLE, text);
    start_closing(connection);
}

void trp_connection_close(trp_connection *connection)
{
    if (!connection->closing)
        trp__connection_fail(connection, TRP_CANCELLED, "closed by the client");
}

void trp__connection_finish(trp_connection *connection)
{
    struct call_table *calls = &connection->calls;
    for (uint32_t i = 0; i < calls->capacity; i++)
        if (calls->slots[i])
            trp__call_fail(calls->slots[i], connection->reason, connection->reason_text);
    trp__connection_notify(connection, connection->options.on_close, connection->reason,
                           connection->reason_text);
    free(calls->slots);
    free(connection->reason_text);
    free(connection);
}

/* Receiving */

/* Null if the frame is no such message. */
static const ProtobufCMessage *decode(trp_client *client, const trp_message_type *type,
                                      const struct frame *frame)
{
    const ProtobufCMessage *message;
    if (frame->opcode != type->opcode ||
        trp__codec_decode(client->decoder, type, frame->body, frame->body_size, &message) != TRP_OK)
        return nullptr;
    return message;
}

static void take_answer(trp_connection *connection, const struct frame *frame)
{
    struct call *call = trp__calls_find(&connection->calls, frame->call);
    if (!call)
        return;
    const void *reply = nullptr;
    if (call->reply_type)
        reply = decode(connection->client, call->reply_type, frame);
    if (reply || (!call->reply_type && frame->opcode == FRAME_OPCODE_PONG))
        end_call(call, TRP_OK, "", reply);
    else
        trp__call_fail(call, TRP_BAD_MESSAGE, "the answer is not the call's reply");
}

static void take_push(trp_connection *connection, const struct frame *frame)
{
    trp_client *client = connection->client;
    for (size_t i = 0; i < client->push_handler_count; i++) {
        struct push_handler handler = client->push_handlers[i];
        if (handler.type->opcode != frame->opcode)
            continue;
        const ProtobufCMessage *message = decode(client, handler.type, frame);
        if (message)
            ((push_callback *)handler.function)(connection->options.context, message);
        else
            trp__connection_notify(connection, connection->options.on_error, TRP_BAD_MESSAGE,
                                   "a pushed message does not decode");
        return;
    }
}

static TRP__COLD void take_error(trp_connection *connection, const struct frame *frame)
{
    trp_status status = frame->status ?: TRP_BAD_MESSAGE;
    char text[MAX_ERROR_TEXT_BYTES] = "";
    memcpy(text, frame->body, frame->body_size < sizeof text ? frame->body_size : sizeof text - 1);

    if (frame->call == 0) {
        set_reason(connection, status, text);
        trp__connection_notify(connection, connection->options.on_error, status, text);
        return;
    }
    struct call *call = trp__calls_find(&connection->calls, frame->call);
    if (call)
        trp__call_fail(call, status, text);
}

static void take_frame(trp_connection *connection, const struct frame *frame)
{
    if (unlikely(connection->resume) && trp__resume_takes_frame(connection, frame))
        return;
    connection->reason = TRP_OK;
    if (frame->opcode == FRAME_OPCODE_ERROR)
        take_error(connection, frame);
    else if (frame->call != 0)
        take_answer(connection, frame);
    else
        take_push(connection, frame);
}

static size_t on_received(void *context, const uint8_t *bytes, size_t size)
{
    trp_connection *connection = context;
    size_t offset = 0;
    connection->has_heard = true;
    while (connection->stream) {
        struct frame frame;
        size_t consumed;
        trp_status status =
            trp__frame_read(bytes + offset, size - offset, MAX_FRAME_LENGTH, &frame, &consumed);
        if (status != TRP_OK)
            trp__connection_fail(connection, status,
                                 "the server sent a frame of impossible length");
        if (consumed == 0)
            break;
        offset += consumed;
        take_frame(connection, &frame);
    }
    return offset;
}

static void on_ended(void *context, int error)
{
    trp_connection *connection = context;
    const char *cause = trp__stream_fault(connection->stream)
                            ?: error ? strerror(error)
                                     : "closed by the server";
    if (!trp__resume_after_drop(connection, cause))
        trp__connection_end(connection, cause);
}

void trp__connection_use(trp_connection *connection, int fd, const char *host)
{
    static const struct stream_events events = {.received = on_received, .ended = on_ended};
    trp_client *client = connection->client;
    connection->stream = trp__stream_open(client->io, fd, &events, connection);
    trp__stream_add_layers(connection->stream,
                           &(struct layer_options){.tls = client->tls, .tls_server_name = host});
}

trp_connection *trp__connection_open(trp_client *client, int fd,
                                     const trp_connection_options *options)
{
    trp_connection *connection = must(calloc(1, sizeof *connection));
    connection->client = client;
    if (options)
        connection->options = *options;
    trp__connection_use(connection, fd, client->last_host);
    if (connection->options.resume)
        trp__resume_ask(connection, &client->last_endpoint, client->last_host);
    list_append(&client->open, &connection->member);
    return connection;
}

/* Sending */

/* What is kept to be sent again counts, but for as much as the server may never acknowledge. */
static size_t unsent_bytes(const trp_connection *connection)
{
    if (likely(!connection->resume))
        return trp__stream_unsent(connection->stream);
    size_t kept = buffer_size(&connection->resume->replay.frames);
    return kept - MIN(kept, RESUME_ACKNOWLEDGE_BYTES);
}

static trp_status check_room(const trp_connection *connection, bool for_call)
{
    const trp_client_options *limits = &connection->client->options;
    if (connection->closing)
        return TRP_UNREACHABLE;
    if (unsent_bytes(connection) >= limits->max_unsent_bytes ||
        (for_call && connection->calls.count >= limits->max_calls))
        return TRP_OVERLOADED;
    return TRP_OK;
}

/* The caller's literal lacks the headers that protobuf-c needs, and a trip through a body adds
 * them. Null if the message is too large. */
static const ProtobufCMessage *complete(trp_client *client, const trp_message_type *type,
                                        const void *message)
{
    size_t size = type->measure(message);
    if (size > TRP_MAX_MESSAGE_BYTES)
        return nullptr;
    if (unlikely(size >= client->body_capacity)) {
        client->body_capacity = 2 * size + 1;
        client->body = must(realloc(client->body, client->body_capacity));
    }
    type->flatten(message, client->body);
    return trp__codec_open(client->encoder, type, client->body, size);
}

/* `message` is null for a frame with no body. */
static void write_message(trp_connection *connection, uint16_t opcode, uint32_t call,
                          const ProtobufCMessage *message)
{
    struct resume *resume = connection->resume;
    struct frame frame = {
        .opcode = opcode,
        .call = call,
        .body_size = message ? (uint32_t)protobuf_c_message_get_packed_size(message) : 0,
    };
    uint8_t *body = resume ? trp__replay_add(&resume->replay, &frame)
                           : trp__frame_write(connection->stream, &frame);
    if (message)
        protobuf_c_message_pack(message, body);
    if (resume && !resume_is_away(resume))
        trp__replay_send_last(&resume->replay, &frame, connection->stream);
    connection->has_sent = true;
}

/* Returns the call's number. */
static uint32_t open_call(trp_connection *connection, const trp_message_type *reply_type,
                          trp__function function, uint64_t tag)
{
    struct call *call = must(malloc(sizeof *call));
    *call = (struct call){
        .connection = connection, .reply_type = reply_type, .function = function, .tag = tag};
    list_append(&connection->client->new_calls, &call->by_deadline);
    trp__calls_add(&connection->calls, call);
    return call->number;
}

trp_status trp__connection_send(trp_connection *connection, const trp_message_type *type,
                                const void *message)
{
    TRP_TRY(check_room(connection, false));
    const ProtobufCMessage *whole = complete(connection->client, type, message);
    if (!whole)
        return TRP_TOO_LARGE;
    write_message(connection, type->opcode, 0, whole);
    return TRP_OK;
}

trp_status trp__connection_call(trp_connection *connection, const trp_message_type *type,
                                const void *request, const trp_message_type *reply_type,
                                trp__function function, uint64_t tag)
{
    TRP_TRY(check_room(connection, true));
    const ProtobufCMessage *whole = complete(connection->client, type, request);
    if (!whole)
        return TRP_TOO_LARGE;
    write_message(connection, type->opcode, open_call(connection, reply_type, function, tag),
                  whole);
    return TRP_OK;
}

trp_status trp_connection_ping(trp_connection *connection, trp_outcome_callback *function,
                               uint64_t tag)
{
    TRP_TRY(check_room(connection, true));
    uint32_t call = open_call(connection, nullptr, (trp__function)function, tag);
    write_message(connection, FRAME_OPCODE_PING, call, nullptr);
    return TRP_OK;
}

void trp__connection_keep_alive(trp_connection *connection)
{
    const struct resume *resume = connection->resume;
    bool is_away = resume && resume_is_away(resume);
    bool is_silent = resume && !is_away && !connection->has_heard;
    if (is_silent && connection->is_doubted)
        is_away = trp__resume_after_drop(connection, "the server is silent");
    if (!is_away && (is_silent || !connection->has_sent) && check_room(connection, false) == TRP_OK)
        write_message(connection, FRAME_OPCODE_PING, 0, nullptr);
    connection->is_doubted = is_silent;
    connection->has_sent = connection->has_heard = false;
}
