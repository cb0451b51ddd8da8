/* Reads a protobuf-c struct through its descriptor. */
#pragma once

#include <protobuf-c/protobuf-c.h>
#include <string.h>

typedef const ProtobufCMessageDescriptor message_descriptor;
typedef const ProtobufCFieldDescriptor field_descriptor;

#define EACH_FIELD_OF(field, descriptor)                                                   \
    for (field_descriptor *field = (descriptor)->fields,                                   \
                          *field##_end = field ? field + (descriptor)->n_fields : nullptr; \
         field != field##_end; field++)

/* A literal has no descriptor. Any other message knows its defaults by their addresses in its own,
 * which after a reload is not the caller's. */
static inline message_descriptor *descriptor_of(const void *message, message_descriptor *otherwise)
{
    return ((const ProtobufCMessage *)message)->descriptor ?: otherwise;
}

/* Null for an unknown field. Most schemas number theirs from 1 without gaps. */
static inline field_descriptor *field_numbered(message_descriptor *descriptor, uint32_t number)
{
    if (number - 1 < descriptor->n_fields && descriptor->fields[number - 1].id == number)
        return &descriptor->fields[number - 1];
    return protobuf_c_message_descriptor_get_field(descriptor, number);
}

static inline ProtobufCWireType field_wire_type(field_descriptor *field)
{
    switch (field->type) {
    case PROTOBUF_C_TYPE_SFIXED32:
    case PROTOBUF_C_TYPE_FIXED32:
    case PROTOBUF_C_TYPE_FLOAT:
        return PROTOBUF_C_WIRE_TYPE_32BIT;
    case PROTOBUF_C_TYPE_SFIXED64:
    case PROTOBUF_C_TYPE_FIXED64:
    case PROTOBUF_C_TYPE_DOUBLE:
        return PROTOBUF_C_WIRE_TYPE_64BIT;
    case PROTOBUF_C_TYPE_STRING:
    case PROTOBUF_C_TYPE_BYTES:
    case PROTOBUF_C_TYPE_MESSAGE:
        return PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED;
    default:
        return PROTOBUF_C_WIRE_TYPE_VARINT;
    }
}

/* Of the member, or of one element of a list. */
static inline size_t field_value_size(field_descriptor *field)
{
    switch (field->type) {
    case PROTOBUF_C_TYPE_INT64:
    case PROTOBUF_C_TYPE_SINT64:
    case PROTOBUF_C_TYPE_SFIXED64:
    case PROTOBUF_C_TYPE_UINT64:
    case PROTOBUF_C_TYPE_FIXED64:
    case PROTOBUF_C_TYPE_DOUBLE:
        return sizeof(uint64_t);
    case PROTOBUF_C_TYPE_STRING:
    case PROTOBUF_C_TYPE_MESSAGE:
        return sizeof(void *);
    case PROTOBUF_C_TYPE_BYTES:
        return sizeof(ProtobufCBinaryData);
    default:
        return sizeof(uint32_t);
    }
}

static inline bool field_is_scalar(field_descriptor *field)
{
    return field_wire_type(field) != PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED;
}

static inline bool field_is_list(field_descriptor *field)
{
    return field->label == PROTOBUF_C_LABEL_REPEATED;
}

/* A list of numbers may come packed or not, whatever the schema says. */
static inline bool field_accepts_wire_type(field_descriptor *field, ProtobufCWireType type)
{
    return type == field_wire_type(field) ||
           (type == PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED && field_is_list(field));
}

/* protobuf-c does not mark maps, so they are known by the entries that protoc makes for them. */
static inline bool field_is_map(field_descriptor *field)
{
    const ProtobufCMessageDescriptor *entry = field->descriptor;
    if (field->type != PROTOBUF_C_TYPE_MESSAGE || entry->n_fields != 2)
        return false;
    size_t length = strlen(entry->name), suffix = strlen("Entry");
    return length > suffix && strcmp(entry->name + length - suffix, "Entry") == 0 &&
           strcmp(entry->fields[0].name, "key") == 0 && strcmp(entry->fields[1].name, "value") == 0;
}

static inline bool field_is_in_oneof(field_descriptor *field)
{
    return field->flags & PROTOBUF_C_FIELD_FLAG_ONEOF;
}

static inline void *field_member(field_descriptor *field, const void *message)
{
    return (char *)message + field->offset;
}

static inline size_t *list_count(field_descriptor *field, const void *message)
{
    return (size_t *)((char *)message + field->quantifier_offset);
}

static inline void *list_element(field_descriptor *field, const void *message, size_t index)
{
    return *(char **)field_member(field, message) + index * field_value_size(field);
}

/* Its has_ member or the case of its oneof, if it is no list and has a quantifier_offset. */
static inline uint32_t *field_flag(field_descriptor *field, const void *message)
{
    return (uint32_t *)((char *)message + field->quantifier_offset);
}

static inline void field_mark_set(field_descriptor *field, void *message)
{
    if (field->quantifier_offset)
        *field_flag(field, message) = field_is_in_oneof(field) ? field->id : true;
}

/* For one that is no list. A number or bytes with no flag always counts as set. */
static inline bool field_is_set(field_descriptor *field, const void *message)
{
    if (field->quantifier_offset) {
        uint32_t flag = *field_flag(field, message);
        return field_is_in_oneof(field) ? flag == field->id : flag != 0;
    }
    if (field->type != PROTOBUF_C_TYPE_STRING && field->type != PROTOBUF_C_TYPE_MESSAGE)
        return true;
    const void *pointer = *(void **)field_member(field, message);
    return pointer && pointer != field->default_value;
}
