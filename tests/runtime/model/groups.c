/* One send to many actors. */
#include <string.h>

#include <troupe/group.h>

#include "runtime/stage_test.h"
#include "support/seed.h"

TestSuite(groups, .timeout = 120);

static const trp_group choir = {1}, band = {2};

TRP_ACTOR(Singer, { uint64_t heard; });
TAKES_CUES(Singer);

static atomic_uint hearings;

static trp_status hear(Singer *self, const Test__Note *note)
{
    CHECK_EQ(note->number, ++self->heard);
    CHECK(trp_instance_equal(trp_sender(), stage_at(NEAR)));
    hearings++;
    return TRP_OK;
}
TRP_HANDLER(Singer, Test__Note, hear);

static trp_status join_choir(void *self)
{
    return trp_group_join(self, choir);
}

static trp_status leave_choir(void *self)
{
    trp_group_leave(self, choir);
    return TRP_OK;
}

static trp_instance enlist(uint32_t stage)
{
    trp_instance singer = HIRE(Singer, stage);
    CHECK_OK(perform(singer, join_choir));
    return singer;
}

static unsigned heard_by(trp_instance singer)
{
    CHECK_OK(perform(singer, rest));
    return hearings;
}

STAGE_TEST_ON_1_2_8(groups, every_member_gets_each_message_once_and_in_order_with_direct_ones)
{
    trp_instance singers[5 * STAGES];
    for (unsigned i = 0; i < 5 * STAGES; i++)
        singers[i] = enlist(i);
    for (unsigned number = 1; number <= 100; number += 2) {
        CHECK_OK(trp_group_send(choir, NOTE(0, number)));
        for (unsigned i = 0; i < 5 * STAGES; i++)
            CHECK_OK(trp_send(singers[i], NOTE(0, number + 1)));
    }
    AWAIT_IN_SCENE(hearings == 100 * 5 * STAGES);
}

STAGE_TEST(groups, joining_and_leaving_are_safe_to_repeat)
{
    trp_instance singer = enlist(FAR);
    CHECK_OK(perform(singer, join_choir));
    CHECK_OK(trp_group_send(choir, NOTE(0, 1)));
    CHECK_OK(trp_group_send(band, NOTE(0, 9)));
    CHECK_OK(perform(singer, leave_choir));
    CHECK_OK(perform(singer, leave_choir));
    CHECK_OK(trp_group_send(choir, NOTE(0, 9)));
    CHECK_OK(perform(singer, join_choir));
    CHECK_OK(trp_group_send(choir, NOTE(0, 2)));
    CHECK_EQ(heard_by(singer), 2);
}

TRP_ACTOR(Joiner, { uint64_t groups_heard; });

static trp_status note_group(Joiner *self, const Test__Note *note)
{
    CHECK(!(self->groups_heard >> note->number & 1));
    self->groups_heard |= UINT64_C(1) << note->number;
    return TRP_OK;
}
TRP_HANDLER(Joiner, Test__Note, note_group);
TAKES_CUES(Joiner);

/* Low numbers are likelier, so some actors have many groups, and some groups many members. */
STAGE_TEST(groups, each_actor_hears_exactly_the_groups_that_it_is_left_in)
{
    enum {
        COUNT = 32
    };
    Joiner *joiners[COUNT];
    uint64_t joined[COUNT] = {};
    seed_random();
    for (int i = 0; i < COUNT; i++)
        CHECK_OK(trp_create(stage, Joiner, &joiners[i]));
    for (int step = 0; step < 1000; step++) {
        long actor = random() % COUNT >> random() % 5, group = random() % COUNT >> random() % 5;
        bool joins = random() % 3;
        if (joins)
            CHECK_OK(trp_group_join(joiners[actor], (trp_group){group + 1}));
        else
            trp_group_leave(joiners[actor], (trp_group){group + 1});
        joined[actor] = (joined[actor] & ~(UINT64_C(1) << group)) | (uint64_t)joins << group;
    }
    for (int group = 0; group < COUNT; group++)
        CHECK_OK(trp_group_send((trp_group){group + 1}, NOTE(0, group)));
    for (int i = 0; i < COUNT; i++) {
        CHECK_OK(perform(trp_instance_of(joiners[i]), rest));
        CHECK_EQ(joiners[i]->groups_heard, joined[i]);
    }
}

STAGE_TEST(groups, a_member_that_ends_has_left)
{
    trp_instance stays = enlist(FAR);
    CHECK_OK(perform(enlist(FAR), quit));
    CHECK_OK(trp_group_send(choir, NOTE(0, 1)));
    CHECK_EQ(heard_by(stays), 1);
}

STAGE_TEST(groups, an_actor_that_joins_after_a_send_does_not_get_it)
{
    trp_instance earlier = enlist(NEAR);
    Singer *later;
    CHECK_OK(trp_create(stage, Singer, &later));
    later->heard = 1;
    CHECK_OK(trp_group_send(choir, NOTE(0, 1)));
    CHECK_OK(trp_group_join(later, choir));
    CHECK_OK(trp_group_send(choir, NOTE(0, 2)));
    CHECK_EQ(heard_by(earlier), 3);
}

TRP_COMPONENT(Songbook, {});

STAGE_TEST(groups, only_live_actors_join_and_zero_is_no_group)
{
    Singer *singer;
    Songbook *book;
    CHECK_OK(trp_create(stage, Singer, &singer));
    CHECK_OK(trp_add(singer, Songbook, &book));
    CHECK_EQ(trp_group_join(book, choir), TRP_INVALID_ARGUMENT);
    CHECK_EQ(trp_group_join(singer, (trp_group){}), TRP_INVALID_ARGUMENT);
    CHECK_EQ(trp_group_send((trp_group){}, NOTE(0, 1)), TRP_NOT_FOUND);
    trp_dispose(singer);
    CHECK_EQ(trp_group_join(singer, choir), TRP_INVALID_ARGUMENT);
}

Test(groups, a_name_gives_the_same_group_on_any_thread)
{
    CHECK(trp_group_named("").key);
    CHECK_EQ(trp_group_named("red").key, trp_group_named((char[]){"red"}).key);
    CHECK(trp_group_named("red").key != trp_group_named("blue").key);
}

static trp_status read_lyrics(Singer *self, const Test__Parcel *parcel, Test__Receipt *receipt)
{
    TRP_TRY(trp_sleep_ms(1));
    CHECK(strcmp(parcel->contents->label, "la la") == 0);
    hearings++;
    return TRP_OK;
}
TRP_HANDLER(Singer, Test__Parcel, read_lyrics);

STAGE_TEST(groups, each_member_may_wait_with_the_message_that_they_share)
{
    for (unsigned i = 0; i < 10; i++)
        enlist(i);
    Test__Contents contents = {.label = "la la"};
    for (int i = 0; i < 3; i++)
        CHECK_OK(trp_group_send(choir, &(Test__Parcel){.contents = &contents}));
    contents.data = (ProtobufCBinaryData){TRP_MAX_MESSAGE_BYTES, trp_alloc(TRP_MAX_MESSAGE_BYTES)};
    CHECK_EQ(trp_group_send(choir, &(Test__Parcel){.contents = &contents}), TRP_TOO_LARGE);
    AWAIT_IN_SCENE(hearings == 30);
}

/* If each member had a copy, the first message would use up the window many times over. */
STAGE_TEST(groups, the_message_is_copied_once_a_worker, "limits.window_bytes=65536")
{
    for (unsigned i = 0; i < 200; i++)
        enlist(FAR);
    Test__Contents contents = {.label = "la la", .data = {10000, trp_alloc(10000)}};
    for (int i = 0; i < 2; i++)
        CHECK_OK(trp_group_send(choir, &(Test__Parcel){.contents = &contents}));
    AWAIT_IN_SCENE(hearings == 400);
}

STAGE_TEST(groups, a_member_with_no_handler_is_logged_and_the_rest_get_it)
{
    CHECK_OK(perform(stage_at(FAR), join_choir));
    trp_instance singer = enlist(FAR);
    CHECK_OK(trp_group_send(choir, NOTE(0, 1)));
    CHECK_EQ(heard_by(singer), 1);
    AWAIT_IN_SCENE(log_count("Note was not delivered: Stage in stage.1 has no handler"));
}

/* Sends until a stuck member on the far stage has the group refused. Returns how many went. */
static unsigned overfill(trp_instance *stuck)
{
    *stuck = enlist(FAR);
    cue(*stuck, hold);
    unsigned sent = 0;
    while (trp_group_send(choir, NOTE(0, sent + 1)) == TRP_OK) {
        CHECK(++sent < 1000);
        CHECK_OK(perform(stage_at(FAR), rest));
    }
    return sent;
}

STAGE_TEST(groups, a_stuck_member_has_sends_refused_for_all, "limits.backlog_bytes=16384")
{
    trp_instance healthy = enlist(NEAR), stuck;
    unsigned sent = overfill(&stuck);
    CHECK_EQ(trp_group_send(choir, NOTE(0, sent + 1)), TRP_OVERLOADED);
    CHECK_EQ(heard_by(healthy), sent);
    released = true;
    AWAIT_IN_SCENE(trp_group_send(choir, NOTE(0, sent + 1)) == TRP_OK);
    AWAIT_IN_SCENE(hearings == 2 * (sent + 1));
}

static trp_status expel_oldest(void *stage)
{
    TRP_EACH_CHILD(stage, Singer, singer)
        return leave_choir(singer);
    return TRP_NOT_FOUND;
}

STAGE_TEST(groups, a_stuck_member_that_leaves_holds_nobody_up, "limits.backlog_bytes=16384")
{
    enlist(FAR + 2);
    trp_instance stuck;
    unsigned sent = overfill(&stuck);
    CHECK_OK(perform(stage_at(FAR), expel_oldest));
    CHECK_OK(trp_group_send(choir, NOTE(0, sent + 1)));
    released = true;
    AWAIT_IN_SCENE(hearings == 2 * sent + 1);
}

/* Membership that changes during deliveries. Each handler has some of its neighbours join, leave or
 * end, and may suspend. A member is due every message between its joining and its leaving. */

enum {
    SEATS = 48,
    ROUNDS = 1500,
};

TRP_ACTOR(Fickle, {
    bool is_member;
    uint64_t joined_after, heard;
});
TRP_UNORDERED(Fickle);

static trp_ref seats[SEATS];
static uint64_t newest_sent;
static bool settled;

static void meddle(void *stage, unsigned seat)
{
    Fickle *fickle = trp_deref(seats[seat], Fickle);
    if (!fickle) {
        CHECK_OK(trp_create(stage, Fickle, &fickle));
        seats[seat] = trp_ref_of(fickle);
    }
    if (!fickle->is_member) {
        CHECK_OK(trp_group_join(fickle, choir));
        *fickle = (Fickle){true, .joined_after = newest_sent, .heard = newest_sent};
    } else if (random() % 2) {
        trp_group_leave(fickle, choir);
        fickle->is_member = false;
    } else {
        trp_dispose(fickle);
    }
}

static trp_status hear_and_meddle(Fickle *self, const Test__Note *note)
{
    /* A backlog may still hold what was sent to an earlier membership. */
    if (!self->is_member || note->number <= self->joined_after)
        return TRP_OK;
    CHECK_EQ(note->number, ++self->heard);
    hearings++;
    Stage *stage = trp_scene_of(self, Stage);
    for (long changes = settled || random() % 8 ? 0 : random() % 4; changes--;)
        meddle(stage, random() % SEATS);
    if (!settled && random() % 500 == 0)
        TRP_EACH_CHILD(stage, Fickle, each)
            trp_dispose(each);
    return random() % 8 ? TRP_OK : trp_sleep_ms(0);
}
TRP_HANDLER(Fickle, Test__Note, hear_and_meddle);

static bool all_members_have_heard_all(Stage *stage)
{
    TRP_EACH_CHILD(stage, Fickle, fickle)
        if (fickle->is_member && fickle->heard != newest_sent)
            return false;
    return true;
}

STAGE_TEST(groups, changes_during_a_delivery_make_nobody_miss_or_repeat_a_message)
{
    seed_random();
    for (unsigned round = 0; round < ROUNDS; round++) {
        for (long sends = 1 + random() % 3; sends--;) {
            meddle(stage, random() % SEATS);
            CHECK_OK(trp_group_send(choir, NOTE(0, ++newest_sent)));
        }
        CHECK_OK(trp_sleep_ms(0));
    }
    settled = true;
    AWAIT_IN_SCENE(all_members_have_heard_all(stage));
    CHECK(hearings > ROUNDS);
}
