#include "scheduler/timers.h"

#include <criterion/criterion.h>

#include "scheduler/base.h"
#include "support/seed.h"

TestSuite(timers, .timeout = 120);

/* A timer, beside what a plain list would know about it. */
struct modelled {
    struct timer timer;
    uint64_t due_ns;
    bool pending;
};

static struct timers wheel;
static struct modelled all[200];
static uint64_t now_ns;

static void fire(struct timer *timer)
{
    struct modelled *fired = container_of(timer, struct modelled, timer);
    if (!fired->pending || now_ns < fired->due_ns)
        cr_assert_fail("a timer fired %s", fired->pending ? "early" : "twice, or when cancelled");
    fired->pending = false;
}

static void arm(struct modelled *modelled, uint64_t delay_ns, void (*function)(struct timer *))
{
    *modelled = (struct modelled){.due_ns = ns_after(now_ns, delay_ns), .pending = true};
    timer_init(&modelled->timer, function);
    timer_after(&wheel, &modelled->timer, delay_ns);
}

static void cancel(struct modelled *modelled)
{
    if (modelled->pending)
        timer_cancel(&modelled->timer);
    modelled->pending = false;
}

static void advance_to(uint64_t time_ns)
{
    trp__timers_admit(&wheel, now_ns);
    now_ns = time_ns;
    while (trp__timers_advance(&wheel, now_ns))
        continue;
    uint64_t next_ns = trp__timers_next_ns(&wheel);
    for (size_t i = 0; i < count_of(all); i++) {
        uint64_t latest_ns = ns_after(all[i].due_ns, WHEEL_TICK_NS);
        if (all[i].pending && (now_ns >= latest_ns || next_ns > latest_ns))
            cr_assert_fail("a timer is late, or would be slept through");
    }
}

static void start_at(uint64_t time_ns)
{
    trp__timers_init(&wheel, now_ns = time_ns);
}

static void expect_on_time(uint64_t start_ns, uint64_t delay_ns)
{
    start_at(start_ns);
    arm(&all[0], delay_ns, fire);
    advance_to(start_ns + delay_ns - (delay_ns > 0));
    advance_to(start_ns + delay_ns + WHEEL_TICK_NS);
    cr_assert_not(all[0].pending);
}

Test(timers, a_delay_at_any_boundary_ends_on_time_and_once)
{
    const uint64_t starts_ns[] = {0, 1, 63 * WHEEL_TICK_NS, UINT64_C(4096) * WHEEL_TICK_NS - 1};
    for (size_t i = 0; i < count_of(starts_ns); i++) {
        for (int off = -1; off <= 1; off++) {
            expect_on_time(starts_ns[i], 1 + off);
            for (int bits = 31; bits <= 32; bits++) {
                expect_on_time(starts_ns[i], (UINT64_C(1) << bits) + off);
                expect_on_time(starts_ns[i], ns_from_ms((UINT64_C(1) << bits) + off));
            }
            for (int level = 0; level < WHEEL_LEVELS; level++) {
                uint64_t ticks = UINT64_C(1) << level * WHEEL_SLOT_BITS;
                expect_on_time(starts_ns[i], ticks * WHEEL_TICK_NS + off);
                expect_on_time(starts_ns[i], (ticks + off) * WHEEL_TICK_NS);
            }
        }
    }
}

Test(timers, the_longest_delay_does_not_wrap)
{
    start_at(NS_PER_SECOND);
    arm(&all[0], ns_from_ms(UINT64_MAX), fire);
    for (int bits = 31; bits < 64; bits++)
        advance_to(UINT64_C(1) << bits);
    advance_to(NEVER - 1);
    cr_assert(all[0].pending);
}

/* Every order of magnitude is as likely as any other. */
static uint64_t random_ns(int max_bits)
{
    uint64_t bits = (uint64_t)random() << 31 | random();
    return bits & ((UINT64_C(1) << random() % max_bits) - 1);
}

Test(timers, agree_with_a_model)
{
    seed_random();
    for (int max_bits = 20; max_bits <= 50; max_bits += 5) {
        start_at(random_ns(60));
        for (int step = 0; step < 10000; step++) {
            struct modelled *chosen = &all[random() % count_of(all)];
            cancel(chosen);
            if (random() % 4)
                arm(chosen, random_ns(max_bits + 8), fire);
            if (random() % 4 == 0)
                advance_to(now_ns + random_ns(max_bits));
        }
        for (size_t i = 0; i < count_of(all); i++)
            cancel(&all[i]);
    }
}

static void cancel_one_and_rearm(struct timer *timer)
{
    fire(timer);
    cancel(&all[1]);
    arm(&all[0], 0, cancel_one_and_rearm);
}

Test(timers, a_callback_may_cancel_a_due_timer_and_add_one_without_prolonging_the_phase)
{
    start_at(0);
    arm(&all[0], NS_PER_MS, cancel_one_and_rearm);
    arm(&all[1], NS_PER_MS, fire);
    arm(&all[2], NS_PER_MS, fire);
    advance_to(NS_PER_MS);
    cr_assert(all[0].pending && !all[2].pending);
    cr_assert_leq(trp__timers_next_ns(&wheel), now_ns);
}
