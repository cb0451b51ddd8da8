/* Cycles of waits. No wait here has a deadline that a test could outlast. */
#include "waiting.h"

TestSuite(cycles, .timeout = 120);

enum {
    MAX_RING = 12
};

/* Clerks with the ids 1 to `ring_size`. */
static trp_instance ring[MAX_RING];
static unsigned ring_size;
static bool by_id;
static atomic_uint begun, ended, deadlocks;

static void hire_ring(unsigned size)
{
    for (ring_size = 0; ring_size < size; ring_size++)
        ring[ring_size] = hire_as(ring_size, ring_size + 1);
}

static trp_status call_next(void *self, script *part)
{
    trp_id next = trp_id_of(self) % ring_size + 1;
    return by_id ? trp_call(next, CUE(part), nullptr, .timeout_ms = FOR_GOOD_MS)
                 : trp_call(ring[next - 1], CUE(part), nullptr, .timeout_ms = FOR_GOOD_MS);
}

static trp_status pass_round(void *self)
{
    return call_next(self, trp_id_of(self) == ring_size ? rest : pass_round);
}

static void expect_every_mailbox_to_work(void)
{
    for (unsigned i = 0; i < ring_size; i++)
        CHECK_OK(perform(ring[i], rest));
}

static void expect_a_ring_to_fail(unsigned size, const char *logged)
{
    hire_ring(size);
    CHECK_EQ(perform(ring[0], pass_round), TRP_DEADLOCK);
    AWAIT_IN_SCENE(log_count(logged));
    expect_every_mailbox_to_work();
}

STAGE_TEST(cycles, a_call_to_oneself_fails)
{
    expect_a_ring_to_fail(1, "deadlock: Clerk 1 in stage.0 (Clerk_cue) -> Clerk 1 in stage.0,");
}

STAGE_TEST_ON_1_2_8(cycles, a_call_back_fails)
{
    expect_a_ring_to_fail(2, "deadlock: ");
    CHECK_EQ(log_count("Clerk 1 in stage.0 (Clerk_cue) -> Clerk 2 in stage.1"), 1);
    CHECK_EQ(log_count("Clerk 2 in stage.1 (Clerk_cue) -> Clerk 1 in stage.0"), 1);
}

STAGE_TEST_ON_1_2_8(cycles, a_ring_of_three_by_id_fails)
{
    by_id = true;
    expect_a_ring_to_fail(3, "Clerk 3 in stage.2 (Clerk_cue) -> Clerk 1 in stage.0");
    CHECK_EQ(log_count("Clerk 1 in stage.0 (Clerk_cue) -> Clerk 2 in stage.1"), 1);
}

static trp_status count_end(trp_status status)
{
    CHECK(status == TRP_OK || status == TRP_DEADLOCK);
    deadlocks += status == TRP_DEADLOCK;
    ended++;
    return TRP_OK;
}

static void wait_for_the_others(void)
{
    begun++;
    AWAIT_IN_SCENE(begun == ring_size);
}

static void have_all_play(script *part)
{
    for (unsigned i = 0; i < ring_size; i++)
        cue(ring[i], part);
    AWAIT_IN_SCENE(ended == ring_size);
    expect_every_mailbox_to_work();
}

static trp_status call_at_once(void *self)
{
    wait_for_the_others();
    return count_end(call_next(self, rest));
}

STAGE_TEST_ON_1_2_8(cycles, of_two_that_call_each_other_at_once_only_one_fails)
{
    hire_ring(2);
    have_all_play(call_at_once);
    CHECK_EQ(deadlocks, 1);
}

static trp_status call_all_the_others(void *self)
{
    wait_for_the_others();
    const Test__Cue nothing = cue_for(rest);
    trp_request requests[MAX_RING];
    for (unsigned i = 0; i < ring_size - 1; i++)
        requests[i] = TRP_REQUEST(ring[(trp_id_of(self) + i) % ring_size], &nothing, nullptr);
    return count_end(trp_call_all(requests, ring_size - 1, .timeout_ms = FOR_GOOD_MS));
}

STAGE_TEST(cycles, probes_do_not_multiply_where_everyone_calls_everyone)
{
    hire_ring(MAX_RING);
    have_all_play(call_all_the_others);
    CHECK_EQ(deadlocks, MAX_RING - 1);
}

static trp_status call_the_first(void *self)
{
    return trp_call(ring[0], CUE(rest), nullptr, .timeout_ms = FOR_GOOD_MS);
}

static trp_status create_one_that_calls_back(void *self)
{
    return trp_call(TRP_NEW(Clerk, stage_at(FAR)), CUE(call_the_first), nullptr,
                    .timeout_ms = FOR_GOOD_MS);
}

STAGE_TEST(cycles, a_new_actors_call_to_its_creator_fails)
{
    hire_ring(1);
    CHECK_EQ(perform(ring[0], create_one_that_calls_back), TRP_DEADLOCK);
}

static trp_status lock_twice(void *self)
{
    TRP_TRY(trp_lock(1, nullptr));
    return trp_lock(1, nullptr, .timeout_ms = FOR_GOOD_MS);
}

STAGE_TEST(cycles, taking_a_lock_twice_fails)
{
    CHECK_EQ(outcome(play(stage, lock_twice)), TRP_DEADLOCK);
}

static trp_status lock_crosswise(void *self)
{
    unsigned first = begun;
    TRP_TRY(trp_lock(first, nullptr));
    wait_for_the_others();
    return count_end(trp_lock(!first, nullptr, .timeout_ms = FOR_GOOD_MS));
}

STAGE_TEST(cycles, of_two_that_take_locks_crosswise_only_one_fails)
{
    ring_size = 2;
    play(stage, lock_crosswise);
    play(stage, lock_crosswise);
    AWAIT_IN_SCENE(ended == 2);
    CHECK_EQ(deadlocks, 1);
}

static trp_status take_the_lock(void *self)
{
    return trp_lock(1, nullptr, .timeout_ms = FOR_GOOD_MS);
}

STAGE_TEST(cycles, a_call_to_one_that_needs_the_callers_lock_fails)
{
    CHECK_OK(trp_lock(1, nullptr));
    CHECK_EQ(trp_call(hire(NEAR), CUE(take_the_lock), nullptr, .timeout_ms = FOR_GOOD_MS),
             TRP_DEADLOCK);
}

static trp_status call_down_the_line(void *self)
{
    return trp_id_of(self) == ring_size ? hold(self) : call_next(self, call_down_the_line);
}

static trp_status start_the_line(void *self)
{
    return perform(ring[0], call_down_the_line);
}

STAGE_TEST(cycles, a_long_wait_that_is_no_cycle_is_left_alone)
{
    hire_ring(3);
    Extra *caller = play(stage, start_the_line);
    AWAIT_IN_SCENE(holding);
    CHECK_OK(trp_sleep_ms(500));
    released = true;
    CHECK_OK(outcome(caller));
}

static trp_reply_token owed;

static trp_status put_off(void *self)
{
    owed = trp_reply_later();
    cue(trp_instance_of(self), call_the_first);
    return TRP_OK;
}

static trp_status call_one_that_puts_off(void *self)
{
    return count_end(call_next(self, put_off));
}

STAGE_TEST_ON(1, cycles, a_call_that_has_been_put_off_is_in_no_cycle)
{
    hire_ring(2);
    cue(ring[0], call_one_that_puts_off);
    AWAIT_IN_SCENE(owed.key);
    CHECK_OK(trp_sleep_ms(500));
    CHECK_OK(trp_reply_status(owed, TRP_OK));
    expect_every_mailbox_to_work();
    CHECK(ended == 1 && deadlocks == 0 && log_count("deadlock") == 0);
}

static trp_status call_oneself(void *self)
{
    return perform(trp_instance_of(self), rest);
}

STAGE_TEST(cycles, an_unordered_actor_may_call_itself)
{
    CHECK_OK(perform(hire_juggler(FAR), call_oneself));
}
