#include "scheduler/fiber.h"

#include <alloca.h>
#include <criterion/criterion.h>
#include <errno.h>
#include <signal.h>
#include <unistd.h>

#include "mapping_table.h"
#include "scheduler/mappings.h"
#include "support/refuse.h"

TestSuite(fiber, .timeout = 120);

enum {
    STACK_BYTES = 128 << 10,
    MAX_DETACHED = 100,
    HIT_THE_GUARD = 42,
};

static struct fibers fibers;
static size_t frame_bytes;

static void exit_by_address(int, siginfo_t *fault, void *)
{
    const char *address = fault->si_addr;
    bool in_guard =
        address >= (char *)fibers.running->mapping && address < (char *)fibers.running->stack;
    _exit(in_guard ? HIT_THE_GUARD : 1);
}

static void overflow(struct fibers *)
{
    for (size_t used = 0; used <= STACK_BYTES; used += frame_bytes)
        *(volatile char *)alloca(frame_bytes) = 0;
}

static void overflow_in_frames_of(size_t bytes)
{
    static char signal_stack[1 << 18];
    sigaltstack(&(stack_t){.ss_sp = signal_stack, .ss_size = sizeof signal_stack}, nullptr);
    struct sigaction action = {.sa_sigaction = exit_by_address,
                               .sa_flags = SA_SIGINFO | SA_ONSTACK};
    sigaction(SIGSEGV, &action, nullptr);
    frame_bytes = bytes;
    trp__fibers_init(&fibers, overflow, STACK_BYTES, MAX_DETACHED);
    trp__fibers_enter(&fibers);
}

Test(fiber, an_overflow_hits_the_guard, .exit_code = HIT_THE_GUARD)
{
    overflow_in_frames_of(256);
}

Test(fiber, a_huge_frame_does_not_jump_the_guard, .exit_code = HIT_THE_GUARD)
{
    overflow_in_frames_of(8 * STACK_BYTES);
}

static struct fiber *suspended[MAX_DETACHED + 1];
static int suspended_count, resumed_count;

/* Each fiber that becomes the loop suspends in its turn. The one that may not resumes them all. */
static void suspend_to_the_limit(struct fibers *)
{
    if (suspended_count <= MAX_DETACHED && trp__fibers_reserve(&fibers)) {
        volatile int own = suspended_count++;
        suspended[own] = fibers.running;
        fiber_suspend(&fibers);
        resumed_count += own == resumed_count;
        return;
    }
    for (int i = 0; i < suspended_count; i++)
        fiber_switch(&fibers, suspended[i]);
}

Test(fiber, stacks_are_limited_and_then_given_back)
{
    trp__fibers_init(&fibers, suspend_to_the_limit, STACK_BYTES, MAX_DETACHED);
    trp__fibers_enter(&fibers);
    cr_assert_eq(suspended_count, MAX_DETACHED);
    cr_assert_eq(resumed_count, MAX_DETACHED);

    trp__fibers_trim(&fibers);
    cr_assert_eq(fibers.spare_count, MAX_DETACHED, "stacks that were just needed are kept");
    for (int i = 0; i < MAX_DETACHED; i++)
        trp__fibers_trim(&fibers);
    cr_assert_eq(fibers.spare_count, SPARE_FIBERS_KEPT);
    trp__fibers_free(&fibers);
}

static bool was_limit_enforced = true;

/* Suspends one fiber more than MAX_DETACHED, and then resumes them all. */
static void suspend_past_the_limit(struct fibers *)
{
    if (suspended_count >= MAX_DETACHED)
        was_limit_enforced &= !trp__fibers_reserve(&fibers);
    if (suspended_count <= MAX_DETACHED && trp__fibers_reserve_unlimited(&fibers)) {
        suspended[suspended_count++] = fibers.running;
        fiber_suspend(&fibers);
        return;
    }
    for (int i = 0; i < suspended_count; i++)
        fiber_switch(&fibers, suspended[i]);
}

Test(fiber, an_unlimited_reservation_exceeds_the_limit)
{
    trp__fibers_init(&fibers, suspend_past_the_limit, STACK_BYTES, MAX_DETACHED);
    trp__fibers_enter(&fibers);
    cr_assert_eq(suspended_count, MAX_DETACHED + 1);
    cr_assert(was_limit_enforced);
    trp__fibers_free(&fibers);
}

enum {
    MAX_STACK_COUNT = 10000
};

static long free_count_at_refusal;
static bool was_unlimited_accepted;

static void suspend_until_refused(struct fibers *)
{
    static struct fiber *waiting[MAX_STACK_COUNT];
    if (trp__fibers_reserve(&fibers)) {
        waiting[suspended_count++] = fibers.running;
        fiber_suspend(&fibers);
        return;
    }
    free_count_at_refusal = trp__mappings_measure_usage().free_count;
    was_unlimited_accepted = trp__fibers_reserve_unlimited(&fibers);
    for (int i = 0; i < suspended_count; i++)
        fiber_switch(&fibers, waiting[i]);
}

Test(fiber, only_unlimited_reservations_use_the_reserve_of_mappings)
{
    long reserve = trp__mappings_estimate_usage().reserve;
    fill_mapping_table(reserve + 400);
    trp__mappings_measure_usage();
    refuse(SYS_madvise, EINVAL);
    trp__fibers_init(&fibers, suspend_until_refused, STACK_BYTES, MAX_STACK_COUNT);
    trp__fibers_enter(&fibers);
    cr_assert(suspended_count > 0 && suspended_count <= 250, "%d stacks", suspended_count);
    cr_assert_gt(free_count_at_refusal, reserve / 2);
    cr_assert(was_unlimited_accepted);
    trp__fibers_free(&fibers);
    cr_assert_eq(trp__mappings_estimate_usage().stack_count, 0);
}
