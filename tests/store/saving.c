/* Creating, saving, loading, finding and deleting, while all is well. */
#include "support/seed.h"
#include "vault.h"

VAULT_SUITE(saving);

static void fill_a_sack(Stage *stage)
{
    Miser *miser = new_miser(stage, 7, 1);
    Sack *sack;
    CHECK_OK(trp_add(miser, Sack, &sack));
    Test__Contents__append_words(&sack->state, "rope");
    miser->state.number = 2;
}

static void find_the_sack(Stage *stage)
{
    Miser *miser = load_miser(stage, 7);
    CHECK_EQ(miser->state.number, 2);
    CHECK(strcmp(trp_get(miser, Sack)->state.words[0], "rope") == 0);
}

Test(saving, a_tree_survives_a_restart_with_other_workers)
{
    vault_open(2, nullptr);
    stage_run(fill_a_sack);
    CHECK_OK(vault_close());
    vault_open(3, "location.shards=5");
    stage_run(find_the_sack);
}

VAULT_TEST(saving, a_key_is_unique_within_its_type_and_is_only_text)
{
    static const char *const keys[] = {"ann", "Ann", "", "'; DROP TABLE troupe_entities; --",
                                       "\xff\xfe"};
    Miser *miser;
    trp_id found;
    for (trp_id id = 1; id <= 5; id++) {
        CHECK_EQ(trp_store_find(Miser, keys[id - 1], &found), TRP_NOT_FOUND);
        CHECK_OK(trp_create(stage, Miser, &miser, .id = id));
        CHECK_OK(trp_store_create(miser, keys[id - 1]));
        CHECK_OK(trp_store_find(Miser, keys[id - 1], &found));
        CHECK_EQ(found, id);
    }
    CHECK_OK(trp_create(stage, Miser, &miser, .id = UINT64_MAX));
    CHECK_EQ(trp_store_create(miser, "ann"), TRP_ALREADY_EXISTS);
    CHECK_EQ(trp_store_save(miser), TRP_INVALID_ARGUMENT);
    CHECK_EQ(trp_store_create(miser, trp_format("%*s", TRP_MAX_KEY_BYTES + 1, "")),
             TRP_INVALID_ARGUMENT);
    char *longest = trp_format("%*s", TRP_MAX_KEY_BYTES, "");
    CHECK_OK(trp_store_create(miser, longest));
    CHECK_OK(trp_store_find(Miser, longest, &found));
    CHECK(found == UINT64_MAX);

    Diarist *diarist;
    CHECK_OK(trp_create(stage, Diarist, &diarist));
    CHECK_OK(trp_store_create(diarist, "ann"));
}

VAULT_TEST(saving, an_id_is_created_once_and_loaded_only_as_its_type)
{
    Miser *miser = new_miser(stage, 7, 1);
    CHECK_EQ(trp_store_create(miser, nullptr), TRP_ALREADY_EXISTS);
    CHECK_EQ(trp_store_load(stage, Miser, nullptr, 7), TRP_ALREADY_EXISTS);
    CHECK_OK(trp_store_save(miser));
    trp_dispose(miser);

    CHECK_EQ(trp_store_load(stage, Diarist, nullptr, 7), TRP_NOT_FOUND);
    CHECK_EQ(trp_store_load(stage, Miser, nullptr, 8), TRP_NOT_FOUND);
    CHECK_EQ(trp_store_load(stage, Sack, nullptr, 7), TRP_INVALID_ARGUMENT);
    CHECK_OK(trp_create(stage, Miser, &miser, .id = 7));
    CHECK_EQ(trp_store_create(miser, nullptr), TRP_ALREADY_EXISTS);
    trp_dispose(miser);
    CHECK_EQ(stored_coins(7), 1);
}

VAULT_TEST(saving, deleting_frees_the_key_and_the_owner_does_not_bring_it_back)
{
    Miser *miser;
    trp_id found;
    CHECK_OK(trp_create(stage, Miser, &miser, .id = 7));
    CHECK_OK(trp_store_create(miser, "ann"));
    CHECK_OK(trp_store_delete(Miser, 7));
    trp_dispose(miser);
    CHECK_EQ(trp_store_delete(Miser, 7), TRP_NOT_FOUND);
    CHECK_EQ(trp_store_find(Miser, "ann", &found), TRP_NOT_FOUND);
    CHECK_EQ(trp_store_load(stage, Miser, nullptr, 7), TRP_NOT_FOUND);
}

static trp_status start_afresh(void *stage)
{
    TRP_TRY(trp_store_delete(Miser, 7));
    new_miser(stage, 7, 2);
    return TRP_OK;
}

VAULT_TEST(saving, the_owner_of_a_deleted_entity_cannot_save_over_a_new_one)
{
    Miser *old = new_miser(stage, 7, 1);
    CHECK_OK(perform(stage_at(FAR), start_afresh));
    CHECK_EQ(trp_store_save(old), TRP_REPLACED);
    CHECK_EQ(stored_coins(7), 2);
}

VAULT_TEST(saving, an_older_owner_is_refused_before_the_newer_has_saved)
{
    Miser *first = new_miser(stage, 7, 1);
    take_over(7);
    first->state.number = 2;
    CHECK_EQ(trp_store_save(first), TRP_REPLACED);
    trp_dispose(first);
    CHECK_EQ(stored_coins(7), 1);
    AWAIT_IN_SCENE(log_count("Miser 7 could not be saved: it was deleted, or has a newer owner"));
}

VAULT_TEST(saving, a_copy_is_never_saved_and_leaves_the_owner_alone)
{
    Miser *owner = new_miser(stage, 7, 1);
    CHECK_EQ(stored_coins(7), 1);
    CHECK_OK(trp_store_save(owner));
    trp_dispose(owner);
    Miser *copy;
    CHECK_OK(trp_store_read(stage, Miser, &copy, 7));
    copy->state.number = 2;
    CHECK_EQ(trp_store_save(copy), TRP_INVALID_ARGUMENT);
    trp_dispose(copy);
    CHECK_EQ(stored_coins(7), 1);
}

VAULT_TEST(saving, an_owner_is_saved_periodically_only_when_it_has_changed)
{
    Diarist *diarist;
    CHECK_OK(trp_create(stage, Diarist, &diarist, .id = 7));
    CHECK_OK(trp_store_create(diarist, nullptr));
    count_writes();
    diarist->state.number = 1;
    AWAIT_IN_SCENE(stored_coins(7) == 1);
    CHECK_OK(trp_sleep_ms(50));
    CHECK_EQ(stored_coins(7), 1);
    CHECK_EQ(writes_of(7), 1);

    trp_ref replaced = trp_ref_of(diarist);
    take_over(7);
    diarist->state.number = 2;
    AWAIT_IN_SCENE(!trp_deref(replaced, Diarist));
    CHECK_EQ(stored_coins(7), 1);
}

static trp_status hoard(void *stage)
{
    Miser *miser = new_miser(stage, 7, 1);
    Sack *sack;
    miser->state.number = 2;
    TRP_TRY(trp_add(miser, Sack, &sack));
    Test__Contents__append_words(&sack->state, "rope");
    return TRP_OK;
}

VAULT_TEST(saving, an_owner_is_saved_whole_when_its_scene_is_disposed)
{
    CHECK_OK(perform(stage_at(FAR), hoard));
    CHECK_OK(perform(stage_at(FAR), quit));
    find_the_sack(stage);
}

VAULT_TEST(saving, an_owner_below_another_is_stored_apart)
{
    Miser *parent = new_miser(stage, 7, 1);
    new_miser(parent, 8, 2)->state.number = 3;
    CHECK_OK(trp_create(parent, Miser, nullptr, .id = 9));
    trp_dispose(parent);
    parent = load_miser(stage, 7);
    CHECK(!trp_child(parent, Miser, 8) && trp_child(parent, Miser, 9));
    CHECK_EQ(load_miser(parent, 8)->state.number, 3);
}

VAULT_TEST(saving, what_cannot_be_packed_fails_by_name_and_the_last_save_stays)
{
    Miser *miser = new_miser(stage, 7, 1);
    Sack *sack;
    CHECK_OK(trp_add(miser, Sack, &sack));
    Test__Contents__set_data(
        &sack->state, (ProtobufCBinaryData){TRP_MAX_STORED_BYTES, trp_alloc(TRP_MAX_STORED_BYTES)});
    CHECK_EQ(trp_store_save(miser), TRP_TOO_LARGE);
    Test__Contents__set_data(&sack->state, (ProtobufCBinaryData){TRP_MAX_STORED_BYTES - 500,
                                                                 trp_alloc(TRP_MAX_STORED_BYTES)});
    CHECK_OK(trp_store_save(miser));

    miser->state.number = 2;
    Test__Contents__append_words(&sack->state, trp_format("%*s", 1000, ""));
    CHECK_EQ(trp_store_save(miser), TRP_TOO_LARGE);
    trp_dispose(miser);
    AWAIT_IN_SCENE(log_count("Miser 7 could not be saved: it packs to"));
    CHECK_EQ(stored_coins(7), 1);
}

/* A save whose caller has given up is still in the queue, so many are under way at once. */
VAULT_TEST(saving, saves_and_loads_of_one_id_apply_in_order)
{
    enum {
        MISERS = 4
    };
    Miser *misers[MISERS];
    uint64_t coins[MISERS] = {};
    seed_random();
    for (int i = 0; i < MISERS; i++)
        misers[i] = new_miser(stage, i + 1, 0);
    for (int round = 0; round < 20; round++) {
        database_lock();
        for (int step = 0; step < 8; step++) {
            int i = (int)(random() % MISERS), other = (int)(random() % MISERS);
            if (!misers[i])
                continue;
            misers[i]->state.number = ++coins[i];
            if (random() % 4 == 0) {
                trp_dispose(misers[i]);
                misers[i] = nullptr;
            } else if (misers[other] && random() % 2) {
                CHECK_EQ(trp_store_save_both(misers[i], misers[other], .timeout_ms = 1),
                         TRP_TIMED_OUT);
            } else {
                CHECK_EQ(trp_store_save(misers[i], .timeout_ms = 1), TRP_TIMED_OUT);
            }
        }
        database_unlock();
        for (int i = 0; i < MISERS; i++) {
            misers[i] = misers[i] ?: load_miser(stage, i + 1);
            CHECK_EQ(misers[i]->state.number, coins[i]);
            CHECK_EQ(stored_coins(i + 1), coins[i]);
        }
    }
}

static trp_status unlock_later(Stage *)
{
    database_unlock();
    return TRP_OK;
}
TRP_ROUTINE(Stage, unlock_later);

VAULT_TEST(saving, a_new_owner_sees_a_save_that_was_slow)
{
    Miser *miser = new_miser(stage, 7, 1);
    miser->state.number = 2;
    database_lock();
    trp_dispose(miser);
    trp_timer_start(stage, unlock_later, .after_ms = 200);
    CHECK_EQ(load_miser(stage, 7)->state.number, 2);
}

static void ask_in_vain(Stage *stage)
{
    Miser *miser;
    CHECK_OK(trp_create(stage, Miser, &miser));
    CHECK_EQ(trp_store_create(miser, nullptr), TRP_UNREACHABLE);
    CHECK_EQ(trp_store_load(stage, Miser, nullptr, 7), TRP_UNREACHABLE);
}

Test(saving, a_node_with_no_data_folder_has_no_store)
{
    stages_open(1, (trp_node_options){});
    stage_run(ask_in_vain);
}
