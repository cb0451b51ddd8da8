#include <criterion/criterion.h>
#include <pthread.h>
#include <stdlib.h>

#include "proto/codec.h"
#include "proto/scan.h"
#include "random_message.h"

static struct codec *codec;
static const ProtobufCMessage *decoded;

static void create_codec(void)
{
    codec = trp__codec_create();
}

static void destroy_codec(void)
{
    trp__codec_destroy(codec);
}

TestSuite(codec, .timeout = 120, .init = create_codec, .fini = destroy_codec);

/* From a copy of the exact size, so that ASan sees a read past its end. */
static trp_status decode(const trp_message_type *type, const void *bytes, size_t size)
{
    /* NOLINTNEXTLINE(clang-analyzer-optin.portability.UnixAPI): no bytes is a case too. */
    void *copy = memcpy(malloc(size), bytes, size);
    trp_status status = trp__codec_decode(codec, type, copy, size, &decoded);
    free(copy);
    return status;
}

#define DECODE(Message, text) decode(&Kinds__##Message##__type, text, sizeof(text) - 1)
#define ACCEPTS(Message, text) cr_assert_eq(DECODE(Message, text), TRP_OK)
#define REJECTS(Message, text) cr_assert_eq(DECODE(Message, text), TRP_BAD_MESSAGE)

static trp_status decode_repeats(const trp_message_type *type, const void *unit, size_t unit_size,
                                 size_t count)
{
    char *bytes = malloc(unit_size * count);
    for (size_t i = 0; i < count; i++)
        memcpy(bytes + i * unit_size, unit, unit_size);
    trp_status status = decode(type, bytes, unit_size * count);
    free(bytes);
    return status;
}

#define DECODE_REPEATS(Message, text, count) \
    decode_repeats(&Kinds__##Message##__type, text, sizeof(text) - 1, count)

#define NINE_BYTES "\xff\xff\xff\xff\xff\xff\xff\xff\xff"

/* protobuf-c takes whatever pointer it finds in a oneof for an earlier value, and merges with it.
 */
Test(codec, a_oneof_does_not_see_what_the_last_message_left_in_memory)
{
    char litter[3 + 1024] = "\x2a\x80\x08";
    memset(litter + 3, 0xff, sizeof litter - 3);
    cr_assert_eq(decode(&Kinds__Tree__type, litter, sizeof litter), TRP_OK);
    ACCEPTS(Everything, "\xfa\x01\x02\x2a\x00");
    cr_assert_eq(((const Kinds__Everything *)decoded)->json->struct_value->n_fields, 0);
}

Test(codec, a_blank_oneof_is_zero_throughout)
{
    Google__Protobuf__Value message;
    memset(&message, 0xff, sizeof message);
    protobuf_c_message_init(&google__protobuf__value__descriptor, &message);
    cr_assert_null(message.struct_value);
}

Test(codec, a_varint_holds_at_most_64_bits)
{
    ACCEPTS(Add, "\x08" NINE_BYTES "\x01");
    cr_assert_eq(((const Kinds__Add *)decoded)->amount, -1);
    REJECTS(Add, "\x08" NINE_BYTES "\x02");
    REJECTS(Add, "\x08" NINE_BYTES "\x81\x00");
    REJECTS(Add, "\x78" NINE_BYTES "\x02");      /* In an unknown field. */
    REJECTS(Tree, "\x22\x0a" NINE_BYTES "\x02"); /* In a packed list. */
    REJECTS(Add, "\x88\x80\x80\x80\x10\x01");    /* A key of 33 bits. */
}

Test(codec, cut_off_fields_are_bad)
{
    REJECTS(Add, "\x88");
    REJECTS(Add, "\x08");
    REJECTS(Add, "\x08\x80");
    REJECTS(Scalars, "\x3d...");
    REJECTS(Scalars, "\x41.......");
    REJECTS(Tree, "\x0a");
    REJECTS(Tree, "\x0a\x04...");
    REJECTS(Tree, "\x0a" NINE_BYTES "\x01...");
    REJECTS(Tree, "\x12\x02\x0a\x02\x30\x01"); /* A string that runs out of its message. */
    REJECTS(Tree, "\x22\x01\x80");
    REJECTS(Everything, "\x32\x03...");
}

Test(codec, wrong_keys_are_bad)
{
    REJECTS(Add, "\x00\x00");
    REJECTS(Add, "\x7b\x7c"); /* A group. */
    REJECTS(Add, "\x0d....");
    REJECTS(Tree, "\x32\x01\x01"); /* A bool with a length. */
    REJECTS(Tree, "\x35....");
}

Test(codec, strings_are_utf8_without_nul)
{
    ACCEPTS(Tree, "\x0a\x04🎭");
    ACCEPTS(Tree, "\x2a\x02\xff\x00"); /* Bytes may be anything. */
    REJECTS(Tree, "\x0a\x03x\0y");
    REJECTS(Tree, "\x0a\x01\xff");
    REJECTS(Tree, "\x0a\x02\xc0\x80");         /* Overlong. */
    REJECTS(Tree, "\x0a\x03\xed\xa0\x80");     /* A surrogate. */
    REJECTS(Tree, "\x0a\x04\xf4\x90\x80\x80"); /* Past U+10FFFF. */
    REJECTS(Tree, "\x1a\x03\x0a\x01\xc3");     /* Cut off, in a list's element. */
}

Test(codec, a_missing_required_field_is_bad)
{
    cr_assert_eq(decode(&OldStyle__SubPackage__V1__Defaults__type, "", 0), TRP_BAD_MESSAGE);
}

Test(codec, no_bytes_are_a_blank_message)
{
    cr_assert_eq(trp__codec_decode(codec, &Kinds__Tree__type, nullptr, 0, &decoded), TRP_OK);
    cr_assert_str_empty(((const Kinds__Tree *)decoded)->text);
}

struct nesting {
    int levels;
    trp_status status;
};

/* Each level is the key of Tree.left and a length padded to three bytes. */
static void *decode_nested(void *argument)
{
    struct nesting *nesting = argument;
    size_t size = 4 * (size_t)(nesting->levels - 1);
    uint8_t *bytes = malloc(size);
    for (size_t at = 0; at < size; at += 4) {
        size_t inner = size - at - 4;
        memcpy(bytes + at, (uint8_t[]){0x12, inner | 0x80, inner >> 7 | 0x80, inner >> 14}, 4);
    }
    nesting->status = decode(&Kinds__Tree__type, bytes, size);
    free(bytes);
    return nullptr;
}

static trp_status decode_nested_on_small_stack(int levels)
{
    struct nesting nesting = {.levels = levels};
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    /* Where threads need more, as on arm64, this fails and leaves the default. */
    pthread_attr_setstacksize(&attributes, 64 << 10);
    cr_assert_eq(pthread_create(&thread, &attributes, decode_nested, &nesting), 0);
    pthread_join(thread, nullptr);
    pthread_attr_destroy(&attributes);
    return nesting.status;
}

Test(codec, nesting_is_limited_to_what_a_small_stack_holds)
{
    cr_assert_eq(decode_nested_on_small_stack(SCAN_MAX_DEPTH), TRP_OK);
    cr_assert_eq(decode_nested_on_small_stack(SCAN_MAX_DEPTH + 1), TRP_BAD_MESSAGE);
    cr_assert_eq(decode_nested_on_small_stack(10000), TRP_BAD_MESSAGE);
}

Test(codec, a_nested_message_is_never_merged)
{
    cr_assert_eq(DECODE_REPEATS(Tree, "\x12\x02\x20\x01", 1), TRP_OK);
    cr_assert_eq(DECODE_REPEATS(Tree, "\x12\x02\x20\x01", 2), TRP_BAD_MESSAGE);
    cr_assert_eq(DECODE_REPEATS(Tree, "\x1a\x02\x12\x00", 2), TRP_OK); /* Once in each child. */
}

Test(codec, memory_is_limited_in_proportion_to_the_bytes)
{
    /* Three bytes for each empty element of Everything.others, a large struct. */
    cr_assert_eq(DECODE_REPEATS(Everything, "\x8a\x02\x00", 100), TRP_OK);
    cr_assert_eq(DECODE_REPEATS(Everything, "\x8a\x02\x00", 20000), TRP_BAD_MESSAGE);
    ACCEPTS(Add, "\x08\x01");
}

Test(codec, long_lists_of_the_smallest_elements_are_accepted)
{
    /* protobuf-c's notes double in size, and this count is just past a doubling. */
    enum {
        COUNT = 1 << 17
    };
    cr_assert_eq(DECODE_REPEATS(Everything, "\x1a\x00", COUNT), TRP_OK);
    cr_assert_eq(DECODE_REPEATS(Everything, "\x4a\x00", COUNT), TRP_OK);
    cr_assert_eq(DECODE_REPEATS(Everything, "\x78\x00", COUNT), TRP_OK);
}

Test(codec, the_largest_message_is_accepted)
{
    enum {
        COUNT = TRP_MAX_MESSAGE_BYTES / 16
    };
    cr_assert_eq(DECODE_REPEATS(Tree, "\x1a\x0e\x0a\x0aone of ten\x30\x01", COUNT), TRP_OK);
    const Kinds__Tree *tree = (const Kinds__Tree *)decoded;
    cr_assert_eq(tree->n_children, COUNT);
    cr_assert_str_eq(tree->children[COUNT - 1]->text, "one of ten");
}

Test(codec, a_reset_arena_keeps_no_blocks)
{
    static struct arena arena;
    trp__arena_reset(&arena, 1 << 20);
    cr_assert_not_null(arena_allocate(&arena, 1 << 20));
    cr_assert_null(arena_allocate(&arena, 1 << 20));
    trp__arena_reset(&arena, 0);
    cr_assert_null(arena.blocks);
}

/* As the gate does, out of a body and back to the wire. */
static void check_body_of(const trp_message_type *type, const void *message,
                          const ProtobufCBinaryData *wire)
{
    size_t size = type->measure(message);
    void *body = calloc(1, size);
    type->flatten(message, body);
    void *before = memcpy(malloc(size), body, size);
    const ProtobufCMessage *opened = trp__codec_open(codec, type, body, size);
    cr_assert_arr_eq(body, before, size);
    free(packed(opened).data);
    cr_assert(!wire || packs_to(opened, *wire));
    free(before);
    free(body);
}

static ProtobufCBinaryData random_wire(const trp_message_type *type)
{
    ProtobufCMessage *message = random_message(type->descriptor);
    ProtobufCBinaryData wire = packed(message);
    protobuf_c_message_free_unpacked(message, nullptr);
    return wire;
}

Test(codec, valid_bytes_survive_the_round_trip)
{
    seed_random();
    for (int round = 0; round < 5000; round++) {
        const trp_message_type *type = random_type();
        ProtobufCBinaryData wire = random_wire(type);
        cr_assert_eq(decode(type, wire.data, wire.len), TRP_OK, "round %d", round);
        check_body_of(type, decoded, &wire);
        free(wire.data);
    }
}

static void mutate(ProtobufCBinaryData *wire)
{
    size_t at = random_below(wire->len), from = random_below(wire->len);
    switch (random_below(4)) {
    case 0:
        wire->len = at;
        break;
    case 1:
        wire->data[at] ^= 1 << random_below(8);
        break;
    case 2:
        wire->data[at] = random_below(256);
        break;
    default:
        memmove(wire->data + at, wire->data + from, wire->len - (at > from ? at : from));
    }
}

Test(codec, mutated_bytes_are_refused_or_give_a_usable_message)
{
    seed_random();
    int accepted = 0, refused = 0;
    for (int round = 0; round < 20000; round++) {
        const trp_message_type *type = random_type();
        ProtobufCBinaryData wire = random_wire(type);
        for (size_t left = 1 + random_below(3); left > 0 && wire.len > 0; left--)
            mutate(&wire);
        trp_status status = decode(type, wire.data, wire.len);
        accepted += status == TRP_OK;
        refused += status == TRP_BAD_MESSAGE;
        if (status == TRP_OK)
            check_body_of(type, decoded, nullptr);
        free(wire.data);
    }
    cr_assert(accepted > 1000 && refused > 1000 && accepted + refused == 20000);
}
