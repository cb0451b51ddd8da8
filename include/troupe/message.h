/* What the protoc plugin generates for each message that has an opcode.
 *
 * A module includes its one generated header, NAME.troupe.h, and then writes messages as plain
 * structs: `&(App__Add){.amount = 1}`. No INIT macro is needed, and a null string is empty.
 *
 * Inside a node a message travels as a *body*: the struct's fields without protobuf-c's header,
 * then whatever they point at, with offsets in place of pointers. A body can be moved with memcpy.
 * It starts on an 8-byte boundary and its size is a multiple of 8. Unknown fields are left out. */
#pragma once

#include <protobuf-c/protobuf-c.h>
#include <stddef.h>
#include <stdint.h>

#include <troupe/module.h>

enum {
    TRP_FIRST_USER_OPCODE = 100,
    TRP_MAX_MESSAGE_BYTES = 16 << 20, /* Of a body. A larger one is refused as too large. */
};

/* Constant, and usable from any thread. Each source file has its own copy, so compare opcodes and
 * never addresses. */
typedef struct trp_message_type {
    const ProtobufCMessageDescriptor *descriptor;
    uint16_t opcode;
    uint16_t reply_opcode; /* 0 for a one-way message. */
    bool client;           /* Clients may send it. */
    bool push;             /* It may be pushed to clients. */
    bool flat;             /* It holds no pointer, so `open` only reads its body. */
    uint64_t layout;       /* Equal for two builds whose structs agree, nested ones included. */

    /* The size of the message's body. */
    size_t (*measure)(const void *message);
    /* Writes the body, which must have the measured size. */
    void (*flatten)(const void *message, void *body);
    /* Fills in a whole protobuf-c message that points into `body`. Unless the type is flat this
     * rewrites the body, so it can be done once. */
    void (*open)(void *message, void *body);
} trp_message_type;

/* For a message App__Add, the generated header defines:
 *
 *   App__Add__type              its static const trp_message_type
 *   App__Add__reply             the reply's struct type, if it has one
 *   App__Add__HANDLER(Self)     the type of a pointer to its handler on Self
 *   App__Add__RUN               TRP__RUN_CALL if it has a reply, else TRP__RUN_ONE_WAY
 *
 * and, over all of the module's messages, from a pointer that is not evaluated:
 *
 *   TRP_MESSAGE_TYPE(message)   a pointer to its trp_message_type
 *   TRP__REPLY_OF(message)      a null pointer to its reply's struct; (void *)0 if it has none
 *
 * The generated source declares each message to the module with this: */
#define TRP__DECLARE_MESSAGE(Message) \
    TRP__DECLARE(.kind = TRP__MESSAGE, .name = #Message, .message = &Message##__type)
