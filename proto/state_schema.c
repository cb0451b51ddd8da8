#include "proto/state_schema.h"

#include <stdio.h>

#include "proto/memory.h"
#include "proto/state.h"

enum {
    SCHEMA_MESSAGES = 1,
    REPEATED_FLAG = 32,
    MESSAGE_INDEX_UNIT = 64,
};

/* Writing */

struct message_list {
    message_descriptor **all;
    size_t count;
};

static size_t find_or_add_message(struct message_list *messages, message_descriptor *descriptor)
{
    for (size_t i = 0; i < messages->count; i++)
        if (messages->all[i] == descriptor)
            return i;
    messages->all =
        or_abort(reallocarray(messages->all, messages->count + 1, sizeof(message_descriptor *)));
    messages->all[messages->count] = descriptor;
    return messages->count++;
}

void trp__state_schema_write(struct output *output, message_descriptor *descriptor)
{
    struct message_list messages = {};
    find_or_add_message(&messages, descriptor);
    for (size_t i = 0; i < messages.count; i++) {
        size_t contents = write_begin(output, SCHEMA_MESSAGES);
        EACH_FIELD_OF(field, messages.all[i]) {
            uint64_t code = field->type + (field_is_list(field) ? REPEATED_FLAG : 0);
            if (field->type == PROTOBUF_C_TYPE_MESSAGE)
                code += MESSAGE_INDEX_UNIT * find_or_add_message(&messages, field->descriptor);
            write_number(output, field->id, PROTOBUF_C_WIRE_TYPE_VARINT, code);
        }
        write_end(output, contents);
    }
    free(messages.all);
}

/* Checking */

static const char *const type_names[] = {
    [PROTOBUF_C_TYPE_INT32] = "int32",       [PROTOBUF_C_TYPE_SINT32] = "sint32",
    [PROTOBUF_C_TYPE_SFIXED32] = "sfixed32", [PROTOBUF_C_TYPE_INT64] = "int64",
    [PROTOBUF_C_TYPE_SINT64] = "sint64",     [PROTOBUF_C_TYPE_SFIXED64] = "sfixed64",
    [PROTOBUF_C_TYPE_UINT32] = "uint32",     [PROTOBUF_C_TYPE_FIXED32] = "fixed32",
    [PROTOBUF_C_TYPE_UINT64] = "uint64",     [PROTOBUF_C_TYPE_FIXED64] = "fixed64",
    [PROTOBUF_C_TYPE_FLOAT] = "float",       [PROTOBUF_C_TYPE_DOUBLE] = "double",
    [PROTOBUF_C_TYPE_BOOL] = "bool",         [PROTOBUF_C_TYPE_ENUM] = "enum",
    [PROTOBUF_C_TYPE_STRING] = "string",     [PROTOBUF_C_TYPE_BYTES] = "bytes",
    [PROTOBUF_C_TYPE_MESSAGE] = "message",
};

/* A field as it was. Only its type and label are set. */
struct old_field {
    ProtobufCFieldDescriptor descriptor;
    uint64_t message_index;
};

static struct span find_old_message(struct span schema, uint64_t index)
{
    for (struct wire_field read; span_size(schema) && read_field(&schema, &read);)
        if (read.type == PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED && index-- == 0)
            return field_contents(&read, schema);
    return (struct span){};
}

static bool find_old_field(struct span message, uint32_t number, struct old_field *found)
{
    for (struct wire_field read; span_size(message) && read_field(&message, &read);) {
        if (read.number != number || read.value % REPEATED_FLAG > PROTOBUF_C_TYPE_MESSAGE)
            continue;
        *found = (struct old_field){{.type = (ProtobufCType)(read.value % REPEATED_FLAG),
                                     .label = read.value & REPEATED_FLAG ? PROTOBUF_C_LABEL_REPEATED
                                                                         : PROTOBUF_C_LABEL_NONE},
                                    read.value / MESSAGE_INDEX_UNIT};
        return true;
    }
    return false;
}

/* The value that a number on the wire stands for. A float or a double equals no integer. */
static _BitInt(66) get_value(ProtobufCType type, uint64_t number)
{
    switch (type) {
    case PROTOBUF_C_TYPE_INT32:
    case PROTOBUF_C_TYPE_SFIXED32:
    case PROTOBUF_C_TYPE_ENUM:
        return (int32_t)number;
    case PROTOBUF_C_TYPE_INT64:
    case PROTOBUF_C_TYPE_SFIXED64:
        return (int64_t)number;
    case PROTOBUF_C_TYPE_SINT32:
        return (int32_t)unzigzag((uint32_t)number);
    case PROTOBUF_C_TYPE_SINT64:
        return (int64_t)unzigzag(number);
    case PROTOBUF_C_TYPE_UINT32:
        return (uint32_t)number;
    case PROTOBUF_C_TYPE_BOOL:
        return number != 0;
    case PROTOBUF_C_TYPE_FLOAT:
    case PROTOBUF_C_TYPE_DOUBLE:
        return (_BitInt(66))UINT64_MAX + 1;
    default:
        return number;
    }
}

static bool are_numbers_preserved(field_descriptor *old, field_descriptor *field,
                                  const struct wire_field *read, struct span contents)
{
    if (read->type != PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED)
        return get_value(old->type, read->value) == get_value(field->type, read->value);
    for (uint64_t number;
         span_size(contents) && read_value(&contents, field_wire_type(old), &number);)
        if (get_value(old->type, number) != get_value(field->type, number))
            return false;
    return true;
}

/* Bytes may stand for a string or a message, as protobuf allows. */
static bool is_value_preserved(field_descriptor *old, field_descriptor *field,
                               const struct wire_field *read, struct span contents)
{
    if (field_wire_type(old) != field_wire_type(field) ||
        (field_is_list(old) && !field_is_list(field)))
        return false;
    if (old->type == field->type)
        return true;
    return field_is_scalar(old)
               ? are_numbers_preserved(old, field, read, contents)
               : old->type == PROTOBUF_C_TYPE_BYTES || field->type == PROTOBUF_C_TYPE_BYTES;
}

static trp_status reject_change(message_descriptor *descriptor, field_descriptor *old,
                                field_descriptor *field, trp_error *error)
{
    snprintf(error->text, sizeof error->text,
             "%s.%s was saved as %s%s, and its value cannot be read as %s%s; restore its type, or "
             "give the new field another number than %u",
             descriptor->name, field->name, field_is_list(old) ? "repeated " : "",
             type_names[old->type], field_is_list(field) ? "repeated " : "",
             type_names[field->type], field->id);
    return TRP_INVALID_ARGUMENT;
}

static trp_status check_message(struct span schema, uint64_t index, message_descriptor *descriptor,
                                struct span state, int depth, trp_error *error)
{
    struct span old_message = find_old_message(schema, index);
    for (struct wire_field read;
         depth <= STATE_MAX_DEPTH && span_size(state) && read_field(&state, &read);) {
        field_descriptor *field = field_numbered(descriptor, read.number);
        struct old_field old;
        /* A value that was unknown when it was saved has no type to compare. */
        if (!field || !find_old_field(old_message, read.number, &old) ||
            !field_accepts_wire_type(&old.descriptor, read.type))
            continue;
        struct span contents = read.type == PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED
                                   ? field_contents(&read, state)
                                   : (struct span){};
        if (!is_value_preserved(&old.descriptor, field, &read, contents))
            return reject_change(descriptor, &old.descriptor, field, error);
        if (old.descriptor.type == PROTOBUF_C_TYPE_MESSAGE &&
            field->type == PROTOBUF_C_TYPE_MESSAGE)
            TRP_TRY(check_message(schema, old.message_index, field->descriptor, contents, depth + 1,
                                  error));
    }
    return TRP_OK;
}

trp_status trp__state_schema_check(struct span schema, message_descriptor *descriptor,
                                   struct span state, trp_error *error)
{
    return check_message(schema, 0, descriptor, state, 1, error);
}
