/* The client's side of a session that outlives its connections. docs/protocol.md has the rules. */
#include "client/connection.h"

enum {
    FIRST_PAUSE_MS = 50,
    LONGEST_PAUSE_MS = 2000,
    ATTEMPT_MS = 5000, /* An attempt that has no answer by then is made again. */
};

static void send_request(trp_connection *connection)
{
    struct resume *resume = connection->resume;
    struct resume_request request = {.received = htole64(resume->replay.received)};
    memcpy(request.token, resume->token, sizeof request.token);
    resume->call = trp__calls_next_number(&connection->calls);
    trp__frame_send(connection->stream, &(struct frame){FRAME_OPCODE_RESUME, 0, resume->call,
                                                        sizeof request, (uint8_t *)&request});
}

void trp__resume_ask(trp_connection *connection, const struct endpoint *server, const char *host)
{
    struct resume *resume = connection->resume = must(calloc(1, sizeof *resume));
    resume->connection = connection;
    resume->server = *server;
    resume->host = must(strdup(host));
    list_init(&resume->away);
    send_request(connection);
}

void trp__resume_forget(trp_connection *connection)
{
    struct resume *resume = connection->resume;
    if (!resume)
        return;
    list_remove(&resume->away);
    trp__buffer_clear(&resume->replay.frames);
    free(resume->host);
    free(resume);
    connection->resume = nullptr;
}

/* Coming back */

static void schedule(struct resume *resume, uint64_t now_ns, uint64_t delay_ns)
{
    trp_client *client = resume->connection->client;
    resume->attempt_ns = now_ns + delay_ns;
    client->next_attempt_ns = MIN(client->next_attempt_ns, resume->attempt_ns);
}

/* The pauses vary, so that a crowd that was dropped together does not knock together. They shrink
 * towards the end of the grace time, so that a network that returns late is still used. */
static void pause_attempts(struct resume *resume, uint64_t now_ns)
{
    uint64_t remaining_ns = resume->give_up_ns - MIN(now_ns, resume->give_up_ns);
    uint64_t pause_ns =
        MIN(ns_from_ms(resume->pause_ms), MAX(remaining_ns / 2, ns_from_ms(FIRST_PAUSE_MS)));
    schedule(resume, now_ns, pause_ns / 2 + now_ns % 1024 * pause_ns / 2048);
    resume->pause_ms = MIN(MAX(2 * resume->pause_ms, FIRST_PAUSE_MS), LONGEST_PAUSE_MS);
}

/* The server's grace time begins when it notices the drop, and again after each request that it
 * gets. So it may still have the session at `give_up_ns`, and the client asks once more. */
bool trp__resume_after_drop(trp_connection *connection, const char *cause)
{
    struct resume *resume = connection->resume;
    if (!resume || !resume->has_token)
        return false;
    uint64_t now_ns = trp__io_now_ns();
    if (!resume_is_away(resume)) {
        list_append(&connection->client->away, &resume->away);
        resume->give_up_ns = now_ns + ns_from_ms(resume->grace_ms);
        resume->pause_ms = 0;
        resume->is_last_attempt = false;
    }
    trp_error reason; /* Written first, since the stream may own `cause`. */
    trp__fail(&reason, TRP_UNREACHABLE, "the session was not resumed in time: %s", cause);
    trp__connection_drop_stream(connection);
    if (resume->is_last_attempt)
        trp__connection_fail(connection, TRP_UNREACHABLE, reason.text);
    else
        pause_attempts(resume, now_ns);
    return true;
}

static void attempt(struct resume *resume, uint64_t now_ns)
{
    trp_connection *connection = resume->connection;
    if (connection->stream && resume->is_last_attempt) {
        trp__resume_after_drop(connection, "the server did not answer");
        return;
    }
    int fd;
    trp_error error;
    trp__connection_drop_stream(connection);
    resume->is_last_attempt = now_ns >= resume->give_up_ns;
    if (trp__endpoint_connect(&resume->server, &fd, &error) == TRP_OK) {
        trp__connection_use(connection, fd, resume->host);
        send_request(connection);
        schedule(resume, now_ns, ns_from_ms(ATTEMPT_MS));
    } else {
        trp__resume_after_drop(connection, error.text);
    }
}

void trp__resume_make_attempts(trp_client *client, uint64_t now_ns)
{
    client->next_attempt_ns = NEVER;
    LIST_EACH(each, &client->away) {
        struct resume *resume = container_of(each, struct resume, away);
        if (resume->attempt_ns <= now_ns)
            attempt(resume, now_ns);
        else
            client->next_attempt_ns = MIN(client->next_attempt_ns, resume->attempt_ns);
    }
}

/* Frames */

static bool take_answer(trp_connection *connection, const struct frame *frame)
{
    struct resume *resume = connection->resume;
    struct resume_answer answer;
    if (frame->body_size != sizeof answer || !resume->call)
        return false;
    memcpy(&answer, frame->body, sizeof answer);
    if (!trp__replay_skip(&resume->replay, le64toh(answer.received)))
        return false;
    memcpy(resume->token, answer.token, sizeof answer.token);
    resume->has_token = true;
    resume->grace_ms = le32toh(answer.grace_ms);
    resume->call = 0;
    if (resume_is_away(resume)) {
        list_remove(&resume->away);
        trp__replay_send_all(&resume->replay, connection->stream);
        trp__connection_notify(connection, connection->options.on_resume, TRP_OK, "");
    }
    return true;
}

static void take_refusal(trp_connection *connection, trp_status status)
{
    if (connection->resume->has_token) {
        trp__connection_fail(connection, status, "the session has ended");
        return;
    }
    trp__resume_forget(connection);
    trp__connection_notify(connection, connection->options.on_error, status,
                           "the server does not resume sessions");
}

static void take_own_frame(trp_connection *connection, const struct frame *frame)
{
    if (frame->opcode == FRAME_OPCODE_GOODBYE) {
        trp__resume_forget(connection);
        trp__connection_end(connection, "closed by the server");
        return;
    }
    bool fits = frame->opcode == FRAME_OPCODE_RESUMED
                    ? take_answer(connection, frame)
                    : trp__replay_acknowledged(&connection->resume->replay, frame);
    if (!fits)
        trp__connection_fail(connection, TRP_BAD_MESSAGE, "the server miscounts the frames");
}

bool trp__resume_takes_frame(trp_connection *connection, const struct frame *frame)
{
    struct resume *resume = connection->resume;
    if (frame_is_about_resuming(frame)) {
        take_own_frame(connection, frame);
        return true;
    }
    if (!resume->call) {
        trp__replay_count(&resume->replay, frame, connection->stream);
        return false;
    }
    if (frame->opcode == FRAME_OPCODE_ERROR && frame->call == resume->call) {
        take_refusal(connection, frame->status ?: TRP_BAD_MESSAGE);
        return true;
    }
    return resume_is_away(resume); /* What precedes the answer is then not the session's. */
}
