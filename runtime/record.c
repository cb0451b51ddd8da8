#include "runtime/record.h"

static bool read_member(struct span *fields, struct record *record)
{
    struct wire_field field;
    if (!read_field(fields, &field))
        return false;
    switch (field.number << 3 | field.type) {
    case RECORD_TYPE << 3 | PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED:
        record->type = field_contents(&field, *fields);
        return true;
    case RECORD_DEPTH << 3 | PROTOBUF_C_WIRE_TYPE_VARINT:
        record->depth = field.value;
        return field.value <= UINT32_MAX;
    case RECORD_COMPONENT << 3 | PROTOBUF_C_WIRE_TYPE_VARINT:
        record->component = field.value;
        return true;
    case RECORD_ID << 3 | PROTOBUF_C_WIRE_TYPE_64BIT:
        record->id = field.value;
        return true;
    case RECORD_STATE << 3 | PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED:
        record->state = field_contents(&field, *fields);
        return true;
    case RECORD_ASIDE << 3 | PROTOBUF_C_WIRE_TYPE_VARINT:
        record->aside = field.value;
        return true;
    case RECORD_NAME << 3 | PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED:
        record->name = field_contents(&field, *fields);
        return true;
    case RECORD_SCHEMA << 3 | PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED:
        record->schema = field_contents(&field, *fields);
        return true;
    case RECORD_SCHEMA_NUMBER << 3 | PROTOBUF_C_WIRE_TYPE_VARINT:
        record->schema_number = field.value;
        return true;
    default:
        return false;
    }
}

bool trp__record_read(struct span *entities, struct record *record)
{
    struct wire_field field;
    if (!read_field(entities, &field) || field.number != TREE_ENTITIES ||
        field.type != PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED)
        return false;
    *record = (struct record){};
    for (struct span fields = field_contents(&field, *entities); span_size(fields);)
        if (!read_member(&fields, record))
            return false;
    return span_size(record->type);
}

size_t trp__record_begin(struct output *output, const struct record *record)
{
    size_t contents = write_begin(output, TREE_ENTITIES);
    write_bytes(output, RECORD_TYPE, record->type.at, span_size(record->type));
    if (record->depth)
        write_number(output, RECORD_DEPTH, PROTOBUF_C_WIRE_TYPE_VARINT, record->depth);
    if (record->component)
        write_number(output, RECORD_COMPONENT, PROTOBUF_C_WIRE_TYPE_VARINT, true);
    if (record->id)
        write_number(output, RECORD_ID, PROTOBUF_C_WIRE_TYPE_64BIT, record->id);
    if (span_size(record->state))
        write_bytes(output, RECORD_STATE, record->state.at, span_size(record->state));
    return contents;
}

void trp__record_end(struct output *output, const struct record *record, size_t contents)
{
    if (record->aside)
        write_number(output, RECORD_ASIDE, PROTOBUF_C_WIRE_TYPE_VARINT, true);
    if (span_size(record->name))
        write_bytes(output, RECORD_NAME, record->name.at, span_size(record->name));
    if (span_size(record->schema))
        write_bytes(output, RECORD_SCHEMA, record->schema.at, span_size(record->schema));
    if (record->schema_number)
        write_number(output, RECORD_SCHEMA_NUMBER, PROTOBUF_C_WIRE_TYPE_VARINT,
                     record->schema_number);
    write_end(output, contents);
}

static void add_schema(struct schema_list *schemas, struct span schema)
{
    schemas->all = array_make_room(schemas->all, schemas->count, sizeof schema);
    schemas->all[schemas->count++] = schema;
}

void trp__record_share_schema(struct schema_list *schemas, struct record *record)
{
    if (!span_size(record->schema))
        return;
    for (size_t i = schemas->count; i--;) {
        if (span_equal(schemas->all[i], record->schema)) {
            record->schema = (struct span){};
            record->schema_number = i + 1;
            return;
        }
    }
    add_schema(schemas, record->schema);
}

bool trp__record_resolve_schema(struct schema_list *schemas, struct record *record)
{
    if (record->schema_number > schemas->count)
        return false;
    if (record->schema_number)
        record->schema = schemas->all[record->schema_number - 1];
    else if (span_size(record->schema))
        add_schema(schemas, record->schema);
    record->schema_number = 0;
    return true;
}

const struct kind *trp__record_kind(const struct registry *registry, const struct record *record)
{
    const char *name = (const char *)record->type.at;
    size_t length = span_size(record->type);
    const struct kind *kind = table_get(&registry->kinds, trp__key_of_bytes(name, length));
    return kind && strlen(kind->type->name) == length && memcmp(kind->type->name, name, length) == 0
               ? kind
               : nullptr;
}

struct aside {
    struct tie tie;
    struct output records;
};

static void free_aside(struct runtime *, struct tie *tie)
{
    struct aside *aside = container_of(tie, struct aside, tie);
    free(aside->records.data);
    free(aside);
}

static struct aside *aside_of(const struct entity *holder)
{
    struct tie *tie = tie_of_kind(holder->ties, free_aside);
    return tie ? container_of(tie, struct aside, tie) : nullptr;
}

void trp__record_set_aside(struct entity *holder, const struct record *record)
{
    struct aside *aside = aside_of(holder);
    if (!aside) {
        aside = must(calloc(1, sizeof *aside));
        tie_to(holder, &aside->tie, free_aside);
    }
    trp__record_end(&aside->records, record, trp__record_begin(&aside->records, record));
}

struct span trp__records_aside(const struct entity *holder)
{
    const struct aside *aside = aside_of(holder);
    return aside ? output_get_span(&aside->records) : (struct span){};
}

void trp__records_forget(struct entity *holder)
{
    struct aside *aside = aside_of(holder);
    if (aside) {
        tie_undo(&aside->tie);
        free_aside(nullptr, &aside->tie);
    }
}
