#include "proto/scan.h"

#include <string.h>
#include <unistr.h>

#include "proto/fields.h"
#include "proto/wire.h"

/* A message that is being scanned. */
struct level {
    struct arena *arena;
    const ProtobufCMessageDescriptor *descriptor;
    int depth;
    bool *seen; /* By field, once a single nested message has been met. */
};

static bool scan_message(struct level *level, struct span bytes);

static bool scan_packed(const ProtobufCFieldDescriptor *field, struct span bytes)
{
    ProtobufCWireType wire_type = field_wire_type(field);
    uint64_t ignored;
    while (bytes.at < bytes.end)
        if (!read_value(&bytes, wire_type, &ignored))
            return false;
    return true;
}

static bool scan_string(struct span text)
{
    return !memchr(text.at, '\0', span_size(text)) && !u8_check(text.at, span_size(text));
}

/* No encoder sends a single nested message in parts, and protobuf-c would take quadratic time to
 * merge them. */
static bool is_first_sight(struct level *level, const ProtobufCFieldDescriptor *field)
{
    if (!level->seen) {
        level->seen = arena_allocate(level->arena, level->descriptor->n_fields);
        if (!level->seen)
            return false;
        memset(level->seen, false, level->descriptor->n_fields);
    }
    bool *seen = &level->seen[field - level->descriptor->fields];
    bool first = !*seen;
    *seen = true;
    return first;
}

static bool scan_nested(struct level *level, const ProtobufCFieldDescriptor *field,
                        struct span bytes)
{
    if (level->depth == SCAN_MAX_DEPTH)
        return false;
    if (field->label != PROTOBUF_C_LABEL_REPEATED && !is_first_sight(level, field))
        return false;
    struct level inner = {
        .arena = level->arena, .descriptor = field->descriptor, .depth = level->depth + 1};
    return scan_message(&inner, bytes);
}

static bool scan_contents(struct level *level, const ProtobufCFieldDescriptor *field,
                          struct span contents)
{
    switch (field->type) {
    case PROTOBUF_C_TYPE_BYTES:
        return true;
    case PROTOBUF_C_TYPE_STRING:
        return scan_string(contents);
    case PROTOBUF_C_TYPE_MESSAGE:
        return scan_nested(level, field, contents);
    default:
        return field->label == PROTOBUF_C_LABEL_REPEATED && scan_packed(field, contents);
    }
}

static bool scan_field(struct level *level, struct span *bytes)
{
    struct wire_field read;
    if (!read_field(bytes, &read))
        return false;
    field_descriptor *field = field_numbered(level->descriptor, read.number);
    if (!field)
        return true;
    if (read.type != PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED)
        return read.type == field_wire_type(field);
    return scan_contents(level, field, field_contents(&read, *bytes));
}

static bool scan_message(struct level *level, struct span bytes)
{
    while (bytes.at < bytes.end)
        if (!scan_field(level, &bytes))
            return false;
    return true;
}

bool trp__scan(struct arena *arena, const ProtobufCMessageDescriptor *descriptor,
               const uint8_t *bytes, size_t size)
{
    struct level outermost = {.arena = arena, .descriptor = descriptor, .depth = 1};
    return size == 0 || scan_message(&outermost, (struct span){bytes, bytes + size});
}
