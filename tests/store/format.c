/* What earlier releases wrote, and what later ones may. The fixtures never change. */
#include <sys/stat.h>

#include "vault.h"

VAULT_SUITE(format);

static void meet_ann(Stage *stage)
{
    trp_id id;
    CHECK_OK(trp_store_find(Miser, "ann", &id));
    Miser *ann = load_miser(stage, id);
    CHECK_EQ(ann->state.number, 250);
    CHECK(strcmp(trp_get(ann, Sack)->state.label, "jute") == 0);
    CHECK(strcmp(trp_child(ann, Sack, 8)->state.words[1], "lamp") == 0);
    ann->state.number++;
}

static bool row_contains(const char *hex_bytes)
{
    return sql("SELECT count(*) FROM troupe_entities WHERE %s LIKE '%%%s%%'",
               on_postgres() ? "encode(data, 'hex')" : "hex(data)", hex_bytes);
}

/* Her state has a field, and she has a component, that nothing here declares. */
static void check_fixture_opens(int format)
{
    database_install_fixture(format);
    count_writes();
    vault_open(1, nullptr);
    stage_run(meet_ann);
    CHECK_OK(vault_close());
    CHECK_EQ(writes_of(7), 1);
    CHECK(row_contains("4a0d61206c61746572206669656c64"));       /* Field 9, "a later field". */
    CHECK(row_contains("0a084d6f727467616765100118012a02082a")); /* The component Mortgage. */
}

Test(format, format_1_opens_and_what_is_unknown_in_it_survives)
{
    check_fixture_opens(1);
    CHECK_EQ(log_count("migrated the store from format 1 to 2"), 1);
}

Test(format, format_2_opens_and_what_is_unknown_in_it_survives)
{
    check_fixture_opens(2);
    CHECK_EQ(log_count("migrated the store"), 0);
}

static void check_refused_untouched(const char *words)
{
    size_t size = 0, size_after = 0;
    database_disconnect();
    char *before = on_postgres() ? nullptr : read_file("data/store.sqlite", &size);
    trp_error error;
    CHECK_EQ(vault_try_open(nullptr, &error), TRP_INVALID_ARGUMENT);
    CHECK(strstr(error.text, words));
    char *after = on_postgres() ? nullptr : read_file("data/store.sqlite", &size_after);
    CHECK(size == size_after && (!before || !after || memcmp(before, after, size) == 0));
    free(before);
    free(after);
}

static void save_a_long_text(Stage *stage)
{
    Miser *miser = new_miser(stage, 7, 1);
    Sack *sack;
    CHECK_OK(trp_add(miser, Sack, &sack));
    Test__Contents__append_words(&sack->state, trp_format("%*s", 100000, ""));
    CHECK_OK(trp_store_save(miser));
}

Test(format, postgres_compresses_with_lz4)
{
    if (!on_postgres() || !sql("SELECT count(*) FROM pg_settings WHERE 'lz4' = ANY (enumvals)"))
        cr_skip_test("it takes a PostgreSQL that has LZ4");
    vault_open(1, nullptr);
    stage_run(save_a_long_text);
    CHECK_EQ(sql("SELECT count(*) FROM troupe_entities WHERE pg_column_compression(data) = 'lz4'"),
             1);
}

Test(format, a_newer_one_is_refused_untouched)
{
    database_install_fixture(2);
    sql(on_postgres() ? "UPDATE troupe_format SET format = 3" : "PRAGMA user_version = 3");
    check_refused_untouched("it has format 3");
    CHECK_EQ(database_get_format(), 3);
}

Test(format, the_file_of_another_program_is_refused_untouched)
{
    if (on_postgres())
        cr_skip_test("a PostgreSQL database may be shared");
    mkdir("data", 0700);
    sql("CREATE TABLE recipes (name TEXT)");
    check_refused_untouched("another program");
}

Test(format, a_second_node_on_the_data_folder_is_refused)
{
    trp_error error;
    vault_open(1, nullptr);
    CHECK_EQ(vault_try_open(nullptr, &error), TRP_INVALID_ARGUMENT);
    CHECK(strstr(error.text, "another node is using"));
}
