/* Locks by key. */
#include <troupe/simulation.h>

#include "support/seed.h"
#include "waiting.h"

TestSuite(locks, .timeout = 120);

static unsigned tickets;

static trp_status queue_up(void *self)
{
    unsigned ticket = ++tickets;
    TRP_TRY(trp_lock(0, nullptr, .timeout_ms = FOR_GOOD_MS));
    TRP_TRY(trp_sleep_ms(0));
    take_note(0, ticket);
    return TRP_OK;
}

STAGE_TEST(locks, the_first_to_come_is_the_first_served)
{
    trp_lock_hold held;
    CHECK_OK(trp_lock(0, &held));
    for (int i = 0; i < 20; i++)
        play(stage, queue_up);
    CHECK_EQ(notes_taken, 0);
    trp_unlock(held);
    CHECK_OK(queue_up(stage)); /* The one that has just let go does not jump the queue. */
    CHECK_EQ(notes_taken, 21);
}

static trp_status try_briefly(void *self)
{
    return trp_lock(0, nullptr, .timeout_ms = 2);
}

STAGE_TEST_ON(1, locks, other_keys_and_other_scenes_are_free)
{
    CHECK_OK(trp_lock(0, nullptr));
    CHECK_OK(trp_lock(1, nullptr));
    CHECK_OK(trp_lock(UINT64_MAX, nullptr));
    CHECK_EQ(trp_lock(0x9f6b3c51d2e7a48d, nullptr), TRP_INVALID_ARGUMENT);
    CHECK_OK(perform(hire(FAR), try_briefly));
    CHECK_EQ(perform(hire(NEAR), try_briefly), TRP_TIMED_OUT);
}

enum {
    MANY = 20
};

static trp_status lock_and_unlock_at_random(void *self)
{
    trp_lock_hold holds[MANY] = {};
    for (int step = 0; step < 500; step++) {
        long key = random() % MANY;
        if (!holds[key].serial) {
            TRP_TRY(trp_lock(key, &holds[key], .timeout_ms = 1));
            continue;
        }
        trp_unlock(holds[key]);
        holds[key] = (trp_lock_hold){};
    }
    return TRP_OK;
}

STAGE_TEST(locks, many_may_be_released_in_any_order_and_the_rest_go_with_their_holder)
{
    seed_random();
    CHECK_OK(perform(hire(NEAR), lock_and_unlock_at_random));
    for (uint64_t key = 0; key < MANY; key++)
        CHECK_OK(trp_lock(key, nullptr, .timeout_ms = 1));
}

static trp_lock_hold its_hold;

static trp_status hold_lock_and_fail(void *self)
{
    TRP_TRY(trp_lock(0, &its_hold));
    TRP_TRY(hold(self));
    return TRP_FAILED;
}

STAGE_TEST(locks, a_holder_that_fails_passes_the_lock_on)
{
    play(stage, hold_lock_and_fail);
    Extra *waiter = play(stage, queue_up);
    released = true;
    CHECK_OK(outcome(waiter));
}

STAGE_TEST(locks, a_holder_that_is_disposed_passes_the_lock_on)
{
    Extra *holder = play(stage, hold_lock_and_fail), *waiter = play(stage, queue_up);
    trp_dispose(holder);
    CHECK_OK(outcome(waiter));
}

STAGE_TEST(locks, behind_a_holder_that_overstays_a_waiter_times_out_and_the_next_keeps_its_place)
{
    play(stage, hold_lock_and_fail);
    Extra *impatient = play(stage, try_briefly), *patient = play(stage, queue_up);
    CHECK_EQ(outcome(impatient), TRP_TIMED_OUT);
    trp_lock_hold none = its_hold;
    CHECK_EQ(trp_lock(0, &none, .timeout_ms = 1), TRP_TIMED_OUT);
    trp_unlock(none);
    CHECK_OK(trp_sleep_ms(2));
    CHECK(!patient->done);
    released = true;
    CHECK_OK(outcome(patient));
}

STAGE_TEST(locks, a_late_release_does_not_free_the_next_holders_lock)
{
    Extra *overstayer = play(stage, hold_lock_and_fail);
    trp_unlock(its_hold);
    CHECK_OK(trp_lock(0, nullptr));
    trp_unlock(its_hold);
    released = true;
    CHECK_EQ(outcome(overstayer), TRP_FAILED);
    CHECK_EQ(outcome(play(stage, try_briefly)), TRP_TIMED_OUT);
}

STAGE_TEST(locks, a_waiter_that_is_cancelled_as_its_turn_comes_passes_the_lock_on)
{
    trp_lock_hold held;
    CHECK_OK(trp_lock(0, &held));
    Extra *first = play(stage, queue_up), *second = play(stage, queue_up);
    trp_unlock(held);
    trp_cancel(first->coroutine);
    CHECK_OK(outcome(second));
    CHECK_EQ(first->status, TRP_CANCELLED);
}

static atomic_uint contenders_ended;

static trp_status contend(void *self)
{
    trp_status status = hold_lock_and_fail(self);
    contenders_ended++;
    return status;
}

STAGE_TEST(locks, a_scene_may_end_with_a_holder_and_waiters)
{
    for (int i = 0; i < 3; i++)
        cue(hire(FAR), contend);
    CHECK_OK(perform(stage_at(FAR), quit));
    AWAIT_IN_SCENE(contenders_ended == 3);
}

enum {
    KEYS = 3,
    CONTENDERS = 16,
};
static const void *inside[KEYS];
static unsigned holdings;

static trp_status contend_at_random(void *self)
{
    for (;;) {
        uint64_t key = random() % KEYS;
        trp_lock_hold held;
        trp_status status = trp_lock(key, &held, .timeout_ms = 1 + random() % 3);
        if (status == TRP_TIMED_OUT)
            continue;
        TRP_TRY(status);
        CHECK(!inside[key]);
        inside[key] = self;
        holdings++;
        status = trp_sleep_ms(random() % 4 == 0);
        inside[key] = nullptr;
        TRP_TRY(status);
        trp_unlock(held);
    }
}

STAGE_TEST(locks, one_holds_at_a_time_however_deadlines_and_disposals_fall)
{
    seed_random();
    Extra *contenders[CONTENDERS] = {};
    while (holdings < 1000) {
        Extra **replaced = &contenders[random() % CONTENDERS];
        trp_dispose(*replaced);
        *replaced = play(stage, contend_at_random);
    }
    for (int i = 0; i < CONTENDERS; i++)
        trp_dispose(contenders[i]);
    for (int key = 0; key < KEYS; key++)
        CHECK_OK(trp_lock(key, nullptr));
}

TRP_ACTOR(UnorderedMover, {});
TRP_UNORDERED(UnorderedMover);
TAKES_CUES(UnorderedMover);

static trp_lock_hold first_hold;
static trp_status relock_status = TRP_FAILED;

static trp_status release_first_hold(void *self)
{
    trp_unlock(first_hold);
    return TRP_OK;
}

static trp_status lock_twice(void *self)
{
    trp_lock_hold hold;
    tickets++;
    TRP_TRY(trp_lock(0, &hold, .timeout_ms = FOR_GOOD_MS));
    trp_unlock(hold);
    return relock_status = trp_lock(0, nullptr, .timeout_ms = 2);
}

/* The move is handled after the lock is granted, and before its waiter resumes. */
static void grant_lock_as_move_arrives(Stage *stage)
{
    trp_instance mover = HIRE(UnorderedMover, NEAR), releaser = hire(NEAR);
    CHECK_OK(trp_lock(0, &first_hold));
    cue(mover, lock_twice);
    AWAIT_IN_SCENE(tickets);
    cue(releaser, release_first_hold);
    CHECK_OK(trp_move(mover, stage_at(FAR)));
    CHECK_OK(relock_status);
}

Test(locks, a_waiter_gets_its_own_hold_while_its_actor_begins_to_move)
{
    stages_open(1, (trp_node_options){.simulation = &(trp_simulation){.seed = 1}});
    stage_run(grant_lock_as_move_arrives);
    node_stop();
}
