/* From each kind of system and callback, an entity disposes itself, its parent and its scene. */
#include "runtime/stage_test.h"

TestSuite(callbacks, .timeout = 120);

enum moment {
    IN_AWAKE,
    IN_AWAKE_WITH,
    IN_DESERIALIZE,
    IN_START,
    IN_UPDATE,
    IN_LATE_UPDATE,
    IN_CHANGE,
    IN_LOAD,
    IN_DESTROY,
    IN_TIMER,
    IN_COROUTINE,
    IN_HANDLER,
    IN_GROUP_HANDLER,
    IN_MAILBOX,
    IN_END_NOTICE,
    IN_LISTENER,
    IN_WAITING_LISTENER,
    IN_AWAITED_LISTENER,
    IN_INVOKED,
    IN_START_MESSAGE,
    IN_SCENE_START,
    IN_SCENE_CREATED,
    MOMENTS,
};

enum reach {
    ITSELF,
    ITS_PARENT,
    ITS_SCENE,
};

enum {
    MINES = 3
};

static enum moment moment;
static enum reach reach;
static atomic_uint made, exploded, ended;

/* A field holds a clerk, which holds the mines. Each mine has a pin. */
TRP_SCENE(Field, { trp_ref mines[MINES]; });
TRP_ACTOR(Mine, { bool ended; });
TRP_TRANSIENT(Mine);
TRP_COMPONENT(Pin, { bool ended; });
TRP_VALUE(Fuse, {});
TRP_VALUE(Tremor, { trp_ref mine; });
TRP_VALUE(Quake, { trp_ref mine; });
TRP_QUERY(Prod, int, {});
TAKES_CUES(Field);

static trp_status explode_if(Mine *self, enum moment now)
{
    if (!self)
        return TRP_OK;
    CHECK(!self->ended);
    if (now != moment)
        return TRP_OK;
    void *victims[] = {self, trp_parent(self, Clerk), trp_scene_of(self, Field)};
    trp_dispose(victims[reach]);
    trp_dispose(victims[reach]);
    CHECK(trp_disposed(self) && self->ended == (now != IN_DESTROY));
    exploded++;
    return TRP_OK;
}

static trp_status arm(Mine *self)
{
    made++;
    return trp_add(self, Pin, nullptr);
}
TRP_AWAKE(Mine, arm);
TRP_DESERIALIZE(Mine, arm);

/* The second of each pair finds out whether anything runs after Destroy. */
#define EXPLODES(DECLARE, function, now)           \
    static trp_status function(Mine *self)         \
    {                                              \
        return explode_if(self, now);              \
    }                                              \
    DECLARE(Mine, function);                       \
    static trp_status function##_again(Mine *self) \
    {                                              \
        return explode_if(self, MOMENTS);          \
    }                                              \
    DECLARE(Mine, function##_again)

EXPLODES(TRP_AWAKE, in_awake, IN_AWAKE);
EXPLODES(TRP_DESERIALIZE, in_deserialize, IN_DESERIALIZE);
EXPLODES(TRP_START, in_start, IN_START);
EXPLODES(TRP_UPDATE, in_update, IN_UPDATE);
EXPLODES(TRP_LATE_UPDATE, in_late_update, IN_LATE_UPDATE);
EXPLODES(TRP_CHANGE, in_change, IN_CHANGE);
EXPLODES(TRP_LOAD, in_load, IN_LOAD);
EXPLODES(TRP_DESTROY, in_destroy, IN_DESTROY);
EXPLODES(TRP_ROUTINE, in_timer, IN_TIMER);
EXPLODES(TRP_ROUTINE, in_coroutine, IN_COROUTINE);

static trp_status count_end(Mine *self)
{
    self->ended = true;
    ended++;
    return TRP_OK;
}
TRP_DESTROY(Mine, count_end);

static trp_status drop_pin(Pin *self)
{
    CHECK(!self->ended && !trp_parent(self, Mine)->ended);
    self->ended = true;
    return TRP_OK;
}
TRP_DESTROY(Pin, drop_pin);

static trp_status in_awake_with(Mine *self, const Fuse *fuse)
{
    return explode_if(self, IN_AWAKE_WITH);
}
TRP_AWAKE_WITH(Mine, Fuse, in_awake_with);

static trp_status in_group_handler(Mine *self, const Test__Note *note)
{
    return explode_if(self, IN_GROUP_HANDLER);
}
TRP_HANDLER(Mine, Test__Note, in_group_handler);

static trp_status in_mailbox(Pin *self, trp_mail *mail)
{
    explode_if(trp_parent(self, Mine), IN_MAILBOX);
    return trp_mail_pass(mail);
}
TRP_MAILBOX(Field, Pin, in_mailbox);

static trp_status in_end_notice(Mine *self, const trp_ended *notice)
{
    return explode_if(self, IN_END_NOTICE);
}
TRP_ENDED(Mine, in_end_notice);

static trp_status in_listener(Field *scene, const Tremor *tremor)
{
    return explode_if(trp_deref(tremor->mine, Mine), IN_LISTENER);
}
TRP_ON(Field, Tremor, in_listener);

static trp_status in_waiting_listener(Field *scene, const Tremor *tremor)
{
    TRP_TRY(trp_sleep_ms(0));
    return explode_if(trp_deref(tremor->mine, Mine), IN_WAITING_LISTENER);
}
TRP_ON_WAITING(Field, Tremor, in_waiting_listener);

static trp_status in_awaited_listener(Field *scene, const Quake *quake)
{
    TRP_TRY(trp_sleep_ms(0));
    return explode_if(trp_deref(quake->mine, Mine), IN_AWAITED_LISTENER);
}
TRP_ON_WAITING(Field, Quake, in_awaited_listener);

static trp_status in_invoked(void *entity, const Prod *prod, int *result)
{
    return explode_if(entity, IN_INVOKED);
}
TRP_INVOKED(Prod, 0, in_invoked);

/* It goes on with a mine that has ended, which must be harmless. */
static trp_status in_handler(Mine *self, const Test__Knock *knock)
{
    explode_if(self, IN_HANDLER);
    trp_changed(self);
    trp_publish(self, Tremor, trp_ref_of(self));
    TRP_TRY(trp_publish_wait(self, Quake, trp_ref_of(self)));
    TRP_TRY(trp_invoke(self, Prod, 0, &(int){}));
    return moment == IN_DESTROY ? quit(self) : TRP_OK;
}
TRP_HANDLER(Mine, Test__Knock, in_handler);

static Mine *lay_mine(Clerk *clerk)
{
    Mine *mine;
    if (trp_create(clerk, Mine, &mine, TRP_WITH(Fuse)) != TRP_OK || moment != IN_DESERIALIZE)
        return mine;
    ProtobufCBinaryData bytes;
    trp_error error;
    trp_dispose(trp_get(mine, Pin));
    CHECK_OK(trp_pack(mine, &bytes, &error));
    trp_dispose(mine);
    CHECK_EQ(trp_unpack(clerk, Mine, &mine, bytes, &error), TRP_CANCELLED);
    return mine;
}

static trp_status explode_all_if(Field *field, enum moment now)
{
    for (int i = 0; i < MINES; i++)
        explode_if(trp_deref(field->mines[i], Mine), now);
    return TRP_OK;
}

static trp_status lay_mines(void *self)
{
    Field *field = self;
    Clerk *clerk;
    CHECK_OK(trp_create(field, Clerk, &clerk));
    for (int i = 0; i < MINES; i++) {
        Mine *mine = lay_mine(clerk);
        if (!mine)
            continue;
        field->mines[i] = trp_ref_of(mine);
        trp_timer_start(mine, in_timer, .every_ms = 1);
        trp_go(mine, in_coroutine);
        trp_watch(mine, (trp_instance){});
        CHECK_OK(trp_group_join(mine, (trp_group){1}));
        CHECK_OK(trp_send(trp_instance_of(mine), &(Test__Knock){}));
    }
    CHECK_OK(trp_group_send((trp_group){1}, NOTE(0, 0)));
    return explode_all_if(field, IN_START_MESSAGE);
}

static trp_status in_scene_start(Field *self)
{
    return explode_all_if(self, IN_SCENE_START);
}
TRP_SCENE_START(Field, in_scene_start);

static trp_status in_scene_created(Field *scene, const trp_scene_created *event)
{
    return explode_all_if(scene, IN_SCENE_CREATED);
}
TRP_ON(Field, trp_scene_created, in_scene_created);

static trp_status count_clerks(void *self)
{
    int count = 0;
    TRP_EACH_CHILD(self, Clerk, clerk)
        count++;
    CHECK_EQ(count, reach == ITSELF);
    return TRP_OK;
}

static void explode_at_every_moment(enum reach how_far)
{
    reach = how_far;
    for (moment = 0; moment < MOMENTS; moment++) {
        made = exploded = ended = 0;
        trp_instance field;
        trp_status status =
            trp_scene_create(Field, &field, .tick_hz = 1000, .worker = TRP_WORKER(0),
                             TRP_START_WITH(CUE(lay_mines)));
        CHECK(status == TRP_OK || (status == TRP_NOT_FOUND && reach == ITS_SCENE));
        if (moment == IN_LOAD)
            CHECK_OK(trp_reload(nullptr, &(trp_reload_report){}));
        AWAIT_IN_SCENE(exploded && ended == made);
        CHECK_EQ(perform(field, count_clerks), reach == ITS_SCENE ? TRP_NOT_FOUND : TRP_OK);
        trp_scene_dispose(field);
        AWAIT_IN_SCENE(trp_scene_count(Field) == 0);
        CHECK_EQ(ended, made);
    }
}

STAGE_TEST(callbacks, any_may_dispose_its_entity)
{
    explode_at_every_moment(ITSELF);
}

STAGE_TEST(callbacks, any_may_dispose_its_parent)
{
    explode_at_every_moment(ITS_PARENT);
}

STAGE_TEST(callbacks, any_may_dispose_its_scene)
{
    explode_at_every_moment(ITS_SCENE);
}
