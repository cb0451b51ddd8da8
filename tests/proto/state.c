/* The codec for saved state, against protobuf-c's. */
#include <criterion/criterion.h>

#include "proto/state.h"
#include "random_message.h"

TestSuite(state, .timeout = 120, .init = seed_random);

#define BYTES(text) ((ProtobufCBinaryData){sizeof(text) - 1, (uint8_t *)(text)})

static void discard(ProtobufCMessage *message)
{
    if (message)
        trp__owned_release(message->descriptor, message);
    free(message);
}

/* Null if the bytes are refused. */
static void *decoded(message_descriptor *descriptor, ProtobufCBinaryData bytes)
{
    ProtobufCMessage *message = trp__owned_new(descriptor);
    if (trp__state_decode(message, (struct span){bytes.data, bytes.data + bytes.len}))
        return message;
    discard(message);
    return nullptr;
}

static ProtobufCBinaryData encoded(const ProtobufCMessage *message)
{
    struct output output = {};
    output_reserve(&output, 1);
    cr_assert(trp__state_encode(&output, message->descriptor, message));
    return (ProtobufCBinaryData){output.size, output.data};
}

static bool encodes_to(const void *message, ProtobufCBinaryData expected)
{
    ProtobufCBinaryData actual = encoded(message);
    bool same = actual.len == expected.len && memcmp(actual.data, expected.data, actual.len) == 0;
    free(actual.data);
    return same;
}

Test(state, both_directions_agree_with_protobuf_c)
{
    for (int round = 0; round < 1000; round++) {
        ProtobufCMessage *original = random_message(random_type()->descriptor);
        ProtobufCBinaryData bytes = packed(original);
        cr_assert(encodes_to(original, bytes));
        void *copy = decoded(original->descriptor, bytes);
        cr_assert(copy && packs_to(copy, bytes));
        discard(copy);
        free(bytes.data);
        protobuf_c_message_free_unpacked(original, nullptr);
    }
}

Test(state, unknown_fields_survive_decoding_and_cloning)
{
    for (int round = 0; round < 200; round++) {
        ProtobufCMessage *original = random_message(random_type()->descriptor);
        ProtobufCBinaryData bytes = packed(original);
        Kinds__Nothing *nothing = decoded(&kinds__nothing__descriptor, bytes);
        Kinds__Nothing__clone(nothing, nothing);
        cr_assert(encodes_to(nothing, bytes));
        discard(&nothing->base);
        free(bytes.data);
        protobuf_c_message_free_unpacked(original, nullptr);
    }
}

Test(state, what_mutated_bytes_decode_to_is_stable)
{
    int accepted = 0, refused = 0;
    for (int round = 0; round < 3000; round++) {
        ProtobufCMessage *original = random_message(random_type()->descriptor);
        ProtobufCBinaryData bytes = packed(original);
        for (size_t left = bytes.len ? 1 + random_below(3) : 0; left > 0; left--)
            bytes.data[random_below(bytes.len)] = random_below(256);
        ProtobufCMessage *first = decoded(original->descriptor, bytes);
        if (first) {
            ProtobufCBinaryData again = encoded(first);
            ProtobufCMessage *second = decoded(original->descriptor, again);
            cr_assert(second && encodes_to(second, again));
            discard(second);
            free(again.data);
        }
        *(first ? &accepted : &refused) += 1;
        discard(first);
        free(bytes.data);
        protobuf_c_message_free_unpacked(original, nullptr);
    }
    cr_assert(accepted > 100 && refused > 100);
}

Test(state, other_encodings_follow_the_rules_of_protobuf)
{
    /* text twice; left in two parts; numbers unpacked, then packed; flag as a fixed32. */
    Kinds__Tree *tree = decoded(&kinds__tree__descriptor, BYTES("\x0a\1a\x0a\1b"
                                                                "\x12\3\x0a\1c\x12\2\x30\1"
                                                                "\x20\7\x22\2\x08\x09"
                                                                "\x35wxyz"));
    cr_assert(encodes_to(tree, BYTES("\x0a\1b\x12\5\x0a\1c\x30\1\x22\3\7\x08\x09\x35wxyz")));
    discard(&tree->base);
}

Test(state, a_string_may_hold_anything_but_a_nul)
{
    cr_assert_null(decoded(&kinds__tree__descriptor, BYTES("\x0a\3a\0b")));
    Kinds__Tree *tree = decoded(&kinds__tree__descriptor, BYTES("\x0a\1\xff"));
    cr_assert_str_eq(tree->text, "\xff");
    discard(&tree->base);
}

Test(state, both_directions_have_the_same_limit_on_depth)
{
    Kinds__Tree tree = Kinds__Tree__blank(), *deepest = &tree;
    for (int depth = 1; depth < STATE_MAX_DEPTH; depth++)
        deepest = Kinds__Tree__set_left(deepest, nullptr);
    ProtobufCBinaryData bytes = encoded(&tree.base);
    void *copy = decoded(&kinds__tree__descriptor, bytes);
    cr_assert_not_null(copy);
    discard(copy);
    free(bytes.data);

    Kinds__Tree__set_left(deepest, nullptr);
    struct output output = {};
    cr_assert_not(trp__state_encode(&output, &kinds__tree__descriptor, &tree));
    bytes = packed(&tree);
    cr_assert_null(decoded(&kinds__tree__descriptor, bytes));
    free(bytes.data);
    free(output.data);
    Kinds__Tree__clear(&tree);
}
