/* When a client is read, and the clocks that end one that makes no progress. */
#include "services/gate/session.h"

enum {
    MAX_LOGIN_RESTARTS = 3, /* Enough for a login of several slow steps. */
};

static struct trp_link *link_of_clock(struct timer *clock)
{
    return container_of(clock, struct trp_link, clock);
}

static void set_timer(struct timer *timer, void (*fire)(struct timer *), uint32_t delay_ms)
{
    timer_cancel(timer);
    timer->fire = fire;
    if (delay_ms)
        timer_after(&runtime_here()->worker.timers, timer, ns_from_ms(delay_ms));
}

void trp__pace_set_clock(struct trp_link *link, void (*fire)(struct timer *), uint32_t delay_ms)
{
    set_timer(&link->clock, fire, delay_ms);
}

static void set_clock_at(struct trp_link *link, void (*fire)(struct timer *), uint64_t due_ns)
{
    set_timer(&link->clock, fire, 0);
    trp__timer_at(&runtime_here()->worker.timers, &link->clock, due_ns);
}

/* Silence */

static void end_silence(struct timer *clock)
{
    struct trp_link *link = link_of_clock(clock);
    if (!trp__resume_await(link))
        trp__link_end(link, TRP_TIMED_OUT, "the client was silent for too long");
}

void trp__pace_restart_idle_clock(struct trp_link *link)
{
    set_timer(&link->clock, end_silence, link->gate->config->idle_timeout_ms);
}

/* Logging in */

static void end_stranger(struct trp_link *link)
{
    if (!link->actor)
        trp__link_end(link, TRP_TIMED_OUT, "the client did not log in in time");
}

/* A handler that is at work is waited for: a slow password check is not the client's fault. */
static void check_login(struct timer *login)
{
    struct trp_link *link = container_of(login, struct trp_link, login);
    link->login_overdue = link_is_undecided(link);
    if (!link->login_overdue)
        end_stranger(link);
}

void trp__pace_review_login(struct trp_link *link, bool succeeded)
{
    if (link_is_undecided(link))
        return;
    if (link->actor && succeeded)
        timer_cancel(&link->login);
    else if (link->login_overdue && succeeded && !link->closed &&
             link->login_restarts++ < MAX_LOGIN_RESTARTS)
        set_timer(&link->login, check_login, link->gate->config->login_timeout_ms);
    else if (link->login_overdue)
        end_stranger(link);
    link->login_overdue = false;
}

/* Reading */

void trp__pace_pause(struct trp_link *link)
{
    link->paused = true;
    trp__stream_pause(link->stream);
    if (link->clock.fire == end_silence && !link->handover)
        timer_cancel(&link->clock);
}

void trp__pace_read_on(struct trp_link *link)
{
    if (link->paused && link_may_read(link)) {
        link->paused = false;
        trp__stream_resume(link->stream);
        trp__pace_restart_idle_clock(link);
    }
}

static void end_throttle(struct timer *clock)
{
    struct trp_link *link = link_of_clock(clock);
    link->throttled = false;
    trp__pace_read_on(link);
}

/* A client may run a second ahead of its rate. */
bool trp__pace_charge_rate(struct trp_link *link)
{
    uint64_t now_ns = worker_read_clock(&runtime_here()->worker);
    uint64_t spent_ns = MAX(link->rate_spent_ns, now_ns) +
                        NS_PER_SECOND / link->gate->config->max_messages_per_second;
    link->throttled = spent_ns > now_ns + NS_PER_SECOND;
    if (link->throttled)
        set_clock_at(link, end_throttle, spent_ns - NS_PER_SECOND);
    else
        link->rate_spent_ns = spent_ns;
    return !link->throttled;
}

static void end_stall(struct timer *clock)
{
    struct trp_link *link = link_of_clock(clock);
    trp__link_warn(link, "its messages have found no room for too long");
    trp__link_end(link, TRP_OVERLOADED, "the server has had no room for too long");
}

/* Room anywhere wakes every waiter, so the deadline counts from the frame's first refusal. */
void trp__pace_await_room(struct trp_link *link)
{
    struct runtime *runtime = runtime_here();
    uint64_t now_ns = worker_read_clock(&runtime->worker);
    link->refused_since_ns = link->refused_since_ns ?: now_ns;
    uint64_t due_ns = link->refused_since_ns + ns_from_ms(link->gate->config->stall_timeout_ms);
    list_append(&runtime->room_waiters, &link->retry.link);
    set_clock_at(link, end_stall, due_ns);
    if (due_ns <= now_ns) {
        timer_cancel(&link->clock);
        end_stall(&link->clock);
    }
}

static void retry(struct job *job)
{
    trp__pace_read_on(container_of(job, struct trp_link, retry));
}

void trp__pace_start(struct trp_link *link)
{
    job_init(&link->retry, retry);
    timer_init(&link->clock, nullptr);
    timer_init(&link->login, nullptr);
    set_timer(&link->login, check_login, link->gate->config->login_timeout_ms);
    trp__pace_restart_idle_clock(link);
}

void trp__pace_reset(struct trp_link *link)
{
    list_remove(&link->retry.link);
    timer_cancel(&link->clock);
    link->paused = link->throttled = false;
    link->refused_since_ns = 0;
}
