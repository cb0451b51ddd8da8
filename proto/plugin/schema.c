#include "schema.h"

#include <string.h>

#include <troupe/message.h>

#include "exchange.h"
#include "names.h"
#include "pool.h"

#define REFUSE(message, format, ...)                              \
    trp__refuse("%s: message %s: " format, (message)->file->name, \
                (message)->full_name __VA_OPT__(, ) __VA_ARGS__)

static bool equal(const char *a, const char *b)
{
    return strcmp(a, b) == 0;
}

static const char *qualify(const char *scope, const char *name)
{
    return *scope ? trp__format("%s.%s", scope, name) : name;
}

/* Files */

static bool has_file(const struct schema *schema, const char *name)
{
    for (size_t i = 0; i < schema->file_count; i++)
        if (equal(schema->files[i]->name, name))
            return true;
    return false;
}

static void add_file(struct schema *schema, const Protoc__Request *request, const char *name)
{
    if (equal(name, "troupe/options.proto") || has_file(schema, name))
        return;
    for (size_t i = 0; i < request->n_files; i++) {
        const Protoc__File *file = request->files[i];
        if (!equal(file->name, name))
            continue;
        for (size_t j = 0; j < file->n_imports; j++) {
            if (equal(file->imports[j], "protobuf-c/protobuf-c.proto"))
                trp__refuse("%s: protobuf-c's own options are not supported", name);
            add_file(schema, request, file->imports[j]);
        }
        schema->files[schema->file_count++] = file;
    }
}

/* Messages */

static void add_message(struct schema *schema, const Protoc__File *file, const char *scope,
                        const Protoc__Message *source)
{
    struct message **last = &schema->messages;
    while (*last)
        last = &(*last)->next;

    const char *full_name = qualify(scope, source->name);
    *last = trp__allocate(sizeof **last);
    **last = (struct message){
        .file = file,
        .source = source,
        .full_name = full_name,
        .struct_name = trp__struct_name(full_name),
        .option = source->options ? source->options->troupe : nullptr,
        .is_map_entry = source->options && source->options->map_entry,
    };
    schema->message_count++;
    for (size_t i = 0; i < source->n_nested; i++)
        add_message(schema, file, full_name, source->nested[i]);
}

static const struct message *find_message(const struct schema *schema, const char *full_name)
{
    EACH_MESSAGE(message, schema)
        if (equal(message->full_name, full_name))
            return message;
    return nullptr;
}

/* Whether `full_name` is a message, or a package that holds one. */
static bool is_scope(const struct schema *schema, const char *full_name)
{
    size_t length = strlen(full_name);
    EACH_MESSAGE(message, schema)
        if (strncmp(message->full_name, full_name, length) == 0 &&
            (message->full_name[length] == '\0' || message->full_name[length] == '.'))
            return true;
    return false;
}

/* protobuf's rule: a name belongs to the innermost scope that has its first word. */
static const struct message *resolve(const struct schema *schema, const char *scope,
                                     const char *name)
{
    if (*name == '.')
        return find_message(schema, name + 1);
    const char *first_word = trp__format("%.*s", (int)strcspn(name, "."), name);
    while (*scope && !is_scope(schema, qualify(scope, first_word))) {
        const char *dot = strrchr(scope, '.');
        scope = dot ? trp__format("%.*s", (int)(dot - scope), scope) : "";
    }
    return find_message(schema, qualify(scope, name));
}

/* Fields */

static enum kind kind_of(const Protoc__Field *field)
{
    switch (field->type) {
    case PROTOC__FIELD__TYPE__STRING:
        return STRING;
    case PROTOC__FIELD__TYPE__BYTES:
        return BYTES;
    case PROTOC__FIELD__TYPE__MESSAGE:
        return MESSAGE;
    default:
        return SCALAR;
    }
}

static enum presence presence_of(const Protoc__File *file, const Protoc__Field *field)
{
    if (field->label == PROTOC__FIELD__LABEL__REPEATED)
        return COUNTED;
    if (field->has_oneof_index)
        return CHOSEN;
    if (kind_of(field) == MESSAGE)
        return POINTED;
    if (field->label == PROTOC__FIELD__LABEL__REQUIRED || equal(file->syntax, "proto3"))
        return ALWAYS;
    return kind_of(field) == STRING ? POINTED : FLAGGED;
}

static const char *presence_member(const struct message *message, const struct field *field)
{
    switch (field->presence) {
    case FLAGGED:
        return trp__format("has_%s", field->member);
    case COUNTED:
        return trp__format("n_%s", field->member);
    case CHOSEN:
        return trp__format(
            "%s_case", trp__oneof_name(message->source->oneofs[field->source->oneof_index]->name));
    default:
        return nullptr;
    }
}

static struct field read_field(const struct schema *schema, const struct message *message,
                               const Protoc__Field *source)
{
    if (source->type == PROTOC__FIELD__TYPE__GROUP)
        REFUSE(message, "field %s: protobuf-c has no groups; use a message", source->name);
    if (source->proto3_optional)
        REFUSE(message, "field %s: protobuf-c has no proto3 optional; use a oneof of one field",
               source->name);

    struct field field = {
        .source = source,
        .kind = kind_of(source),
        .presence = presence_of(message->file, source),
        .member = trp__member_name(source->name),
    };
    field.presence_member = presence_member(message, &field);
    if (field.kind == MESSAGE)
        field.message = resolve(schema, message->full_name, source->type_name);
    if (field.kind == MESSAGE && !field.message)
        REFUSE(message, "field %s: %s has no C code", source->name, source->type_name + 1);
    return field;
}

static void read_fields(const struct schema *schema, struct message *message)
{
    message->field_count = message->source->n_fields;
    message->fields = trp__allocate(message->field_count * sizeof *message->fields);
    for (size_t i = 0; i < message->field_count; i++)
        message->fields[i] = read_field(schema, message, message->source->fields[i]);
}

/* Options */

static void check_opcode(const struct schema *schema, const struct message *message)
{
    uint32_t opcode = message->option->opcode;
    uint32_t lowest = equal(message->file->package, "troupe") ? 1 : TRP_FIRST_USER_OPCODE;
    if (!message->option->has_opcode)
        REFUSE(message, "(troupe.message) has no opcode");
    if (opcode < lowest || opcode > UINT16_MAX)
        REFUSE(message, "opcode %u is outside %u..%u", opcode, lowest, UINT16_MAX);
    for (const struct message *other = schema->messages; other != message; other = other->next)
        if (other->option && other->option->opcode == opcode)
            REFUSE(message, "opcode %u is already taken by %s in %s", opcode, other->full_name,
                   other->file->name);
}

static const struct message *find_reply(const struct schema *schema, const struct message *message)
{
    const char *name = message->option->reply;
    if (!name)
        return nullptr;
    const struct message *reply = resolve(schema, message->full_name, name);
    if (!reply)
        REFUSE(message, "reply \"%s\" is not a known message", name);
    if (!reply->option)
        REFUSE(message, "reply %s has no opcode", reply->full_name);
    return reply;
}

struct schema trp__read_schema(const Protoc__Request *request)
{
    struct schema schema = {
        .name = request->parameter,
        .files = trp__allocate(request->n_files * sizeof(Protoc__File *)),
    };
    if (!*schema.name)
        trp__refuse("name the output, as in --troupe_out=NAME:DIRECTORY");

    for (size_t i = 0; i < request->n_file_to_generate; i++)
        add_file(&schema, request, request->file_to_generate[i]);
    for (size_t i = 0; i < schema.file_count; i++) {
        const Protoc__File *file = schema.files[i];
        for (size_t j = 0; j < file->n_messages; j++)
            add_message(&schema, file, file->package, file->messages[j]);
    }
    EACH_MESSAGE(message, &schema) {
        read_fields(&schema, message);
        if (message->option) {
            check_opcode(&schema, message);
            message->reply = find_reply(&schema, message);
        }
    }
    return schema;
}
