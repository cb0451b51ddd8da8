/* Actors that can be told to be slow or stuck, for the tools to find. */
#pragma once

#include <stdatomic.h>

#include "ward.troupe.h"

TRP_SCENE(Ward, {});
TRP_ACTOR(Patient, {});
TRP_COMPONENT(Chart, { Ward__Chart state; });
TRP_SAVED(Chart, state);

extern atomic_bool ward_is_jammed;
extern atomic_uint notes_read;
