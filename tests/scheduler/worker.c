/* Two workers on the test's own thread, with a clock, a poller and a transport of the test's. Their
 * mail is consecutive numbers. */
#include "scheduler/worker.h"

#include <criterion/criterion.h>
#include <string.h>

#include "support/seed.h"

enum {
    FIRST_PLACE = 1 << PLACE_WORKER_BITS,
    WINDOW_BYTES = 64 << 10,
    MAX_SUSPENDED = 8,
};

static struct worker workers[2];
static struct worker *const worker = &workers[0], *const other = &workers[1];
static uint64_t now_ns = NS_PER_SECOND;
static uint64_t sent, received, out_of_order;
static void (*on_mail)(void);
static unsigned polls, sleeps, timers_fired;
static struct timer timer;

static uint64_t read_clock(const struct clock *)
{
    return now_ns;
}

/* A sleep moves the clock, and one without end stops the worker. */
static void poll_nothing(struct poller *, uint64_t wait_ns)
{
    polls++;
    sleeps += wait_ns > 0;
    if (wait_ns == WAIT_FOREVER)
        worker->stopping = true;
    else
        now_ns += wait_ns;
}

static bool never_ready(struct poller *)
{
    return false;
}

static void carry(struct transport *, uint64_t place, struct batch *batch)
{
    worker_receive(&workers[place - FIRST_PLACE], batch);
}

static void deliver(struct worker *receiver)
{
    out_of_order += *(uint64_t *)receiver->post.cursor != received++;
    receiver->post.cursor += sizeof(uint64_t);
    receiver->pace.left--;
    if (on_mail)
        on_mail();
}

static void do_nothing(struct worker *)
{
}

static void count_timer(struct timer *)
{
    timers_fired++;
}

static void set_up(void)
{
    static const struct clock clock = {read_clock};
    static const struct worker_hooks hooks = {
        .deliver = deliver, .defer_last_receiver = do_nothing, .settle = do_nothing};
    static struct transport transport = {carry};
    static struct poller poller = {.poll = poll_nothing, .ready = never_ready};
    for (uint32_t i = 0; i < count_of(workers); i++) {
        struct worker_options options = {
            .index = i,
            .count = count_of(workers),
            .first_place = FIRST_PLACE,
            .window_bytes = WINDOW_BYTES,
            .stack_bytes = 256 << 10,
            .max_suspended = MAX_SUSPENDED,
            .clock = &clock,
            .transport = &transport,
        };
        trp__worker_init(&workers[i], &options, &hooks);
        workers[i].poller = &poller;
    }
    timer_init(&timer, count_timer);
}

static void tear_down(void)
{
    trp__worker_free(worker);
    trp__worker_free(other);
}

TestSuite(worker, .init = set_up, .fini = tear_down, .timeout = 120);

/* To `worker`. Returns false if the window is shut. */
static bool send_from(struct worker *sender)
{
    struct peer *peer = post_peer(&sender->post, FIRST_PLACE);
    if (!peer_fits(peer, sizeof sent)) {
        if (!peer_window_open(peer))
            return false;
        trp__post_open(&sender->post, peer, sizeof sent);
    }
    *(uint64_t *)peer_append(peer, sizeof sent) = sent++;
    return true;
}

static void step_until_idle(struct worker *stepped)
{
    while (trp__worker_step(stepped) <= now_ns)
        continue;
}

Test(worker, a_step_says_when_there_is_next_work)
{
    cr_assert_eq(trp__worker_step(worker), NEVER);
    uint64_t due_ns = now_ns + 10 * NS_PER_SECOND;
    timer_after(&worker->timers, &timer, due_ns - now_ns);
    for (uint64_t next_ns; (next_ns = trp__worker_step(worker)) != NEVER;)
        now_ns = MAX(now_ns, next_ns);
    cr_assert_eq(timers_fired, 1);
    cr_assert_eq(now_ns, due_ns);
    cr_assert_eq(sleeps, 0);
}

Test(worker, an_idle_worker_sleeps_without_a_deadline)
{
    trp__worker_run(worker);
    cr_assert_eq(sleeps, 1);
    cr_assert_eq(now_ns, NS_PER_SECOND);
}

static void take_40_ms(struct timer *)
{
    now_ns += 40 * NS_PER_MS;
}

Test(worker, a_slow_timer_does_not_delay_the_next)
{
    uint64_t due_ns = now_ns + 50 * NS_PER_MS;
    struct timer slow;
    timer_init(&slow, take_40_ms);
    trp__timer_at(&worker->timers, &slow, now_ns + NS_PER_MS);
    trp__timer_at(&worker->timers, &timer, due_ns);
    trp__worker_run(worker);
    cr_assert_eq(timers_fired, 1);
    cr_assert_eq(now_ns, due_ns);
}

Test(worker, a_lone_message_leaves_with_the_step)
{
    send_from(other);
    trp__worker_step(other);
    trp__worker_step(worker);
    cr_assert_eq(received, 1);
}

static uint64_t piece_ns, jobs_run;

static void send_again(void)
{
    now_ns += piece_ns;
    send_from(worker);
}

static void run_again(struct job *job)
{
    now_ns += piece_ns;
    jobs_run++;
    worker_schedule(worker, job);
}

static void fire_again(struct timer *again)
{
    now_ns += piece_ns;
    timers_fired++;
    trp__timer_at(&worker->timers, again, 0);
}

Test(worker, endless_work_in_every_phase_starves_none)
{
    struct job job;
    job_init(&job, run_again);
    worker_schedule(worker, &job);
    timer_init(&timer, fire_again);
    timer_after(&worker->timers, &timer, 0);
    on_mail = send_again;
    send_from(worker);

    const uint64_t costs_ns[] = {0, 100, 10 * NS_PER_US, NS_PER_MS};
    for (size_t i = 0; i < count_of(costs_ns); i++) {
        piece_ns = costs_ns[i];
        uint64_t began_ns = now_ns, received_before = received;
        polls = timers_fired = jobs_run = 0;
        trp__worker_step(worker);
        cr_assert(polls && received > received_before && jobs_run && timers_fired);
        cr_assert_lt(now_ns - began_ns, 20 * NS_PER_MS);
    }
}

Test(worker, a_full_window_opens_when_its_mail_has_been_read)
{
    while (send_from(other))
        cr_assert_leq(sent * sizeof sent, 2 * WINDOW_BYTES);
    step_until_idle(other);
    cr_assert_not(send_from(other) || other->post.has_room);

    step_until_idle(worker);
    step_until_idle(other);
    cr_assert_eq(received, sent);
    cr_assert(other->post.has_room && send_from(other));
}

Test(worker, lone_messages_to_a_stalled_worker_do_not_waste_the_window)
{
    while (send_from(other))
        trp__worker_step(other);
    cr_assert_gt(sent, WINDOW_BYTES / 256);
}

struct sleeper {
    struct timer alarm;
    struct fiber *fiber;
};

static uint64_t suspensions;

static void wake_sleeper(struct timer *alarm)
{
    fiber_switch(&worker->fibers, container_of(alarm, struct sleeper, alarm)->fiber);
}

static void sometimes_suspend(void)
{
    now_ns += random() % (30 * NS_PER_US);
    if (random() % 8 || !trp__fibers_reserve(&worker->fibers))
        return;
    struct sleeper sleeper = {.fiber = worker->fibers.running};
    timer_init(&sleeper.alarm, wake_sleeper);
    timer_after(&worker->timers, &sleeper.alarm, random() % NS_PER_MS);
    suspensions++;
    fiber_suspend(&worker->fibers);
}

Test(worker, mail_comes_once_and_in_order_however_steps_and_suspensions_fall)
{
    seed_random();
    on_mail = sometimes_suspend;
    for (int round = 0; round < 2000; round++) {
        for (long burst = random() % (1 << random() % 9); burst && send_from(other); burst--)
            continue;
        trp__worker_step(&workers[random() % 2]);
        now_ns += random() % NS_PER_MS;
    }
    step_until_idle(other);
    trp__worker_run(worker);
    cr_assert(suspensions > 0 && worker->fibers.detached == 0);
    cr_assert_eq(received, sent);
    cr_assert_eq(out_of_order, 0);
}
