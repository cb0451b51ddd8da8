#include "random_message.h"

#include <criterion/criterion.h>
#include <stdlib.h>

#include "proto/fields.h"

enum {
    DEEPEST = 4,
    LONGEST_LIST = 3
};

size_t random_below(size_t limit)
{
    return random() % limit;
}

const trp_message_type *random_type(void)
{
    static const trp_message_type *const types[] = {
        &Kinds__Add__type,
        &Kinds__Nothing__type,
        &Kinds__Scalars__type,
        &Kinds__Tree__type,
        &Kinds__Everything__type,
        &OldStyle__SubPackage__V1__Defaults__type,
        &OldStyle__SubPackage__V1__OddNames__type,
    };
    return types[random_below(sizeof types / sizeof *types)];
}

static void fill(uint8_t *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++)
        bytes[i] = random_below(256);
}

static char *random_text(void)
{
    static const char *const letters[] = {"a", "Z", "é", "世", "🎭"};
    char text[64] = "", *end = text;
    for (size_t left = random_below(12); left > 0; left--)
        end = stpcpy(end, letters[random_below(sizeof letters / sizeof *letters)]);
    return strdup(text);
}

static ProtobufCBinaryData random_bytes(void)
{
    size_t size = random_below(20);
    ProtobufCBinaryData bytes = {size, size ? malloc(size) : nullptr};
    fill(bytes.data, size);
    return bytes;
}

static ProtobufCMessage *message_at(const ProtobufCMessageDescriptor *descriptor, int depth);

static void set_value(const ProtobufCFieldDescriptor *field, void *value, int depth)
{
    if (field->type == PROTOBUF_C_TYPE_STRING)
        *(char **)value = random_text();
    else if (field->type == PROTOBUF_C_TYPE_BYTES)
        *(ProtobufCBinaryData *)value = random_bytes();
    else if (field->type == PROTOBUF_C_TYPE_MESSAGE)
        *(ProtobufCMessage **)value = message_at(field->descriptor, depth + 1);
    else if (field->type == PROTOBUF_C_TYPE_BOOL)
        *(protobuf_c_boolean *)value = random_below(2) == 1;
    else
        fill(value, field_value_size(field));
}

static void set_list(const ProtobufCFieldDescriptor *field, char **list, size_t *count, int depth)
{
    *count = 1 + random_below(LONGEST_LIST);
    *list = calloc(*count, field_value_size(field));
    for (size_t i = 0; i < *count; i++)
        set_value(field, *list + i * field_value_size(field), depth);
}

static void set_field(const ProtobufCFieldDescriptor *field, char *message, int depth)
{
    void *value = message + field->offset, *quantifier = message + field->quantifier_offset;
    if (field->label == PROTOBUF_C_LABEL_REPEATED) {
        set_list(field, value, quantifier, depth);
    } else if (!field->quantifier_offset) {
        set_value(field, value, depth);
    } else if (*(uint32_t *)quantifier == 0) {
        *(uint32_t *)quantifier = field->flags & PROTOBUF_C_FIELD_FLAG_ONEOF ? field->id : true;
        set_value(field, value, depth);
    }
}

static ProtobufCMessage *message_at(const ProtobufCMessageDescriptor *descriptor, int depth)
{
    void *message = malloc(descriptor->sizeof_message);
    protobuf_c_message_init(descriptor, message);
    for (size_t i = 0; i < descriptor->n_fields; i++) {
        const ProtobufCFieldDescriptor *field = &descriptor->fields[i];
        if (field->label == PROTOBUF_C_LABEL_REQUIRED || (depth < DEEPEST && random_below(2)))
            set_field(field, message, depth);
    }
    return message;
}

ProtobufCMessage *random_message(const ProtobufCMessageDescriptor *descriptor)
{
    return message_at(descriptor, 0);
}

ProtobufCBinaryData packed(const void *message)
{
    uint8_t *data = malloc(protobuf_c_message_get_packed_size(message));
    return (ProtobufCBinaryData){protobuf_c_message_pack(message, data), data};
}

bool packs_to(const void *message, ProtobufCBinaryData expected)
{
    ProtobufCBinaryData actual = packed(message);
    bool same = actual.len == expected.len && memcmp(actual.data, expected.data, actual.len) == 0;
    free(actual.data);
    return same;
}
