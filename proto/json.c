#include "proto/json.h"

#include <inttypes.h>
#include <math.h>
#include <openssl/evp.h>

#include "proto/fields.h"
#include "proto/memory.h"

static json_t *write_real(double number)
{
    if (isfinite(number))
        return json_real(number);
    return json_string(isnan(number) ? "NaN" : number > 0 ? "Infinity" : "-Infinity");
}

static json_t *write_bytes(const ProtobufCBinaryData *bytes)
{
    char *text = or_abort(malloc(EVP_ENCODE_LENGTH(bytes->len)));
    EVP_EncodeBlock((uint8_t *)text, bytes->data, (int)bytes->len);
    json_t *string = json_string(text);
    free(text);
    return string;
}

static json_t *write_enum(const ProtobufCEnumDescriptor *type, int number)
{
    const ProtobufCEnumValue *known = protobuf_c_enum_descriptor_get_value(type, number);
    return known ? json_string(known->name) : json_integer(number);
}

static json_t *write_value(field_descriptor *field, const void *value)
{
    switch (field->type) {
    case PROTOBUF_C_TYPE_INT32:
    case PROTOBUF_C_TYPE_SINT32:
    case PROTOBUF_C_TYPE_SFIXED32:
        return json_integer(*(const int32_t *)value);
    case PROTOBUF_C_TYPE_UINT32:
    case PROTOBUF_C_TYPE_FIXED32:
        return json_integer(*(const uint32_t *)value);
    case PROTOBUF_C_TYPE_INT64:
    case PROTOBUF_C_TYPE_SINT64:
    case PROTOBUF_C_TYPE_SFIXED64:
        return json_sprintf("%" PRId64, *(const int64_t *)value);
    case PROTOBUF_C_TYPE_UINT64:
    case PROTOBUF_C_TYPE_FIXED64:
        return json_sprintf("%" PRIu64, *(const uint64_t *)value);
    case PROTOBUF_C_TYPE_FLOAT:
        return write_real(*(const float *)value);
    case PROTOBUF_C_TYPE_DOUBLE:
        return write_real(*(const double *)value);
    case PROTOBUF_C_TYPE_BOOL:
        return json_boolean(*(const protobuf_c_boolean *)value);
    case PROTOBUF_C_TYPE_ENUM:
        return write_enum(field->descriptor, *(const int *)value);
    case PROTOBUF_C_TYPE_STRING:
        return json_string(*(char *const *)value ?: "");
    case PROTOBUF_C_TYPE_BYTES:
        return write_bytes(value);
    default:
        return trp__message_to_json(*(ProtobufCMessage *const *)value);
    }
}

static json_t *write_list(field_descriptor *field, const ProtobufCMessage *message)
{
    json_t *array = json_array();
    for (size_t i = 0; i < *list_count(field, message); i++)
        json_array_append_new(array, write_value(field, list_element(field, message, i)));
    return array;
}

static json_t *write_map(field_descriptor *field, const ProtobufCMessage *message)
{
    json_t *object = json_object();
    field_descriptor *parts = ((message_descriptor *)field->descriptor)->fields;
    for (size_t i = 0; i < *list_count(field, message); i++) {
        const ProtobufCMessage *entry = *(ProtobufCMessage **)list_element(field, message, i);
        json_t *key = write_value(&parts[0], field_member(&parts[0], entry));
        char *spelled = json_is_string(key) ? nullptr : json_dumps(key, JSON_ENCODE_ANY);
        json_object_set_new(object, spelled ?: json_string_value(key),
                            write_value(&parts[1], field_member(&parts[1], entry)));
        free(spelled);
        json_decref(key);
    }
    return object;
}

static json_t *write_field(field_descriptor *field, const ProtobufCMessage *message)
{
    if (field_is_list(field))
        return field_is_map(field) ? write_map(field, message) : write_list(field, message);
    bool has_presence = field->label == PROTOBUF_C_LABEL_OPTIONAL || field_is_in_oneof(field) ||
                        field->type == PROTOBUF_C_TYPE_MESSAGE;
    if (has_presence && !field_is_set(field, message))
        return nullptr;
    return write_value(field, field_member(field, message));
}

json_t *trp__message_to_json(const ProtobufCMessage *message)
{
    json_t *object = or_abort(json_object());
    if (!message) /* The value that a map's entry leaves out. */
        return object;
    EACH_FIELD_OF(field, message->descriptor) {
        json_t *value = write_field(field, message);
        if (value)
            json_object_set_new(object, field->name, value);
    }
    return object;
}
