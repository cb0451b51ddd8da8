/* User code that disposes or moves things from within a move. */
#include "nomad.h"

TestSuite(meddling, .timeout = 120);

static trp_status dispose_stage(void *entity)
{
    trp_dispose(trp_scene_of(entity, Stage));
    return TRP_OK;
}

/* Its id is free again soon, and no copy is left to hold that in the scene. */
static void expect_one_end(uint32_t stage)
{
    CHECK_EQ(TELL(ID, rest), TRP_NOT_FOUND);
    CHECK_EQ(trip.ends, 1);
    trp_instance clerk;
    AWAIT_IN_SCENE(try_hire_as(stage, ID, &clerk) == TRP_OK);
}

static void dispose_when_admitted(script *how)
{
    trp_instance target = stage_at(FARTHER);
    nomad_at(FAR, ID);
    CHECK_OK(TELL(ID, await_admission));
    trip.admitted = how;
    CHECK_EQ(trp_move(ID, target), TRP_NOT_FOUND);
    CHECK(!trip.arrivals && !trip.departures);
    expect_one_end(NEAR);
    AWAIT_IN_SCENE(trp_call(target, ASK(0, ID), nullptr) == TRP_OK);
}

MOVE_TEST(meddling, the_copy_of_an_actor_that_is_disposed_half_way_never_lives)
{
    dispose_when_admitted(quit);
}

MOVE_TEST(meddling, nor_does_it_if_the_old_scene_is_disposed)
{
    dispose_when_admitted(dispose_stage);
}

static trp_status admit_and_close(Stage *stage, const trp_applicant *applicant)
{
    return quit(stage);
}

MOVE_TEST(meddling, a_scene_that_is_disposed_before_it_admits_leaves_the_actor_where_it_was)
{
    trp_instance target = stage_at(FARTHER);
    nomad_at(FAR, ID);
    trip.admit = admit_and_close;
    CHECK_EQ(trp_move(ID, target), TRP_NOT_FOUND);
    CHECK_EQ(STAGE_OF(ID), FAR);
    CHECK_EQ(perform(target, rest), TRP_NOT_FOUND);
}

static trp_status dispose_applicant(Stage *stage, const trp_applicant *applicant)
{
    return quit(trp_deref(applicant->actor, Nomad));
}

MOVE_TEST(meddling, a_scene_that_disposes_an_applicant_has_refused_it)
{
    nomad_at(FAR, ID);
    trip.admit = dispose_applicant;
    CHECK_EQ(trp_move(ID, stage_at(FARTHER), .timeout_ms = 20000), TRP_DENIED);
    CHECK_EQ(STAGE_OF(ID), FAR);
}

static trp_status dispose_target(void *self)
{
    trp_scene_dispose(stage_at(FARTHER));
    return TRP_OK;
}

MOVE_TEST(meddling, a_scene_that_is_disposed_after_it_admits_ends_with_the_actor_in_it)
{
    trp_instance target = stage_at(FARTHER);
    nomad_at(FAR, ID);
    CHECK_OK(TELL(ID, await_admission));
    trip.admitted = dispose_target;
    CHECK_OK(trp_move(ID, target));
    CHECK_EQ(perform(target, rest), TRP_NOT_FOUND);
    CHECK_EQ(trip.arrivals, 1);
    expect_one_end(NEAR);
}

static void move_with_hook(script **hook, script *part)
{
    nomad_at(FAR, ID);
    *hook = part;
    CHECK_OK(trp_move(ID, stage_at(FARTHER)));
}

MOVE_TEST(meddling, destroy_may_dispose_the_old_scene)
{
    trp_instance old = stage_at(FAR);
    move_with_hook(&trip.destroy, dispose_stage);
    CHECK_EQ(STAGE_OF(ID), FARTHER);
    CHECK_EQ(perform(old, rest), TRP_NOT_FOUND);
}

MOVE_TEST(meddling, the_departure_may_dispose_the_old_scene)
{
    move_with_hook(&trip.departed, quit);
    CHECK_EQ(STAGE_OF(ID), FARTHER);
}

MOVE_TEST(meddling, deserialize_may_dispose_the_actor_which_is_then_not_moving)
{
    move_with_hook(&trip.deserialize, quit);
    expect_one_end(FARTHER);
}

MOVE_TEST(meddling, deserialize_may_dispose_the_new_scene)
{
    move_with_hook(&trip.deserialize, dispose_stage);
    expect_one_end(NEAR);
}

MOVE_TEST(meddling, the_arrival_may_dispose_the_actor)
{
    move_with_hook(&trip.arrived, quit);
    expect_one_end(FARTHER);
}

static trp_status add_purse(void *self)
{
    return trp_add(self, Purse, nullptr);
}

MOVE_TEST(meddling, an_actor_that_a_components_deserialize_disposes_still_gets_its_destroy)
{
    CHECK_OK(perform(nomad_at(FAR, ID), add_purse));
    trip.deserialize_purse = quit;
    CHECK_OK(trp_move(ID, stage_at(FARTHER)));
    expect_one_end(FARTHER);
}

static trp_status send_back_once(void *self)
{
    return trip.steps++ ? TRP_OK : trp_move(ID, stage_at(FAR));
}

static void expect_return(script **hook)
{
    move_with_hook(hook, send_back_once);
    AWAIT_IN_SCENE(trip.arrivals == 2);
    CHECK_EQ(STAGE_OF(ID), FAR);
}

MOVE_TEST(meddling, destroy_may_move_the_actor_back)
{
    expect_return(&trip.destroy);
}

MOVE_TEST(meddling, the_departure_may_move_the_actor_back)
{
    expect_return(&trip.departed);
}

MOVE_TEST(meddling, the_arrival_may_move_the_actor_back)
{
    expect_return(&trip.arrived);
}
