/* Whatever crosses between equal layouts also crosses in translation. With an empty table of the
 * peer's layouts every message is translated, so the result can be compared with the original. */
#include "services/cluster/translate.h"

#include <criterion/criterion.h>
#include <math.h>

#include "../../proto/random_message.h"
#include "proto/fields.h"
#include "runtime/mail.h"

TestSuite(translate, .init = seed_random, .timeout = 120);

enum {
    SEND_COUNT = 3000,
    MAX_NESTING = 1500,
};

static struct registry *create_registry(const trp_message_type *type)
{
    static struct trp__declaration declaration;
    static const struct trp__declaration *declarations[] = {nullptr, &declaration};
    declaration.message = type;
    struct registry *registry = calloc(1, sizeof *registry);
    registry->index_of[type->opcode] = 1;
    registry->messages = (struct declarations){declarations, count_of(declarations)};
    return registry;
}

static struct batch *create_batch(const trp_message_type *type, const void *message)
{
    struct mail header = {.size = sizeof header + type->measure(message), .opcode = type->opcode};
    struct batch *batch = trp__batch_create(header.size);
    type->flatten(message, mempcpy(batch->bytes, &header, sizeof header));
    return batch;
}

/* Sends the batch from a node with `sent_type` to one with `received_type`. The caller clears the
 * result, which holds one piece of mail. */
static struct buffer translate_batch(const struct batch *batch, const trp_message_type *sent_type,
                                     const trp_message_type *received_type)
{
    struct buffer wire = {}, received = {};
    struct codec *codec = trp__codec_create();
    struct registry *registry = create_registry(sent_type);
    trp__translate_out(codec, registry, &(struct table){}, batch, &wire);
    free(registry);
    registry = create_registry(received_type);
    cr_assert(trp__translate_in(registry, buffer_bytes(&wire), buffer_size(&wire), &received));
    free(registry);
    trp__codec_destroy(codec);
    trp__buffer_clear(&wire);
    return received;
}

/* The caller frees the struct, which points into `mail`. */
static void *open_mail(const trp_message_type *type, void *mail)
{
    cr_assert_eq(((struct mail *)mail)->opcode, type->opcode, "a %s was rejected",
                 type->descriptor->name);
    void *message = malloc(type->descriptor->sizeof_message);
    type->open(message, ((struct mail *)mail)->body);
    return message;
}

static void check_translation(const trp_message_type *type, const void *message)
{
    struct batch *batch = create_batch(type, message);
    struct buffer received = translate_batch(batch, type, type);
    void *untranslated = open_mail(type, batch->bytes);
    void *translated = open_mail(type, buffer_bytes(&received));
    ProtobufCBinaryData expected = packed(untranslated);
    cr_assert(packs_to(translated, expected), "a %s has changed", type->descriptor->name);
    free(expected.data);
    free(untranslated);
    free(translated);
    free(batch);
    trp__buffer_clear(&received);
}

/* Overwrites some strings with arbitrary bytes, and unsets some required ones. */
static void corrupt_strings(ProtobufCMessage *message)
{
    EACH_FIELD_OF(field, message->descriptor) {
        bool is_list = field_is_list(field);
        size_t count = is_list ? *list_count(field, message) : field_is_set(field, message);
        for (size_t i = 0; i < count; i++) {
            void **value = is_list ? list_element(field, message, i) : field_member(field, message);
            if (field->type == PROTOBUF_C_TYPE_MESSAGE)
                corrupt_strings(*value);
            if (field->type != PROTOBUF_C_TYPE_STRING || random_below(2))
                continue;
            for (uint8_t *byte = *value; *byte; byte++)
                *byte = 1 + random_below(UINT8_MAX);
            if (field->label == PROTOBUF_C_LABEL_REQUIRED && random_below(2)) {
                free(*value);
                *value = nullptr;
            }
        }
    }
}

Test(translate, preserves_random_messages)
{
    for (int i = 0; i < SEND_COUNT; i++) {
        const trp_message_type *type = random_type();
        ProtobufCMessage *message = random_message(type->descriptor);
        corrupt_strings(message);
        check_translation(type, message);
        protobuf_c_message_free_unpacked(message, nullptr);
    }
}

Test(translate, preserves_any_nesting)
{
    static Kinds__Tree chain[MAX_NESTING];
    for (size_t i = 1; i < MAX_NESTING; i++)
        chain[i] = (Kinds__Tree){.text = "level", .left = &chain[i - 1]};
    const size_t depths[] = {33, 100, 101, 800, 801, MAX_NESTING, 1 + random_below(MAX_NESTING)};
    for (size_t i = 0; i < count_of(depths); i++)
        check_translation(&Kinds__Tree__type, &chain[depths[i] - 1]);
}

Test(translate, preserves_a_list_of_large_empty_structs)
{
    static Kinds__Everything *others[20000];
    check_translation(&Kinds__Everything__type,
                      &(Kinds__Everything){.n_others = count_of(others), .others = others});
}

Test(translate, preserves_a_negative_zero)
{
    const trp_message_type *type = &Kinds__Scalars__type;
    struct batch *batch = create_batch(type, &(Kinds__Scalars){.precise = -0.0});
    struct buffer received = translate_batch(batch, type, type);
    Kinds__Scalars *scalars = open_mail(type, buffer_bytes(&received));
    cr_assert(signbit(scalars->precise));
    free(scalars);
    free(batch);
    trp__buffer_clear(&received);
}

/* Sends a message to a node at which its name and opcode belong to `received_type`. Returns the
 * size of the body that arrives, or 0 if it is rejected. */
static size_t translate_as(const trp_message_type *received_type, const trp_message_type *type,
                           const void *message)
{
    ProtobufCMessageDescriptor descriptor = *type->descriptor;
    descriptor.name = received_type->descriptor->name;
    trp_message_type sent_type = *type;
    sent_type.descriptor = &descriptor;
    sent_type.opcode = received_type->opcode;

    struct batch *batch = create_batch(&sent_type, message);
    struct buffer received = translate_batch(batch, &sent_type, received_type);
    const struct mail *mail = (const struct mail *)buffer_bytes(&received);
    size_t size = mail->opcode ? mail->size - sizeof *mail : 0;
    free(batch);
    trp__buffer_clear(&received);
    return size;
}

Test(translate, accepts_a_message_that_lacks_the_receivers_required_fields)
{
    cr_assert_gt(translate_as(&OldStyle__SubPackage__V1__Defaults__type, &Kinds__Add__type,
                              &(Kinds__Add){.amount = 1}),
                 0);
}

Test(translate, accepts_a_message_that_grows_past_the_size_limit)
{
    /* Field 5 is `bytes` in a Tree and in a Defaults, which has the larger struct. */
    size_t size = TRP_MAX_MESSAGE_BYTES - Kinds__Tree__type.measure(&(Kinds__Tree){});
    Kinds__Tree tree = {.data = {size, calloc(1, size)}};
    cr_assert_gt(translate_as(&OldStyle__SubPackage__V1__Defaults__type, &Kinds__Tree__type, &tree),
                 TRP_MAX_MESSAGE_BYTES);
    free(tree.data.data);
}

Test(translate, rejects_a_field_whose_wire_type_has_changed)
{
    cr_assert_eq(translate_as(&Kinds__Tree__type, &Kinds__Add__type, &(Kinds__Add){.amount = 1}),
                 0);
}

Test(translate, limits_the_nesting_of_a_string_that_is_a_message_at_the_receiver)
{
    static Kinds__Tree chain[200];
    for (size_t i = 0; i < count_of(chain); i++) {
        kinds__tree__init(&chain[i]);
        chain[i].left = i ? &chain[i - 1] : nullptr;
        chain[i].flag = true; /* So that no length is 0, which would end the string. */
    }
    for (size_t depth = 50; depth <= count_of(chain); depth *= 4) {
        /* Field 3 is a list of strings in an Everything, and a list of Trees in a Tree. */
        char *text = calloc(1, kinds__tree__get_packed_size(&chain[depth - 1]) + 1);
        kinds__tree__pack(&chain[depth - 1], (uint8_t *)text);
        size_t size = translate_as(&Kinds__Tree__type, &Kinds__Everything__type,
                                   &(Kinds__Everything){.n_texts = 1, .texts = &text});
        cr_assert_eq(size > 0, depth == 50);
        free(text);
    }
}
