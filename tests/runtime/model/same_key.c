/* A module that answers a query which events.c answers too. */
#include <troupe/troupe.h>

TRP_QUERY(Price, double, {});

static trp_status haggle(void *entity, const Price *price, double *coins)
{
    *coins = 1;
    return TRP_OK;
}
TRP_INVOKED(Price, 0, haggle);
