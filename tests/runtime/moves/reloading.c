/* A reload while an actor moves. */
#include "nomad.h"

TestSuite(reloading, .fini = node_stop, .timeout = 120);

TRP_ACTOR(ReloadedActor, {});
TRP_COMPONENT(AddedOnLoad, {});

static unsigned load_count;
static trp_status admission;

static trp_status add_child(ReloadedActor *self)
{
    load_count++;
    CHECK_OK(trp_create(self, AddedOnLoad, nullptr));
    return TRP_OK;
}
TRP_LOAD(ReloadedActor, add_child);

static trp_status admit_as_set(Stage *stage, const trp_applicant *applicant)
{
    return admission;
}

static trp_status move_repeatedly(ReloadedActor *self)
{
    return wander(self);
}
TRP_ROUTINE(ReloadedActor, move_repeatedly);

static void create_mover(Stage *stage)
{
    ReloadedActor *actor;
    CHECK_OK(trp_create(stage, ReloadedActor, &actor));
    trp_timer_start(actor, move_repeatedly, .every_ms = 1);
}

Test(reloading, an_actor_gets_one_load_for_each_reload_whether_its_moves_succeed_or_fail)
{
    for (uint64_t seed = 1; seed <= SEEDS; seed++) {
        trip = (struct trip){.admit = admit_as_set};
        admission = seed % 3 ? TRP_OK : TRP_DENIED;
        load_count = 0;
        stages_open(3, (trp_node_options){.simulation = &(trp_simulation){seed, 2}});
        stage_run(create_mover);
        for (unsigned i = 1; i <= 200; i++) {
            trp_reload_report report;
            CHECK_OK(trp_node_reload(test_node, nullptr, &report));
            for (int step = 0; load_count < i && step < 100; step++)
                trp_node_advance(test_node, 1);
            CHECK_EQ(load_count, i);
            trp_node_advance(test_node, 1);
        }
        trip.resting = true;
        trp_node_advance(test_node, 100);
        CHECK_EQ(load_count, 200);
        node_stop();
    }
}
