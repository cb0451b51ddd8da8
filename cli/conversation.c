#include "conversation.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "commands.h"
#include "json.h"

struct progress {
    const char *subject; /* What a failure is put down to. */
    bool is_waiting, has_failed, is_over;
};

/* The text may be the server's, so it does not get to control the terminal. */
static void report(void *context, const trp_outcome *outcome)
{
    struct progress *progress = context;
    if (progress->has_failed || progress->is_over)
        return;
    progress->has_failed = true;
    const char *meaning = trp_status_text(outcome->status);
    fprintf(stderr, "troupe: %s: %s (%d)", progress->subject, meaning, (int)outcome->status);
    if (*outcome->text && strcmp(outcome->text, meaning) != 0) {
        fputs(": ", stderr);
        for (const char *each = outcome->text; *each; each++)
            fputc(iscntrl((unsigned char)*each) ? ' ' : *each, stderr);
    }
    fputc('\n', stderr);
}

static void print(void *context, const void *received)
{
    const ProtobufCMessage *message = received;
    json_t *line =
        json_pack("{so}", message->descriptor->short_name, trp__message_to_json(message));
    if (json_dumpf(line, stdout, JSON_COMPACT) != 0 || putchar('\n') == EOF || fflush(stdout) != 0)
        report(context, &(trp_outcome){.status = TRP_FAILED, .text = "cannot write the output"});
    json_decref(line);
}

static void take_pong(void *context, const trp_outcome *outcome)
{
    ((struct progress *)context)->is_waiting = false;
    if (outcome->status != TRP_OK)
        report(context, outcome);
}

static void take_reply(void *context, const trp_outcome *outcome, const void *reply)
{
    take_pong(context, outcome);
    if (reply)
        print(context, reply);
}

/* A ping follows a one-way message, so that the gate's refusal of it is heard in its turn. */
static trp_status say(trp_connection *connection, const trp_schema *schema,
                      const struct utterance *utterance)
{
    const trp_message_type *reply = trp_schema_find(schema, utterance->type->reply_opcode);
    if (reply)
        return trp__connection_call(connection, utterance->type, utterance->message, reply,
                                    (trp__function)take_reply, 0);
    TRP_TRY(trp__connection_send(connection, utterance->type, utterance->message));
    return trp_connection_ping(connection, take_pong, 0);
}

static void await_answer(trp_client *client, struct progress *progress, trp_status sending)
{
    if (sending != TRP_OK)
        report(progress, &(trp_outcome){.status = sending, .text = ""});
    for (progress->is_waiting = true; progress->is_waiting && !progress->has_failed;)
        trp_client_poll(client, UINT32_MAX);
}

/* A connection that has closed has also failed, so it is not used once it is freed. */
static void talk(const struct conversation *conversation, trp_client *client,
                 trp_connection *connection, struct progress *progress)
{
    await_answer(client, progress, trp_connection_ping(connection, take_pong, 0));
    for (size_t i = 0; i < conversation->count && !progress->has_failed; i++) {
        const struct utterance *utterance = &conversation->utterances[i];
        progress->subject = utterance->type->descriptor->short_name;
        await_answer(client, progress, say(connection, conversation->schema, utterance));
    }
    progress->subject = conversation->address;
    for (uint64_t now = now_ms(), end = now + conversation->wait_ms;
         now < end && !progress->has_failed; now = now_ms())
        trp_client_poll(client, (uint32_t)(end - now));
}

int conversation_hold(const struct conversation *conversation)
{
    struct progress progress = {.subject = conversation->address};
    trp_connection_options options = {.context = &progress, .on_error = report, .on_close = report};
    trp_client *client = nullptr;
    trp_connection *connection;
    trp_error error;
    trp_status status = trp_client_create(&conversation->client, &client, &error);
    if (status == TRP_OK)
        status = trp_client_connect(client, conversation->address, &options, &connection, &error);
    if (status == TRP_OK) {
        for (const trp_message_type *type = nullptr;
             (type = trp_schema_next(conversation->schema, type));)
            trp__client_on_push(client, type, (trp__function)print);
        talk(conversation, client, connection, &progress);
    } else {
        fprintf(stderr, "troupe: %s\n", error.text);
    }
    progress.is_over = true;
    if (client)
        trp_client_destroy(client);
    if (status == TRP_INVALID_ARGUMENT)
        return EXIT_USAGE;
    return status != TRP_OK || progress.has_failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
