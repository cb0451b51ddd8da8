#include "../cast.h"

static trp_status steal_note(Clerk *self, const Test__Note *note)
{
    return TRP_OK;
}
TRP_HANDLER(Clerk, Test__Note, steal_note);
