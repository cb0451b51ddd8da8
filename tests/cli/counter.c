/* A module that counts the starts of its node in a stored actor, which only the stop saves. */
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "counter.troupe.h"

TRP_SCENE(Counting, { int unused; });

TRP_ACTOR(Counter, { Counter__State state; });
TRP_SAVED(Counter, state);
TRP_STORED(Counter, .save_ms = 3600000);

static trp_status count_start(Counting *self)
{
    Counter *counter;
    trp_id id;
    trp_status status = trp_store_find(Counter, "only", &id);
    if (status == TRP_NOT_FOUND) {
        TRP_TRY(trp_create(self, Counter, &counter));
        TRP_TRY(trp_store_create(counter, "only"));
    } else {
        TRP_TRY(status);
        TRP_TRY(trp_store_load(self, Counter, &counter, id));
    }
    trp_log(TRP_INFO, "start_count=%" PRIu32 ";", ++counter->state.start_count);
    return TRP_OK;
}
TRP_SCENE_START(Counting, count_start);

/* Keeps the node starting while the file `pause_start` exists, and stopping while `pause_stop`
 * does. */
TRP_SCENE(Pausing, { int unused; });

static void wait_until_removed(const char *path)
{
    if (access(path, F_OK) == 0)
        trp_log(TRP_INFO, "waiting for the removal of %s", path);
    while (access(path, F_OK) == 0)
        usleep(5000);
}

static trp_status pause_start(Pausing *)
{
    wait_until_removed("pause_start");
    return TRP_OK;
}
TRP_SCENE_START(Pausing, pause_start);

static trp_status pause_stop(Pausing *)
{
    wait_until_removed("pause_stop");
    return TRP_OK;
}
TRP_DESTROY(Pausing, pause_stop);

/* Logs more than a pipe holds. */
TRP_SCENE(Logging, { int unused; });

static trp_status fill_log(Logging *)
{
    for (int i = 0; i < 200; i++)
        trp_log(TRP_INFO, "%1000d", i);
    return TRP_OK;
}
TRP_SCENE_START(Logging, fill_log);

/* Loses one save during the start: that of an actor which has outgrown the store's limit. */
TRP_SCENE(Oversized, { int unused; });

static trp_status lose_save(Oversized *self)
{
    Counter *counter;
    TRP_TRY(trp_create(self, Counter, &counter));
    TRP_TRY(trp_store_create(counter, nullptr));
    ProtobufCBinaryData padding = {TRP_MAX_STORED_BYTES + 1, calloc(TRP_MAX_STORED_BYTES + 1, 1)};
    Counter__State__set_padding(&counter->state, padding);
    free(padding.data);
    trp_dispose(counter);
    return TRP_OK;
}
TRP_SCENE_START(Oversized, lose_save);
