/* Hearing of an actor's end. */
#include <troupe/watch.h>

#include "runtime/stage_test.h"

TestSuite(watches, .timeout = 120);

enum {
    ID = 7,
    NOTES = 2000,
};

TRP_ACTOR(Mourner, {
    unsigned notices, notes, notes_before_notice;
    trp_ended last;
});
TRP_COMPONENT(Vigil, {});
TAKES_CUES(Mourner);

static trp_status mourn(Mourner *self, const trp_ended *ended)
{
    self->notices++;
    self->notes_before_notice = self->notes;
    self->last = *ended;
    return TRP_OK;
}
TRP_ENDED(Mourner, mourn);

static trp_status count_note(Mourner *self, const Test__Note *note)
{
    self->notes++;
    return TRP_OK;
}
TRP_HANDLER(Mourner, Test__Note, count_note);

static Mourner *new_mourner(Stage *stage)
{
    Mourner *mourner;
    CHECK_OK(trp_create(stage, Mourner, &mourner));
    return mourner;
}

/* Lets any notice that is on its way arrive, and then counts. */
static unsigned notices_in_all(Mourner *mourner)
{
    for (unsigned i = 0; i < STAGES; i++)
        CHECK_OK(perform(stage_at(i), rest));
    CHECK_OK(perform(trp_instance_of(mourner), rest));
    return mourner->notices;
}

STAGE_TEST_ON_1_2_8(watches, one_notice_comes_when_the_actor_ends_and_none_before)
{
    Mourner *mourner = new_mourner(stage);
    trp_instance clerk = hire(FAR);
    CHECK(trp_watch(mourner, clerk).handle);
    CHECK_EQ(notices_in_all(mourner), 0);
    CHECK_OK(perform(clerk, quit));
    CHECK_EQ(notices_in_all(mourner), 1);
    CHECK(trp_instance_equal(mourner->last.instance, clerk) && !mourner->last.id);
}

STAGE_TEST(watches, a_watch_by_id_names_the_id)
{
    Mourner *mourner = new_mourner(stage);
    hire_as(FAR, ID);
    trp_watch(mourner, ID);
    CHECK_OK(trp_call(ID, CUE(rest), nullptr));
    CHECK_EQ(notices_in_all(mourner), 0);
    CHECK_OK(trp_call(ID, CUE(quit), nullptr));
    CHECK_EQ(notices_in_all(mourner), 1);
    CHECK(mourner->last.id == ID && !mourner->last.instance.place);
}

STAGE_TEST(watches, an_actor_that_has_ended_or_never_was_gives_a_notice_too)
{
    Mourner *mourner = new_mourner(stage);
    trp_instance clerk = hire_as(FAR, ID);
    CHECK_OK(trp_call(ID, CUE(quit), nullptr));
    trp_watch(mourner, clerk);
    trp_watch(mourner, ID);
    trp_watch(mourner, ID + 1);
    trp_watch(mourner, (trp_instance){});
    CHECK_EQ(mourner->notices, 0);
    AWAIT_IN_SCENE(mourner->notices >= 4);
    CHECK_EQ(notices_in_all(mourner), 4);
}

STAGE_TEST(watches, an_actor_that_ends_with_the_watch_still_in_its_backlog_gives_one_notice)
{
    Mourner *mourner = new_mourner(stage);
    trp_watch(mourner, hire_holding(FAR, 0));
    CHECK_OK(perform(stage_at(FAR), dismiss_clerks));
    CHECK_EQ(notices_in_all(mourner), 1);
}

static trp_status send_notes_and_quit(void *self)
{
    for (unsigned i = 1; i <= NOTES; i++)
        CHECK_OK(trp_send(trp_sender(), NOTE(0, i)));
    return quit(self);
}

static trp_status watch_a_talker(void *self)
{
    trp_instance clerk = hire(FAR);
    trp_watch(self, clerk);
    return perform(clerk, send_notes_and_quit);
}

STAGE_TEST_ON_1_2_8(watches, the_notice_is_mail_and_follows_all_that_the_actor_sent)
{
    Mourner *mourner = new_mourner(stage);
    CHECK_OK(perform(trp_instance_of(mourner), watch_a_talker));
    AWAIT_IN_SCENE(mourner->notices);
    CHECK_EQ(mourner->notes_before_notice, NOTES);
}

STAGE_TEST(watches, unwatching_ends_only_that_watch_and_is_safe_to_repeat)
{
    Mourner *mourner = new_mourner(stage);
    trp_instance clerk = hire(FAR);
    trp_watch_handle kept = trp_watch(mourner, clerk), dropped = trp_watch(mourner, clerk);
    trp_unwatch(dropped);
    trp_unwatch(dropped);
    trp_unwatch((trp_watch_handle){});
    CHECK_OK(perform(clerk, quit));
    CHECK_EQ(notices_in_all(mourner), 1);
    trp_unwatch(kept);
}

STAGE_TEST(watches, one_is_found_by_its_address_for_as_long_as_any_is_left)
{
    Mourner *mourner = new_mourner(stage), *other = new_mourner(stage);
    trp_instance clerk = hire(FAR);
    trp_watch_handle first = trp_watch(mourner, clerk), second = trp_watch(mourner, clerk),
                     third = trp_watch(mourner, clerk);
    CHECK(!trp_watch_of(other, clerk).handle && !trp_watch_of(mourner, hire(FAR)).handle);
    trp_unwatch(first);
    trp_unwatch(third);
    CHECK_EQ(trp_watch_of(mourner, clerk).handle, second.handle);
    CHECK_OK(perform(clerk, quit));
    CHECK_EQ(notices_in_all(mourner), 1);
    CHECK(!trp_watch_of(mourner, clerk).handle);
}

STAGE_TEST(watches, a_notice_that_is_in_the_mailbox_survives_unwatching)
{
    Mourner *mourner = new_mourner(stage);
    cue(trp_instance_of(mourner), hold);
    trp_instance clerk = hire(FAR);
    trp_watch_handle watch = trp_watch(mourner, clerk);
    CHECK_OK(perform(clerk, quit));
    trp_unwatch(watch);
    CHECK_EQ(mourner->notices, 0);
    released = true;
    CHECK_EQ(notices_in_all(mourner), 1);
}

STAGE_TEST(watches, a_watch_is_for_the_actor_that_holds_the_entity_and_ends_with_the_entity)
{
    Mourner *mourner = new_mourner(stage);
    Vigil *kept, *disposed;
    CHECK_OK(trp_create(mourner, Vigil, &kept));
    CHECK_OK(trp_add(mourner, Vigil, &disposed));
    trp_instance first = hire(FAR), second = hire(FAR);
    trp_watch(kept, first);
    trp_watch(disposed, second);
    trp_dispose(disposed);
    CHECK(!trp_watch(disposed, second).handle);
    CHECK_OK(perform(stage_at(FAR), dismiss_clerks));
    CHECK_EQ(notices_in_all(mourner), 1);
    CHECK(trp_instance_equal(mourner->last.instance, first));
}

STAGE_TEST(watches, actors_that_watch_themselves_and_each_other_can_end_together)
{
    Mourner *witness = new_mourner(stage), *outer = new_mourner(stage), *inner;
    CHECK_OK(trp_create(outer, Mourner, &inner));
    Mourner *all[] = {witness, outer, inner};
    for (int i = 0; i < 3; i++)
        for (int j = 0; j < 3; j++)
            trp_watch(all[i], trp_instance_of(all[j]));
    CHECK_EQ(notices_in_all(witness), 0);
    trp_dispose(outer);
    CHECK_EQ(notices_in_all(witness), 2);
}
