/* Listening in on the mail that an actor handles. While it has a tap, its mail is barred from the
 * fast path, so no other actor pays for this. */
#pragma once

#include "runtime/entity.h"
#include "runtime/mail.h"

struct tap {
    struct tie tie;
    struct entity *actor; /* Null once the tap is closed, or the actor has ended or moved. */
    /* Runs just before the handler. It may not suspend or change anything of the runtime's. */
    void (*hear)(struct tap *tap, const struct envelope *envelope, const void *body);
};

/* `hear` must be set. */
void trp__tap_open(struct tap *tap, struct entity *actor);
/* Safe to repeat. */
void trp__tap_close(struct tap *tap);

TRP__COLD void trp__taps_tell(struct entity *actor, const struct envelope *envelope,
                              const void *body);
