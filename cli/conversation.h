/* One connection to a gate, which sends messages in turn and prints what comes back. */
#pragma once

#include <troupe/client.h>
#include <troupe/schema.h>

struct utterance {
    const trp_message_type *type;
    ProtobufCMessage *message;
};

struct conversation {
    const char *address;
    trp_client_options client;
    const trp_schema *schema;
    struct utterance *utterances;
    size_t count;
    uint32_t wait_ms; /* For pushes, after the last answer. */
};

/* Stops at the first failure. Returns the exit status. */
int conversation_hold(const struct conversation *conversation);
