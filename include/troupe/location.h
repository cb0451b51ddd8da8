/* The location directory, through which an actor is reached by its id. */
#pragma once

#include <troupe/entity.h>

/* Enters an actor under its id, and waits until that is done. It leaves when it is disposed.
 *
 * Returns: TRP_ALREADY_EXISTS if another live actor holds the id; TRP_INVALID_ARGUMENT if this is
 *          not an actor; or any failure of a wait. */
TRP_API TRP_CHECKED trp_status trp_register(void *actor);

/* From now on, mail to the id does not reach this actor, unless it is in its backlog already. Never
 * waits, and is safe to repeat. */
TRP_API void trp_unregister(void *actor);
