#include <float.h>
#include <math.h>
#include <sodium/utils.h>
#include <string.h>

#include "json.h"
#include "proto/integer.h"
#include "scheduler/base.h"
#include "scheduler/spelling.h"

static trp_status expected(const char *what, const json_t *found, trp_error *error)
{
    char *text = must(json_dumps(found, JSON_ENCODE_ANY | JSON_COMPACT));
    trp__fail(error, TRP_INVALID_ARGUMENT, "expected %s, not %.80s", what, text);
    free(text);
    return TRP_INVALID_ARGUMENT;
}

/* Puts a step of the path before the error. */
static trp_status within(const char *step, trp_error *error)
{
    trp_error cause = *error;
    return trp__fail(error, TRP_INVALID_ARGUMENT, "%.80s: %s", step, cause.text);
}

static trp_status read_integer(field_descriptor *field, json_t *json, void *value, trp_error *error)
{
    char text[INTEGER_RANGE_BYTES] = "";
    if (json_is_integer(json))
        snprintf(text, sizeof text, "%lld", json_integer_value(json));
    if (trp__integer_parse(field, json_string_value(json) ?: text, value))
        return TRP_OK;
    return expected(trp__integer_range(field, text), json, error);
}

static trp_status read_real(bool single, json_t *json, void *value, trp_error *error)
{
    const char *word = json_string_value(json) ?: "";
    double number = json_number_value(json);
    if (strcmp(word, "NaN") == 0 || strcmp(word + (*word == '-'), "Infinity") == 0)
        number = strtod(word, nullptr);
    else if (!json_is_number(json) || (single && fabs(number) > FLT_MAX))
        return expected(single ? "a number that fits a float" : "a number", json, error);
    if (single)
        *(float *)value = (float)number;
    else
        *(double *)value = number;
    return TRP_OK;
}

static trp_status read_enum(field_descriptor *field, json_t *json, int *value, trp_error *error)
{
    if (!json_is_string(json))
        return read_integer(field, json, value, error);
    const ProtobufCEnumDescriptor *type = field->descriptor;
    const ProtobufCEnumValue *known =
        protobuf_c_enum_descriptor_get_value_by_name(type, json_string_value(json));
    if (!known)
        return trp__fail(error, TRP_INVALID_ARGUMENT, "%s has no value \"%.80s\"", type->name,
                         json_string_value(json));
    *value = known->value;
    return TRP_OK;
}

static trp_status read_bytes(json_t *json, ProtobufCBinaryData *bytes, trp_error *error)
{
    size_t length = json_string_length(json);
    *bytes = (ProtobufCBinaryData){.data = must(malloc(length + 1))};
    if (!json_is_string(json) ||
        sodium_base642bin(bytes->data, length, json_string_value(json), length, nullptr,
                          &bytes->len, nullptr, sodium_base64_VARIANT_ORIGINAL) != 0)
        return expected("base64", json, error);
    return TRP_OK;
}

static trp_status read_value(field_descriptor *field, json_t *json, void *value, trp_error *error)
{
    switch (field->type) {
    case PROTOBUF_C_TYPE_FLOAT:
    case PROTOBUF_C_TYPE_DOUBLE:
        return read_real(field->type == PROTOBUF_C_TYPE_FLOAT, json, value, error);
    case PROTOBUF_C_TYPE_BOOL:
        *(protobuf_c_boolean *)value = json_is_true(json);
        return json_is_boolean(json) ? TRP_OK : expected("true or false", json, error);
    case PROTOBUF_C_TYPE_ENUM:
        return read_enum(field, json, value, error);
    case PROTOBUF_C_TYPE_STRING:
        *(char **)value = must(strdup(json_string_value(json) ?: ""));
        return json_is_string(json) ? TRP_OK : expected("a string", json, error);
    case PROTOBUF_C_TYPE_BYTES:
        return read_bytes(json, value, error);
    case PROTOBUF_C_TYPE_MESSAGE:
        return message_from_json(field->descriptor, json, value, error);
    default:
        return read_integer(field, json, value, error);
    }
}

static trp_status read_list(field_descriptor *field, json_t *array, ProtobufCMessage *message,
                            trp_error *error)
{
    if (!json_is_array(array))
        return expected("a list", array, error);
    size_t length = json_array_size(array), *count = list_count(field, message);
    *(void **)field_member(field, message) = must(calloc(length + 1, field_value_size(field)));
    for (size_t i = 0; i < length; i++) {
        *count = i + 1;
        TRP_TRY(
            read_value(field, json_array_get(array, i), list_element(field, message, i), error));
    }
    return TRP_OK;
}

static trp_status read_map(field_descriptor *field, json_t *object, ProtobufCMessage *message,
                           trp_error *error)
{
    if (!json_is_object(object))
        return expected("an object", object, error);
    bool has_truths =
        ((message_descriptor *)field->descriptor)->fields[0].type == PROTOBUF_C_TYPE_BOOL;
    json_t *entries = json_array(), *value;
    const char *name;
    json_object_foreach(object, name, value) {
        json_t *truth = has_truths ? json_loads(name, JSON_DECODE_ANY, nullptr) : nullptr;
        json_array_append_new(
            entries, json_pack("{so sO}", "key", truth ?: json_string(name), "value", value));
    }
    trp_status status = read_list(field, entries, message, error);
    json_decref(entries);
    return status;
}

static trp_status read_field(field_descriptor *field, json_t *json, ProtobufCMessage *message,
                             trp_error *error)
{
    if (field_is_list(field))
        return (field_is_map(field) ? read_map : read_list)(field, json, message, error);
    if (field_is_in_oneof(field) && *field_flag(field, message))
        return trp__fail(error, TRP_INVALID_ARGUMENT, "it shares a oneof with %s",
                         field_numbered(message->descriptor, *field_flag(field, message))->name);
    field_mark_set(field, message);
    return read_value(field, json, field_member(field, message), error);
}

static trp_status refuse_field(message_descriptor *type, const char *name, trp_error *error)
{
    struct spelling spelling = {.typed = name};
    EACH_FIELD_OF(field, type)
        trp__spelling_consider(&spelling, field->name);
    if (spelling.nearest)
        trp__fail(error, TRP_INVALID_ARGUMENT, "unknown field; did you mean %s?", spelling.nearest);
    else
        trp__fail(error, TRP_INVALID_ARGUMENT, "unknown field");
    return within(name, error);
}

trp_status message_from_json(const ProtobufCMessageDescriptor *type, json_t *object,
                             ProtobufCMessage **message, trp_error *error)
{
    *message = must(malloc(type->sizeof_message));
    protobuf_c_message_init(type, *message);
    if (!json_is_object(object))
        return expected("an object", object, error);

    const char *name;
    json_t *value;
    json_object_foreach(object, name, value)
        if (!protobuf_c_message_descriptor_get_field_by_name(type, name))
            return refuse_field(type, name, error);
    EACH_FIELD_OF(field, type) {
        value = json_object_get(object, field->name);
        bool is_given = value && !json_is_null(value);
        if (is_given && read_field(field, value, *message, error) != TRP_OK)
            return within(field->name, error);
        if (!is_given && field->label == PROTOBUF_C_LABEL_REQUIRED)
            return trp__fail(error, TRP_INVALID_ARGUMENT, "%s is required", field->name);
    }
    return TRP_OK;
}
