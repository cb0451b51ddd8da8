/* Runs protoc with the plugin, as a build does. */
#include <stdint.h>

#include "support/scratch.h"

TestSuite(plugin, .timeout = 120, .init = scratch_enter, .fini = scratch_remove);

#define HEAD(package) "syntax = 'proto3'; package " package "; import 'troupe/options.proto';"
#define MESSAGE(name, option, fields) \
    "message " name " { option (troupe.message) = {" option "}; " fields " }"

static char errors[1024];

/* Whether protoc accepts `schema`, as app.proto. What it prints goes to `errors`. */
static bool generate(const char *schema)
{
    scratch_write("app.proto", schema);
    /* NOLINTNEXTLINE(cert-env33-c,bugprone-command-processor): the command is a constant. */
    FILE *protoc = popen(PROTOC_WITH_PLUGIN " -I. --troupe_out=app:. app.proto 2>&1", "re");
    cr_assert_not_null(protoc);
    errors[fread(errors, 1, sizeof errors - 1, protoc)] = '\0';
    return pclose(protoc) == 0;
}

static void refuses(const char *schema, const char *expected)
{
    cr_assert_not(generate(schema), "accepted %s", schema);
    cr_assert(strstr(errors, expected), "expected \"%s\" in \"%s\"", expected, errors);
}

Test(plugin, an_option_needs_an_opcode)
{
    refuses(HEAD("app") MESSAGE("Add", "client: true", ""),
            "app.proto: message app.Add: (troupe.message) has no opcode");
}

Test(plugin, an_opcode_must_be_in_range)
{
    refuses(HEAD("app") MESSAGE("Add", "opcode: 99", ""),
            "app.proto: message app.Add: opcode 99 is outside 100..65535");
    refuses(HEAD("app") MESSAGE("Add", "opcode: 65536", ""), "opcode 65536 is outside 100..65535");
    refuses(HEAD("troupe") MESSAGE("Add", "opcode: 0", ""), "opcode 0 is outside 1..65535");
    cr_assert(generate(HEAD("troupe") MESSAGE("Add", "opcode: 1", "")), "%s", errors);
}

Test(plugin, a_duplicate_opcode_names_both_messages)
{
    scratch_write("other.proto", HEAD("other") MESSAGE("Take", "opcode: 101", ""));
    refuses(HEAD("app") "import 'other.proto';" MESSAGE("Add", "opcode: 101", ""),
            "app.proto: message app.Add: opcode 101 is already taken by other.Take in other.proto");
}

Test(plugin, a_reply_must_be_a_message_with_an_opcode)
{
    refuses(HEAD("app") MESSAGE("Add", "opcode: 101, reply: 'Total'", ""),
            "app.proto: message app.Add: reply \"Total\" is not a known message");
    refuses(HEAD("app") MESSAGE("Add", "opcode: 101, reply: 'Total'", "") "message Total {}",
            "app.proto: message app.Add: reply app.Total has no opcode");
}

Test(plugin, an_inner_scope_hides_an_outer_one)
{
    refuses(HEAD("app") MESSAGE("Add", "opcode: 101, reply: 'app.Add'", "message app {}"),
            "reply \"app.Add\" is not a known message");
}

Test(plugin, what_cannot_be_copied_is_refused_by_name)
{
    refuses(HEAD("app") "message Add { optional int32 amount = 1; }",
            "app.proto: message app.Add: field amount: protobuf-c has no proto3 optional");
    refuses("syntax = 'proto2'; message Add { optional group Part = 1 {} }",
            "app.proto: message Add: field part: protobuf-c has no groups");
    refuses(HEAD("app") "import 'protobuf-c/protobuf-c.proto';",
            "app.proto: protobuf-c's own options are not supported");
}

static uint64_t layout_after(const char *key, const char *schema)
{
    static char header[1 << 16];
    cr_assert(generate(schema), "%s", errors);
    FILE *file = fopen("app.troupe.h", "re");
    cr_assert_not_null(file);
    header[fread(header, 1, sizeof header - 1, file)] = '\0';
    fclose(file);
    const char *layout = strstr(header, key);
    cr_assert_not_null(layout);
    return strtoull(layout + strlen(key), nullptr, 16);
}

#define LAYOUT_WITH(fields)                          \
    layout_after(".layout = ",                       \
                 HEAD("app")                         \
                     MESSAGE("Outer", "opcode: 101", \
                             "Inner inner = 1;") "message Inner { Outer outer = 1; " fields " }")

Test(plugin, the_layout_changes_with_a_nested_struct)
{
    uint64_t layout = LAYOUT_WITH("int32 a = 2; int32 b = 3;");
    cr_assert_eq(layout, LAYOUT_WITH("int32 renamed = 2; int32 b = 3; message Unused {}"));
    cr_assert_neq(layout, LAYOUT_WITH("int32 b = 3; int32 a = 2;"));
    cr_assert_neq(layout, LAYOUT_WITH("int32 a = 2; float b = 3;"));
    cr_assert_neq(layout, LAYOUT_WITH("int32 a = 2; repeated int32 b = 3;"));
    cr_assert_neq(layout, LAYOUT_WITH("int32 a = 2; oneof either { int32 b = 3; }"));
    cr_assert_neq(layout, LAYOUT_WITH("int32 a = 2;"));
}

#define SHAPE_WITH(fields)                           \
    layout_after("{\n    &app__outer__descriptor, ", \
                 HEAD("app") "message Outer { Inner inner = 1; } message Inner { " fields " }")

Test(plugin, a_message_with_no_opcode_has_a_layout_too)
{
    uint64_t layout = SHAPE_WITH("int32 a = 1;");
    cr_assert_eq(layout, SHAPE_WITH("int32 renamed = 1;"));
    cr_assert_neq(layout, SHAPE_WITH("string a = 1;"));
}
