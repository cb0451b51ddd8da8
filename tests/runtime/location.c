/* Reaching an actor by its id. */
#include "stage_test.h"

TestSuite(location, .timeout = 120);

static const trp_id id = 7;

static void expect_holder(trp_instance holder)
{
    trp_instance replier;
    CHECK_OK(trp_call(id, CUE(rest), nullptr, .replier = &replier));
    CHECK(trp_instance_equal(replier, holder));
}

static trp_status unregister(void *self)
{
    trp_unregister(self);
    trp_unregister(self);
    return TRP_OK;
}

STAGE_TEST_ON_1_2_8(location, a_cold_cache_keeps_the_order_of_sends_and_calls)
{
    hire_as(FAR, id);
    for (int i = 1; i <= 1000; i++)
        CHECK_OK(i % 100 ? trp_send(id, NOTE(0, i)) : trp_call(id, ASK(0, i), nullptr));
    CHECK_EQ(notes_taken, 1000);
}

static trp_status ask_or_note_next(void *self)
{
    static unsigned number;
    number++;
    CHECK_OK(number % 25 ? trp_send(id, NOTE(0, number)) : trp_call(id, ASK(0, number), nullptr));
    return TRP_OK;
}

STAGE_TEST_ON_1_2_8(location, calls_keep_their_place_among_sends_during_a_look_up)
{
    hire_as(FAR, id);
    trp_instance sender = hire_juggler(NEAR);
    for (int i = 0; i < 1000; i++)
        cue(sender, ask_or_note_next);
    AWAIT_IN_SCENE(notes_taken == 1000);
}

STAGE_TEST_ON_1_2_8(location, an_id_reaches_an_actor_only_while_it_is_registered)
{
    CHECK_EQ(trp_call(id, CUE(rest), nullptr), TRP_NOT_FOUND);
    trp_instance clerk = hire_as(FAR, id);
    expect_holder(clerk);
    CHECK_OK(perform(clerk, unregister));
    CHECK_EQ(trp_call(id, CUE(rest), nullptr), TRP_NOT_FOUND);
    CHECK_OK(perform(clerk, trp_register));
    CHECK_OK(perform(clerk, trp_register));
    expect_holder(clerk);
    CHECK_OK(perform(clerk, quit));
    CHECK_EQ(trp_call(id, CUE(rest), nullptr), TRP_NOT_FOUND);
}

STAGE_TEST_ON_1_2_8(location, mail_down_a_stale_route_reaches_the_new_holder_in_order)
{
    for (int i = 0; i < 2 * STAGES; i++) {
        trp_instance clerk = hire_as(i, id);
        for (int n = 1; n <= 500; n++)
            CHECK_OK(trp_send(id, NOTE(i, n)));
        expect_holder(clerk);
        CHECK_OK(perform(clerk, quit));
    }
    CHECK_EQ(notes_taken, 2 * STAGES * 500);
}

static trp_status send_third_note(void *self)
{
    return trp_send(id, NOTE(0, 3));
}

static trp_status cue_third_note(void *self)
{
    return trp_send(trp_instance_of(self), CUE(send_third_note));
}

/* The script makes two trips, as a note that bounces does, and so runs between the two bounces. */
static trp_status send_around_a_script(void *self)
{
    TRP_TRY(trp_send(id, NOTE(0, 1)));
    TRP_TRY(trp_send(trp_instance_of(self), CUE(cue_third_note)));
    return trp_send(id, NOTE(0, 2));
}

STAGE_TEST_ON(1, location, new_mail_stays_behind_mail_that_has_yet_to_bounce)
{
    trp_instance first_holder = hire_as(FAR, id);
    expect_holder(first_holder);
    CHECK_OK(perform(first_holder, quit));
    hire_as(FAR, id);
    cue(hire(NEAR), send_around_a_script);
    AWAIT_IN_SCENE(notes_taken == 3);
}

TRP_COMPONENT(Badge, {});

STAGE_TEST(location, only_a_live_actor_can_register)
{
    Badge *badge;
    Clerk *clerk;
    CHECK_OK(trp_add(stage, Badge, &badge));
    CHECK_EQ(trp_register(badge), TRP_INVALID_ARGUMENT);
    CHECK_OK(trp_create(stage, Clerk, &clerk));
    trp_dispose(clerk);
    CHECK_EQ(trp_register(clerk), TRP_CANCELLED);
}

static atomic_uint winners, losers;
static trp_instance winner;

static trp_status race_for_the_id(void *self)
{
    trp_status status = try_hire_as(trp_scene_info_of(self)->index, id, &winner);
    CHECK(status == TRP_OK || status == TRP_ALREADY_EXISTS);
    ++*(status == TRP_OK ? &winners : &losers);
    return TRP_OK;
}

STAGE_TEST_ON_1_2_8(location, one_of_many_claims_at_once_wins)
{
    for (unsigned round = 1; round <= 30; round++) {
        for (int i = 0; i < STAGES; i++)
            CHECK_OK(trp_send(TRP_NEW(Juggler, stage_at(i)), CUE(race_for_the_id)));
        AWAIT_IN_SCENE(winners + losers == round * STAGES);
        CHECK_EQ(winners, round);
        expect_holder(winner);
        CHECK_OK(perform(winner, quit));
    }
}

static trp_status withdraw_clerks(void *self)
{
    TRP_EACH_CHILD(trp_scene_of(self, Stage), Clerk, clerk)
        trp_unregister(clerk);
    return TRP_OK;
}

/* The interruption is already in the worker's mail when the claim goes out. */
static void expect_claim_to_be_cancelled_by(Stage *stage, script *interruption)
{
    Clerk *clerk;
    CHECK_OK(trp_create(stage, Clerk, &clerk, .id = id));
    CHECK_OK(trp_send(TRP_NEW(Juggler, stage_at(NEAR)), CUE(interruption)));
    CHECK_EQ(trp_register(clerk), TRP_CANCELLED);
    CHECK_EQ(trp_call(id, CUE(rest), nullptr), TRP_NOT_FOUND);
    expect_holder(hire_as(FAR, id));
}

STAGE_TEST(location, unregistering_during_a_claim_leaves_the_id_free)
{
    expect_claim_to_be_cancelled_by(stage, withdraw_clerks);
}

STAGE_TEST(location, disposal_during_a_claim_leaves_the_id_free)
{
    expect_claim_to_be_cancelled_by(stage, dismiss_clerks);
}

static atomic_bool registered_again;

static trp_status register_again(void *self)
{
    trp_unregister(self);
    CHECK_OK(trp_register(self));
    registered_again = true;
    return TRP_OK;
}

/* It does not yield, so it cannot hear that its first notes came back before it sends the last. */
static trp_status send_across_a_new_registration(void *self)
{
    CHECK_OK(trp_call(id, CUE(rest), nullptr));
    CHECK_OK(trp_send(id, CUE(register_again)));
    for (int i = 1; i < 1000; i++) /* Enough to fill a batch, which then leaves. */
        CHECK_OK(trp_send(id, NOTE(0, i)));
    AWAIT(registered_again);
    return trp_send(id, NOTE(0, 1000));
}

STAGE_TEST(location, order_holds_while_an_actor_registers_again, "location.shards=1")
{
    hire_as(NEAR, id);
    CHECK_OK(perform(hire(FAR), send_across_a_new_registration));
    AWAIT_IN_SCENE(notes_taken == 1000);
}

enum {
    IDS = STREAMS / STAGES,
    NOTES_EACH = 2000,
};

static atomic_uint senders_done;

static trp_status send_to_random_ids(void *self)
{
    uint32_t own = trp_scene_info_of(self)->index;
    for (int i = 1; i <= NOTES_EACH; i++) {
        uint32_t chosen = trp_random() % IDS;
        CHECK_OK(trp_send_wait(id + chosen, NOTE(own * IDS + chosen, i)));
        if (trp_random() % 8 == 0)
            CHECK_OK(trp_sleep_ms(0));
    }
    senders_done++;
    return TRP_OK;
}

static void start_senders(trp_instance *holders)
{
    for (int i = 0; i < IDS; i++)
        holders[i] = hire_as(i, id + i);
    for (int i = 0; i < STAGES; i++)
        cue(hire(i), send_to_random_ids);
}

STAGE_TEST_ON_1_2_8(location, a_tiny_cache_loses_and_reorders_nothing, "location.cache=2")
{
    start_senders((trp_instance[IDS]){});
    AWAIT_IN_SCENE(notes_taken == STAGES * NOTES_EACH);
}

static void change_holders_under_fire(Stage *stage)
{
    trp_instance holders[IDS];
    start_senders(holders);
    while (senders_done < STAGES) {
        uint32_t chosen = trp_random() % IDS;
        CHECK_OK(perform(holders[chosen], quit));
        holders[chosen] = hire_as(trp_random() % STAGES, id + chosen);
    }
}

static void expect_each_note_taken_or_counted(unsigned workers)
{
    const char *settings[] = {"location.cache=2", "limits.shutdown_ms=60000", nullptr};
    stages_open(workers, (trp_node_options){.overrides = settings});
    stage_run(change_holders_under_fire);
    node_stop();
    char total[64];
    unsigned lost = STAGES * NOTES_EACH - notes_taken;
    snprintf(total, sizeof total, "%u messages in all were not delivered", lost);
    cr_assert_eq(log_count(lost ? total : "in all were not delivered"), lost > 0);
}

Test(location, order_holds_as_ids_change_hands_on_1_worker)
{
    expect_each_note_taken_or_counted(1);
}

Test(location, order_holds_as_ids_change_hands_on_8_workers)
{
    expect_each_note_taken_or_counted(8);
}
