/* The generated functions of messages that own their memory. ASan finds what they leak. */
#include <criterion/criterion.h>

#include "random_message.h"

TestSuite(owned, .timeout = 120, .init = seed_random);

typedef OldStyle__SubPackage__V1__Defaults Defaults;

enum {
    MOST = 70, /* Past several doublings of a list. */
    KEYS = 12,
    STEPS = 20000,
};

struct word {
    char text[24];
};

/* What the message should hold. */
static struct {
    struct word texts[MOST];
    size_t text_count;
    struct word names[KEYS]; /* By key, and empty where there is none. */
    Kinds__Everything__ChoiceCase choice;
    struct word chosen;
} model;

static Kinds__Everything all;

/* Often a string that the message itself owns, or the tail of one. */
static const char *pick_text(void)
{
    static struct word fresh;
    const char *own = nullptr;
    switch (random_below(5)) {
    case 0:
        own = all.n_texts ? all.texts[random_below(all.n_texts)] : nullptr;
        break;
    case 1:
        own = all.n_names ? all.names[random_below(all.n_names)]->value : nullptr;
        break;
    case 2:
        own = all.choice_case == KINDS__EVERYTHING__CHOICE_WORD ? all.word : nullptr;
        break;
    default:
        snprintf(fresh.text, sizeof fresh.text, "word %zu", random_below(100000));
    }
    return own ? own + random_below(strlen(own)) : *fresh.text ? fresh.text : "first";
}

static struct word word_of(const char *text)
{
    struct word word;
    snprintf(word.text, sizeof word.text, "%s", text);
    return word;
}

static void change_the_list(const char *text)
{
    size_t index = random_below(model.text_count + 2), action = random_below(200);
    bool in_range = index < model.text_count;
    if (action == 0) {
        model.text_count = 0;
        Kinds__Everything__clear_texts(&all);
    } else if (action < 100 && model.text_count < MOST) {
        model.texts[model.text_count++] = word_of(text);
        Kinds__Everything__append_texts(&all, text);
    } else if (action < 150) {
        if (in_range)
            model.texts[index] = word_of(text);
        cr_assert_eq(Kinds__Everything__set_texts(&all, index, text), in_range);
    } else {
        if (in_range)
            memmove(&model.texts[index], &model.texts[index + 1],
                    (--model.text_count - index) * sizeof(struct word));
        cr_assert_eq(Kinds__Everything__remove_texts(&all, index), in_range);
    }
}

static void change_the_map(const char *text)
{
    int32_t key = (int32_t)random_below(KEYS);
    if (random_below(3)) {
        model.names[key] = word_of(text);
        Kinds__Everything__set_names(&all, key, text);
    } else {
        cr_assert_eq(Kinds__Everything__remove_names(&all, key), *model.names[key].text != '\0');
        model.names[key] = word_of("");
    }
}

static void change_the_oneof(const char *text)
{
    model.chosen = word_of(text);
    switch (random_below(4)) {
    case 0:
        model.choice = KINDS__EVERYTHING__CHOICE_WORD;
        Kinds__Everything__set_word(&all, text);
        break;
    case 1:
        model.choice = KINDS__EVERYTHING__CHOICE_BLOB;
        Kinds__Everything__set_blob(&all, (ProtobufCBinaryData){strlen(text) + 1, (uint8_t *)text});
        break;
    case 2:
        model.choice = KINDS__EVERYTHING__CHOICE_COUNT;
        Kinds__Everything__set_count(&all, 7);
        break;
    default:
        model.choice = KINDS__EVERYTHING__CHOICE__NOT_SET;
        Kinds__Everything__clear_choice(&all);
    }
}

static bool matches_the_model(void)
{
    bool same = all.n_texts == model.text_count && all.choice_case == model.choice;
    for (size_t i = 0; same && i < all.n_texts; i++)
        same = strcmp(all.texts[i], model.texts[i].text) == 0;
    size_t names = 0;
    for (int32_t key = 0; same && key < KEYS; key++) {
        const Kinds__Everything__NamesEntry *entry = Kinds__Everything__find_names(&all, key);
        same = strcmp(entry ? entry->value : "", model.names[key].text) == 0;
        names += entry != nullptr;
    }
    if (same && all.choice_case == KINDS__EVERYTHING__CHOICE_WORD)
        same = strcmp(all.word, model.chosen.text) == 0;
    if (same && all.choice_case == KINDS__EVERYTHING__CHOICE_BLOB)
        same = strcmp((char *)all.blob.data, model.chosen.text) == 0;
    return same && names == all.n_names;
}

Test(owned, random_changes_match_a_model)
{
    void (*const changes[])(const char *) = {change_the_list, change_the_map, change_the_oneof};
    for (int step = 0; step < STEPS; step++) {
        changes[random_below(3)](pick_text());
        if (random_below(100) == 0)
            Kinds__Everything__clone(&all, &all);
        cr_assert(matches_the_model(), "at step %d", step);
    }
    Kinds__Everything__clear(&all);
}

Test(owned, a_clone_is_equal_and_shares_nothing)
{
    for (int round = 0; round < 500; round++) {
        const ProtobufCMessageDescriptor *descriptor = random_type()->descriptor;
        ProtobufCMessage *original = random_message(descriptor);
        ProtobufCBinaryData expected = packed(original);
        void *copy = calloc(1, descriptor->sizeof_message);
        trp__owned_clone(descriptor, copy, original);
        protobuf_c_message_free_unpacked(original, nullptr);
        cr_assert(packs_to(copy, expected));
        trp__owned_clone(descriptor, copy, nullptr);
        free(copy);
        free(expected.data);
    }
}

Test(owned, a_message_can_take_a_part_of_itself_or_the_whole)
{
    Kinds__Tree tree = Kinds__Tree__blank();
    Kinds__Tree__set_left(&tree, &(Kinds__Tree){.text = "a", .left = &(Kinds__Tree){.text = "b"}});
    Kinds__Tree__set_left(&tree, tree.left->left);
    cr_assert(strcmp(tree.left->text, "b") == 0 && !tree.left->left);

    for (size_t i = 0; i < 5; i++)
        cr_assert_eq(Kinds__Tree__append_children(&tree, &tree)->n_children, i);
    Kinds__Tree__clone(&tree, tree.children[3]);
    cr_assert_eq(tree.n_children, 3);
    cr_assert_str_eq(tree.children[2]->left->text, "b");
    Kinds__Tree__clear(&tree);
    cr_assert(!tree.left && !tree.n_children && !*tree.text);
}

Test(owned, a_list_seldom_moves_as_it_grows)
{
    Kinds__Tree tree = {};
    int moves = 0;
    for (int64_t i = 0; i < 100000; i++) {
        uintptr_t before = (uintptr_t)tree.numbers;
        Kinds__Tree__append_numbers(&tree, i);
        moves += (uintptr_t)tree.numbers != before;
    }
    cr_assert(moves <= 18 && tree.numbers[99999] == 99999);
    Kinds__Tree__clear(&tree);
}

Test(owned, the_last_of_a_repeated_key_counts_and_all_are_removed)
{
    Kinds__Everything__PlacesEntry *entries[] = {
        &(Kinds__Everything__PlacesEntry){.key = "inn", .value = &(Point){.x = 1}},
        &(Kinds__Everything__PlacesEntry){.key = nullptr, .value = &(Point){.x = 2}},
        &(Kinds__Everything__PlacesEntry){.key = "inn", .value = &(Point){.x = 3}},
    };
    Kinds__Everything__clone(&all, &(Kinds__Everything){.n_places = 3, .places = entries});
    cr_assert_eq(Kinds__Everything__find_places(&all, "inn")->value->x, 3);
    cr_assert(Kinds__Everything__remove_places(&all, all.places[2]->key));
    cr_assert_eq(all.n_places, 1);
    cr_assert_eq(Kinds__Everything__set_places(&all, "", nullptr), all.places[0]->value);
    cr_assert(all.n_places == 1 && all.places[0]->value->x == 0);
    Kinds__Everything__clear(&all);
}

Test(owned, clearing_a_proto2_field_brings_its_default_back)
{
    Defaults message = OldStyle__SubPackage__V1__Defaults__blank();
    OldStyle__SubPackage__V1__Defaults__set_text(&message, "other");
    OldStyle__SubPackage__V1__Defaults__set_data(&message, (ProtobufCBinaryData){});
    cr_assert(strcmp(message.text, "other") == 0 && message.has_data && message.data.len == 0);
    OldStyle__SubPackage__V1__Defaults__clear_text(&message);
    OldStyle__SubPackage__V1__Defaults__clear_data(&message);
    cr_assert(strcmp(message.text, "hello") == 0 && !message.has_data && message.data.len == 3);
    OldStyle__SubPackage__V1__Defaults__clear(&message);
}
