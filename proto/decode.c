#include "proto/memory.h"
#include "proto/state.h"

struct decode_options {
    uint32_t max_depth;         /* Counting the message being decoded. */
    bool rejects_type_mismatch; /* Otherwise such a field is kept as unknown. */
};

static bool decode_message(ProtobufCMessage *message, struct span bytes,
                           struct decode_options rules);

TRP__INLINE void store_number(field_descriptor *field, void *value, uint64_t number)
{
    if (field_value_size(field) == sizeof(uint64_t)) {
        uint64_t wide = field->type == PROTOBUF_C_TYPE_SINT64 ? unzigzag(number) : number;
        memcpy(value, &wide, sizeof wide);
        return;
    }
    uint32_t narrow = (uint32_t)number;
    if (field->type == PROTOBUF_C_TYPE_SINT32)
        narrow = (uint32_t)unzigzag(narrow);
    else if (field->type == PROTOBUF_C_TYPE_BOOL)
        narrow = number != 0;
    memcpy(value, &narrow, sizeof narrow);
}

/* Where the field's next value goes. The caller must fill it. */
static void *make_place(field_descriptor *field, void *message)
{
    if (field_is_list(field))
        return trp__owned_extend(field, message, 1);
    void *member = field_member(field, message);
    if (field_is_in_oneof(field) ||
        (field->type == PROTOBUF_C_TYPE_BYTES ? ((ProtobufCBinaryData *)member)->data != nullptr
                                              : field_is_set(field, message)))
        trp__owned_vacate(field, message);
    field_mark_set(field, message);
    return member;
}

static size_t count_packed(ProtobufCWireType type, struct span bytes)
{
    if (type != PROTOBUF_C_WIRE_TYPE_VARINT)
        return span_size(bytes) / (type == PROTOBUF_C_WIRE_TYPE_64BIT ? 8 : 4);
    size_t count = 0;
    while (bytes.at < bytes.end)
        count += *bytes.at++ < 0x80;
    return count;
}

static bool decode_packed(field_descriptor *list, void *message, struct span bytes)
{
    const field_descriptor field = *list; /* A copy, which no number that is stored can alias. */
    size_t count = count_packed(field_wire_type(&field), bytes);
    char *element = count ? trp__owned_extend(list, message, count) : nullptr;
    for (uint64_t number; count > 0; count--, element += field_value_size(&field)) {
        if (!read_value(&bytes, field_wire_type(&field), &number))
            return false;
        store_number(&field, element, number);
    }
    return bytes.at == bytes.end;
}

static bool decode_string(field_descriptor *field, void *message, struct span bytes)
{
    size_t size = span_size(bytes);
    if (memchr(bytes.at, '\0', size))
        return false;
    char *text = memcpy(or_abort(malloc(size + 1)), bytes.at, size);
    text[size] = '\0';
    *(char **)make_place(field, message) = text;
    return true;
}

/* A single message that is on the wire twice is merged. */
static bool decode_nested(field_descriptor *field, void *message, struct span bytes,
                          struct decode_options rules)
{
    void **nested = field_member(field, message);
    if (field_is_list(field) || !field_is_set(field, message)) {
        nested = make_place(field, message);
        *nested = trp__owned_new(field->descriptor);
    }
    rules.max_depth--;
    return decode_message(*nested, bytes, rules);
}

static bool decode_contents(field_descriptor *field, void *message, struct span bytes,
                            struct decode_options rules)
{
    switch (field->type) {
    case PROTOBUF_C_TYPE_STRING:
        return decode_string(field, message, bytes);
    case PROTOBUF_C_TYPE_BYTES:
        *(ProtobufCBinaryData *)make_place(field, message) =
            trp__owned_bytes(bytes.at, span_size(bytes));
        return true;
    case PROTOBUF_C_TYPE_MESSAGE:
        return decode_nested(field, message, bytes, rules);
    default:
        return decode_packed(field, message, bytes);
    }
}

static bool decode_message(ProtobufCMessage *message, struct span bytes,
                           struct decode_options rules)
{
    if (rules.max_depth == 0)
        return false;
    message_descriptor *descriptor = message->descriptor;
    for (struct wire_field read; bytes.at < bytes.end;) {
        if (!read_field(&bytes, &read))
            return false;
        field_descriptor *field = field_numbered(descriptor, read.number);
        bool is_known = field && field_accepts_wire_type(field, read.type);
        if (!is_known && field && rules.rejects_type_mismatch)
            return false;
        if (!is_known)
            trp__owned_keep_unknown(message, (ProtobufCMessageUnknownField){read.number, read.type,
                                                                            bytes.at - read.start,
                                                                            (uint8_t *)read.start});
        else if (read.type != PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED)
            store_number(field,
                         field->quantifier_offset ? make_place(field, message)
                                                  : field_member(field, message),
                         read.value);
        else if (!decode_contents(field, message, field_contents(&read, bytes), rules))
            return false;
    }
    return true;
}

bool trp__state_decode(ProtobufCMessage *message, struct span bytes)
{
    return decode_message(message, bytes, (struct decode_options){.max_depth = STATE_MAX_DEPTH});
}

ProtobufCMessage *trp__state_decode_new(message_descriptor *descriptor, struct span bytes,
                                        uint32_t max_depth)
{
    ProtobufCMessage *message = trp__owned_new(descriptor);
    if (decode_message(message, bytes,
                       (struct decode_options){max_depth, .rejects_type_mismatch = true}))
        return message;
    trp__state_free(message);
    return nullptr;
}

void trp__state_free(ProtobufCMessage *message)
{
    trp__owned_release(message->descriptor, message);
    free(message);
}
