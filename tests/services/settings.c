/* Settings and tables at start-up. reload/ tests how they change. */
#include <stdatomic.h>

#include "settings.troupe.h"
#include "support/node.h"
#include "support/scratch.h"

TRP_SCENE(Hall, { int unused; });
TRP_SCENE(Cellar, { int unused; });
TRP_SCENE(Attic, { int unused; });

TRP_SETTINGS(Tuning__Main);
TRP_SETTINGS(Tuning__Main); /* As if from a header, in another file. */
TRP_SETTINGS(Tuning__Extra);
TRP_SCENE_SETTINGS(Hall, Tuning__Rules);
TRP_SCENE_SETTINGS(Cellar, Tuning__Rules);

static void tear_down(void)
{
    node_stop();
    scratch_remove();
}

TestSuite(settings, .init = scratch_enter, .fini = tear_down, .timeout = 120);

/* One line, so whatever follows starts on line 2. */
#define HALL "scenes: { hall: { type: Hall } }\n"

static void start_with(const char *yaml, const char *override)
{
    trp_error error;
    scratch_write("site/s.yaml", yaml);
    const char *overrides[] = {"workers=2", override, nullptr};
    cr_assert_eq(
        node_try_start((trp_node_options){.file = "site/s.yaml", .overrides = overrides}, &error),
        TRP_OK, "%s", error.text);
}

static void check_refused(const trp_module *module, const char *yaml, const char *message)
{
    trp_error checked, started;
    scratch_write("s.yaml", yaml);
    trp_node_options options = {.file = "s.yaml", .module = module};
    cr_assert_eq(trp_node_check(&options, stdout, &checked), TRP_INVALID_ARGUMENT, "%s", yaml);
    cr_assert_eq(node_try_start(options, &started), TRP_INVALID_ARGUMENT);
    cr_expect_str_eq(checked.text, started.text);
    cr_expect(strstr(checked.text, message), "\n   got %s\nwanted %s", checked.text, message);
}

static const trp_module everything = TRP_THIS_MODULE;

#define refuse(yaml, message) check_refused(&everything, yaml, message)

static trp_status fetch(void *, void *settings)
{
    *(const Tuning__Main **)settings = trp_settings(Tuning__Main);
    return TRP_OK;
}

/* With no reload, the pointer lasts as long as the node. */
static const Tuning__Main *main_settings(void)
{
    const Tuning__Main *settings;
    CHECK_OK(trp_node_run(test_node, "hall", fetch, &settings));
    return settings;
}

Test(settings, absent_ones_have_their_defaults)
{
    start_with(HALL, nullptr);
    const Tuning__Main *settings = main_settings();
    cr_expect_str_eq(settings->motto, "onward");
    cr_expect_eq(settings->login->secret.len, 3);
    cr_expect_eq(settings->all->scalars->i32, 0);
    cr_expect_str_eq(settings->all->tree->text, "");
    cr_expect_null(settings->all->tree->left);
}

Test(settings, every_scalar_takes_its_whole_range)
{
    start_with(HALL "settings: { all: { scalars: {\n"
                    "  i32: -2147483648, i64: -9223372036854775808, u32: 4294967295,\n"
                    "  u64: 18446744073709551615, s32: 2147483647, s64: '9223372036854775807',\n"
                    "  f32: 7, f64: 8, sf32: -9, sf64: -10, real: 0.5, precise: -1e300,\n"
                    "  flag: true, colour: BLUE, wide: 2.25 } } }",
               nullptr);
    const Kinds__Scalars *got = main_settings()->all->scalars;
    cr_expect(got->i32 == INT32_MIN && got->i64 == INT64_MIN);
    cr_expect(got->u32 == UINT32_MAX && got->u64 == UINT64_MAX);
    cr_expect(got->s32 == INT32_MAX && got->s64 == INT64_MAX);
    cr_expect(got->f32 == 7 && got->f64 == 8 && got->sf32 == -9 && got->sf64 == -10);
    cr_expect(got->real == 0.5F && got->precise == -1e300);
    cr_expect(got->flag && got->colour == KINDS__COLOUR__BLUE);
    cr_expect(got->number_case == KINDS__SCALARS__NUMBER_WIDE && got->wide == 2.25);
}

Test(settings, lists_maps_and_messages_nest)
{
    start_with(HALL "settings:\n"
                    "  login: { user: ann, secret: '' }\n"
                    "  all:\n"
                    "    tree: { left: { text: deep }, children: [{ numbers: [1, -2] }, {}] }\n"
                    "    texts: [één, '']\n"
                    "    blobs: [xy]\n"
                    "    flags: [False, TRUE]\n"
                    "    reals: []\n"
                    "    colours: [GREEN, RED]\n"
                    "    places: { home: { x: 3 } }\n"
                    "    names: { -1: less, 2: more }\n"
                    "    again: { word: hi }\n",
               nullptr);
    const Tuning__Login *login = main_settings()->login;
    cr_expect(strcmp(login->user, "ann") == 0 && login->has_secret && login->secret.len == 0);
    const Kinds__Everything *all = main_settings()->all;
    cr_expect_str_eq(all->tree->left->text, "deep");
    cr_expect(all->tree->n_children == 2 && all->tree->children[0]->numbers[1] == -2);
    cr_expect(all->n_texts == 2 && strcmp(all->texts[0], "één") == 0 && !*all->texts[1]);
    cr_expect(all->blobs[0].len == 2 && all->blobs[0].data[1] == 'y');
    cr_expect(!all->flags[0] && all->flags[1] && all->n_reals == 0);
    cr_expect(all->colours[0] == KINDS__COLOUR__GREEN && all->colours[1] == KINDS__COLOUR__RED);
    cr_expect(strcmp(all->places[0]->key, "home") == 0 && all->places[0]->value->x == 3);
    cr_expect(all->n_names == 2 && all->names[0]->key == -1);
    cr_expect_str_eq(all->names[1]->value, "more");
    cr_expect_eq(all->choice_case, KINDS__EVERYTHING__CHOICE_AGAIN);
    cr_expect_str_eq(all->again->word, "hi");
}

static trp_status check_both_messages(void *, void *)
{
    CHECK(strcmp(trp_settings(Tuning__Main)->motto, "both") == 0);
    CHECK(strcmp(trp_settings(Tuning__Extra)->motto, "both") == 0);
    CHECK_EQ(trp_settings(Tuning__Extra)->level, 9);
    return TRP_OK;
}

Test(settings, several_messages_share_the_section_and_overrides_apply)
{
    start_with(HALL "settings: { motto: both, level: 1 }", "settings.level=9");
    CHECK_OK(trp_node_run(test_node, "hall", check_both_messages, nullptr));
}

#define ALL(yaml) HALL "settings:\n  all: " yaml
#define SCALAR(yaml) ALL("{ scalars: { " yaml " } }")

Test(settings, a_wrong_value_is_named_with_its_place)
{
    refuse(SCALAR("i32: 2147483648"), "s.yaml:3: settings.all.scalars.i32: expected a whole number "
                                      "from -2147483648 to 2147483647, not \"2147483648\"");
    refuse(SCALAR("s32: -2147483649"), "s32: expected a whole number");
    refuse(SCALAR("u32: -1"), "u32: expected a whole number from 0 to 4294967295");
    refuse(SCALAR("u64: 18446744073709551616"), "u64: expected a whole number");
    refuse(SCALAR("i64: 1.5"), "i64: expected a whole number");
    refuse(SCALAR("i64: "), "not an empty value");
    refuse(SCALAR("real: 1e39"), "real: expected a number that fits a float");
    refuse(SCALAR("precise: nan"), "precise: expected a finite number");
    refuse(SCALAR("precise: 3m"), "precise: expected a finite number");
    refuse(SCALAR("flag: 1"), "flag: expected true or false");
    refuse(SCALAR("colour: 1"), "colour: expected BLUE, GREEN or RED");
    refuse(SCALAR("narrow: 1, wide: 2"), "wide: cannot be given together with narrow");
}

Test(settings, a_wrong_shape_is_named_with_its_place)
{
    refuse(HALL "settings: { levle: 1 }",
           "s.yaml:2: settings.levle: unknown key; did you mean level?");
    refuse(HALL "settings: 3", "s.yaml:2: settings: expected keys and values");
    refuse(HALL "settings: { motto: [a] }", "settings.motto: expected text, not a list");
    refuse(HALL "settings: { login: { secret: x } }", "settings.login.user: this key is required");
    refuse(ALL("{ texts: one }"), "all.texts: expected a list");
    refuse(ALL("{ texts: [a, [b], c] }"), "all.texts.1: expected text");
    refuse(ALL("{ points: [{ x: 1 }, { zzz: 1 }, {}] }"), "all.points.1.zzz: unknown key");
    refuse(ALL("{ names: none }"), "all.names: expected keys and values");
    refuse(ALL("\n    names:\n      1: a\n      two: b"),
           "s.yaml:6: settings.all.names.two: expected a whole");
    refuse(ALL("{ nothing: { a: 1 } }"), "all.nothing.a: unknown key; expected none");
    refuse("scenes: { hall: { type: Hall, settings: { seat: 1 } } }",
           "s.yaml:1: scenes.hall.settings.seat: unknown key; did you mean seats?");
}

/* This program's declarations, with those that `drop` picks left out. */
static const trp_module *without(bool (*drop)(const struct trp__declaration *))
{
    static const struct trp__declaration *kept[256];
    static trp_module module;
    size_t count = 0;
    for (const struct trp__declaration *const *each = everything.first; each < everything.end;
         each++)
        if (!drop(*each))
            kept[count++] = *each;
    module = (trp_module){TRP_ABI_VERSION, kept, kept + count};
    return &module;
}

static bool is_settings_or_table(const struct trp__declaration *declared)
{
    return declared->kind == TRP__SETTINGS || declared->kind == TRP__TABLE;
}

Test(settings, those_that_no_module_declares_are_refused)
{
    check_refused(without(is_settings_or_table), HALL "settings: { a: 1 }",
                  "s.yaml:2: settings: no module declares settings");
    refuse("scenes: { top: { type: Attic, settings: { seats: 1 } } }",
           "s.yaml:1: scenes.top.settings: no module declares settings for the scene type Attic");
}

static trp_status count_seats(void *scene, void *seats)
{
    *(uint32_t *)seats = trp_scene_settings(scene, Tuning__Rules)->seats;
    return TRP_OK;
}

static uint32_t seats_in(const char *scene)
{
    uint32_t seats;
    CHECK_OK(trp_node_run(test_node, scene, count_seats, &seats));
    return seats;
}

Test(settings, each_scene_has_its_own)
{
    start_with("scenes:\n"
               "  hall: { type: Hall }\n"
               "  wing: { type: Hall, count: 2, settings: { seats: 10 } }\n"
               "  below: { type: Cellar }\n"
               "  top: { type: Attic }\n",
               "scenes.below.settings.seats=1");
    cr_expect(seats_in("wing.0") == 10 && seats_in("wing.1") == 10);
    cr_expect_eq(seats_in("below"), 1);
    cr_expect(seats_in("hall") == 4 && seats_in("top") == 4);
}

/* Tables */

TRP_TABLE(Words, { char *first; });
TRP_TABLE(Lengths, { alignas(256) size_t first; });

static atomic_int loads, releases;

static trp_status load_words(Words *words, trp_loading *loading)
{
    const char *path = trp_settings(Tuning__Main)->word_list;
    loads++;
    words->first = calloc(1, 16);
    if (!path)
        return TRP_OK;
    FILE *file;
    TRP_TRY(trp_loading_open(loading, path, &file));
    bool read = fgets(words->first, 16, file);
    fclose(file);
    return !read                  ? TRP_NOT_FOUND
           : *words->first == '#' ? trp_loading_fail(loading, "%s:%d: not a word", path, 1)
                                  : TRP_OK;
}

static void release_words(Words *words)
{
    releases++;
    free(words->first);
}
TRP_TABLE_SOURCE(Words, load_words, release_words);

static trp_status load_lengths(Lengths *lengths, trp_loading *)
{
    lengths->first = strlen(trp_table(Words)->first);
    return TRP_OK;
}
TRP_TABLE_SOURCE(Lengths, load_lengths, nullptr);

static trp_status check_tables(void *, void *)
{
    CHECK(strcmp(trp_table(Words)->first, "apple") == 0);
    CHECK_EQ(trp_table(Lengths)->first, 5);
    CHECK_EQ((uintptr_t)trp_table(Lengths) % 256, 0);
    return TRP_OK;
}

Test(settings, a_table_is_loaded_once_from_beside_the_file)
{
    scratch_write("site/words", "apple");
    start_with("scenes: { hall: { type: Hall, count: 2 } }", "settings.word_list=words");
    CHECK_OK(trp_node_run(test_node, "hall.0", check_tables, nullptr));
    CHECK_OK(trp_node_run(test_node, "hall.1", check_tables, nullptr));
    node_stop();
    cr_expect(loads == 1 && releases == 1);
}

Test(settings, a_failing_table_stops_start_up)
{
    static const char yaml[] = HALL "settings: { word_list: words }";
    refuse(yaml, "cannot read ./words: No such file or directory (loading the table Words)");
    scratch_write("words", "#");
    refuse(yaml, "words:1: not a word (loading the table Words)");
    scratch_write("words", "");
    refuse(yaml, "not found (loading the table Words)");
    cr_expect(loads == 6 && releases == 6);
}

static bool is_source_of_words(const struct trp__declaration *declared)
{
    return declared->kind == TRP__TABLE && declared->function && !strcmp(declared->name, "Words");
}

Test(settings, a_table_needs_a_source)
{
    check_refused(without(is_source_of_words), HALL,
                  "no module has a TRP_TABLE_SOURCE for the table Words as settings.c:");
}
