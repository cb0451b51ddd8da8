#include "proto/owned.h"

#include <dlfcn.h>
#include <string.h>

#include "proto/memory.h"

union value {
    uint64_t number;
    char *text;
    void *message;
    ProtobufCBinaryData bytes;
};

/* Freeing */

/* A literal that was assigned to a field is in a loaded file, and stays valid: none is unloaded. */
static void free_unless_static(void *data)
{
    struct dl_find_object object;
    if (data && _dl_find_object(data, &object) != 0)
        free(data);
}

static void release_value(field_descriptor *field, void *value)
{
    if (field->type == PROTOBUF_C_TYPE_STRING) {
        char *text = *(char **)value;
        if (text != field->default_value)
            free_unless_static(text);
    } else if (field->type == PROTOBUF_C_TYPE_BYTES) {
        const ProtobufCBinaryData *bytes = value, *unset = field->default_value;
        if (!unset || bytes->data != unset->data)
            free_unless_static(bytes->data);
    } else if (field->type == PROTOBUF_C_TYPE_MESSAGE && *(void **)value) {
        trp__owned_release(field->descriptor, *(void **)value);
        free(*(void **)value);
    }
}

static inline void release_field(field_descriptor *field, void *message)
{
    if (field_is_list(field)) {
        for (size_t i = 0; !field_is_scalar(field) && i < *list_count(field, message); i++)
            release_value(field, list_element(field, message, i));
        free(*(void **)field_member(field, message));
    } else if (!field_is_scalar(field) &&
               (!field_is_in_oneof(field) || field_is_set(field, message))) {
        release_value(field, field_member(field, message));
    }
}

void trp__owned_release(message_descriptor *descriptor, void *message)
{
    EACH_FIELD_OF(field, descriptor_of(message, descriptor))
        release_field(field, message);
    ProtobufCMessage *base = message;
    if (!base->unknown_fields)
        return;
    for (unsigned i = 0; i < base->n_unknown_fields; i++)
        free(base->unknown_fields[i].data);
    free(base->unknown_fields);
}

void trp__owned_vacate(field_descriptor *field, void *message)
{
    if (field_is_in_oneof(field)) {
        uint32_t chosen = *field_flag(field, message);
        field = field_numbered(((ProtobufCMessage *)message)->descriptor, chosen);
        if (!field)
            return;
    }
    release_field(field, message);
    void *member = field_member(field, message);
    if (field_is_list(field)) {
        *(void **)member = nullptr;
        *list_count(field, message) = 0;
        return;
    }
    if (field->quantifier_offset)
        *field_flag(field, message) = 0;
    if (!field->default_value || field_is_in_oneof(field))
        memset(member, 0, field_value_size(field));
    else if (field->type == PROTOBUF_C_TYPE_STRING)
        *(const void **)member = field->default_value;
    else
        memcpy(member, field->default_value, field_value_size(field));
}

/* Allocating */

static size_t room_for(size_t count)
{
    return count <= 1 ? count : (size_t)2 << (63 - __builtin_clzll(count - 1));
}

static void *grow(void *array, size_t count, size_t new_count, size_t element_size)
{
    return new_count <= room_for(count)
               ? array
               : or_abort(reallocarray(array, room_for(new_count), element_size));
}

void *trp__owned_extend(field_descriptor *field, void *message, size_t count)
{
    void **list = field_member(field, message);
    size_t old_count = *list_count(field, message);
    *list = grow(*list, old_count, old_count + count, field_value_size(field));
    *list_count(field, message) += count;
    return list_element(field, message, old_count);
}

void *trp__owned_new(message_descriptor *descriptor)
{
    void *message = or_abort(malloc(descriptor->sizeof_message));
    descriptor->message_init(message);
    return message;
}

ProtobufCBinaryData trp__owned_bytes(const uint8_t *data, size_t size)
{
    return (ProtobufCBinaryData){size, size ? memcpy(or_abort(malloc(size)), data, size) : nullptr};
}

void trp__owned_keep_unknown(ProtobufCMessage *message, ProtobufCMessageUnknownField unknown)
{
    size_t count = message->n_unknown_fields++;
    message->unknown_fields = grow(message->unknown_fields, count, count + 1, sizeof unknown);
    unknown.data = trp__owned_bytes(unknown.data, unknown.len).data;
    message->unknown_fields[count] = unknown;
}

/* Copying */

static void *copy_message(message_descriptor *descriptor, const ProtobufCMessage *from);

static void copy_value(field_descriptor *field, void *copy, const void *value)
{
    const ProtobufCBinaryData *bytes = value;
    if (field->type == PROTOBUF_C_TYPE_STRING)
        *(char **)copy = or_abort(strdup(*(char *const *)value ?: ""));
    else if (field->type == PROTOBUF_C_TYPE_BYTES)
        *(ProtobufCBinaryData *)copy = trp__owned_bytes(bytes->data, bytes->len);
    else if (field->type == PROTOBUF_C_TYPE_MESSAGE)
        *(void **)copy = copy_message(field->descriptor, *(void *const *)value);
    else
        memcpy(copy, value, field_value_size(field));
}

static void copy_field(field_descriptor *field, void *copy, const void *from)
{
    if (field_is_list(field)) {
        size_t count = *list_count(field, from);
        if (count)
            trp__owned_extend(field, copy, count);
        for (size_t i = 0; i < count; i++)
            copy_value(field, list_element(field, copy, i), list_element(field, from, i));
    } else if (field_is_set(field, from)) {
        copy_value(field, field_member(field, copy), field_member(field, from));
        field_mark_set(field, copy);
    }
}

static void *copy_message(message_descriptor *descriptor, const ProtobufCMessage *from)
{
    void *copy = trp__owned_new(descriptor);
    if (!from)
        return copy;
    EACH_FIELD_OF(field, descriptor_of(from, descriptor))
        copy_field(field, copy, from);
    for (unsigned i = 0; i < from->n_unknown_fields; i++)
        trp__owned_keep_unknown(copy, from->unknown_fields[i]);
    return copy;
}

void trp__owned_adopt_value(field_descriptor *field, void *value)
{
    union value borrowed;
    memcpy(&borrowed, value, field_value_size(field));
    copy_value(field, value, &borrowed);
}

void trp__owned_adopt_list(field_descriptor *field, void *message)
{
    void **list = field_member(field, message);
    const char *borrowed = *list;
    size_t count = *list_count(field, message), size = field_value_size(field);
    *list = grow(nullptr, 0, count, size);
    for (size_t i = 0; i < count; i++)
        copy_value(field, list_element(field, message, i), borrowed + i * size);
}

/* The generated functions. Each copies its argument before it frees or moves anything, since the
 * argument may be part of what it replaces. */

static field_descriptor *field_of(struct trp__field of)
{
    return &descriptor_of(of.message, of.descriptor)->fields[of.index];
}

/* A zeroed message gets its descriptor with its first change. */
static field_descriptor *field_to_change(struct trp__field of)
{
    ((ProtobufCMessage *)of.message)->descriptor = descriptor_of(of.message, of.descriptor);
    return field_of(of);
}

void trp__owned_clone(const ProtobufCMessageDescriptor *descriptor, void *message, const void *from)
{
    void *copy = copy_message(descriptor, from);
    trp__owned_release(descriptor, message);
    memcpy(message, copy, descriptor->sizeof_message);
    free(copy);
}

void trp__owned_unset(struct trp__field of)
{
    trp__owned_vacate(field_to_change(of), of.message);
}

void *trp__owned_set(struct trp__field of, const void *value)
{
    field_descriptor *field = field_to_change(of);
    union value copy;
    copy_value(field, &copy, value);
    trp__owned_vacate(field, of.message);
    field_mark_set(field, of.message);
    return memcpy(field_member(field, of.message), &copy, field_value_size(field));
}

void *trp__owned_append(struct trp__field of, const void *value)
{
    field_descriptor *field = field_to_change(of);
    union value copy;
    copy_value(field, &copy, value);
    return memcpy(trp__owned_extend(field, of.message, 1), &copy, field_value_size(field));
}

bool trp__owned_replace(struct trp__field of, size_t index, const void *value)
{
    field_descriptor *field = field_to_change(of);
    if (index >= *list_count(field, of.message))
        return false;
    union value copy;
    copy_value(field, &copy, value);
    void *element = list_element(field, of.message, index);
    release_value(field, element);
    memcpy(element, &copy, field_value_size(field));
    return true;
}

bool trp__owned_remove(struct trp__field of, size_t index)
{
    field_descriptor *field = field_to_change(of);
    size_t *count = list_count(field, of.message), size = field_value_size(field);
    if (index >= *count)
        return false;
    char *element = list_element(field, of.message, index);
    release_value(field, element);
    memmove(element, element + size, (--*count - index) * size);
    return true;
}

/* Maps. One that was cloned or decoded may repeat a key, and then the last entry counts. */

static bool have_same_key(field_descriptor *map, const void *entry, const void *other)
{
    field_descriptor *key = ((message_descriptor *)map->descriptor)->fields;
    const void *a = field_member(key, entry), *b = field_member(key, other);
    if (key->type == PROTOBUF_C_TYPE_STRING)
        return strcmp(*(char *const *)a ?: "", *(char *const *)b ?: "") == 0;
    return memcmp(a, b, field_value_size(key)) == 0;
}

static void *entry_at(struct trp__field of, size_t index)
{
    return *(void **)list_element(field_of(of), of.message, index);
}

/* The last entry before `end` with the same key, or SIZE_MAX. */
static size_t search(struct trp__field of, const void *entry, size_t end)
{
    while (end-- > 0)
        if (have_same_key(field_of(of), entry_at(of, end), entry))
            break;
    return end;
}

static size_t index_of(struct trp__field of, const void *entry)
{
    return search(of, entry, *list_count(field_of(of), of.message));
}

void *trp__owned_find(struct trp__field of, const void *entry)
{
    size_t index = index_of(of, entry);
    return index == SIZE_MAX ? nullptr : entry_at(of, index);
}

void *trp__owned_put(struct trp__field of, const void *entry)
{
    size_t index = index_of(of, entry);
    return trp__owned_replace(of, index, &entry) ? entry_at(of, index)
                                                 : *(void **)trp__owned_append(of, &entry);
}

bool trp__owned_erase(struct trp__field of, const void *entry)
{
    size_t index = index_of(of, entry);
    bool found = index != SIZE_MAX;
    while (index != SIZE_MAX) {
        /* The key may belong to the entry that goes, so the next search uses the next entry's. */
        size_t earlier = search(of, entry_at(of, index), index);
        trp__owned_remove(of, index);
        index = earlier;
    }
    return found;
}
