/* A scene full of idle actors. They have a Load system only in the build with EVERYONE_LOADS. */
#include <troupe/troupe.h>

TRP_SCENE(Square, { unsigned loads, actor_loads; });
TRP_ACTOR(Bystander, { int unused; });

enum {
    BYSTANDERS = 10000
};

static trp_status fill(Square *self)
{
    for (int i = 0; i < BYSTANDERS; i++)
        TRP_TRY(trp_create(self, Bystander, nullptr));
    return TRP_OK;
}
TRP_SCENE_START(Square, fill);

static trp_status report(Square *self)
{
    if (trp_scene_info_of(self)->index == 0)
        trp_log(TRP_INFO, "before load %u: %u loads of actors", ++self->loads, self->actor_loads);
    return TRP_OK;
}
TRP_LOAD(Square, report);

#ifdef EVERYONE_LOADS
static trp_status count_load(Bystander *self)
{
    trp_parent(self, Square)->actor_loads++;
    return TRP_OK;
}
TRP_LOAD(Bystander, count_load);
#endif
