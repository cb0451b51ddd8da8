#include "app.troupe.h"

/* A scene lives on one worker, so its state needs no lock. It outlasts a reload. */
TRP_SCENE(Lobby, { uint32_t visitors; });

static trp_status greet(Lobby *self, const App__Hello *hello, App__Greeting *greeting)
{
    if (!*hello->name)
        return TRP_INVALID_ARGUMENT;
    greeting->text = trp_format("Hello, %s!", hello->name);
    greeting->visitor = ++self->visitors;
    return TRP_OK;
}
TRP_HANDLER(Lobby, App__Hello, greet);

/* A client's message comes to its session, which may be on another worker than the lobby. */
static trp_status ask_lobby(trp_session *session, const App__Hello *hello, App__Greeting *greeting)
{
    return trp_call(trp_scene_find("lobby"), hello, greeting);
}
TRP_HANDLER(trp_session, App__Hello, ask_lobby);
