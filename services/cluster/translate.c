#include "services/cluster/translate.h"

#include <xxhash.h>

#include "proto/state.h"
#include "runtime/mail.h"
#include "scheduler/fiber.h"

enum {
    /* A message that was within the limit at its sender grows if the receiver has more fields. */
    MAX_TRANSLATED_BODY_BYTES = 4 * TRP_MAX_MESSAGE_BYTES,
    /* A body has no limit on nesting. Beyond STATE_MAX_DEPTH it is translated on a stack of its
     * own, with a depth limit that is multiplied by this until it suffices. */
    DEPTH_LIMIT_FACTOR = 8,
    STACK_BYTES_PER_LEVEL = 1024,
    /* Each level takes at least a header in the body. */
    MAX_DEPTH_LIMIT = MAX_TRANSLATED_BODY_BYTES / sizeof(ProtobufCMessage),
};

struct known_layout {
    uint64_t opcode, layout;
};

/* It comes before each piece of mail. */
struct label {
    /* 0 if the body is a struct. Otherwise a hash of the message's name, since two nodes that have
     * reloaded since they met may have given one opcode to different messages. */
    uint32_t name;
    uint32_t encoded_size; /* Without the padding that follows. */
    /* It is nested no deeper. The receiver enforces this, because a field of bytes at the sender,
     * which a client may have filled, can be a message at the receiver. */
    uint32_t max_depth;
};

/* The encoding or decoding of one message. */
struct translation {
    const trp_message_type *type;
    struct label label;
    const struct mail *header;
    const uint8_t *start;            /* Of the mail that `header` describes. */
    const ProtobufCMessage *message; /* To be encoded. */
    struct output *scratch;          /* For the encoder. */
    struct buffer *out;
    bool has_succeeded;
};

void trp__layouts_add(struct table *layouts, uint16_t opcode, uint64_t layout)
{
    if (opcode && !table_find(layouts, opcode, sizeof(struct known_layout)))
        ((struct known_layout *)trp__table_add(layouts, opcode, sizeof(struct known_layout)))
            ->layout = layout;
}

static bool is_alike(const struct table *layouts, const trp_message_type *type)
{
    const struct known_layout *known = table_find(layouts, type->opcode, sizeof *known);
    return known && known->layout == type->layout;
}

bool trp__layouts_cover(const struct table *layouts, const struct registry *registry)
{
    for (uint32_t i = 1; i < registry->messages.count; i++)
        if (!is_alike(layouts, registry->messages.all[i]->message))
            return false;
    return true;
}

static uint32_t hash_name(const trp_message_type *type)
{
    const char *name = type->descriptor->name;
    return (uint32_t)XXH3_64bits(name, strlen(name)) | 1;
}

static size_t body_size_of(const struct mail *header)
{
    return header->size - sizeof *header - trailer_size(header->flags);
}

/* Appends the mail that ends at `end` with another body, and returns where that goes. */
static uint8_t *replace_body(struct buffer *out, const struct mail *like, const uint8_t *end,
                             size_t size)
{
    struct mail header = *like;
    size_t trailer = trailer_size(header.flags), padded = roundup(size, sizeof(uint64_t));
    header.size = (uint32_t)(sizeof header + padded + trailer);
    uint8_t *body = mempcpy(buffer_append(out, header.size), &header, sizeof header);
    memset(body + size, 0, padded - size);
    memcpy(body + padded, end - trailer, trailer);
    return body;
}

static bool run_translation(void (*translate)(void *translation), struct translation *translation)
{
    size_t max_depth = translation->label.max_depth;
    if (likely(max_depth <= STATE_MAX_DEPTH))
        translate(translation);
    else
        trp__call_on_new_stack(max_depth * STACK_BYTES_PER_LEVEL, translate, translation);
    return translation->has_succeeded;
}

/* Fails, with nothing appended, if the message is deeper than the label's `max_depth`. */
static void encode_mail(void *argument)
{
    struct translation *self = argument;
    struct output *encoded = self->scratch;
    encoded->size = 0;
    self->has_succeeded = trp__state_encode_to_depth(encoded, self->type->descriptor, self->message,
                                                     self->label.max_depth);
    if (!self->has_succeeded)
        return;
    self->label.encoded_size = (uint32_t)encoded->size;
    buffer_add(self->out, &self->label, sizeof self->label);
    put_bytes(
        replace_body(self->out, self->header, self->start + self->header->size, encoded->size),
        encoded->data, encoded->size);
}

void trp__translate_out(struct codec *codec, const struct registry *registry,
                        const struct table *layouts, const struct batch *batch, struct buffer *out)
{
    struct output scratch = {};
    for (const char *next = batch->bytes; next < batch->bytes + batch->size;) {
        const struct mail *mail = (const struct mail *)next;
        next += mail->size;
        const trp_message_type *type = mail->flags & (MAIL_CONTROL | MAIL_STATUS)
                                           ? nullptr
                                           : registry_message(registry, mail->opcode);
        if (!type || is_alike(layouts, type)) {
            buffer_add(out, &(struct label){}, sizeof(struct label));
            buffer_add(out, mail, mail->size);
            continue;
        }
        struct translation translation = {
            .type = type,
            .label = {.name = hash_name(type), .max_depth = STATE_MAX_DEPTH},
            .header = mail,
            .start = (const uint8_t *)mail,
            .message = trp__codec_open(codec, type, mail->body, body_size_of(mail)),
            .scratch = &scratch,
            .out = out,
        };
        while (!run_translation(encode_mail, &translation))
            translation.label.max_depth =
                MIN(translation.label.max_depth * DEPTH_LIMIT_FACTOR, MAX_DEPTH_LIMIT);
    }
    free(scratch.data);
}

static void decode_mail(void *argument)
{
    struct translation *self = argument;
    const uint8_t *bytes = self->start + sizeof *self->header;
    ProtobufCMessage *message = trp__state_decode_new(
        self->type->descriptor, (struct span){bytes, bytes + self->label.encoded_size},
        self->label.max_depth);
    if (!message)
        return;
    size_t size = self->type->measure(message);
    self->has_succeeded = size <= MAX_TRANSLATED_BODY_BYTES;
    if (self->has_succeeded)
        self->type->flatten(
            message, replace_body(self->out, self->header, self->start + self->header->size, size));
    trp__state_free(message);
}

static void decode(const struct registry *registry, struct label label, const uint8_t *mail,
                   struct buffer *out)
{
    struct mail header;
    memcpy(&header, mail, sizeof header);
    const trp_message_type *type = registry_message(registry, header.opcode);
    struct translation translation = {
        .type = type, .label = label, .header = &header, .start = mail, .out = out};
    if (type && hash_name(type) == label.name && run_translation(decode_mail, &translation))
        return;
    bool is_reply = header.flags & (MAIL_REPLY | MAIL_ANSWER);
    header.opcode = is_reply ? TRP_BAD_MESSAGE : 0;
    header.flags |= is_reply ? MAIL_STATUS : 0;
    replace_body(out, &header, mail + header.size, 0);
}

bool trp__translate_in(const struct registry *registry, const uint8_t *bytes, size_t size,
                       struct buffer *out)
{
    for (const uint8_t *end = bytes + size; bytes < end;) {
        struct label label;
        struct mail header;
        if ((size_t)(end - bytes) < sizeof label + sizeof header)
            return false;
        memcpy(&label, bytes, sizeof label);
        bytes += sizeof label;
        memcpy(&header, bytes, sizeof header);
        if (header.size > (size_t)(end - bytes) || header.size % sizeof(uint64_t) ||
            header.size < sizeof header + trailer_size(header.flags) + label.encoded_size ||
            label.max_depth > MAX_DEPTH_LIMIT)
            return false;
        if (label.name)
            decode(registry, label, bytes, out);
        else
            buffer_add(out, bytes, header.size);
        bytes += header.size;
    }
    return true;
}
