/* Answers with whatever it was sent, which may hold every kind of field. */
#include "mirror.troupe.h"

TRP_SCENE(Hall, {});

static trp_status show(trp_session *, const Mirror__Show *request, Mirror__Show *reply)
{
    *reply = *request;
    return TRP_OK;
}
TRP_HANDLER(trp_session, Mirror__Show, show);

static trp_status hang(trp_session *, const Mirror__Hang *, Mirror__Hang *)
{
    return trp_sleep_ms(60000);
}
TRP_HANDLER(trp_session, Mirror__Hang, hang);
