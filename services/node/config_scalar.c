/* Reads one YAML scalar as a protobuf value. */
#include <float.h>
#include <locale.h>
#include <math.h>
#include <string.h>

#include "proto/integer.h"
#include "scheduler/base.h"
#include "services/node/config_keys.h"
#include "services/node/config_message.h"

static trp_status read_integer(const struct config_slot *slot, field_descriptor *field)
{
    char wanted[INTEGER_RANGE_BYTES];
    if (slot->node->text && trp__integer_parse(field, slot->node->text, slot->field))
        return TRP_OK;
    return trp__config_expected(slot, trp__integer_range(field, wanted));
}

static trp_status read_real(const struct config_slot *slot, bool single)
{
    const char *text = slot->node->text ?: "";
    char *end;
    /* The program's own locale may have a decimal comma. */
    locale_t plain = must(newlocale(LC_ALL_MASK, "C", nullptr));
    double number = strtod_l(text, &end, plain);
    freelocale(plain);
    if (end == text || *end || !(fabs(number) <= (single ? FLT_MAX : DBL_MAX)))
        return trp__config_expected(slot,
                                    single ? "a number that fits a float" : "a finite number");
    if (single)
        *(float *)slot->field = (float)number;
    else
        *(double *)slot->field = number;
    return TRP_OK;
}

static trp_status read_choice(struct config_slot slot, const struct config_choice *choices)
{
    slot.key = &(struct config_key){.choices = choices};
    return trp__config_choice.read(&slot);
}

static trp_status read_enum(const struct config_slot *slot, const ProtobufCEnumDescriptor *type)
{
    struct config_choice *choices = must(calloc(type->n_value_names + 1, sizeof *choices));
    for (unsigned i = 0; i < type->n_value_names; i++) {
        const ProtobufCEnumValueIndex *named = &type->values_by_name[i];
        choices[i] = (struct config_choice){named->name, type->values[named->index].value};
    }
    trp_status status = read_choice(*slot, choices);
    free(choices);
    return status;
}

static trp_status read_text(const struct config_slot *slot, bool as_bytes)
{
    if (!slot->node->text)
        return trp__config_expected(slot, "text");
    char *text = must(strdup(slot->node->text));
    if (as_bytes)
        *(ProtobufCBinaryData *)slot->field = (ProtobufCBinaryData){strlen(text), (uint8_t *)text};
    else
        *(char **)slot->field = text;
    return TRP_OK;
}

trp_status trp__config_read_scalar(const struct config_node *node,
                                   const ProtobufCFieldDescriptor *field, void *value,
                                   trp_error *error)
{
    static const struct config_choice booleans[] = {{"true", 1}, {"false", 0}, {}};
    struct config_slot slot = {.node = node, .field = value, .error = error};
    switch (field->type) {
    case PROTOBUF_C_TYPE_FLOAT:
    case PROTOBUF_C_TYPE_DOUBLE:
        return read_real(&slot, field->type == PROTOBUF_C_TYPE_FLOAT);
    case PROTOBUF_C_TYPE_BOOL:
        return read_choice(slot, booleans);
    case PROTOBUF_C_TYPE_ENUM:
        return read_enum(&slot, field->descriptor);
    case PROTOBUF_C_TYPE_STRING:
    case PROTOBUF_C_TYPE_BYTES:
        return read_text(&slot, field->type == PROTOBUF_C_TYPE_BYTES);
    default:
        return read_integer(&slot, field);
    }
}
