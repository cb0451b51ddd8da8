/* Compiles as it stands. With any of these macros set to another type, it must not. */
#include "cast.troupe.h"

#ifndef HANDLER_SELF
#define HANDLER_SELF Dog
#endif
#ifndef HANDLER_REQUEST
#define HANDLER_REQUEST Test__Ask
#endif
#ifndef HANDLER_REPLY
#define HANDLER_REPLY Test__Answer
#endif
#ifndef SYSTEM_SELF
#define SYSTEM_SELF Dog
#endif
#ifndef CALL_REPLY
#define CALL_REPLY Test__Answer
#endif
#ifndef LISTENER_SCENE
#define LISTENER_SCENE Yard
#endif

TRP_SCENE(Yard, { int noise; });
TRP_ACTOR(Dog, { int age; });
TRP_ACTOR(Cat, { int age; });

static trp_status answer(HANDLER_SELF *self, const HANDLER_REQUEST *request, HANDLER_REPLY *reply)
{
    CALL_REPLY heard;
    TRP_TRY(trp_call(trp_sender(), &(Test__Ask){.number = request->number}, &heard));
    reply->number = heard.number + self->age;
    return TRP_OK;
}
TRP_HANDLER(Dog, Test__Ask, answer);

static trp_status breathe(SYSTEM_SELF *self)
{
    self->age++;
    return TRP_OK;
}
TRP_UPDATE(Dog, breathe);

static trp_status open_gate(LISTENER_SCENE *scene, const trp_scene_created *)
{
    return trp_create(scene, Dog, nullptr);
}
TRP_ON(LISTENER_SCENE, trp_scene_created, open_gate);
