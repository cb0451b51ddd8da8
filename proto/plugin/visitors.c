/* Writes the functions that visit a message's fields to size, put and get what they point at.
 * include/troupe/body.h explains the three passes. */
#include "emit.h"
#include "pool.h"

enum pass {
    SIZE,
    PUT,
    GET,
};

/* What a string reads as when it is null. */
static const char *unset_string(const struct message *message, const struct field *field)
{
    if (field->presence == POINTED && field->source->default_value)
        return trp__format("%s__blank().%s", message->struct_name, field->member);
    /* protobuf-c would not pack its own empty string, and the oneof's case would be lost. */
    return field->presence == CHOSEN ? "\"\"" : "protobuf_c_empty_string";
}

/* The statement that applies a pass to one string, run of bytes or message. */
static const char *visit(enum pass pass, const struct message *message, const struct field *field,
                         const char *value)
{
    const char *kind = field->kind == MESSAGE  ? trp__format("%s_", field->message->struct_name)
                       : field->kind == STRING ? "trp__string"
                                               : "trp__bytes";
    const char *arguments =
        field->kind == STRING ? trp__format("%s, %s", value, unset_string(message, field)) : value;
    if (pass == SIZE)
        return trp__format("size += %s_size(%s);", kind, arguments);
    if (pass == PUT)
        return trp__format("%s = %s_put(writer, %s);", value, kind, arguments);
    return trp__format("%s = %s_get(body, %s);", value, kind, arguments);
}

static void emit_list(FILE *out, enum pass pass, const struct message *message,
                      const struct field *field)
{
    const char *list = trp__format("m->%s", field->member);
    const char *count = trp__format("m->%s", field->presence_member);
    const char *size = trp__format("%s * sizeof *%s", count, list);

    if (pass == SIZE)
        fprintf(out, "    size += TRP__ALIGNED(%s);\n", size);
    if (pass == PUT)
        fprintf(out, "    %s = trp__append(writer, %s, %s);\n", list, list, size);
    if (pass == GET)
        fprintf(out, "    %s = trp__to_pointer(body, %s);\n", list, list);
    if (field->kind != SCALAR)
        fprintf(out, "    for (size_t i = 0; i < %s; i++)\n        %s\n", count,
                visit(pass, message, field, trp__format("%s[i]", list)));
    if (pass == PUT)
        fprintf(out, "    %s = trp__to_offset(writer, %s);\n", list, list);
}

static void emit_single(FILE *out, enum pass pass, const struct message *message,
                        const struct field *field)
{
    const char *value = trp__format("m->%s", field->member);
    if (field->presence == CHOSEN)
        fprintf(out, "    if (m->%s == %d)\n    ", field->presence_member, field->source->number);
    else if (field->kind == MESSAGE)
        fprintf(out, "    if (%s)\n    ", value);
    fprintf(out, "    %s\n", visit(pass, message, field, value));
}

/* A compound literal leaves an unset field zero, where the receiver expects its default. */
static void emit_default(FILE *out, const struct message *message, const struct field *field)
{
    fprintf(out, "    if (!m->%s)\n        m->%s = %s__blank().%s;\n", field->presence_member,
            field->member, message->struct_name, field->member);
}

static void emit_pass(FILE *out, enum pass pass, const struct message *message)
{
    EACH_FIELD(field, message) {
        if (field->presence == COUNTED)
            emit_list(out, pass, message, field);
        else if (field->kind != SCALAR)
            emit_single(out, pass, message, field);
        if (pass == GET && field->presence == FLAGGED)
            emit_default(out, message, field);
    }
}

void trp__emit_field_visitors(FILE *out, const struct message *message)
{
    const char *name = message->struct_name;

    fprintf(out, "\nstatic inline size_t %s__size_fields(const %s *m)\n{\n", name, name);
    fputs("    size_t size = 0;\n", out);
    emit_pass(out, SIZE, message);
    fputs("    return size;\n}\n", out);

    fprintf(out, "\nstatic inline void %s__put_fields(struct trp__writer *writer, %s *m)\n{\n",
            name, name);
    emit_pass(out, PUT, message);
    fputs("}\n", out);

    fprintf(out, "\nstatic inline void %s__get_fields(char *body, %s *m)\n{\n", name, name);
    fprintf(out, "    m->base = %s__blank().base;\n", name);
    emit_pass(out, GET, message);
    fputs("}\n", out);
}
