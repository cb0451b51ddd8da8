/* One store for three simulated nodes. It is on a, and stage N is on node N % 3. */
#include <troupe/simulation.h>

#include "vault.h"

enum {
    A,
    B,
    C,
    NODES,
};

enum {
    SEEDS = 10,
    SETTLING_MS = 3000,
    ROVERS = 6,
};

static trp_node *nodes[NODES];
static struct {
    unsigned live, wakes;
    uint64_t confirmed, sent;
} ledger[ROVERS + 1];

static void start(int node, trp_simulation simulation)
{
    trp_error error;
    trp_node_options options = {.text =
                                    "nodes: { a: {}, b: {}, c: {} }\n"
                                    "location: { shards: 3 }\n"
                                    "scenes: { stage: { type: Stage, count: 8, tick_hz: 0 } }\n",
                                .node = (const char *[]){"a", "b", "c"}[node],
                                .simulation = &simulation};
    if (node_try_start(options, &error) != TRP_OK)
        check_failed(__FILE__, __LINE__, error.text);
    nodes[node] = test_node;
    test_node = nullptr;
}

static void start_all(uint64_t seed)
{
    memset(ledger, 0, sizeof ledger);
    start(A, (trp_simulation){.seed = seed, .max_delay_ms = 20});
    start(B, (trp_simulation){.beside = nodes[A]});
    start(C, (trp_simulation){.beside = nodes[A]});
    trp_node_advance(nodes[A], SETTLING_MS);
}

static trp_status stop(int node)
{
    trp_node *stopping = nodes[node];
    nodes[node] = nullptr;
    return stopping ? trp_node_stop(stopping) : TRP_OK;
}

/* The refused final save of a replaced owner makes its node's stop fail. */
static void stop_all(void)
{
    for (int node = NODES; node--;)
        CHECK(stop(node) == TRP_OK ||
              log_count("could not be saved: it was deleted, or has a newer"));
}

TestSuite(nodes, .fini = stop_all, .timeout = 120);

static trp_status play(void *stage, void *part)
{
    return (*(script **)part)(stage);
}

static trp_status run_on(int node, script *part)
{
    return trp_node_run(nodes[node], (const char *[]){"stage.0", "stage.1", "stage.2"}[node], play,
                        &part);
}

static void set_cut(int node, int other, bool cut)
{
    (cut ? trp_node_cut : trp_node_mend)(nodes[node], nodes[other]);
    trp_node_advance(nodes[node], SETTLING_MS);
}

/* Owners that are loaded by hand */

static trp_status create_7(void *stage)
{
    CHECK_OK(trp_register(new_miser(stage, 7, 1)));
    return TRP_OK;
}

static trp_status earn_and_leave(void *stage)
{
    Miser *miser = trp_child(stage, Miser, 7);
    miser->state.number++;
    trp_dispose(miser);
    return TRP_OK;
}

static uint64_t coins_loaded;

static trp_status load_7(void *stage)
{
    Miser *miser;
    TRP_TRY(trp_store_load(stage, Miser, &miser, 7));
    coins_loaded = miser->state.number;
    return TRP_OK;
}

static trp_status save_7(void *stage)
{
    return trp_store_save(trp_child(stage, Miser, 7));
}

static trp_status look_for_nobody(void *stage)
{
    trp_status status = trp_store_find(Miser, "nobody", &(trp_id){});
    CHECK_EQ(trp_store_load(stage, Miser, nullptr, 99), status);
    return status;
}

static trp_status use_keys_and_trade(void *stage)
{
    Miser *buyer, *seller = new_miser(stage, 8, 10);
    trp_id found;
    CHECK_OK(trp_create(stage, Miser, &buyer, .id = 7));
    CHECK_OK(trp_store_create(buyer, ""));
    CHECK(trp_store_find(Miser, "", &found) == TRP_OK && found == 7);
    buyer->state.number = seller->state.number = 5;
    CHECK_OK(trp_store_save_both(buyer, seller));

    CHECK_OK(perform(stage_at(C), load_7));
    buyer->state.number = seller->state.number = 6;
    CHECK_EQ(trp_store_save_both(seller, buyer), TRP_REPLACED);
    CHECK(coins_loaded == 5 && stored_coins(8) == 5);
    trp_dispose(buyer);
    CHECK_OK(trp_store_delete(Miser, 8));
    CHECK_EQ(trp_store_delete(Miser, 8), TRP_NOT_FOUND);
    return TRP_OK;
}

Test(nodes, keys_trades_and_epochs_work_from_another_node)
{
    start_all(1);
    CHECK_OK(run_on(B, use_keys_and_trade));
    CHECK_EQ(run_on(B, look_for_nobody), TRP_NOT_FOUND);
}

Test(nodes, a_load_sees_the_last_save_of_another_node_however_slow)
{
    start_all(1);
    CHECK_OK(run_on(B, create_7));
    for (int turn = 1; turn < 200; turn++) {
        CHECK_OK(run_on(turn % NODES, earn_and_leave));
        CHECK_OK(run_on((turn + 1) % NODES, load_7));
        CHECK_EQ(coins_loaded, turn + 1);
    }
}

Test(nodes, a_store_out_of_reach_is_an_error_and_last_saves_wait_for_it)
{
    start_all(1);
    CHECK_OK(run_on(B, create_7));
    set_cut(B, A, true);
    CHECK_EQ(run_on(B, look_for_nobody), TRP_UNREACHABLE);
    CHECK_EQ(run_on(B, save_7), TRP_UNREACHABLE);
    CHECK_OK(run_on(B, earn_and_leave));
    CHECK_EQ(run_on(C, load_7), TRP_UNREACHABLE);
    CHECK_EQ(run_on(C, look_for_nobody), TRP_NOT_FOUND);
    set_cut(B, A, false);
    CHECK_OK(run_on(C, load_7));
    CHECK_EQ(coins_loaded, 2);
}

static trp_status move_7_to_c(void *stage)
{
    return trp_move(trp_child(stage, Miser, 7), stage_at(C), .timeout_ms = 1000);
}

Test(nodes, a_move_carries_the_epoch)
{
    start_all(1);
    CHECK_OK(run_on(B, create_7));
    CHECK_OK(run_on(B, move_7_to_c));
    CHECK_OK(run_on(C, save_7));
    CHECK_OK(run_on(A, load_7));
    CHECK_EQ(run_on(C, save_7), TRP_REPLACED);
    CHECK_OK(run_on(C, earn_and_leave));
}

static trp_status begin_saving_7(void *stage)
{
    CHECK_EQ(trp_store_save(trp_child(stage, Miser, 7), .timeout_ms = 100), TRP_TIMED_OUT);
    return TRP_OK;
}

static trp_status has_7(void *stage)
{
    return trp_child(stage, Miser, 7) ? TRP_OK : TRP_NOT_FOUND;
}

static trp_status create_7_unregistered(void *stage)
{
    new_miser(stage, 7, 1);
    return TRP_OK;
}

Test(nodes, an_owner_stays_while_a_save_may_still_be_on_its_way)
{
    start_all(1);
    CHECK_OK(run_on(B, create_7_unregistered));
    trp_node_pause(nodes[A], 1000);
    CHECK_OK(run_on(B, begin_saving_7));
    set_cut(B, A, true);
    CHECK_EQ(run_on(B, move_7_to_c), TRP_TIMED_OUT);
    set_cut(B, A, false);
    CHECK_OK(run_on(C, has_7));
}

static trp_status earn_unsaved(void *stage)
{
    trp_child(stage, Miser, 7)->state.number++;
    return TRP_OK;
}

Test(nodes, a_node_that_stops_saves_its_owners_or_says_that_it_cannot)
{
    start_all(1);
    CHECK_OK(run_on(B, create_7));
    CHECK_OK(run_on(B, earn_unsaved));
    CHECK_OK(stop(B));
    CHECK_OK(run_on(C, load_7));
    CHECK_EQ(coins_loaded, 2);
    CHECK_OK(run_on(C, earn_unsaved));
    set_cut(C, A, true);
    CHECK_EQ(stop(C), TRP_FAILED);
    CHECK_EQ(log_count("Miser 7 could not be saved: node a is out of reach"), 1);
}

enum {
    READERS = 6,
    HOARD_BYTES = 15 << 20,
};

static unsigned hoards_read;

static trp_status read_hoard(Stage *self)
{
    Miser *copy;
    trp_status status = trp_store_read(self, Miser, &copy, 7);
    hoards_read += status == TRP_OK && trp_get(copy, Sack)->state.data.len == HOARD_BYTES;
    trp_dispose(copy);
    return TRP_OK;
}
TRP_ROUTINE(Stage, read_hoard);

static trp_status hoard_and_read_at_once(void *stage)
{
    Miser *miser = new_miser(stage, 7, 1);
    Sack *sack;
    CHECK_OK(trp_add(miser, Sack, &sack));
    uint8_t *zeros = calloc(HOARD_BYTES, 1);
    Test__Contents__set_data(&sack->state, (ProtobufCBinaryData){HOARD_BYTES, zeros});
    free(zeros);
    trp_dispose(miser);
    for (int i = 0; i < READERS; i++)
        trp_go((Stage *)stage, read_hoard);
    return trp_sleep_ms(SETTLING_MS);
}

Test(nodes, loads_that_would_not_fit_the_link_together_are_all_answered)
{
    start_all(1);
    CHECK_OK(run_on(B, hoard_and_read_at_once));
    CHECK_EQ(hoards_read, READERS);
}

/* Actors that wake */

/* `state.number` is its coins. A Note adds one, and an Ask adds its number and saves. */
TRP_ACTOR(Rover, { Test__Note state; });
TRP_SAVED(Rover, state);
TRP_STORED(Rover, .save_ms = 50);

static trp_instance any_stage(const Rover *stored)
{
    return stage_at(trp_random() % STAGES);
}
TRP_WAKES(Rover, any_stage, .idle_ms = 10);

static trp_status appear(Rover *self)
{
    trp_id id = trp_id_of(self);
    CHECK_EQ(ledger[id].live++, 0);
    CHECK(self->state.number >= ledger[id].confirmed);
    ledger[id].wakes += !trp_is_moving(self);
    return TRP_OK;
}
TRP_AWAKE(Rover, appear);
TRP_DESERIALIZE(Rover, appear);

static trp_status vanish(Rover *self)
{
    ledger[trp_id_of(self)].live--;
    return TRP_OK;
}
TRP_DESTROY(Rover, vanish);

static trp_status take_coin(Rover *self, const Test__Note *note)
{
    self->state.number++;
    return TRP_OK;
}
TRP_HANDLER(Rover, Test__Note, take_coin);

static trp_status bank(Rover *self, const Test__Ask *ask, Test__Answer *answer)
{
    uint64_t *confirmed = &ledger[trp_id_of(self)].confirmed;
    answer->number = self->state.number += ask->number;
    TRP_TRY(trp_store_save(self));
    *confirmed = answer->number;
    return TRP_OK;
}
TRP_HANDLER(Rover, Test__Ask, bank);

static trp_status create_rovers(void *stage)
{
    for (trp_id id = 1; id <= ROVERS; id++) {
        Rover *rover;
        CHECK_OK(trp_create(stage, Rover, &rover, .id = id));
        CHECK_OK(trp_store_create(rover, nullptr));
        ledger[id].wakes = 0;
    }
    return trp_sleep_ms(1000);
}

static bool has_faults;
static unsigned pesterers;

static trp_status pester(void *stage)
{
    pesterers++;
    for (int i = 0; i < 40; i++) {
        trp_id id = 1 + trp_random() % ROVERS;
        uint64_t dice = trp_random() % 4;
        ledger[id].sent += dice > 0;
        trp_status status = dice == 0   ? trp_move(id, stage_at(trp_random() % STAGES))
                            : dice == 1 ? trp_call(id, ASK(0, 1), nullptr)
                                        : trp_send(id, NOTE(0, 0));
        CHECK(dice == 0 || status == TRP_OK || (has_faults && status != TRP_NOT_FOUND));
        if (trp_sleep_ms(trp_random() % 60) != TRP_OK)
            break;
    }
    pesterers--;
    return TRP_OK;
}

static trp_status set_all_pestering(void *stage)
{
    for (uint32_t i = 0; i < STAGES; i++)
        cue(stage_at(i), pester);
    return trp_sleep_ms(100);
}

static trp_status audit(void *stage)
{
    for (trp_id id = 1; id <= ROVERS; id++) {
        Test__Answer answer;
        CHECK_OK(trp_call(id, ASK(0, 0), &answer));
        CHECK(answer.number == ledger[id].sent || (has_faults && answer.number < ledger[id].sent));
    }
    return TRP_OK;
}

static void finish_and_audit(void)
{
    AWAIT_WITH(trp_node_advance(nodes[A], 100), !pesterers, "pestering ends");
    trp_node_advance(nodes[A], SETTLING_MS);
    CHECK_OK(run_on(C, audit));
    stop_all();
}

static uint64_t seed_count(void)
{
    const char *text = getenv("TROUPE_SEEDS");
    return text ? strtoull(text, nullptr, 10) : SEEDS;
}

Test(nodes, no_mail_is_lost_as_they_sleep_wake_and_move_between_nodes)
{
    for (uint64_t seed = 1; seed <= seed_count(); seed++) {
        start_all(seed);
        CHECK_OK(run_on(B, create_rovers));
        CHECK_OK(run_on(A, set_all_pestering));
        finish_and_audit();
        CHECK(ledger[1].wakes > 1);
    }
    CHECK_EQ(log_count("could not be saved"), 0);
}

/* Not a, whose store would end with it. */
static void crash_and_restart(int node)
{
    trp_node_crash(nodes[node]);
    start(node, (trp_simulation){.beside = nodes[A]});
}

Test(nodes, faults_lose_nothing_confirmed_and_make_no_second_owner)
{
    has_faults = true;
    for (uint64_t seed = 1; seed <= seed_count(); seed++) {
        srandom(seed);
        start_all(seed);
        CHECK_OK(run_on(B, create_rovers));
        CHECK_OK(run_on(A, set_all_pestering));
        for (int i = 0; i < 10; i++) {
            int node = (int)(random() % NODES), other = (node + 1) % NODES;
            trp_node_cut(nodes[node], nodes[other]);
            trp_node_pause(nodes[random() % NODES], random() % 50);
            trp_node_advance(nodes[A], random() % 100);
            trp_node_mend(nodes[node], nodes[other]);
            trp_node_advance(nodes[A], random() % 100);
            if (node != A && random() % 8 == 0)
                crash_and_restart(node);
        }
        finish_and_audit();
    }
}
