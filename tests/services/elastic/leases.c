/* Nodes that lose etcd. */
#include "realm.h"

REALM_SUITE(leases);

/* `state.number` is its coins. */
TRP_ACTOR(Pilgrim, { Test__Note state; });
TRP_SAVED(Pilgrim, state);
TRP_STORED(Pilgrim, .save_ms = 3600000);

static trp_instance manor(const Pilgrim *stored)
{
    return trp_scene_find("manor");
}
TRP_WAKES(Pilgrim, manor, .idle_ms = 3600000);

static uint64_t coins_seen;

static trp_status bank(Pilgrim *self, const Test__Ask *ask, Test__Answer *answer)
{
    answer->number = node_of(self);
    coins_seen = ++self->state.number;
    return trp_store_save(self);
}
TRP_HANDLER(Pilgrim, Test__Ask, bank);

static trp_status create_pilgrim(void *scene)
{
    Pilgrim *pilgrim;
    TRP_TRY(trp_create(scene, Pilgrim, &pilgrim, .id = 7));
    return trp_store_create(pilgrim, nullptr);
}

static trp_status earn_unsaved(void *scene)
{
    trp_child(scene, Pilgrim, 7)->state.number += 100;
    return TRP_OK;
}

static trp_status fail_to_save(void *scene)
{
    CHECK_EQ(trp_store_save(trp_child(scene, Pilgrim, 7)), TRP_REPLACED);
    return TRP_OK;
}

Test(leases, a_stored_actor_wakes_elsewhere_and_its_old_owner_cannot_save)
{
    for (uint64_t seed = 1; seed <= 5; seed++) {
        realm_open(3, seed, ETCD, "manor: { type: Manor, tick_hz: 0 }");
        run_in(A, "manor", create_pilgrim);
        CHECK_EQ(node_of_id(C, 7), A);
        run_in(A, "manor", earn_unsaved);

        trp_node_pause(nodes[A], 2 * TAKEOVER_MS);
        trp_node_cut(nodes[A], nullptr);
        advance(TAKEOVER_MS);
        int heir = node_of_id(C, 7);
        CHECK(heir == B || heir == C);
        CHECK_EQ(coins_seen, 2);

        if (seed % 2) {
            trp_node_pause(nodes[A], 0); /* As one that was paused runs on until it notices. */
            run_in(A, "manor", fail_to_save);
        }
        advance(2 * TAKEOVER_MS); /* It makes its final save. */
        CHECK_EQ(stop(A), TRP_FAILED);
        CHECK_OK(stop(heir));
        join(heir);
        advance(SETTLING_MS);
        CHECK(node_of_id(B, 7) != -1);
        CHECK_EQ(coins_seen, 3);
        realm_close();
    }
}

/* The pilgrim is on A, with 100 coins that are not saved. */
static void open_with_unsaved_coins(unsigned node_count, const char *settings, const char *scenes)
{
    realm_open(node_count, 1, settings, scenes);
    run_in(A, "manor", create_pilgrim);
    run_in(A, "manor", earn_unsaved);
}

static uint64_t get_saved_coins(void)
{
    CHECK(node_of_id(B, 7) != -1);
    return coins_seen - 1;
}

#define MANOR "manor: { type: Manor, tick_hz: 0 }"

Test(leases, a_crash_loses_unsaved_changes)
{
    open_with_unsaved_coins(2, ETCD, MANOR);
    crash(A);
    advance(TAKEOVER_MS);
    CHECK_EQ(get_saved_coins(), 0);
}

Test(leases, a_crash_loses_unsaved_changes_in_a_fixed_cluster)
{
    open_with_unsaved_coins(4, "store: { node: b }\n",
                            "manor: { type: Manor, node: a, tick_hz: 0 }");
    crash(A);
    join(A);
    advance(SETTLING_MS);
    CHECK_EQ(get_saved_coins(), 0);
}

Test(leases, changes_are_saved_as_soon_as_the_lease_is_in_doubt)
{
    open_with_unsaved_coins(2, ETCD, MANOR);
    trp_node_cut(nodes[A], nullptr);
    advance(LEASE_MS + 100);
    crash(A);
    advance(TAKEOVER_MS);
    CHECK_EQ(get_saved_coins(), 100);
}

/* It takes 30 coins out for as long as it waits, which is until it is cancelled. */
static trp_status lend_coins(Pilgrim *self, const Test__Note *note)
{
    self->state.number -= 30;
    trp_status status = trp_sleep_ms(3600000);
    self->state.number += 30;
    return status;
}
TRP_HANDLER(Pilgrim, Test__Note, lend_coins);

static trp_status request_two_loans(void *stage)
{
    TRP_TRY(trp_send((trp_id)7, &(Test__Note){}));
    TRP_TRY(trp_send((trp_id)7, &(Test__Note){}));
    return trp_sleep_ms(100);
}

Test(leases, a_node_that_loses_its_lease_cancels_its_handlers_and_then_saves)
{
    open_with_unsaved_coins(2, ETCD, MANOR);
    CHECK_OK(run_on(A, request_two_loans));
    trp_node_cut(nodes[A], nullptr);
    advance(TAKEOVER_MS);
    CHECK(trp_node_has_exited(nodes[A]));
    CHECK_EQ(get_saved_coins(), 100);
}

Test(leases, a_node_that_is_stopped_while_its_lease_is_in_doubt_saves)
{
    open_with_unsaved_coins(2, ETCD, MANOR);
    CHECK_OK(run_on(A, request_two_loans));
    trp_node_cut(nodes[A], nullptr);
    advance(LEASE_MS + 100);
    (void)!stop(A);
    advance(TAKEOVER_MS);
    CHECK_EQ(get_saved_coins(), 100);
    realm_close();
    CHECK(log_count("is to stop while its lease is in doubt"));
}

Test(leases, an_evicted_node_saves_before_its_actors_wake_elsewhere)
{
    open_with_unsaved_coins(2, ETCD "gate: { node: b }\n", MANOR);
    trp_node_cut(nodes[A], nodes[B]);
    AWAIT_WITH(advance(1), node_of_id(B, 7) == B, "the pilgrim wakes on b");
    CHECK(trp_node_has_exited(nodes[A]));
    CHECK_EQ(coins_seen, 101);
}

Test(leases, a_restarted_node_waits_for_the_ttl_of_its_last_lease)
{
    realm_open(2, 1, "cluster: { etcd: 'http://etcd', lease_ms: 60000 }\n", "");
    crash(B);
    overrides[0] = "cluster.lease_ms=1000";
    join(B);
    CHECK_OK(run_on(B, settle_serf));
    CHECK_EQ(node_of_id(A, 7), B);
}

Test(leases, all_nodes_continue_after_an_outage_that_expires_every_lease)
{
    realm_open(3, 1, ETCD, "");
    CHECK_OK(run_on(B, settle_serf));
    for (int node = A; node <= C; node++)
        trp_node_cut(nodes[node], nullptr);
    advance(TAKEOVER_MS);
    for (int node = A; node <= C; node++)
        trp_node_mend(nodes[node], nullptr);
    advance(TAKEOVER_MS);
    CHECK_EQ(node_of_id(A, 7), B);
}

static unsigned beats;

static trp_status beat(Stage *self)
{
    while (trp_sleep_ms(100) == TRP_OK)
        beats++;
    return TRP_OK;
}
TRP_ROUTINE(Stage, beat);

static trp_status begin_beating(void *stage)
{
    trp_go((Stage *)stage, beat);
    return settle_serf(stage);
}

static bool beats_within(uint64_t duration_ms)
{
    unsigned before = beats;
    advance(duration_ms);
    return beats > before;
}

static void cut_b_until_it_stands_still(void)
{
    realm_open(3, 1, ETCD, "");
    CHECK_OK(run_on(B, begin_beating));
    trp_node_cut(nodes[B], nullptr);
    advance(LEASE_MS - 500);
    CHECK(beats_within(200));
    CHECK_EQ(node_of_id(A, 7), B);
    advance(400);
    CHECK(!beats_within(200));
}

Test(leases, a_node_stands_still_while_in_doubt_and_then_goes_on)
{
    cut_b_until_it_stands_still();
    trp_node_mend(nodes[B], nullptr);
    advance(TAKEOVER_MS);
    CHECK(beats_within(200));
    CHECK_EQ(node_of_id(C, 7), B);
    CHECK_EQ(run_on(C, settle_serf), TRP_ALREADY_EXISTS);
}

Test(leases, a_node_that_has_lost_its_lease_stays_still_and_its_ids_are_free)
{
    cut_b_until_it_stands_still();
    CHECK(!beats_within(TAKEOVER_MS));
    trp_node_mend(nodes[B], nullptr);
    CHECK(!beats_within(TAKEOVER_MS));
    CHECK_EQ(node_of_id(A, 7), -1);
    CHECK_OK(run_on(C, settle_serf));
    CHECK_EQ(node_of_id(A, 7), C);
}
