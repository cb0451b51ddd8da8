/* Many at once: scenes, calls, callers and members of a group. */
#include "sweep/sweep.h"

enum {
    DELIVERIES = 1000000, /* To a group, in all. */
    CALLS = 100000,       /* By all callers. */
};

static const trp_group everyone = {1};

TRP_SCENE(Room, {});

trp_status sweep_rooms(Director *, uint32_t size)
{
    trp_instance *rooms = trp_alloc(size * sizeof *rooms);
    char **names = trp_alloc(size * sizeof *names);
    for (uint32_t i = 0; i < size; i++)
        names[i] = trp_format("room %u", i);
    sweep_begin();
    for (uint32_t i = 0; i < size; i++)
        TRP_TRY(trp_scene_create(Room, &rooms[i], .name = names[i]));
    sweep_lap("create", size);
    uint32_t found = 0;
    for (uint32_t i = 0; i < size; i++)
        found += trp_instance_equal(trp_scene_find(names[i]), rooms[i]);
    sweep_lap("find", size);
    for (uint32_t i = 0; i < size; i++)
        trp_scene_dispose(rooms[i]);
    while (trp_scene_count(Room))
        TRP_TRY(trp_sleep_ms(0));
    sweep_lap("dispose", size);
    return bench_check("rooms found", found, size);
}

TRP_ACTOR(Extra, { uint64_t sum; });
BENCH_ACTOR_REPORTS(Extra, sum);

static trp_status join(Extra *self, const Bench__Link *)
{
    return trp_group_join(self, everyone);
}
TRP_HANDLER(Extra, Bench__Link, join);

static trp_status add_up(Extra *self, const Bench__Number *number)
{
    self->sum += number->value;
    return TRP_OK;
}
TRP_HANDLER(Extra, Bench__Number, add_up);

static trp_status leave(Extra *self, const Bench__Settle *)
{
    trp_dispose(self);
    return TRP_OK;
}
TRP_HANDLER(Extra, Bench__Settle, leave);

static trp_status gather(uint32_t size, trp_instance **extras)
{
    *extras = trp_alloc(size * sizeof **extras);
    for (uint32_t i = 0; i < size; i++)
        TRP_TRY(trp_call(TRP_NEW(Extra, sweep_stage(i)), &(Bench__Link){}, nullptr,
                         .replier = &(*extras)[i]));
    return TRP_OK;
}

static trp_status dismiss(const trp_instance *extras, uint32_t size, uint64_t sum)
{
    TRP_TRY(bench_audit("sum of numbers", extras, size, sum));
    return trp_group_send(everyone, &(Bench__Settle){});
}

trp_status sweep_calls(Director *, uint32_t size)
{
    trp_instance *extras;
    TRP_TRY(gather(size, &extras));
    Bench__Number one = {.value = 1};
    trp_request *calls = trp_alloc(size * sizeof *calls);
    sweep_begin();
    for (uint32_t i = 0; i < size; i++)
        calls[i] = TRP_REQUEST(extras[i], &one, nullptr);
    TRP_TRY(trp_call_all(calls, size));
    sweep_lap("all", size);
    for (uint32_t i = 0; i < size; i++)
        TRP_TRY(trp_call(extras[i], &one, nullptr));
    sweep_lap("each", size);
    return dismiss(extras, size, 2 * (uint64_t)size);
}

/* The one extra that all the others call. */
static trp_instance callee;

static trp_status keep_calling(Extra *, const Bench__Question *calls, Bench__Answer *)
{
    for (uint64_t i = 0; i < calls->value; i++)
        TRP_TRY(trp_call(callee, &(Bench__Number){.value = 1}, nullptr));
    return TRP_OK;
}
TRP_HANDLER(Extra, Bench__Question, keep_calling);

trp_status sweep_callers(Director *, uint32_t size)
{
    trp_instance *extras;
    TRP_TRY(gather(size + 1, &extras));
    callee = extras[size];
    Bench__Question each = {.value = CALLS / size};
    trp_request *calls = trp_alloc(size * sizeof *calls);
    for (uint32_t i = 0; i < size; i++)
        calls[i] = TRP_REQUEST(extras[i], &each, nullptr);
    sweep_begin();
    TRP_TRY(trp_call_all(calls, size));
    sweep_lap("call", size * each.value);
    return dismiss(extras, size + 1, size * each.value);
}

trp_status sweep_members(Director *director, uint32_t size)
{
    trp_instance *extras;
    TRP_TRY(gather(size, &extras));
    uint64_t sends = DELIVERIES / size;
    sweep_begin();
    for (uint64_t i = 0; i < sends; i++)
        TRP_TRY(trp_group_send(everyone, &(Bench__Number){.value = 1}));
    for (uint32_t i = 0; i < size && i < trp_scene_info_of(director)->worker_count; i++)
        TRP_TRY(trp_call(extras[i], &(Bench__Report){}, nullptr));
    sweep_lap("deliver", sends * size);
    return dismiss(extras, size, sends * size);
}
