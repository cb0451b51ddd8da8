/* A module that runs by itself, for the scripts. Patient 1 is stuck behind patient 2, and patient 3
 * is slow. Their ward has a name that would do harm if it were not kept as text. */
#include "ward.h"

TRP_SCENE(Clinic, { uint32_t rounds; });

static trp_status go_round(Clinic *self)
{
    trp_log(TRP_DEBUG, "round \"%u\"\n", ++self->rounds);
    TRP_TRY(trp_send((trp_id)3, &(Ward__Note){.text = "\033[2J\xc2\x9b", .number = self->rounds}));
    return trp_call((trp_id)3, &(Ward__Ask){}, &(Ward__Done){})
               ?: trp_send((trp_id)3, &(Ward__Fidget){.ms = 15});
}
TRP_ROUTINE(Clinic, go_round);

static trp_status open_clinic(Clinic *self)
{
    trp_instance ward;
    TRP_TRY(trp_scene_create(Ward, &ward, .name = "<img src=x id=planted>\033[2J"));
    for (trp_id id = 1; id <= 3; id++) {
        TRP_TRY(trp_call(ward, &(Ward__Admit){.id = id}, &(Ward__Done){}));
        /* With every route known, no send below waits for a lookup and is overtaken. */
        TRP_TRY(trp_call(id, &(Ward__Ask){}, &(Ward__Done){}));
    }
    TRP_TRY(trp_send((trp_id)2, &(Ward__Doze){}));
    TRP_TRY(trp_send((trp_id)1, &(Ward__Consult){.other = 2}));
    TRP_TRY(trp_send((trp_id)1, &(Ward__Note){.text = "confidential"}));
    trp_timer_start(self, go_round, .every_ms = 50);
    return TRP_OK;
}
TRP_SCENE_START(Clinic, open_clinic);
