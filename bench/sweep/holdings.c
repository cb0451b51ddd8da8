/* What one actor can have many of: children, timers, groups, locks and watches. */
#include "sweep/sweep.h"

enum {
    FAR_OFF_MS = 3600000
};

TRP_ACTOR(Holder, { uint64_t rung; });
TRP_TRANSIENT(Holder);
TRP_COMPONENT(Pouch, { Bench__Purse state; });
TRP_SAVED(Pouch, state);

/* A walk that visits each of `size` indexes once, in no useful order. Sizes are not multiples of 7.
 */
static uint32_t scattered(uint32_t i, uint32_t size)
{
    return (uint32_t)((uint64_t)i * 823543 % size);
}

static trp_status fill(Holder *holder, uint32_t size)
{
    for (uint32_t i = 0; i < size; i++) {
        Pouch *pouch;
        TRP_TRY(trp_create(holder, Pouch, &pouch, .id = i + 1));
        pouch->state.coins = i;
    }
    return TRP_OK;
}

static trp_status count_coins(Holder *self, const Bench__Report *, Bench__Answer *coins)
{
    TRP_EACH_CHILD(self, Pouch, pouch)
        coins->value += pouch->state.coins;
    return TRP_OK;
}
TRP_HANDLER(Holder, Bench__Report, count_coins);

static trp_status end(Holder *self, const Bench__Settle *)
{
    trp_dispose(self);
    return TRP_OK;
}
TRP_HANDLER(Holder, Bench__Settle, end);

trp_status sweep_children(Director *director, uint32_t size)
{
    Holder *holder;
    Bench__Answer coins = {};
    TRP_TRY(trp_create(director, Holder, &holder));
    sweep_begin();
    TRP_TRY(fill(holder, size));
    sweep_lap("create", size);
    for (uint32_t i = 0; i < size; i++)
        coins.value += trp_child(holder, Pouch, 1 + scattered(i, size))->state.coins;
    sweep_lap("find", size);
    TRP_TRY(count_coins(holder, nullptr, &coins));
    sweep_lap("visit", size);
    trp_dispose(holder);
    TRP_TRY(trp_sleep_ms(0));
    sweep_lap("dispose", size);
    return bench_check("coins", coins.value, 2 * shape_ordinal_sum(size));
}

trp_status sweep_trees(Director *director, uint32_t size)
{
    Holder *holder;
    ProtobufCBinaryData packed;
    trp_error error;
    TRP_TRY(trp_create(director, Holder, &holder));
    TRP_TRY(fill(holder, size));
    sweep_begin();
    TRP_TRY(trp_pack(holder, &packed, &error));
    sweep_lap("pack", size);
    trp_dispose(holder);
    sweep_begin();
    TRP_TRY(trp_unpack(director, Holder, &holder, packed, &error));
    sweep_lap("unpack", size);
    trp_instance moved;
    TRP_TRY(trp_move(holder, sweep_stage(1), .replier = &moved));
    sweep_lap("move", size);
    TRP_TRY(bench_audit("coins", &moved, 1, shape_ordinal_sum(size)));
    return trp_call(moved, &(Bench__Settle){}, nullptr);
}

static trp_status ring(Holder *self)
{
    self->rung++;
    return TRP_OK;
}
TRP_ROUTINE(Holder, ring);

trp_status sweep_timers(Director *director, uint32_t size)
{
    Holder *holder;
    trp_timer *timers = trp_alloc(size * sizeof *timers);
    TRP_TRY(trp_create(director, Holder, &holder));
    sweep_begin();
    for (uint32_t i = 0; i < size; i++)
        timers[i] = trp_timer_start(holder, ring, .after_ms = FAR_OFF_MS + i);
    sweep_lap("start", size);
    for (uint32_t i = 0; i < size; i++)
        trp_timer_cancel(timers[scattered(i, size)]);
    sweep_lap("cancel", size);
    for (uint32_t i = 0; i < size; i++)
        trp_go(holder, ring);
    /* Coroutines start in order, and nothing else can dispose the holder. */
    TRP_TRY(trp_sleep_ms(0));
    sweep_lap("go", size);
    uint64_t rung = holder->rung;
    trp_dispose(holder);
    return bench_check("routines run", rung, size);
}

static trp_status hear(Holder *self, const Bench__Number *number)
{
    self->rung += number->value;
    return TRP_OK;
}
TRP_HANDLER(Holder, Bench__Number, hear);

trp_status sweep_groups(Director *director, uint32_t size)
{
    Holder *holder;
    TRP_TRY(trp_create(director, Holder, &holder));
    sweep_begin();
    for (uint32_t i = 0; i < size; i++)
        TRP_TRY(trp_group_join(holder, (trp_group){1 + i}));
    sweep_lap("join", size);
    for (uint32_t i = 0; i < size; i++)
        TRP_TRY(trp_group_send((trp_group){1 + i}, &(Bench__Number){.value = i}));
    TRP_TRY(trp_call(trp_instance_of(holder), &(Bench__Number){}, nullptr));
    sweep_lap("send", size);
    for (uint32_t i = 0; i < size; i++)
        trp_group_leave(holder, (trp_group){1 + scattered(i, size)});
    sweep_lap("leave", size);
    uint64_t heard = holder->rung;
    trp_dispose(holder);
    return bench_check("numbers heard", heard, shape_ordinal_sum(size));
}

trp_status sweep_locks(Director *, uint32_t size)
{
    trp_lock_hold *holds = trp_alloc(size * sizeof *holds);
    sweep_begin();
    for (uint32_t i = 0; i < size; i++)
        TRP_TRY(trp_lock(i, &holds[i]));
    sweep_lap("lock", size);
    for (uint32_t i = 0; i < size; i++)
        trp_unlock(holds[scattered(i, size)]);
    sweep_lap("unlock", size);
    /* One that was still held would be a deadlock. */
    TRP_TRY(trp_lock(size / 2, holds));
    trp_unlock(*holds);
    return TRP_OK;
}

static trp_status mourn(Holder *self, const trp_ended *)
{
    self->rung++;
    return TRP_OK;
}
TRP_ENDED(Holder, mourn);

trp_status sweep_watches(Director *director, uint32_t size)
{
    Holder *holder;
    trp_instance *watched = trp_alloc(size * sizeof *watched);
    for (uint32_t i = 0; i < size; i++) {
        TRP_TRY(trp_create(director, Holder, &holder));
        watched[i] = trp_instance_of(holder);
    }
    TRP_TRY(trp_create(director, Holder, &holder));
    sweep_begin();
    for (uint32_t i = 0; i < size; i++)
        trp_watch(holder, watched[i]);
    sweep_lap("watch", size);
    uint64_t found = 0;
    for (uint32_t i = 0; i < size; i++)
        found += trp_watch_of(holder, watched[scattered(i, size)]).handle != 0;
    sweep_lap("find", size);
    for (uint32_t i = 0; i < size; i++)
        TRP_TRY(trp_send_wait(watched[i], &(Bench__Settle){}));
    for (double until_s = bench_now_s() + BENCH_PATIENCE_S;
         holder->rung < size && bench_now_s() < until_s;)
        TRP_TRY(trp_sleep_ms(0));
    sweep_lap("notice", size);
    uint64_t notices = holder->rung;
    trp_dispose(holder);
    return bench_check("watches and their notices", found + notices, 2 * (uint64_t)size);
}
