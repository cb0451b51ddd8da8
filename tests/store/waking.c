/* Stored actors that mail brings back, and that are put away again. */
#include "support/seed.h"
#include "vault.h"

VAULT_SUITE(waking);

enum {
    NOWHERE = 1000
};

/* `state.stream` is its home stage, and `state.number` counts the notes that it has taken. */
TRP_ACTOR(Sleeper, { Test__Note state; });
TRP_SAVED(Sleeper, state);
TRP_STORED(Sleeper, .save_ms = 3600000);

static trp_instance home_of(const Sleeper *stored)
{
    return trp_scene_at(Stage, stored->state.stream);
}
TRP_WAKES(Sleeper, home_of, .idle_ms = 3600000);

/* The same, but it is put away almost at once. */
TRP_ACTOR(Dozer, { Test__Note state; });
TRP_SAVED(Dozer, state);
TRP_STORED(Dozer, .save_ms = 2);

static trp_instance anywhere(const Dozer *stored)
{
    return stage_at(trp_random() % STAGES);
}
TRP_WAKES(Dozer, anywhere, .idle_ms = 1);

static atomic_uint wakes, sleeps, woken_on;

#define COUNTS_NOTES(Type)                                                               \
    static trp_status Type##_note(Type *self, const Test__Note *note)                    \
    {                                                                                    \
        take_note(note->stream, note->number);                                           \
        self->state.number++;                                                            \
        return TRP_OK;                                                                   \
    }                                                                                    \
    TRP_HANDLER(Type, Test__Note, Type##_note);                                          \
    static trp_status Type##_ask(Type *self, const Test__Ask *ask, Test__Answer *answer) \
    {                                                                                    \
        answer->number = self->state.number;                                             \
        return ask->number ? trp_sleep_ms(ask->number) : TRP_OK;                         \
    }                                                                                    \
    TRP_HANDLER(Type, Test__Ask, Type##_ask);                                            \
    static trp_status Type##_wake(Type *self)                                            \
    {                                                                                    \
        woken_on = trp_scene_info_of(self)->index;                                       \
        wakes += !trp_is_moving(self);                                                   \
        return TRP_OK;                                                                   \
    }                                                                                    \
    TRP_DESERIALIZE(Type, Type##_wake);                                                  \
    static trp_status Type##_sleep(Type *self)                                           \
    {                                                                                    \
        sleeps += !trp_is_moving(self);                                                  \
        return TRP_OK;                                                                   \
    }                                                                                    \
    TRP_DESTROY(Type, Type##_sleep)

COUNTS_NOTES(Sleeper);
COUNTS_NOTES(Dozer);

static Sleeper *new_sleeper(Stage *stage, trp_id id, uint32_t home)
{
    Sleeper *sleeper;
    CHECK_OK(trp_create(stage, Sleeper, &sleeper, .id = id));
    sleeper->state.stream = home;
    CHECK_OK(trp_store_create(sleeper, nullptr));
    return sleeper;
}

static void new_dozer(Stage *stage, trp_id id)
{
    Dozer *dozer;
    CHECK_OK(trp_create(stage, Dozer, &dozer, .id = id));
    CHECK_OK(trp_store_create(dozer, nullptr));
}

static uint64_t notes_of(trp_id id)
{
    Test__Answer answer;
    CHECK_OK(trp_call(id, ASK(0, 0), &answer));
    return answer.number;
}

static atomic_uint senders_done;

static trp_status send_100_notes(void *stage)
{
    for (uint64_t number = 1; number <= 100; number++)
        CHECK_OK(trp_send((trp_id)7, NOTE(trp_scene_info_of(stage)->index, number)));
    senders_done++;
    return TRP_OK;
}

static void ask_from_everywhere(Stage *stage)
{
    trp_dispose(new_sleeper(stage, 7, 3));
    database_lock();
    for (uint32_t i = 0; i < STAGES; i++)
        cue(stage_at(i), send_100_notes);
    AWAIT_IN_SCENE(senders_done == STAGES);
    database_unlock();
    AWAIT_IN_SCENE(notes_taken == 100 * STAGES);
    CHECK_EQ(notes_of(7), 100 * STAGES);
    CHECK(wakes == 1 && woken_on == 3);
}

Test(waking, mail_from_many_workers_wakes_it_once_in_the_scene_that_it_chooses)
{
    vault_open(8, nullptr);
    stage_run(ask_from_everywhere);
}

VAULT_TEST(waking, a_new_one_is_live_and_only_waking_loads_it)
{
    new_sleeper(stage, 7, FAR)->state.number = 5;
    CHECK_EQ(notes_of(7), 5);
    CHECK_EQ(wakes, 0);
    CHECK_EQ(trp_store_load(stage, Sleeper, nullptr, 8), TRP_INVALID_ARGUMENT);
}

VAULT_TEST(waking, a_new_one_that_is_refused_does_not_keep_the_id_of_one_asleep)
{
    Sleeper *sleeper = new_sleeper(stage, 7, FAR);
    sleeper->state.number = 5;
    trp_dispose(sleeper);
    CHECK_OK(trp_create(stage, Sleeper, &sleeper, .id = 7));
    CHECK_EQ(trp_store_create(sleeper, nullptr), TRP_ALREADY_EXISTS);
    CHECK_EQ(notes_of(7), 5);
}

VAULT_TEST(waking, one_that_was_replaced_soon_makes_way)
{
    Sleeper *sleeper = new_sleeper(stage, 7, FAR);
    sql("UPDATE troupe_entities SET epoch = epoch + 1");
    sleeper->state.number = 5;
    CHECK_EQ(trp_store_save(sleeper), TRP_REPLACED);
    AWAIT_IN_SCENE(sleeps == 1);
    CHECK_EQ(notes_of(7), 0);
}

VAULT_TEST(waking, a_send_or_a_call_can_decline)
{
    trp_dispose(new_sleeper(stage, 7, FAR));
    CHECK_OK(trp_send(TRP_IF_AWAKE(7), NOTE(0, 1)));
    CHECK_EQ(trp_call(TRP_IF_AWAKE(7), ASK(0, 0), nullptr), TRP_NOT_FOUND);
    CHECK_EQ(wakes, 0);
    CHECK_EQ(notes_of(7), 0);
    CHECK_OK(trp_send(TRP_IF_AWAKE(7), NOTE(0, 2)));
    CHECK_OK(trp_call(TRP_IF_AWAKE(7), NOTE(0, 3), nullptr));
    CHECK_EQ(notes_of(7), 2);

    /* Down a route that has gone stale, too. */
    trp_scene_dispose(stage_at(FAR));
    AWAIT_IN_SCENE(sleeps == 2);
    CHECK_EQ(trp_call(TRP_IF_AWAKE(7), ASK(0, 0), nullptr), TRP_NOT_FOUND);
    CHECK_EQ(wakes, 1);
}

VAULT_TEST(waking, other_ids_are_not_found_and_their_owners_are_left_alone)
{
    Miser *miser = new_miser(stage, 7, 1);
    CHECK_EQ(trp_call((trp_id)7, ASK(0, 0), nullptr), TRP_NOT_FOUND);
    CHECK_EQ(trp_call((trp_id)8, ASK(0, 0), nullptr), TRP_NOT_FOUND);
    CHECK_OK(trp_store_save(miser));
}

VAULT_TEST(waking, a_failure_to_wake_is_not_taken_for_a_missing_actor)
{
    trp_dispose(new_sleeper(stage, 8, NOWHERE));
    CHECK_EQ(trp_call((trp_id)8, ASK(0, 0), nullptr), TRP_UNREACHABLE);

    Sleeper *sleeper = new_sleeper(stage, 7, FAR);
    database_break();
    sleeper->state.number = 5;
    trp_dispose(sleeper);
    CHECK_EQ(trp_call((trp_id)7, ASK(0, 0), nullptr), TRP_UNREACHABLE);
    database_mend();
    CHECK_EQ(notes_of(7), 5);
}

VAULT_TEST(waking, more_can_wake_at_once_than_may_be_suspended, "limits.suspended=16")
{
    enum {
        SLEEPERS = 50
    };
    for (trp_id id = 1; id <= SLEEPERS; id++)
        trp_dispose(new_sleeper(stage, id, id % STAGES));
    for (trp_id id = 1; id <= SLEEPERS; id++)
        CHECK_OK(trp_send(id, NOTE(id, 1)));
    AWAIT_IN_SCENE(notes_taken == SLEEPERS);
}

VAULT_TEST(waking, putting_away_waits_for_the_mail_that_it_has)
{
    Sleeper *sleeper = new_sleeper(stage, 7, FAR);
    trp_instance live = trp_instance_of(sleeper);
    CHECK_OK(trp_send(live, ASK(0, 20)));
    CHECK_OK(trp_send(live, ASK(0, 20)));
    CHECK(trp_store_put_away(sleeper) && !trp_store_put_away(stage));
    CHECK_OK(trp_send(live, NOTE(0, 1)));
    AWAIT_IN_SCENE(sleeps == 1);
    CHECK_EQ(notes_of(7), 1);
}

static trp_status nap(Dozer *self)
{
    return hold(self);
}
TRP_ROUTINE(Dozer, nap);

VAULT_TEST(waking, an_idle_one_is_put_away_but_not_one_that_waits)
{
    Dozer *dozer;
    CHECK_OK(trp_create(stage, Dozer, &dozer, .id = 7));
    trp_go(dozer, nap);
    CHECK_OK(trp_store_create(dozer, nullptr));
    dozer->state.number = 5;
    CHECK_OK(trp_sleep_ms(20));
    CHECK_EQ(sleeps, 0);
    released = true;
    AWAIT_IN_SCENE(sleeps == 1);
    CHECK_EQ(notes_of(7), 5);
}

enum {
    DOZERS = 6,
    LEAST_WAKES = 100,
};

static atomic_uint notes_sent[DOZERS];

static trp_status pester(void *stage)
{
    uint32_t first_stream = trp_scene_info_of(stage)->index * DOZERS;
    for (uint64_t number = 1; wakes < LEAST_WAKES; number++) {
        uint32_t which = (uint32_t)(random() % DOZERS);
        CHECK_OK(trp_send((trp_id)(which + 1), NOTE(first_stream + which, number)));
        notes_sent[which]++;
        if (random() % 8 == 0) {
            trp_status moved = trp_move((trp_id)(which + 1), stage_at(random() % STAGES));
            CHECK(moved == TRP_OK || moved == TRP_NOT_FOUND);
        }
        if (random() % 2)
            CHECK_OK(trp_sleep_ms(random() % 6));
    }
    senders_done++;
    return TRP_OK;
}

static void race_with_sleep(Stage *stage)
{
    for (trp_id id = 1; id <= DOZERS; id++)
        new_dozer(stage, id);
    for (uint32_t i = 1; i < STAGES; i++)
        cue(stage_at(i), pester);
    AWAIT_IN_SCENE(senders_done == STAGES - 1);
    for (trp_id id = 1; id <= DOZERS; id++)
        AWAIT_IN_SCENE(notes_of(id) == notes_sent[id - 1]);
    AWAIT_IN_SCENE(sleeps == wakes + DOZERS);
    CHECK_EQ(log_count("could not be saved"), 0);
}

Test(waking, no_mail_is_lost_repeated_or_reordered_as_they_sleep_wake_and_move)
{
    seed_random();
    vault_open(3, "location.cache=2");
    stage_run(race_with_sleep);
}

static _Atomic trp_status late_call = TRP_FAILED;

static trp_status call_while_stopping(Stage *self, const Test__Knock *knock)
{
    char *answer;
    trp_error error;
    CHECK_OK(trp_node_ask("data", "{\"command\":\"status\"}", 0, &answer, &error));
    bool stopping = strstr(answer, "stopping");
    free(answer);
    if (!stopping)
        return trp_send(trp_instance_of(self), knock);
    late_call = trp_call((trp_id)7, ASK(0, 0), nullptr);
    return TRP_OK;
}
TRP_HANDLER(Stage, Test__Knock, call_while_stopping);

static void knock_until_stopping(Stage *stage)
{
    trp_dispose(new_sleeper(stage, 7, FAR));
    CHECK_OK(trp_send(stage_at(FAR), &(Test__Knock){}));
}

Test(waking, a_node_that_is_stopping_wakes_nobody)
{
    vault_open(2, "limits.shutdown_ms=60000");
    stage_run(knock_until_stopping);
    CHECK_OK(vault_close());
    CHECK_EQ(late_call, TRP_SHUTTING_DOWN);
    CHECK_EQ(wakes, 0);
}
