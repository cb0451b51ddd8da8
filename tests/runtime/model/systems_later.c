/* This system has a lower line than those in systems.c, but its file's name sorts after. */
#include "systems.h"
#include "trace.h"

static trp_status sing_last(Chorus *self)
{
    trace("third");
    return TRP_OK;
}
TRP_CHANGE(Chorus, sing_last);
