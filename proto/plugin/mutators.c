/* Writes the typed functions that include/troupe/owned.h lists. */
#include "emit.h"
#include "names.h"
#include "pool.h"

/* What the functions of one field have in common. */
struct site {
    FILE *out;
    const struct message *message;
    const char *name;
    const char *handle; /* A struct trp__field. */
};

/* protobuf-c sorts a descriptor's fields by number. */
static size_t descriptor_index(const struct message *message, const struct field *field)
{
    size_t index = 0;
    EACH_FIELD(other, message)
        index += other->source->number < field->source->number;
    return index;
}

static const char *parameter(const struct message *message, const struct field *field,
                             const char *name)
{
    if (field->kind == STRING)
        return trp__format(", const char *%s", name);
    if (field->kind == MESSAGE)
        return trp__format(", const %s *%s", field->message->struct_name, name);
    return trp__format(", __typeof__(%s((%s *)0)->%s) %s", field->presence == COUNTED ? "*" : "",
                       message->struct_name, field->member, name);
}

static void emit_function(const struct site *site, const char *result, const char *verb,
                          const char *parameters, const char *statement)
{
    const char *type = site->message->struct_name;
    fprintf(site->out, "static inline %s %s__%s_%s(%s *m%s)\n{\n    %s;\n}\n", result, type, verb,
            site->name, type, parameters, statement);
}

/* Returns the copy if it is a message. */
static void emit_store(const struct site *site, const struct field *field, const char *verb)
{
    const char *value = parameter(site->message, field, "value");
    const char *call = trp__format("trp__owned_%s(%s, &value)", verb, site->handle);
    if (field->kind == MESSAGE)
        emit_function(site, trp__format("%s *", field->message->struct_name), verb, value,
                      trp__format("return *(void **)%s", call));
    else
        emit_function(site, "void", verb, value, call);
}

static void emit_list(const struct site *site, const struct field *field)
{
    emit_store(site, field, "append");
    emit_function(site, "bool", "set",
                  trp__format(", size_t index%s", parameter(site->message, field, "value")),
                  trp__format("return trp__owned_replace(%s, index, &value)", site->handle));
    emit_function(site, "bool", "remove", ", size_t index",
                  trp__format("return trp__owned_remove(%s, index)", site->handle));
}

/* Sets an entry's key or value from the parameter of that name. */
static const char *initialiser(const struct field *field)
{
    const char *name = field->member;
    if (field->kind == MESSAGE)
        return trp__format(".%s = (void *)%s__or_blank(%s)", name, field->message->struct_name,
                           name);
    if (field->kind == STRING)
        return trp__format(".%s = (char *)(%s ? %s : \"\")", name, name, name);
    if (field->presence == FLAGGED)
        return trp__format(".has_%s = 1, .%s = %s", name, name, name);
    return trp__format(".%s = %s", name, name);
}

static void emit_map(const struct site *site, const struct message *entry)
{
    const struct field *key = &entry->fields[0], *value = &entry->fields[1];
    const char *by_key = parameter(entry, key, "key");
    const char *arguments =
        trp__format("%s, &(%s){%s", site->handle, entry->struct_name, initialiser(key));
    const char *both = trp__format("%s%s", by_key, parameter(entry, value, "value"));
    const char *put = trp__format("trp__owned_put(%s, %s})", arguments, initialiser(value));

    if (value->kind == MESSAGE)
        emit_function(site, trp__format("%s *", value->message->struct_name), "set", both,
                      trp__format("return ((%s *)%s)->value", entry->struct_name, put));
    else
        emit_function(site, "void", "set", both, put);
    emit_function(site, "bool", "remove", by_key,
                  trp__format("return trp__owned_erase(%s})", arguments));
    /* This one only reads, so it serves for a request too. */
    const char *type = site->message->struct_name;
    fprintf(site->out, "static inline %s *%s__find_%s(const %s *m%s)\n", entry->struct_name, type,
            site->name, type, by_key);
    fprintf(site->out, "{\n    return trp__owned_find(%s});\n}\n", arguments);
}

static bool is_first_of_its_oneof(const struct message *message, const struct field *field)
{
    for (const struct field *other = message->fields; other != field; other++)
        if (other->presence == CHOSEN && other->source->oneof_index == field->source->oneof_index)
            return false;
    return true;
}

static void emit_field(FILE *out, const struct message *message, const struct field *field)
{
    struct site site = {
        .out = out,
        .message = message,
        .name = field->member,
        .handle =
            trp__format("(struct trp__field){(void *)m, &%s, %zu}",
                        trp__descriptor_name(message->full_name), descriptor_index(message, field)),
    };
    if (field->presence != COUNTED)
        emit_store(&site, field, "set");
    else if (field->kind == MESSAGE && field->message->is_map_entry)
        emit_map(&site, field->message);
    else
        emit_list(&site, field);

    if (field->presence == CHOSEN) {
        if (!is_first_of_its_oneof(message, field))
            return;
        site.name = trp__oneof_name(message->source->oneofs[field->source->oneof_index]->name);
    }
    emit_function(&site, "void", "clear", "", trp__format("trp__owned_unset(%s)", site.handle));
}

void trp__emit_mutators(FILE *out, const struct message *message)
{
    const char *type = message->struct_name;
    fprintf(out, "\nstatic inline void %s__clone(%s *m, const %s *from)\n", type, type, type);
    fprintf(out, "{\n    trp__owned_clone(&%s, m, from);\n}\n",
            trp__descriptor_name(message->full_name));
    fprintf(out, "static inline void %s__clear(%s *m)\n", type, type);
    fprintf(out, "{\n    %s__clone(m, nullptr);\n}\n", type);
    EACH_FIELD(field, message)
        if (field->kind != SCALAR || field->presence == COUNTED || field->presence == CHOSEN)
            emit_field(out, message, field);
}
