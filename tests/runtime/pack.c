/* Packing and unpacking entity trees. Bytes are built and read here by protobuf-c, from the schema,
 * which also shows that the schema describes them. */
#include <xxhash.h>

#include "packed.pb-c.h"
#include "runtime/entity.h"
#include "stage_test.h"
#include "support/seed.h"

TestSuite(pack, .timeout = 120);

TRP_ACTOR(Hero, { Test__Contents state; });
TRP_SAVED(Hero, state);
TRP_COMPONENT(Bag, { Test__Contents state; });
TRP_SAVED(Bag, state);
TRP_COMPONENT(Purse, {
    uint64_t doubled;
    Test__Note state;
});
TRP_SAVED(Purse, state);
TRP_TRANSIENT(Purse);
TRP_COMPONENT(Badge, {});
TRP_COMPONENT(Path, { int steps; });
TRP_TRANSIENT(Path);
TRP_COMPONENT(Mood, { int level; });

static int awakes, destroys;

static trp_status count_awake(Purse *)
{
    awakes++;
    return TRP_OK;
}
TRP_AWAKE(Purse, count_awake);

static trp_status count_destroy(Purse *)
{
    destroys++;
    return TRP_OK;
}
TRP_DESTROY(Purse, count_destroy);

static trp_status double_up(Purse *self)
{
    self->doubled += 2 * self->state.number;
    return TRP_OK;
}
TRP_DESERIALIZE(Purse, double_up);

static trp_error error;

#define CHECK_FAILS(call, status, words) (CHECK_EQ(call, status), CHECK(strstr(error.text, words)))

static ProtobufCBinaryData packed(const void *entity)
{
    ProtobufCBinaryData bytes;
    CHECK_OK(trp_pack(entity, &bytes, &error));
    return bytes;
}

static bool same_bytes(ProtobufCBinaryData a, ProtobufCBinaryData b)
{
    return a.len == b.len && memcmp(a.data, b.data, a.len) == 0;
}

static Hero *new_hero(void *parent)
{
    Hero *hero;
    Purse *purse;
    CHECK_OK(trp_create(parent, Hero, &hero, .id = 7));
    CHECK_OK(trp_add(hero, Purse, &purse));
    Test__Contents__set_label(&hero->state, "brave");
    purse->state.number = 21;
    purse->doubled = 1;
    return hero;
}

static void seal(ProtobufCBinaryData bytes)
{
    uint64_t checksum = htole64(XXH3_64bits(bytes.data, bytes.len - 9));
    memcpy(bytes.data + bytes.len - 8, &checksum, 8);
}

#define ENTITY(its_type, ...)                                                               \
    &(Troupe__Packed__Entity){PROTOBUF_C_MESSAGE_INIT(&troupe__packed__entity__descriptor), \
                              its_type, __VA_ARGS__}
#define STATE(text) .state = {sizeof(text) - 1, (uint8_t *)(text)}
#define TREE(format, ...) tree_of(format, (Troupe__Packed__Entity *[]){__VA_ARGS__, nullptr})

static ProtobufCBinaryData tree_of(uint32_t format, Troupe__Packed__Entity **entities)
{
    Troupe__Packed__Tree tree = TROUPE__PACKED__TREE__INIT;
    tree.format = format;
    tree.checksum = 1;
    for (tree.entities = entities; entities[tree.n_entities];)
        tree.n_entities++;
    ProtobufCBinaryData bytes = {.data = trp_alloc(troupe__packed__tree__get_packed_size(&tree))};
    bytes.len = troupe__packed__tree__pack(&tree, bytes.data);
    seal(bytes);
    return bytes;
}

STAGE_TEST(pack, a_tree_comes_back_through_deserialize_and_not_awake)
{
    Hero *hero = new_hero(stage);
    ProtobufCBinaryData bytes = packed(hero);
    trp_dispose(hero);
    CHECK_OK(trp_unpack(stage, Hero, &hero, bytes, &error));
    CHECK(trp_child(stage, Hero, 7) == hero);
    CHECK(strcmp(hero->state.label, "brave") == 0);
    CHECK_EQ(trp_get(hero, Purse)->doubled, 42);
    CHECK_EQ(awakes, 1);
}

STAGE_TEST(pack, a_transient_entity_is_left_out_with_all_below_it)
{
    Hero *hero = new_hero(stage);
    ProtobufCBinaryData without = packed(hero);
    Path *path;
    CHECK_OK(trp_add(hero, Path, &path));
    CHECK_OK(trp_add(path, Mood, nullptr));
    CHECK(same_bytes(packed(hero), without));

    trp_dispose(trp_get(path, Mood));
    path->steps = 3;
    CHECK_OK(trp_unpack(stage, Path, &path, packed(path), &error));
    CHECK(trp_get(stage, Path) == path && path->steps == 0);
}

STAGE_TEST(pack, what_cannot_be_packed_is_named)
{
    ProtobufCBinaryData bytes;
    Hero *hero = new_hero(stage);
    CHECK_OK(trp_add(trp_get(hero, Purse), Mood, nullptr));
    CHECK_FAILS(trp_pack(hero, &bytes, &error), TRP_INVALID_ARGUMENT, "Mood has neither");
    CHECK_FAILS(trp_pack(stage, &bytes, &error), TRP_INVALID_ARGUMENT, "scene");
    trp_dispose(hero);
    CHECK_FAILS(trp_pack(hero, &bytes, &error), TRP_CANCELLED, "Hero 7");
}

STAGE_TEST(pack, what_does_not_fit_is_refused_and_nothing_is_made)
{
    Troupe__Packed__Entity *hero = ENTITY("Hero", .id = 7), *purse = ENTITY("Purse", 1, true);
    const struct {
        ProtobufCBinaryData bytes;
        trp_status status;
        const char *words;
    } cases[] = {
        {TREE(3, hero), TRP_INVALID_ARGUMENT, "format 3"},
        {TREE(2, ENTITY("Hero", .schema_number = 1)), TRP_BAD_MESSAGE, "damaged"},
        {TREE(1, ENTITY("Ghost")), TRP_NOT_FOUND, "Ghost"},
        {TREE(1, ENTITY("Bag")), TRP_INVALID_ARGUMENT, "a Bag, not a Hero"},
        {TREE(1, hero, purse, purse), TRP_ALREADY_EXISTS, "Purse"},
        {TREE(1, hero, purse, ENTITY("Bag", 1, .id = 7)), TRP_ALREADY_EXISTS, "Bag"},
        {TREE(1, hero, purse, ENTITY("Stage", 1)), TRP_INVALID_ARGUMENT, "Stage"},
        {TREE(1, hero, purse, ENTITY("Mood", 1)), TRP_INVALID_ARGUMENT, "Mood"},
        {TREE(1, hero, ENTITY("Badge", 1, STATE("\10\1"))), TRP_INVALID_ARGUMENT, "TRP_SAVED"},
        {TREE(1, hero, ENTITY("Bag", 1, STATE("\12\5x"))), TRP_BAD_MESSAGE, "test.Contents"},
        {TREE(1, hero, purse, ENTITY("Bag", 3)), TRP_BAD_MESSAGE, "damaged"},
        {TREE(1, hero, ENTITY("Ghost", 1), hero), TRP_BAD_MESSAGE, "damaged"},
        {{}, TRP_BAD_MESSAGE, "damaged"},
    };
    for (size_t i = 0; i < count_of(cases); i++) {
        CHECK_FAILS(trp_unpack(stage, Hero, nullptr, cases[i].bytes, &error), cases[i].status,
                    cases[i].words);
        CHECK(!entity_of(stage)->first);
    }
    CHECK_EQ(destroys, 0);
}

#define UNKNOWN_BELOW(depth)                                     \
    ENTITY("Wings", (depth) + 1, true, 8, STATE("not decoded")), \
        ENTITY("Bag", (depth) + 2, STATE("\12\1x")), ENTITY("Pet", (depth) + 1)

STAGE_TEST(pack, unknown_fields_and_types_survive_even_at_another_depth)
{
    Troupe__Packed__Entity *root = ENTITY("Hero", STATE("\12\2hi\170\5"));
    ProtobufCBinaryData bytes = TREE(1, root, UNKNOWN_BELOW(0), ENTITY("Badge", 1));
    Badge *badge;
    Hero *hero;
    CHECK_OK(trp_create(stage, Badge, &badge));
    CHECK_OK(trp_unpack(badge, Hero, &hero, bytes, &error));
    CHECK(strcmp(hero->state.label, "hi") == 0);
    /* It comes back in the present format, with the types of test.Contents. */
    root->schema = (ProtobufCBinaryData){8, (uint8_t *)"\12\6\10\16\20\17\30\56"};
    CHECK(same_bytes(packed(hero), TREE(2, root, UNKNOWN_BELOW(0), ENTITY("Badge", 1))));
    root->depth = 1;
    CHECK(same_bytes(packed(badge),
                     TREE(2, ENTITY("Badge"), root, UNKNOWN_BELOW(1), ENTITY("Badge", 2))));
}

/* A Bag that is marked `aside` stands for one whose type came with a reload. */
STAGE_TEST(pack, what_was_set_aside_wakes_from_a_snapshot)
{
    Troupe__Packed__Entity *bag = ENTITY("Bag", 1, true, STATE("\12\1x"), .aside = true);
    ProtobufCBinaryData bytes = TREE(1, ENTITY("Badge"), bag);
    Badge *badge, *copy;
    CHECK_OK(trp_unpack(stage, Badge, &badge, bytes, &error));
    CHECK(!trp_get(badge, Bag));

    CHECK_OK(trp_unpack(stage, Badge, &copy, packed(badge), &error));
    CHECK(strcmp(trp_get(copy, Bag)->state.label, "x") == 0);
    CHECK_OK(trp_add(badge, Bag, nullptr));
    CHECK_FAILS(trp_pack(badge, &bytes, &error), TRP_ALREADY_EXISTS, "Bag");
}

/* The same component, as two builds of a module would declare it. */
TRP_COMPONENT(ScoresV1, { Test__IntegerScores state; });
TRP_SAVED(ScoresV1, state);
TRP_COMPONENT(ScoresV2, { Test__FloatScores state; });
TRP_SAVED(ScoresV2, state);

static ProtobufCBinaryData replace_text(ProtobufCBinaryData bytes, const char *from, const char *to)
{
    for (uint8_t *found; (found = memmem(bytes.data, bytes.len, from, strlen(from)));)
        memcpy(found, to, strlen(from));
    seal(bytes);
    return bytes;
}

static Badge *create_scores(Stage *stage, int value_count)
{
    Badge *root;
    ScoresV1 *scores;
    CHECK_OK(trp_create(stage, Badge, &root));
    CHECK_OK(trp_create(root, ScoresV1, &scores));
    CHECK_OK(trp_create(root, ScoresV1, &scores)); /* It refers to the schema of the first. */
    for (int i = 0; i < value_count; i++)
        Test__IntegerScores__append_values(&scores->state, i);
    return root;
}

STAGE_TEST(pack, a_changed_field_type_is_refused_by_name_if_the_field_has_a_value)
{
    ProtobufCBinaryData bytes =
        replace_text(packed(create_scores(stage, 4)), "ScoresV1", "ScoresV2");
    CHECK_FAILS(trp_unpack(stage, Badge, nullptr, bytes, &error), TRP_INVALID_ARGUMENT,
                "test.FloatScores.values was saved as repeated int32");
    bytes = replace_text(packed(create_scores(stage, 0)), "ScoresV1", "ScoresV2");
    CHECK_OK(trp_unpack(stage, Badge, nullptr, bytes, &error));
}

STAGE_TEST(pack, an_entity_of_an_unknown_type_keeps_its_field_types)
{
    Badge *copy;
    ProtobufCBinaryData bytes =
        replace_text(packed(create_scores(stage, 4)), "ScoresV1", "ScoresV9");
    CHECK_OK(trp_unpack(stage, Badge, &copy, bytes, &error));
    bytes = replace_text(packed(copy), "ScoresV9", "ScoresV2");
    CHECK_FAILS(trp_unpack(stage, Badge, nullptr, bytes, &error), TRP_INVALID_ARGUMENT,
                "test.FloatScores.values");
}

STAGE_TEST(pack, a_tree_may_be_deeper_than_any_stack)
{
    Badge *root, *tip;
    CHECK_OK(trp_create(stage, Badge, &root));
    tip = root;
    for (int i = 0; i < 50000; i++)
        CHECK_OK(trp_add(tip, Badge, &tip));
    CHECK_OK(trp_unpack(stage, Badge, &tip, packed(root), &error));
    int depth = 0;
    while ((tip = trp_get(tip, Badge)))
        depth++;
    CHECK_EQ(depth, 50000);
}

static Hero *random_tree(Stage *stage, int size)
{
    static const trp_type *const types[] = {&Bag__type, &Purse__type, &Badge__type, &Path__type};
    void **made = trp_alloc(size * sizeof *made);
    made[0] = new_hero(stage);
    for (int count = 1; count < size;) {
        const trp_type *type = types[random() % count_of(types)];
        trp_create_options options = {.id = random() % 2 ? 100 + count : 0};
        void *parent = made[random() % count];
        if ((random() % 2 ? trp__add : trp__create)(parent, type, &made[count], options) != TRP_OK)
            continue;
        if (type == &Purse__type)
            ((Purse *)made[count])->state.number = (uint64_t)random() << random() % 33;
        while (type == &Bag__type && random() % 3)
            Test__Contents__append_words(&((Bag *)made[count])->state,
                                         trp_format("%*ld", (int)(random() % 200), random()));
        count++;
    }
    return made[0];
}

static void check_alike(const struct entity *a, const struct entity *b)
{
    CHECK(b && a->type == b->type && a->id == b->id);
    CHECK_EQ(a->state & ENTITY_COMPONENT, b->state & ENTITY_COMPONENT);
    if (a->type == Purse__type.key)
        CHECK_EQ(((Purse *)a->data)->state.number, ((Purse *)b->data)->state.number);
    if (a->type == Bag__type.key) {
        const Test__Contents *x = &((Bag *)a->data)->state, *y = &((Bag *)b->data)->state;
        CHECK_EQ(x->n_words, y->n_words);
        for (size_t i = 0; i < x->n_words; i++)
            CHECK(strcmp(x->words[i], y->words[i]) == 0);
    }
    for (a = a->first, b = b->first; a; a = a->next) {
        if (a->type != Path__type.key) {
            check_alike(a, b);
            b = b->next;
        }
    }
    CHECK(!b);
}

static const Hero *original;

/* The test's stage does nothing else meanwhile. */
static trp_status copy_original(void *self)
{
    Hero *copy;
    CHECK_OK(trp_unpack(self, Hero, &copy, packed(original), &error));
    check_alike(entity_of(original), entity_of(copy));
    trp_dispose(copy);
    return TRP_OK;
}

STAGE_TEST_ON(1, pack, random_trees_come_back_alike)
{
    seed_random();
    for (int round = 0; round < 300; round++) {
        Hero *hero = random_tree(stage, 1 + round % 60);
        original = hero;
        CHECK_OK(perform(stage_at(FAR), copy_original));
        trp_dispose(hero);
    }
}

STAGE_TEST(pack, damaged_bytes_are_refused)
{
    seed_random();
    Hero *hero = random_tree(stage, 12);
    ProtobufCBinaryData whole = packed(hero);
    trp_dispose(hero);
    for (size_t i = 0; i < whole.len; i++) {
        ProtobufCBinaryData cut = {i, trp__keep(whole.data, i)};
        CHECK_EQ(trp_unpack(stage, Hero, nullptr, cut, &error), TRP_BAD_MESSAGE);
        ProtobufCBinaryData changed = {whole.len, trp__keep(whole.data, whole.len)};
        changed.data[i] ^= 1 + random() % 255;
        CHECK(trp_unpack(stage, Hero, nullptr, changed, &error) != TRP_OK);
        /* With a checksum that matches, it is another tree or none. */
        seal(changed);
        if (trp_unpack(stage, Hero, &hero, changed, &error) == TRP_OK)
            trp_dispose(hero);
        CHECK(!entity_of(stage)->first);
    }
}
