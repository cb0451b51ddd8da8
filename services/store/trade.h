/* Owners that are saved only together, and do not move, until their trade is confirmed. They form a
 * ring. An owner that is in no trade counts as a ring of one. */
#pragma once

#include "services/store/ownership.h"

static inline trp_stored *next_partner(trp_stored *stored)
{
    return stored->partner ?: stored;
}

uint32_t trp__trade_size(trp_stored *stored);
/* Makes one ring of theirs, which no save that is already under way can confirm. */
void trp__trade_join(trp_stored *a, trp_stored *b);
void trp__trade_leave(trp_stored *self);
/* Marks all of the ring as replaced, since none may save its half of a trade that has failed. */
void trp__trade_disown(trp_stored *stored);
