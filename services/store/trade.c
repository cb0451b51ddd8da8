#include "services/store/trade.h"

#include "runtime/move.h"

uint32_t trp__trade_size(trp_stored *stored)
{
    uint32_t size = 1;
    for (trp_stored *each = next_partner(stored); each != stored; each = each->partner)
        size++;
    return size;
}

static void enter_ring(trp_stored *stored)
{
    if (stored->partner)
        return;
    stored->partner = stored;
    trp__move_pin(owner_of(stored));
}

void trp__trade_leave(trp_stored *self)
{
    if (!self->partner)
        return;
    trp_stored *before = self;
    while (before->partner != self)
        before = before->partner;
    before->partner = self->partner;
    self->partner = nullptr;
    trp__move_unpin(owner_of(self));
}

static trp_status leave_when_destroyed(trp_stored *self)
{
    trp__trade_leave(self);
    return TRP_OK;
}
TRP_DESTROY(trp_stored, leave_when_destroyed);

void trp__trade_join(trp_stored *a, trp_stored *b)
{
    enter_ring(a);
    enter_ring(b);
    trp_stored *each = a->partner;
    while (each != a && each != b)
        each = each->partner;
    if (each != b) {
        trp_stored *after_a = a->partner;
        a->partner = b->partner;
        b->partner = after_a;
    }
    each = a;
    do
        each->trades++;
    while ((each = each->partner) != a);
}

static void disown(trp_stored *stored)
{
    stored->state.replaced = true;
    trp__trade_leave(stored);
}

void trp__trade_disown(trp_stored *stored)
{
    while (next_partner(stored) != stored)
        disown(stored->partner);
    disown(stored);
}
