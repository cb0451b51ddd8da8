/* A module with no stored type, whose scene logs a newly generated id on each tick. */
#include <inttypes.h>

#include <troupe/troupe.h>

TRP_SCENE(IdLogger, { int unused; });
TRP_ACTOR(Sample, { int unused; });

static trp_status log_new_id(IdLogger *self)
{
    Sample *sample;
    TRP_TRY(trp_create(self, Sample, &sample));
    trp_log(TRP_INFO, "new_id=%" PRIu64 ";", trp_id_of(sample));
    trp_dispose(sample);
    return TRP_OK;
}
TRP_UPDATE(IdLogger, log_new_id);
