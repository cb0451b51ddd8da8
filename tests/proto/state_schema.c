/* A changed field type is accepted exactly when the decoder would read the same value. */
#include "proto/state_schema.h"

#include <criterion/criterion.h>

#include "proto/state.h"
#include "support/seed.h"

/* A message whose one field, number 1, may be of any type. */
struct message {
    ProtobufCMessage base;
    size_t count;
    union {
        int32_t int32;
        uint32_t uint32;
        int64_t int64;
        uint64_t uint64;
        ProtobufCBinaryData bytes;
        void *pointer;
    };
};

struct schema {
    ProtobufCMessageDescriptor descriptor;
    ProtobufCFieldDescriptor field;
};

static message_descriptor *describe(struct schema *schema, ProtobufCType type, bool is_list)
{
    schema->field = (ProtobufCFieldDescriptor){
        .name = "value",
        .id = 1,
        .label = is_list ? PROTOBUF_C_LABEL_REPEATED : PROTOBUF_C_LABEL_NONE,
        .type = type,
        .quantifier_offset = is_list ? offsetof(struct message, count) : 0,
        .offset = offsetof(struct message, pointer),
        .descriptor = &schema->descriptor,
    };
    schema->descriptor =
        (ProtobufCMessageDescriptor){.name = "test.State", .n_fields = 1, .fields = &schema->field};
    return &schema->descriptor;
}

static trp_error error;

static bool accepts(message_descriptor *old, message_descriptor *now, const struct message *message)
{
    struct output schema = {}, state = {};
    trp__state_schema_write(&schema, old);
    cr_assert(trp__state_encode(&state, old, message));
    trp_status status =
        trp__state_schema_check(output_get_span(&schema), now, output_get_span(&state), &error);
    free(schema.data);
    free(state.data);
    return status == TRP_OK;
}

static __int128 get_integer(ProtobufCType type, const struct message *message)
{
    switch (type) {
    case PROTOBUF_C_TYPE_UINT32:
    case PROTOBUF_C_TYPE_FIXED32:
        return message->uint32;
    case PROTOBUF_C_TYPE_UINT64:
    case PROTOBUF_C_TYPE_FIXED64:
        return message->uint64;
    case PROTOBUF_C_TYPE_INT64:
    case PROTOBUF_C_TYPE_SINT64:
    case PROTOBUF_C_TYPE_SFIXED64:
        return message->int64;
    default:
        return message->int32;
    }
}

static bool is_read_alike(message_descriptor *old, message_descriptor *now,
                          const struct message *message)
{
    struct output state = {};
    struct message read = {.base.descriptor = now};
    cr_assert(trp__state_encode(&state, old, message));
    cr_assert(trp__state_decode(&read.base, output_get_span(&state)));
    bool is_alike =
        get_integer(old->fields->type, message) == get_integer(now->fields->type, &read);
    trp__owned_release(now, &read);
    free(state.data);
    return is_alike;
}

Test(state_schema, an_integer_type_may_change_exactly_if_the_value_is_kept)
{
    static const ProtobufCType types[] = {
        PROTOBUF_C_TYPE_INT32,   PROTOBUF_C_TYPE_SINT32,  PROTOBUF_C_TYPE_SFIXED32,
        PROTOBUF_C_TYPE_INT64,   PROTOBUF_C_TYPE_SINT64,  PROTOBUF_C_TYPE_SFIXED64,
        PROTOBUF_C_TYPE_UINT32,  PROTOBUF_C_TYPE_FIXED32, PROTOBUF_C_TYPE_UINT64,
        PROTOBUF_C_TYPE_FIXED64, PROTOBUF_C_TYPE_ENUM,    PROTOBUF_C_TYPE_BOOL,
    };
    enum {
        TYPE_COUNT = sizeof types / sizeof *types
    };
    seed_random();
    for (int i = 0; i < 50000; i++) {
        struct schema before, after;
        message_descriptor *old = describe(&before, types[random() % TYPE_COUNT], false);
        message_descriptor *now = describe(&after, types[random() % TYPE_COUNT], false);
        uint64_t bits = (uint64_t)random() << 33 ^ (uint64_t)random() << 16 ^ random();
        struct message message = {.int64 = (int64_t)bits >> random() % 64};
        if (old->fields->type == PROTOBUF_C_TYPE_BOOL)
            message.int64 &= 1;
        if (accepts(old, now, &message) != is_read_alike(old, now, &message))
            cr_assert_fail("types %d and %d, value %lx", old->fields->type, now->fields->type,
                           message.uint64);
    }
}

Test(state_schema, other_changes_follow_protobufs_rules)
{
    int32_t numbers[] = {1, -2};
    struct message list = {.count = 2, .pointer = numbers}, number = {.int32 = 7};
    struct message text = {.pointer = "hi"}, nested = {.pointer = &(struct message){}};
    const struct {
        const struct message *message;
        ProtobufCType old, now;
        bool is_list_now, is_accepted;
    } cases[] = {
        {&list, PROTOBUF_C_TYPE_INT32, PROTOBUF_C_TYPE_INT64, true, true},
        {&list, PROTOBUF_C_TYPE_INT32, PROTOBUF_C_TYPE_UINT32, true, false},
        {&list, PROTOBUF_C_TYPE_INT32, PROTOBUF_C_TYPE_FLOAT, true, false},
        {&list, PROTOBUF_C_TYPE_SFIXED32, PROTOBUF_C_TYPE_FLOAT, true, false},
        {&list, PROTOBUF_C_TYPE_INT32, PROTOBUF_C_TYPE_INT32, false, false},
        {&list, PROTOBUF_C_TYPE_INT32, PROTOBUF_C_TYPE_BYTES, false, false},
        {&number, PROTOBUF_C_TYPE_INT32, PROTOBUF_C_TYPE_INT32, true, true},
        {&number, PROTOBUF_C_TYPE_INT32, PROTOBUF_C_TYPE_FLOAT, false, false},
        {&number, PROTOBUF_C_TYPE_FLOAT, PROTOBUF_C_TYPE_DOUBLE, false, false},
        {&text, PROTOBUF_C_TYPE_STRING, PROTOBUF_C_TYPE_BYTES, false, true},
        {&text, PROTOBUF_C_TYPE_STRING, PROTOBUF_C_TYPE_MESSAGE, false, false},
        {&text, PROTOBUF_C_TYPE_STRING, PROTOBUF_C_TYPE_INT32, true, false},
        {&nested, PROTOBUF_C_TYPE_MESSAGE, PROTOBUF_C_TYPE_BYTES, false, true},
    };
    for (size_t i = 0; i < 2 * sizeof cases / sizeof *cases; i++) {
        typeof(*cases) *each = &cases[i / 2];
        struct schema before, after;
        describe(&before, each->old, each->message == &list);
        before.field.flags = i % 2 ? PROTOBUF_C_FIELD_FLAG_PACKED : 0;
        describe(&after, each->now, each->is_list_now);
        cr_expect_eq(accepts(&before.descriptor, &after.descriptor, each->message),
                     each->is_accepted, "case %zu", i / 2);
    }
}

Test(state_schema, a_change_in_a_nested_message_is_named)
{
    struct schema old_outer, old_inner, outer, inner;
    describe(&old_outer, PROTOBUF_C_TYPE_MESSAGE, false);
    describe(&outer, PROTOBUF_C_TYPE_MESSAGE, false);
    old_outer.field.descriptor = describe(&old_inner, PROTOBUF_C_TYPE_INT32, false);
    outer.field.descriptor = describe(&inner, PROTOBUF_C_TYPE_SINT32, false);
    inner.descriptor.name = "test.Inner";
    struct message message = {.pointer = &(struct message){.int32 = 5}};
    cr_assert_not(accepts(&old_outer.descriptor, &outer.descriptor, &message));
    cr_assert_not_null(strstr(error.text, "test.Inner.value was saved as int32"));
}
