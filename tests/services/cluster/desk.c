/* The scene on each node of the cluster's tests, which does as desk.proto says. It is linked into
 * the tests, and built as modules with other schemas. */
#include <string.h>

#include <troupe/troupe.h>

#include "desk.troupe.h"

TRP_SCENE(Desk, { uint64_t counted, disorders; });

static trp_status echo(Desk *, const Desk__Echo *request, Desk__Echoed *reply)
{
    reply->text = request->garble ? "\xff" : request->text;
    reply->edition = EDITION;
    reply->conflict = request->sets_conflict;
    for (size_t i = 0; i < request->n_numbers; i++)
        reply->sum += request->numbers[i];
#if EDITION == 2
    static char *remarks[] = {"new", "in this edition"};
    reply->sum += (uint64_t)request->bonus;
    reply->remarks = remarks;
    reply->n_remarks = 2;
#endif
    return TRP_OK;
}
TRP_HANDLER(Desk, Desk__Echo, echo);

static trp_status count(Desk *self, const Desk__Count *request)
{
    self->disorders += request->number != ++self->counted;
    return TRP_OK;
}
TRP_HANDLER(Desk, Desk__Count, count);

static trp_status audit(Desk *self, const Desk__Audit *, Desk__Audited *reply)
{
    reply->counted = self->counted;
    reply->disorders = self->disorders;
    return TRP_OK;
}
TRP_HANDLER(Desk, Desk__Audit, audit);

static trp_status recite(Desk *self, const Desk__Recite *request, Desk__Audited *reply)
{
    for (; reply->counted < request->n_sizes; reply->counted++) {
        size_t size = request->sizes[reply->counted];
        TRP_TRY(trp_push(self, &(Desk__Note){.text = memset(trp_alloc(size + 1), 'n', size)}));
    }
    return TRP_OK;
}
TRP_HANDLER(Desk, Desk__Recite, recite);

static trp_status enrol(Desk *self, const Desk__Join *, Desk__Joined *reply)
{
    reply->id = trp_id_of(self);
    return trp_register(self);
}
TRP_HANDLER(Desk, Desk__Join, enrol);

static trp_status bind_to_far_desk(trp_session *self, const Desk__Join *request,
                                   Desk__Joined *reply)
{
    TRP_TRY(trp_call(trp_scene_find("desk.1"), request, reply));
    return trp_session_bind(self, reply->id);
}
TRP_HANDLER(trp_session, Desk__Join, bind_to_far_desk);

static trp_status note_disconnect(Desk *)
{
    trp_log(TRP_INFO, "the client has gone");
    return TRP_OK;
}
TRP_DISCONNECT(Desk, note_disconnect);

#ifdef FRESH
static trp_status refresh(Desk *, const Desk__Fresh *request, Desk__Echoed *reply)
{
    reply->text = request->text;
    return TRP_OK;
}
TRP_HANDLER(Desk, Desk__Fresh, refresh);
#endif
