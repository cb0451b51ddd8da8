/* The pieces from which generated code makes and opens bodies (see message.h). Not for users.
 *
 * Each kind of value that points somewhere has three functions:
 *
 *   size   the bytes that it adds to a body
 *   put    appends those bytes, and returns the value with an offset in place of its pointer
 *   get    turns the offset back into a pointer
 *
 * Offset 0 stands for null: the outermost message's own fields are there. Padding is never read. */
#pragma once

#include <string.h>

#include <troupe/message.h>

#define TRP__ALIGNED(size) (((size) + 7) & ~(size_t)7)

/* A body leaves out the outermost message's header. */
#define TRP__FIELDS_SIZE(Message) TRP__ALIGNED(sizeof(Message) - sizeof(ProtobufCMessage))
#define TRP__FIELD_IN(body, message, field) \
    ((char *)(body) + (offsetof(typeof(*(message)), field) - sizeof(ProtobufCMessage)))

/* One field at a time, because a copy of the whole struct would force it out of registers. */
#define TRP__STORE(body, message, field) \
    memcpy(TRP__FIELD_IN(body, message, field), &(message)->field, sizeof((message)->field))
#define TRP__LOAD(body, message, field) \
    memcpy(&(message)->field, TRP__FIELD_IN(body, message, field), sizeof((message)->field))

struct trp__writer {
    char *body;
    char *end; /* Of what has been written. */
};

TRP__INLINE void *trp__to_offset(const struct trp__writer *writer, const void *pointer)
{
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): it only rests in the pointer's place. */
    return pointer ? (void *)((const char *)pointer - writer->body) : nullptr;
}

TRP__INLINE void *trp__to_pointer(char *body, const void *offset)
{
    return offset ? body + (uintptr_t)offset : nullptr;
}

/* Returns the copy, or null when there is nothing to copy. */
TRP__INLINE void *trp__append(struct trp__writer *writer, const void *data, size_t size)
{
    if (size == 0)
        return nullptr;
    void *copy = memcpy(writer->end, data, size);
    writer->end += TRP__ALIGNED(size);
    return copy;
}

/* protobuf-c knows an unset string by its address, `unset`, so that one is kept and not copied. */

TRP__INLINE size_t trp__string_size(const char *text, const char *unset)
{
    return text && text != unset ? TRP__ALIGNED(strlen(text) + 1) : 0;
}

TRP__INLINE char *trp__string_put(struct trp__writer *writer, const char *text, const char *unset)
{
    if (!text || text == unset)
        return nullptr;
    return trp__to_offset(writer, trp__append(writer, text, strlen(text) + 1));
}

TRP__INLINE char *trp__string_get(char *body, const char *offset, const char *unset)
{
    return offset ? trp__to_pointer(body, offset) : (char *)unset;
}

TRP__INLINE size_t trp__bytes_size(ProtobufCBinaryData bytes)
{
    return TRP__ALIGNED(bytes.len);
}

TRP__INLINE ProtobufCBinaryData trp__bytes_put(struct trp__writer *writer,
                                               ProtobufCBinaryData bytes)
{
    bytes.data = trp__to_offset(writer, trp__append(writer, bytes.data, bytes.len));
    return bytes;
}

TRP__INLINE ProtobufCBinaryData trp__bytes_get(char *body, ProtobufCBinaryData bytes)
{
    bytes.data = trp__to_pointer(body, bytes.data);
    return bytes;
}

/* The three functions for a message inside another, in terms of three that the plugin writes to
 * visit its fields. A null message is put as a blank one. */
#define TRP__NESTABLE(Message, INIT)                                                          \
    static inline Message Message##__blank(void)                                              \
    {                                                                                         \
        return (Message)INIT;                                                                 \
    }                                                                                         \
    static inline size_t Message##__size_fields(const Message *message);                      \
    static inline void Message##__put_fields(struct trp__writer *writer, Message *message);   \
    static inline void Message##__get_fields(char *body, Message *message);                   \
    static inline const Message *Message##__or_blank(const Message *message)                  \
    {                                                                                         \
        static const Message blank = INIT;                                                    \
        return message ? message : &blank;                                                    \
    }                                                                                         \
    static inline size_t Message##__size(const Message *message)                              \
    {                                                                                         \
        return TRP__ALIGNED(sizeof(Message)) +                                                \
               Message##__size_fields(Message##__or_blank(message));                          \
    }                                                                                         \
    static inline Message *Message##__put(struct trp__writer *writer, const Message *message) \
    {                                                                                         \
        Message *copy = trp__append(writer, Message##__or_blank(message), sizeof(Message));   \
        Message##__put_fields(writer, copy);                                                  \
        return trp__to_offset(writer, copy);                                                  \
    }                                                                                         \
    static inline Message *Message##__get(char *body, const Message *offset)                  \
    {                                                                                         \
        Message *message = (void *)(body + (uintptr_t)offset);                                \
        Message##__get_fields(body, message);                                                 \
        return message;                                                                       \
    }

/* The functions of a trp_message_type. Message##__MEMBERS applies a macro to each struct member. */
#define TRP__SENDABLE(Message)                                                        \
    static inline size_t Message##__measure(const void *message)                      \
    {                                                                                 \
        return TRP__FIELDS_SIZE(Message) + Message##__size_fields(message);           \
    }                                                                                 \
    static inline void Message##__flatten(const void *message, void *body)            \
    {                                                                                 \
        struct trp__writer writer = {body, (char *)body + TRP__FIELDS_SIZE(Message)}; \
        Message copy = *(const Message *)message;                                     \
        Message##__put_fields(&writer, &copy);                                        \
        Message##__MEMBERS(TRP__STORE, body, &copy)                                   \
    }                                                                                 \
    static inline void Message##__open(void *message, void *body)                     \
    {                                                                                 \
        Message##__MEMBERS(TRP__LOAD, body, (Message *)message)                       \
            Message##__get_fields(body, message);                                     \
    }
