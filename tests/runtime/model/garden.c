/* A module whose scene has only a Start system, unless it is built with BLOOMS. */
#include <troupe/troupe.h>

TRP_SCENE(Garden, {});

static trp_status sprout(Garden *self)
{
    trp_log(TRP_INFO, "sprouted");
    return TRP_OK;
}
TRP_START(Garden, sprout);

#ifdef BLOOMS
static trp_status bloom(Garden *self)
{
    trp_log(TRP_INFO, "bloomed");
    return TRP_OK;
}
TRP_UPDATE(Garden, bloom);
#endif
