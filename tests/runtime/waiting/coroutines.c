/* Coroutines, cancellation, ticks, and the limits on what may be pending. */
#include "waiting.h"

TestSuite(coroutines, .timeout = 120);

static trp_status act(Extra *self)
{
    self->runs++;
    self->status = self->part(self);
    self->done = true;
    return self->status;
}
TRP_ROUTINE(Extra, act);

Extra *new_extra(void *parent, script *part)
{
    Extra *extra;
    CHECK_OK(trp_create(parent, Extra, &extra));
    extra->part = part;
    return extra;
}

trp_timer schedule(Extra *extra, trp_timer_options options)
{
    return trp_timer_start(extra, act, options.after_ms, options.every_ms);
}

Extra *play(void *parent, script *part)
{
    Extra *extra = new_extra(parent, part);
    extra->coroutine = trp_go(extra, act);
    AWAIT_IN_SCENE(extra->runs);
    return extra;
}

trp_status outcome(const Extra *extra)
{
    AWAIT_IN_SCENE(extra->done);
    return extra->status;
}

STAGE_TEST(coroutines, one_that_is_cancelled_before_it_begins_never_does)
{
    Extra *extra = new_extra(stage, rest);
    trp_cancel(trp_go(extra, act));
    trp_cancel((trp_coroutine){});
    trp_timer_cancel((trp_timer){});
    play(stage, rest);
    CHECK_EQ(extra->runs, 0);
}

TRP_VALUE(Never, {});
static trp_instance silent;

static trp_status wait_in_one_way(void *self, unsigned way)
{
    trp_request request = TRP_REQUEST(silent, CUE(rest), nullptr);
    switch (way) {
    case 0:
        return trp_sleep_ms(FOR_GOOD_MS);
    case 1:
        return trp_await(self, Never, nullptr, .timeout_ms = FOR_GOOD_MS);
    case 2:
        return trp_lock(1, nullptr, .timeout_ms = FOR_GOOD_MS);
    case 3:
        return trp_call(silent, CUE(rest), nullptr, .timeout_ms = FOR_GOOD_MS);
    case 4:
        return trp_call_all(&request, 1, .timeout_ms = FOR_GOOD_MS);
    default:
        for (;;)
            TRP_TRY(trp_next_tick());
    }
}

enum {
    WAYS = 6
};
static unsigned first_way, cancellations;

static trp_status wait_in_every_way(void *self)
{
    for (unsigned i = 0; i < WAYS; i++)
        CHECK_EQ(wait_in_one_way(self, (first_way + i) % WAYS), TRP_CANCELLED);
    cancellations++;
    return TRP_CANCELLED;
}

STAGE_TEST(coroutines, cancelling_or_disposing_ends_any_wait_and_all_later_ones)
{
    silent = hire_holding(FAR, 0);
    CHECK_OK(trp_lock(1, nullptr));
    for (first_way = 0; first_way < WAYS; first_way++) {
        Extra *extra = play(stage, wait_in_every_way);
        trp_cancel(extra->coroutine);
        trp_cancel(extra->coroutine);
        CHECK_EQ(outcome(extra), TRP_CANCELLED);
        trp_dispose(play(stage, wait_in_every_way));
        AWAIT_IN_SCENE(cancellations == 2 * (first_way + 1));
    }
    released = true;
}

static trp_status cancel_itself(void *self)
{
    trp_cancel(((Extra *)self)->coroutine);
    return trp_sleep_ms(FOR_GOOD_MS);
}

static trp_status fail(void *self)
{
    return TRP_DENIED;
}

STAGE_TEST(coroutines, an_error_is_logged_but_a_cancellation_is_not)
{
    CHECK_EQ(outcome(play(stage, cancel_itself)), TRP_CANCELLED);
    play(stage, fail);
    AWAIT_IN_SCENE(log_count("Extra.act failed on Extra in stage.0: denied"));
    CHECK_EQ(log_count("failed on"), 1);
}

TRP_COMPONENT(Metronome, { unsigned updates, late_updates; });

static trp_status count_update(Metronome *self)
{
    self->updates++;
    CHECK_EQ(trp_next_tick(), TRP_CANNOT_WAIT);
    CHECK_EQ(trp_lock(1, nullptr), TRP_CANNOT_WAIT);
    CHECK_EQ(trp_await(self, Never, nullptr), TRP_CANNOT_WAIT);
    trp_request request = TRP_REQUEST(trp_instance_of(self), CUE(rest), nullptr);
    CHECK_EQ(trp_call_all(&request, 1), TRP_CANNOT_WAIT);
    CHECK_EQ(request.status, TRP_CANNOT_WAIT);
    return TRP_OK;
}
TRP_UPDATE(Metronome, count_update);

static trp_status count_late_update(Metronome *self)
{
    self->late_updates++;
    return TRP_OK;
}
TRP_LATE_UPDATE(Metronome, count_late_update);

STAGE_TEST(coroutines, the_wait_for_a_tick_ends_after_that_tick)
{
    CHECK_OK(trp_next_tick()); /* Even with nothing to update. */
    Metronome *metronome;
    CHECK_OK(trp_create(stage, Metronome, &metronome));
    for (int i = 0; i < 10; i++) {
        unsigned previous_count = metronome->updates;
        CHECK_OK(trp_next_tick());
        /* A worker that has been preempted may run a second tick before it resumes the waiter. */
        CHECK(metronome->updates > previous_count && metronome->late_updates == metronome->updates);
    }
}

STAGE_TEST(coroutines, a_scene_without_ticks_refuses_the_wait, "scenes.stage.tick_hz=0")
{
    CHECK_EQ(trp_next_tick(), TRP_INVALID_ARGUMENT);
}

static Extra *neighbour, *follower;

static trp_status dispose_both_and_add_one(void *self)
{
    schedule(follower, (trp_timer_options){});
    trp_dispose(neighbour);
    trp_dispose(self);
    take_note(0, 1);
    return TRP_OK;
}

STAGE_TEST(coroutines, a_timer_may_add_another_and_dispose_the_owners_of_those_that_are_due)
{
    follower = new_extra(stage, rest);
    neighbour = new_extra(stage, dispose_both_and_add_one);
    schedule(new_extra(stage, dispose_both_and_add_one), (trp_timer_options){.every_ms = 1});
    schedule(neighbour, (trp_timer_options){.every_ms = 1});
    CHECK_OK(outcome(follower));
    CHECK_OK(trp_sleep_ms(5));
    CHECK(notes_taken == 1 && follower->runs == 1);
}

static trp_status go_again(void *self)
{
    schedule(self, (trp_timer_options){});
    return TRP_OK;
}

STAGE_TEST_ON(1, coroutines, a_timer_that_keeps_adding_itself_starves_nothing)
{
    Extra *extra = play(stage, go_again);
    CHECK_OK(perform(hire(NEAR), rest));
    CHECK_OK(trp_next_tick());
    CHECK(extra->runs > 1);
}

STAGE_TEST(coroutines, a_queued_timer_follows_its_entity_out_of_an_actor_that_ends)
{
    Clerk *clerk;
    CHECK_OK(trp_create(stage, Clerk, &clerk));
    cue(trp_instance_of(clerk), hold);
    AWAIT_IN_SCENE(holding);
    Extra *extra = new_extra(clerk, rest);
    schedule(extra, (trp_timer_options){});
    CHECK_OK(trp_sleep_ms(2));
    CHECK_OK(trp_reparent(extra, stage));
    trp_dispose(clerk);
    CHECK_OK(outcome(extra));
}

STAGE_TEST(coroutines, timers_and_coroutines_share_a_limit, "limits.timers=100")
{
    Extra *extra = new_extra(stage, rest);
    trp_timer timer = {};
    for (int i = 0; i < 100; i++)
        CHECK((timer = trp_timer_start(extra, act, .after_ms = FOR_GOOD_MS)).handle);
    CHECK_EQ(trp_timer_start(extra, act).handle, 0);
    CHECK_EQ(trp_go(extra, act).handle, 0);
    AWAIT_IN_SCENE(log_count("coroutine of Extra in stage.0 is refused"));
    CHECK_EQ(extra->runs, 0);
    trp_timer_cancel(timer);
    CHECK_OK(outcome(play(stage, rest)));
}

static trp_reply_token last_token;

static trp_status put_off(void *self)
{
    last_token.key = trp_reply_later().key ?: last_token.key;
    return TRP_OK;
}

STAGE_TEST_ON(1, coroutines, replies_that_are_owed_have_a_limit, "limits.owed_replies=3")
{
    trp_instance clerk = hire(NEAR);
    for (int i = 0; i < 3; i++)
        CHECK_EQ(trp_call(clerk, CUE(put_off), nullptr, .timeout_ms = 1), TRP_TIMED_OUT);
    CHECK_EQ(perform(clerk, put_off), TRP_OVERLOADED);
    AWAIT_IN_SCENE(log_count("Clerk in stage.0 may not put off a reply"));
    CHECK_OK(trp_reply_status(last_token, TRP_OK));
    CHECK_EQ(trp_call(clerk, CUE(put_off), nullptr, .timeout_ms = 1), TRP_TIMED_OUT);
}
