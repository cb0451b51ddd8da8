#include <string.h>

#include "stage_test.h"

TestSuite(disposal, .timeout = 120);

static char destroyed[16];

TRP_COMPONENT(Letter, {
    char name;
    void *drags_along;
});
TRP_COMPONENT(Stamp, {});

static trp_status record_letter(Letter *self)
{
    CHECK(trp_disposed(self));
    CHECK_EQ(trp_create(self, Letter, nullptr), TRP_CANCELLED);
    trp_dispose(self->drags_along);
    destroyed[strlen(destroyed)] = self->name;
    return TRP_OK;
}
TRP_DESTROY(Letter, record_letter);

static trp_status record_stamp(Stamp *self)
{
    destroyed[strlen(destroyed)] = '#';
    return TRP_OK;
}
TRP_DESTROY(Stamp, record_stamp);

static Letter *child(void *parent, char name)
{
    Letter *letter;
    CHECK_OK(trp_create(parent, Letter, &letter));
    letter->name = name;
    return letter;
}

STAGE_TEST(disposal, children_end_first_then_components_then_the_entity)
{
    Letter *root = child(stage, 'r'), *component;
    child(child(root, 'a'), 'b');
    CHECK_OK(trp_add(root, Stamp, nullptr));
    CHECK_OK(trp_add(root, Letter, &component));
    component->name = 'k';
    child(root, 'c');
    trp_dispose(root);
    trp_dispose(root);
    CHECK(strcmp(destroyed, "cbak#r") == 0);
}

STAGE_TEST(disposal, one_asked_for_by_a_destroy_system_waits_its_turn)
{
    Letter *root = child(stage, 'r'), *other = child(stage, 'o');
    child(root, 'a')->drags_along = other;
    other->drags_along = child(stage, 'p');
    trp_dispose(root);
    CHECK(strcmp(destroyed, "arop") == 0);
}

STAGE_TEST(disposal, a_tree_may_be_deeper_than_a_stack)
{
    Clerk *top, *bottom;
    CHECK_OK(trp_create(stage, Clerk, &top));
    bottom = top;
    for (int i = 0; i < 100000; i++)
        CHECK_OK(trp_create(bottom, Clerk, &bottom));
    child(bottom, 'z');
    trp_dispose(top);
    CHECK(strcmp(destroyed, "z") == 0);
}

static void leave_a_letter(Stage *stage)
{
    child(stage, 'a');
}

Test(disposal, stopping_the_node_runs_destroy_systems)
{
    stages_open(2, (trp_node_options){});
    stage_run(leave_a_letter);
    node_stop();
    cr_assert_str_eq(destroyed, "a");
}

/* A bomb is the child of a clerk. At one moment of its life it disposes itself, the clerk or the
 * scene. */

enum moment {
    IN_AWAKE,
    IN_UPDATE,
    IN_LATE_UPDATE,
    IN_DESTROY,
    IN_TIMER,
    IN_COROUTINE,
    IN_HANDLER,
    IN_HANDLER_AFTER_A_WAIT,
    MOMENTS,
};

enum reach {
    ITSELF,
    ITS_PARENT,
    ITS_SCENE,
};

static enum moment moment;
static enum reach reach;
static atomic_uint made, exploded, ended;

TRP_ACTOR(Bomb, { bool ended; });

static trp_status explode_if(Bomb *self, enum moment now)
{
    CHECK(!self->ended);
    if (now != moment)
        return TRP_OK;
    trp_dispose(reach == ITSELF       ? self
                : reach == ITS_PARENT ? (void *)trp_parent(self, Clerk)
                                      : trp_scene_of(self, Stage));
    CHECK(trp_disposed(self) && self->ended == (now != IN_DESTROY));
    exploded++;
    return TRP_OK;
}

#define EXPLODES(DECLARE, function, now)   \
    static trp_status function(Bomb *self) \
    {                                      \
        return explode_if(self, now);      \
    }                                      \
    DECLARE(Bomb, function)

EXPLODES(TRP_ROUTINE, in_timer, IN_TIMER);
EXPLODES(TRP_ROUTINE, in_coroutine, IN_COROUTINE);
EXPLODES(TRP_UPDATE, in_update, IN_UPDATE);
EXPLODES(TRP_LATE_UPDATE, in_late_update, IN_LATE_UPDATE);

static trp_status light_fuses(Bomb *self)
{
    made++;
    trp_timer_start(self, in_timer, .every_ms = 1);
    trp_go(self, in_coroutine);
    TRP_TRY(trp_send(trp_instance_of(self), &(Test__Knock){}));
    return explode_if(self, IN_AWAKE);
}
TRP_AWAKE(Bomb, light_fuses);

static trp_status expect_life(Bomb *self)
{
    CHECK(!self->ended);
    return TRP_OK;
}
TRP_AWAKE(Bomb, expect_life);
TRP_UPDATE(Bomb, expect_life);

static trp_status in_handler(Bomb *self, const Test__Knock *knock)
{
    explode_if(self, IN_HANDLER);
    TRP_TRY(trp_sleep_ms(1));
    if (moment == IN_DESTROY)
        return quit(self);
    return explode_if(self, IN_HANDLER_AFTER_A_WAIT);
}
TRP_HANDLER(Bomb, Test__Knock, in_handler);

static trp_status in_destroy(Bomb *self)
{
    explode_if(self, IN_DESTROY);
    self->ended = true;
    ended++;
    return TRP_OK;
}
TRP_DESTROY(Bomb, in_destroy);

static trp_status plant_bombs(void *self)
{
    for (int i = 0; i < 3 && !trp_disposed(self); i++)
        CHECK_EQ(trp_create(self, Bomb, nullptr), moment == IN_AWAKE ? TRP_CANCELLED : TRP_OK);
    return TRP_OK;
}

static void explode_at_every_moment(enum reach how_far)
{
    reach = how_far;
    for (moment = 0; moment < MOMENTS; moment++) {
        made = exploded = ended = 0;
        trp_instance scene = trp_scene_find(trp_format("stage.%d", 1 + moment)), clerk;
        CHECK_OK(trp_call(TRP_NEW(Clerk, scene), CUE(plant_bombs), nullptr, .replier = &clerk));
        AWAIT_IN_SCENE(exploded && ended == made);
        CHECK_EQ(perform(clerk, rest), reach == ITSELF ? TRP_OK : TRP_NOT_FOUND);
        CHECK_EQ(perform(scene, rest), reach == ITS_SCENE ? TRP_NOT_FOUND : TRP_OK);
    }
}

#define A_STAGE_FOR_EACH_MOMENT "scenes.stage.count=9"

STAGE_TEST(disposal, any_code_may_dispose_its_entity, A_STAGE_FOR_EACH_MOMENT)
{
    explode_at_every_moment(ITSELF);
}

STAGE_TEST(disposal, any_code_may_dispose_its_parent, A_STAGE_FOR_EACH_MOMENT)
{
    explode_at_every_moment(ITS_PARENT);
}

STAGE_TEST(disposal, any_code_may_dispose_its_scene, A_STAGE_FOR_EACH_MOMENT)
{
    explode_at_every_moment(ITS_SCENE);
}
