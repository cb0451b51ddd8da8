#include "scheduler/timers.h"

#include "scheduler/base.h"

void trp__timers_init(struct timers *timers, uint64_t now_ns)
{
    list_init(&timers->waiting_for_clock);
    list_init(&timers->sorting);
    timers->tick = now_ns / WHEEL_TICK_NS;
    timers->next_slot_tick = NEVER;
    for (int level = 0; level < WHEEL_LEVELS; level++) {
        timers->occupied[level] = 0;
        for (int slot = 0; slot < WHEEL_SLOTS; slot++)
            list_init(&timers->slots[level][slot]);
    }
}

/* Rounded up, so that no timer is early. */
static uint64_t tick_of(const struct timer *timer)
{
    return timer->due_ns / WHEEL_TICK_NS + (timer->due_ns % WHEEL_TICK_NS != 0);
}

static uint64_t slot_start_tick(const struct timers *timers, int level, uint64_t slot)
{
    int shift = level * WHEEL_SLOT_BITS;
    return (timers->tick >> shift & ~(uint64_t)(WHEEL_SLOTS - 1)) << shift | slot << shift;
}

static void place(struct timers *timers, struct timer *timer)
{
    uint64_t tick = tick_of(timer);
    if (tick <= timers->tick) {
        list_append(&timers->sorting, &timer->link);
        return;
    }
    int level = (63 - __builtin_clzll(tick ^ timers->tick)) / WHEEL_SLOT_BITS;
    uint64_t slot = tick >> level * WHEEL_SLOT_BITS & (WHEEL_SLOTS - 1);
    list_append(&timers->slots[level][slot], &timer->link);
    timers->occupied[level] |= UINT64_C(1) << slot;
    timers->next_slot_tick = MIN(timers->next_slot_tick, slot_start_tick(timers, level, slot));
}

void trp__timer_at(struct timers *timers, struct timer *timer, uint64_t due_ns)
{
    timer->due_ns = due_ns;
    place(timers, timer);
}

void trp__timers_admit(struct timers *timers, uint64_t now_ns)
{
    while (!list_empty(&timers->waiting_for_clock)) {
        struct timer *timer =
            container_of(list_pop(&timers->waiting_for_clock), struct timer, link);
        /* Without a delay there is no need to wait for the end of the wheel's present tick. */
        uint64_t delay_ns = timer->due_ns;
        trp__timer_at(timers, timer,
                      delay_ns ? ns_after(now_ns, delay_ns) : timers->tick * WHEEL_TICK_NS);
    }
}

/* Turns the wheel to the earliest occupied slot and empties that, unless it is after `now_tick`. */
static bool turn(struct timers *timers, uint64_t now_tick)
{
    timers->next_slot_tick = NEVER;
    for (int level = 0; level < WHEEL_LEVELS; level++) {
        if (!timers->occupied[level])
            continue;
        int slot = __builtin_ctzll(timers->occupied[level]);
        timers->next_slot_tick = slot_start_tick(timers, level, slot);
        if (timers->next_slot_tick > now_tick)
            return false;
        timers->tick = timers->next_slot_tick;
        timers->occupied[level] &= timers->occupied[level] - 1;
        list_splice(&timers->sorting, &timers->slots[level][slot]);
        return true;
    }
    return false;
}

bool trp__timers_advance(struct timers *timers, uint64_t now_ns)
{
    uint64_t now_tick = now_ns / WHEEL_TICK_NS;
    while (list_empty(&timers->sorting)) {
        if (timers->next_slot_tick > now_tick || !turn(timers, now_tick)) {
            timers->tick = now_tick;
            return false;
        }
    }
    struct timer *timer = container_of(list_pop(&timers->sorting), struct timer, link);
    if (tick_of(timer) > timers->tick)
        place(timers, timer);
    else
        timer->fire(timer);
    return true;
}

uint64_t trp__timers_next_ns(const struct timers *timers)
{
    if (!list_empty(&timers->waiting_for_clock) || !list_empty(&timers->sorting))
        return 0;
    uint64_t ns;
    return ckd_mul(&ns, timers->next_slot_tick, (uint64_t)WHEEL_TICK_NS) ? NEVER : ns;
}
