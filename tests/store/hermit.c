/* A module that is built with and without each of its declarations. */
#include <troupe/troupe.h>

TRP_ACTOR(Hermit, {});

#ifdef STORED
TRP_STORED(Hermit);
#endif

#ifdef WAKES
static trp_instance nowhere(const Hermit *stored)
{
    return (trp_instance){};
}
TRP_WAKES(Hermit, nowhere);
#endif
