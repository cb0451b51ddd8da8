/* Putting away actors that can be woken again. */
#pragma once

#include "services/store/ownership.h"

/* Has a new owner put away when it is idle, if its type wakes. */
void trp__idle_watch(trp_stored *stored);
