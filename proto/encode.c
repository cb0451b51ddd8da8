#include "proto/state.h"

static bool encode_message(struct output *output, message_descriptor *descriptor,
                           const ProtobufCMessage *message, uint32_t max_depth);

static inline uint64_t zigzag(int64_t number)
{
    return (uint64_t)number << 1 ^ (uint64_t)(number >> 63);
}

/* The number as the wire has it, which is 0 only for a default. */
TRP__INLINE uint64_t load_number(field_descriptor *field, const void *value)
{
    if (field_value_size(field) == sizeof(int64_t)) {
        int64_t wide;
        memcpy(&wide, value, sizeof wide);
        return field->type == PROTOBUF_C_TYPE_SINT64 ? zigzag(wide) : (uint64_t)wide;
    }
    int32_t narrow;
    memcpy(&narrow, value, sizeof narrow);
    switch (field->type) {
    case PROTOBUF_C_TYPE_SINT32:
        return zigzag(narrow);
    case PROTOBUF_C_TYPE_BOOL:
        return narrow != 0;
    case PROTOBUF_C_TYPE_UINT32:
        return (uint32_t)narrow;
    default:
        return (uint64_t)(int64_t)narrow;
    }
}

/* A proto3 field with no presence, which is left out when it is empty. */
static inline bool is_implicit(field_descriptor *field)
{
    return field->label == PROTOBUF_C_LABEL_NONE && !field_is_in_oneof(field);
}

static bool encode_nested(struct output *output, field_descriptor *field, const void *message,
                          uint32_t max_depth)
{
    size_t contents = write_begin(output, field->id);
    if (message && !encode_message(output, field->descriptor, message, max_depth - 1))
        return false;
    write_end(output, contents);
    return true;
}

static bool encode_value(struct output *output, field_descriptor *field, const void *value,
                         uint32_t max_depth)
{
    if (field->type == PROTOBUF_C_TYPE_MESSAGE)
        return encode_nested(output, field, *(void *const *)value, max_depth);
    if (field_is_scalar(field)) {
        write_number(output, field->id, field_wire_type(field), load_number(field, value));
        return true;
    }
    bool is_text = field->type == PROTOBUF_C_TYPE_STRING;
    const ProtobufCBinaryData *bytes = value;
    const void *data = is_text ? *(char *const *)value ?: "" : (const void *)bytes->data;
    size_t size = is_text ? strlen(data) : bytes->len;
    if (size || !is_implicit(field))
        write_bytes(output, field->id, data, size);
    return true;
}

static void encode_packed(struct output *output, field_descriptor *list, const void *message)
{
    const field_descriptor field = *list; /* A copy, which no byte that is put can alias. */
    size_t count = *list_count(&field, message), contents = write_begin(output, field.id);
    const char *element = list_element(&field, message, 0);
    uint8_t *at = output_reserve(output, count * VARINT_MAX_BYTES);
    for (; count > 0; count--, element += field_value_size(&field))
        at = put_number(at, field_wire_type(&field), load_number(&field, element));
    output_advance(output, at);
    write_end(output, contents);
}

static bool encode_field(struct output *output, field_descriptor *field, const void *message,
                         uint32_t max_depth)
{
    if (!field_is_list(field))
        return !(field->label == PROTOBUF_C_LABEL_REQUIRED || field_is_set(field, message)) ||
               encode_value(output, field, field_member(field, message), max_depth);
    size_t count = *list_count(field, message);
    if (count && field->flags & PROTOBUF_C_FIELD_FLAG_PACKED)
        encode_packed(output, field, message);
    else
        for (size_t i = 0; i < count; i++)
            if (!encode_value(output, field, list_element(field, message, i), max_depth))
                return false;
    return true;
}

static void encode_unknown(struct output *output, const ProtobufCMessageUnknownField *unknown)
{
    uint8_t *at = output_reserve(output, NUMBER_FIELD_MAX_BYTES + unknown->len);
    at = put_key(at, unknown->tag, unknown->wire_type);
    output_advance(output, put_bytes(at, unknown->data, unknown->len));
}

static bool encode_message(struct output *output, message_descriptor *descriptor,
                           const ProtobufCMessage *message, uint32_t max_depth)
{
    if (max_depth == 0)
        return false;
    EACH_FIELD_OF(field, descriptor_of(message, descriptor)) {
        if (is_implicit(field) && field_is_scalar(field)) {
            uint64_t number = load_number(field, field_member(field, message));
            if (number)
                write_number(output, field->id, field_wire_type(field), number);
        } else if (!encode_field(output, field, message, max_depth)) {
            return false;
        }
    }
    for (unsigned i = 0; i < message->n_unknown_fields; i++)
        encode_unknown(output, &message->unknown_fields[i]);
    return true;
}

bool trp__state_encode(struct output *output, message_descriptor *descriptor, const void *message)
{
    return encode_message(output, descriptor, message, STATE_MAX_DEPTH);
}

bool trp__state_encode_to_depth(struct output *output, message_descriptor *descriptor,
                                const void *message, uint32_t max_depth)
{
    return encode_message(output, descriptor, message, max_depth);
}
