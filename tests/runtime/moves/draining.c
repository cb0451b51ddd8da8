/* Moving all of a scene's actors out. */
#include "nomad.h"

TestSuite(draining, .timeout = 120);

enum {
    RESIDENTS = 300, /* More than move at once. */
    WRITERS = 4,
};

static trp_status be_empty(void *stage)
{
    TRP_EACH_CHILD(stage, Nomad, nomad)
        return TRP_FAILED;
    return TRP_OK;
}

static trp_status write_until_released(void *self)
{
    uint32_t stream = holding++;
    uint64_t sent = 0;
    for (; !released; sent += 4) {
        SEND_NOTES(ID + stream * RESIDENTS / WRITERS, stream, sent + 1, sent + 4);
        CHECK_OK(TELL(ID + trp_random() % RESIDENTS, rest));
    }
    AWAIT_IN_SCENE(trip.taken[stream] == sent);
    trip.steps++;
    return TRP_OK;
}

MOVE_TEST(draining, spreads_all_actors_over_the_other_scenes_under_load)
{
    for (int i = 0; i < RESIDENTS; i++)
        nomad_at(FAR, ID + i);
    for (int i = 0; i < WRITERS; i++)
        cue(hire(FARTHER + i), write_until_released);
    AWAIT_IN_SCENE(holding == WRITERS);
    CHECK_OK(trp_scene_drain(stage_at(FAR)));
    CHECK_OK(perform(stage_at(FAR), be_empty));
    released = true;
    AWAIT_IN_SCENE(trip.steps == WRITERS);

    unsigned population[STAGES] = {};
    for (int i = 0; i < RESIDENTS; i++)
        population[STAGE_OF(ID + i)]++;
    for (int i = 0; i < STAGES; i++)
        CHECK(i == FAR || population[i] >= RESIDENTS / STAGES);
    CHECK_EQ(trip.arrivals, RESIDENTS);
}

MOVE_TEST(draining, a_drained_scene_admits_nobody_and_passes_new_actors_on)
{
    CHECK_OK(trp_scene_drain(stage_at(FAR)));
    CHECK_EQ(trp_move(nomad_at(NEAR, ID), stage_at(FAR)), TRP_SHUTTING_DOWN);
    CHECK(STAGE_OF(TRP_NEW(Nomad, stage_at(FAR))) != FAR);
}

MOVE_TEST(draining, an_actor_is_no_scene_and_does_not_reopen_the_one_that_it_is_in)
{
    CHECK_OK(trp_scene_drain(stage_at(FAR)));
    trp_instance resident = nomad_at(FAR, ID);
    CHECK_EQ(trp_scene_drain(resident), TRP_NOT_FOUND);
    CHECK_OK(perform(resident, rest));
    CHECK(STAGE_OF(TRP_NEW(Nomad, stage_at(FAR))) != FAR);
}

static trp_status admit_to_one_stage(Stage *stage, const trp_applicant *applicant)
{
    return trp_scene_info_of(stage)->index == FARTHER ? TRP_OK : TRP_DENIED;
}

MOVE_TEST(draining, tries_each_scene_in_turn)
{
    trip.admit = admit_to_one_stage;
    for (int i = 0; i < STAGES; i++)
        nomad_at(FAR, ID + i);
    CHECK_OK(trp_scene_drain(stage_at(FAR)));
    for (int i = 0; i < STAGES; i++)
        CHECK_EQ(STAGE_OF(ID + i), FARTHER);
}

MOVE_TEST(draining, fails_if_an_actor_cannot_move_and_the_scene_is_open_again)
{
    nomad_at(FAR, ID);
    trp_instance clerk = hire(FAR);
    CHECK_EQ(trp_scene_drain(stage_at(FAR)), TRP_INVALID_ARGUMENT);
    CHECK_OK(perform(clerk, rest));
    CHECK_EQ(STAGE_OF(TRP_NEW(Nomad, stage_at(FAR))), FAR);
    CHECK_OK(trp_move(ID, stage_at(FAR)));
}

TRP_SCENE(Island, {});

MOVE_TEST(draining, needs_the_scene_and_another_of_its_type)
{
    trp_instance island;
    CHECK_OK(trp_scene_create(Island, &island));
    CHECK_EQ(trp_scene_drain(island), TRP_NOT_FOUND);
    CHECK_EQ(trp_scene_drain((trp_instance){}), TRP_NOT_FOUND);
    CHECK_OK(trp_move(nomad_at(FAR, ID), island));
}
