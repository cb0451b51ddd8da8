/* Creating entities, and finding them again. */
#include "stage_test.h"

TestSuite(entities, .timeout = 120);

TRP_COMPONENT(Prop, { int weight; });
TRP_COMPONENT(Costume, { alignas(256) char cloth[300]; });

STAGE_TEST(entities, a_new_entity_is_zeroed_and_aligned)
{
    for (int i = 0; i < 10; i++) {
        Costume *costume;
        CHECK_OK(trp_create(stage, Costume, &costume));
        CHECK((uintptr_t)costume % 256 == 0 && !costume->cloth[0] && !costume->cloth[299]);
        costume->cloth[0] = costume->cloth[299] = 1;
        trp_dispose(costume);
        CHECK_OK(trp_sleep_ms(0));
    }
}

STAGE_TEST(entities, components_and_children_are_kept_apart)
{
    Prop *component, *child;
    CHECK_OK(trp_create(stage, Prop, &child, .id = 1));
    CHECK(!trp_get(stage, Prop));
    CHECK_OK(trp_add(stage, Prop, &component, .id = 2));
    CHECK_EQ(trp_add(stage, Prop, nullptr), TRP_ALREADY_EXISTS);
    CHECK(trp_get(stage, Prop) == component && trp_child(stage, Prop, 1) == child);
    CHECK(!trp_child(stage, Prop, 2) && !trp_child(component, Prop, 1));
}

STAGE_TEST(entities, a_look_up_by_the_wrong_type_finds_nothing)
{
    Prop *prop;
    CHECK_OK(trp_create(stage, Prop, &prop, .id = 1));
    CHECK(trp_parent(prop, Stage) == stage && trp_scene_of(prop, Stage) == stage);
    CHECK(!trp_parent(prop, Prop) && !trp_scene_of(prop, Prop) && !trp_parent(stage, Stage));
    CHECK(!trp_child(stage, Costume, 1) && !trp_deref(trp_ref_of(prop), Costume));
    CHECK(!trp_deref((trp_ref){}, Stage));
}

STAGE_TEST(entities, an_actor_is_no_component_and_a_scene_is_no_child)
{
    CHECK_EQ(trp_add(stage, Clerk, nullptr), TRP_INVALID_ARGUMENT);
    CHECK_EQ(trp_create(stage, Stage, nullptr), TRP_INVALID_ARGUMENT);
}

STAGE_TEST(entities, an_entitys_address_is_that_of_the_nearest_actor)
{
    Clerk *clerk;
    Prop *prop;
    CHECK_OK(trp_create(stage, Clerk, &clerk));
    CHECK_OK(trp_create(clerk, Prop, &prop));
    CHECK(trp_instance_equal(trp_instance_of(prop), trp_instance_of(clerk)));
    CHECK(!trp_instance_equal(trp_instance_of(clerk), trp_instance_of(stage)));
}

STAGE_TEST(entities, a_given_id_is_taken_until_its_entity_ends)
{
    Prop *prop;
    CHECK_OK(trp_create(stage, Prop, &prop, .id = UINT64_MAX));
    CHECK(trp_id_of(prop) == UINT64_MAX);
    CHECK_EQ(trp_create(prop, Costume, nullptr, .id = UINT64_MAX), TRP_ALREADY_EXISTS);
    trp_dispose(prop);
    CHECK_OK(trp_create(stage, Costume, nullptr, .id = UINT64_MAX));
}

STAGE_TEST(entities, names_give_lasting_ids_that_spread_evenly)
{
    /* Such ids are stored, so the hash may never change. This is XXH3's for no bytes. */
    CHECK(trp_id_named("") == UINT64_C(0x2d06800538d394c2) % ((UINT64_C(1) << 52) - 1) + 1);
    unsigned shares[4] = {};
    for (unsigned i = 0; i < 1000; i++) {
        trp_id id = trp_id_named(trp_format("player %u", i));
        CHECK(id < UINT64_C(1) << 52);
        CHECK_OK(trp_create(stage, Prop, nullptr, .id = id));
        shares[id % 4]++;
    }
    for (unsigned i = 0; i < 4; i++)
        CHECK(shares[i] > 200);
}

STAGE_TEST(entities, a_generated_id_avoids_one_that_was_given)
{
    Prop *given, *generated;
    CHECK_OK(trp_create(stage, Prop, &given, .id = trp_id_of(stage) + 1));
    CHECK_OK(trp_create(stage, Prop, &generated));
    CHECK(trp_id_of(generated) != trp_id_of(given));
    CHECK(trp_child(stage, Prop, trp_id_of(generated)) == generated);
}

enum {
    DRAWERS = 2,
    IDS_EACH = 70000, /* More than a worker reserves at once. */
};

static trp_id ids[DRAWERS * IDS_EACH];
static atomic_uint drawers_done;

static trp_status draw_ids(void *self)
{
    trp_id *own = &ids[trp_scene_info_of(self)->index * IDS_EACH];
    for (int i = 0; i < IDS_EACH; i++) {
        Prop *prop;
        CHECK_OK(trp_create(self, Prop, &prop));
        own[i] = trp_id_of(prop);
        trp_dispose(prop);
    }
    drawers_done++;
    return TRP_OK;
}

static int compare_ids(const void *a, const void *b)
{
    return (*(const trp_id *)a > *(const trp_id *)b) - (*(const trp_id *)a < *(const trp_id *)b);
}

STAGE_TEST(entities, generated_ids_differ_across_workers)
{
    for (int i = 0; i < DRAWERS; i++)
        cue(stage_at(i), draw_ids);
    AWAIT_IN_SCENE(drawers_done == DRAWERS);
    qsort(ids, DRAWERS * IDS_EACH, sizeof *ids, compare_ids);
    CHECK(ids[0] >= UINT64_C(1) << 52);
    for (int i = 1; i < DRAWERS * IDS_EACH; i++)
        CHECK(ids[i - 1] != ids[i]);
}

STAGE_TEST(entities, a_loop_over_children_survives_their_disposal)
{
    Prop *props[6];
    for (int i = 0; i < 6; i++) {
        CHECK_OK(trp_create(stage, Prop, &props[i]));
        CHECK_OK(trp_create(stage, Costume, nullptr));
        props[i]->weight = i + 1;
    }
    int visited = 0;
    TRP_EACH_CHILD(stage, Prop, prop) {
        int weight = prop->weight;
        visited = visited * 10 + weight;
        trp_dispose(prop);
        trp_dispose(props[weight % 6]);
    }
    CHECK_EQ(visited, 135);
}
