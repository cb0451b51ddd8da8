/* The scene that brings stored actors back for the mail that is sent to their ids. */
#pragma once

#include "runtime/entity.h"

TRP_SCENE(trp_waker, {
    struct table wakings; /* By id. */
    struct link queue;    /* Those that no coroutine has taken up yet. */
    uint32_t coroutines;
});
