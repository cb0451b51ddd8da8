#include <criterion/criterion.h>
#include <stdlib.h>

#include "random_message.h"

typedef OldStyle__SubPackage__V1__Defaults Defaults;
typedef OldStyle__SubPackage__V1__Plain Plain;
typedef OldStyle__SubPackage__V1__OddNames OddNames;

static void *body;

static void free_body(void)
{
    free(body);
}

TestSuite(body, .timeout = 120, .fini = free_body);

/* Leaves a copy of the flattened message in `body`, with noise wherever there is padding. */
static void flatten_and_move(const trp_message_type *type, const void *message)
{
    size_t size = type->measure(message);
    cr_assert_eq(size % 8, 0);
    void *first = memset(malloc(size), 0xa5, size);
    type->flatten(message, first);
    free(body);
    body = memcpy(malloc(size), first, size);
    free(first);
}

#define RECEIVE(received, ...)                                                              \
    do {                                                                                    \
        flatten_and_move(TRP_MESSAGE_TYPE(__VA_ARGS__), (__VA_ARGS__));                     \
        TRP_MESSAGE_TYPE(received)->open(memset(received, 0x5a, sizeof *(received)), body); \
        cr_assert(protobuf_c_message_check(&(received)->base));                             \
    } while (0)

Test(body, an_opened_body_packs_as_its_message_did)
{
    seed_random();
    for (int round = 0; round < 5000; round++) {
        const trp_message_type *type = random_type();
        ProtobufCMessage *sent = random_message(type->descriptor);
        ProtobufCBinaryData wire = packed(sent);
        flatten_and_move(type, sent);
        cr_assert(packs_to(sent, wire), "flatten changed its message");
        protobuf_c_message_free_unpacked(sent, nullptr);

        void *received = malloc(type->descriptor->sizeof_message);
        type->open(received, body);
        cr_assert(packs_to(received, wire), "%s in round %d", type->descriptor->name, round);
        free(received);
        free(wire.data);
    }
}

Test(body, a_body_holds_only_the_fields)
{
    cr_assert_eq(Kinds__Nothing__type.measure(&(Kinds__Nothing){}), 0);
    cr_assert_eq(Kinds__Add__type.measure(&(Kinds__Add){.amount = 1}), 8);
    cr_assert_eq(Point__type.measure(&(Point){.x = 1, .y = 2}), 8);
}

Test(body, bare_literals_arrive_whole)
{
    Kinds__Everything got;
    RECEIVE(&got, &(Kinds__Everything){
                      .tree = &(Kinds__Tree){.left = &(Kinds__Tree){.text = "leaf"}},
                      .n_texts = 2,
                      .texts = (char *[]){nullptr, "second"},
                      .n_points = 2,
                      .points = (Point *[]){&(Point){.x = 3}, nullptr},
                  });
    cr_assert_eq(got.base.descriptor, &kinds__everything__descriptor);
    cr_assert_eq(got.base.n_unknown_fields, 0);
    cr_assert_null(got.scalars);
    cr_assert_str_empty(got.tree->text);
    cr_assert_eq(got.tree->left->base.descriptor, &kinds__tree__descriptor);
    cr_assert_str_eq(got.tree->left->text, "leaf");
    cr_assert_str_empty(got.texts[0]);
    cr_assert_str_eq(got.texts[1], "second");
    cr_assert_eq(got.points[0]->x, 3);
    cr_assert_eq(got.points[1]->base.descriptor, &point__descriptor);
}

Test(body, a_oneof_keeps_its_case_when_its_value_is_null)
{
    Kinds__Everything got;
    RECEIVE(&got, &(Kinds__Everything){.choice_case = KINDS__EVERYTHING__CHOICE_WORD});
    cr_assert(packs_to(&got, (ProtobufCBinaryData){3, (uint8_t[]){0xaa, 0x01, 0}}));
    RECEIVE(&got, &(Kinds__Everything){.choice_case = KINDS__EVERYTHING__CHOICE_AGAIN});
    cr_assert(packs_to(&got, (ProtobufCBinaryData){3, (uint8_t[]){0xba, 0x01, 0}}));
}

/* NOLINTBEGIN(bugprone-invalid-enum-default-initialization): plain literals are the subject. */
Test(body, unset_proto2_fields_read_as_their_defaults)
{
    Defaults got;
    RECEIVE(&got, &(Defaults){});
    cr_assert(!got.has_number && got.number == 5);
    cr_assert(!got.has_size && got.size == OLD_STYLE__SUB_PACKAGE__V1__DEFAULTS__SIZE__SMALL);
    cr_assert(!got.has_data && got.data.len == 3 && memcmp(got.data.data, "abc", 3) == 0);
    cr_assert_str_eq(got.text, "hello");
    cr_assert_str_empty(got.needed_text);

    RECEIVE(&got, &(Defaults){.has_number = true, .text = ""});
    cr_assert(got.has_number && got.number == 0);
    cr_assert_str_empty(got.text);

    Plain plain;
    RECEIVE(&plain, &(Plain){});
    cr_assert_str_empty(plain.text);
}
/* NOLINTEND(bugprone-invalid-enum-default-initialization) */

Test(body, unknown_fields_are_left_out)
{
    const uint8_t unknown_in_left[] = {0x12, 2, 0x78, 1};
    Kinds__Tree *sent = kinds__tree__unpack(nullptr, sizeof unknown_in_left, unknown_in_left), got;
    cr_assert_eq(sent->left->base.n_unknown_fields, 1);
    RECEIVE(&got, sent);
    kinds__tree__free_unpacked(sent, nullptr);
    cr_assert_eq(got.left->base.n_unknown_fields, 0);
}

Test(body, a_type_repeats_its_options)
{
    const trp_message_type *add = TRP_MESSAGE_TYPE(&(Kinds__Add){});
    const trp_message_type *total = TRP_MESSAGE_TYPE(&(const Kinds__Total){});
    cr_assert(add->opcode == 101 && add->reply_opcode == 102 && add->client && !add->push);
    cr_assert(total->opcode == 102 && total->reply_opcode == 0 && !total->client && total->push);
    cr_assert(Kinds__Scalars__type.flat && Kinds__Nothing__type.flat && !Kinds__Tree__type.flat);
}

Test(body, a_reply_is_found_by_the_scoping_rules)
{
    cr_assert_eq(TRP_MESSAGE_TYPE(&(OddNames){})->reply_opcode, 204);
    cr_assert_eq(OldStyle__SubPackage__V1__OddNames__Plain__type.reply_opcode, 202);
    cr_assert_eq(OldStyle__SubPackage__V1__OddNames__HTTPReply2go__type.reply_opcode, 201);
}

#define SAME_TYPE(a, b) static_assert(__builtin_types_compatible_p(a, b), #a)

SAME_TYPE(Kinds__Add__reply, Kinds__Total);
SAME_TYPE(typeof(Kinds__Add__blank_reply()), Kinds__Total);
SAME_TYPE(typeof(TRP__REPLY_OF((const Kinds__Add *)0)), Kinds__Total *);
SAME_TYPE(typeof(TRP__REPLY_OF(&(Point){.x = 1, .y = 2})), void *);
SAME_TYPE(Kinds__Add__HANDLER(int), trp_status (*)(int *, const Kinds__Add *, Kinds__Total *));
SAME_TYPE(Point__HANDLER(int), trp_status (*)(int *, const Point *));
