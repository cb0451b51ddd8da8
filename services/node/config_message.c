#include "services/node/config_message.h"

#include <string.h>

#include "scheduler/base.h"
#include "services/node/config_keys.h"

static ProtobufCMessage *new_message(const struct lineage *lineage)
{
    ProtobufCMessage *message = must(malloc(lineage->type->sizeof_message));
    protobuf_c_message_init(lineage->type, message);
    EACH_FIELD_OF(field, lineage->type)
        if (field->type == PROTOBUF_C_TYPE_MESSAGE && !field_is_list(field) &&
            !field_is_in_oneof(field) && !lineage_has(lineage, field->descriptor))
            *(ProtobufCMessage **)field_member(field, message) =
                new_message(&(struct lineage){field->descriptor, lineage});
    return message;
}

ProtobufCMessage *trp__config_new_message(const ProtobufCMessageDescriptor *type)
{
    return new_message(&(struct lineage){type, nullptr});
}

static ProtobufCMessage *message_at(field_descriptor *field, ProtobufCMessage **place)
{
    return *place ?: (*place = trp__config_new_message(field->descriptor));
}

static trp_status read_value(const struct config_node *node, field_descriptor *field, void *value,
                             trp_error *error)
{
    if (field->type != PROTOBUF_C_TYPE_MESSAGE)
        return trp__config_read_scalar(node, field, value, error);
    return trp__config_fill(node, &(ProtobufCMessage *){message_at(field, value)}, 1, error);
}

static trp_status read_field(const struct config_node *node, field_descriptor *field,
                             ProtobufCMessage *message, trp_error *error);

static trp_status read_entry(const struct config_node *node, ProtobufCMessage *entry,
                             trp_error *error)
{
    struct config_node key = trp__config_stand_in(node->parent, node->key);
    key.kind = CONFIG_TEXT;
    key.text = (char *)node->key;
    key.file = node->file;
    key.line = node->line;
    TRP_TRY(read_field(&key, &entry->descriptor->fields[0], entry, error));
    return read_field(node, &entry->descriptor->fields[1], entry, error);
}

static trp_status read_repeated(const struct config_node *node, field_descriptor *field,
                                ProtobufCMessage *message, trp_error *error)
{
    bool entries = node->kind == CONFIG_MAP && field_is_map(field);
    if (!entries && node->kind != CONFIG_LIST && node->kind != CONFIG_EMPTY)
        return trp__config_expected(&(struct config_slot){.node = node, .error = error},
                                    field_is_map(field) ? "keys and values" : "a list");
    if (!node->first)
        return TRP_OK;
    size_t size = field_value_size(field);
    char *item = *(char **)field_member(field, message) = must(calloc(node->child_count, size));
    *list_count(field, message) = node->child_count;
    for (const struct config_node *each = node->first; each; each = each->next, item += size)
        TRP_TRY(entries ? read_entry(each, message_at(field, (void *)item), error)
                        : read_value(each, field, item, error));
    return TRP_OK;
}

static trp_status read_field(const struct config_node *node, field_descriptor *field,
                             ProtobufCMessage *message, trp_error *error)
{
    if (field_is_list(field))
        return read_repeated(node, field, message, error);
    void *value = field_member(field, message);
    if (field_is_in_oneof(field)) {
        uint32_t chosen = *field_flag(field, message);
        if (chosen)
            return trp__config_fault(node, error, "cannot be given together with %s",
                                     field_numbered(message->descriptor, chosen)->name);
        memset(value, 0, field_value_size(field));
    }
    field_mark_set(field, message);
    return read_value(node, field, value, error);
}

static trp_status read_fields(const struct config_node *map, ProtobufCMessage *message,
                              trp_error *error)
{
    EACH_FIELD_OF(field, message->descriptor) {
        const struct config_node *node = trp__config_find(map, field->name);
        if (node)
            TRP_TRY(read_field(node, field, message, error));
        else if (field->label == PROTOBUF_C_LABEL_REQUIRED)
            return trp__config_missing(map, field->name, error);
    }
    return TRP_OK;
}

static trp_status check_keys(const struct config_node *map, ProtobufCMessage *const *messages,
                             size_t count, trp_error *error)
{
    size_t total = 0;
    for (size_t i = 0; i < count; i++)
        total += messages[i]->descriptor->n_fields;
    struct config_key *keys = must(calloc(total + 1, sizeof *keys)), *key = keys;
    for (size_t i = 0; i < count; i++)
        EACH_FIELD_OF(field, messages[i]->descriptor)
            key++->name = field->name;
    trp_status status = trp__config_check_keys(map, keys, error);
    free(keys);
    return status;
}

trp_status trp__config_fill(const struct config_node *map, ProtobufCMessage *const *messages,
                            size_t count, trp_error *error)
{
    TRP_TRY(check_keys(map, messages, count, error));
    for (size_t i = 0; i < count; i++)
        TRP_TRY(read_fields(map, messages[i], error));
    return TRP_OK;
}
