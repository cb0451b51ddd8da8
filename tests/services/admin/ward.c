#include "ward.h"

#include <unistd.h>

enum {
    HOUR_MS = 3600000
};

atomic_bool ward_is_jammed;
atomic_uint notes_read;

static trp_status admit(Ward *self, const Ward__Admit *request, Ward__Done *)
{
    Patient *patient;
    Chart *chart;
    TRP_TRY(trp_create(self, Patient, &patient, .id = request->id));
    TRP_TRY(trp_add(patient, Chart, &chart));
    Ward__Chart__set_diagnosis(&chart->state, "confidential");
    return trp_register(patient);
}
TRP_HANDLER(Ward, Ward__Admit, admit);

static trp_status read_note(Chart *, const Ward__Note *)
{
    notes_read++;
    return TRP_OK;
}
TRP_HANDLER(Chart, Ward__Note, read_note);

static trp_status answer(Patient *, const Ward__Ask *request, Ward__Done *)
{
    return (trp_status)request->status;
}
TRP_HANDLER(Patient, Ward__Ask, answer);

static trp_status doze(Patient *, const Ward__Doze *)
{
    TRP_TRY(trp_lock(1, nullptr, .timeout_ms = HOUR_MS));
    return trp_sleep_ms(HOUR_MS);
}
TRP_HANDLER(Patient, Ward__Doze, doze);

static trp_status consult(Patient *, const Ward__Consult *request)
{
    return trp_call((trp_id)request->other, &(Ward__Ask){}, &(Ward__Done){}, .timeout_ms = HOUR_MS);
}
TRP_HANDLER(Patient, Ward__Consult, consult);

static trp_status fidget(Patient *, const Ward__Fidget *request)
{
    usleep(request->ms * 1000);
    while (!request->ms && ward_is_jammed)
        usleep(1000);
    return TRP_OK;
}
TRP_HANDLER(Patient, Ward__Fidget, fidget);

static trp_status leave(Patient *self, const Ward__Leave *)
{
    trp_dispose(self);
    return TRP_OK;
}
TRP_HANDLER(Patient, Ward__Leave, leave);
