#include "runtime/forwarder.h"

#include "runtime/mail.h"

constexpr uint64_t PAUSE_NS = 250 * NS_PER_MS;

enum {
    MAX_GENERATION = 1 << 20 /* In case a round never ends. */
};

struct forwarder {
    uint64_t handle;
    trp_instance to;
};

/* A table that is about the right size is used again, since growing one costs more than filling it.
 */
static void age(struct forwarders *forwarders)
{
    struct table spare = forwarders->old;
    forwarders->old = forwarders->young;
    if (spare.capacity > 8 * forwarders->old.count)
        trp__table_free(&spare);
    else if (spare.capacity)
        memset(spare.entries, 0, spare.capacity * sizeof(struct forwarder));
    spare.count = 0;
    forwarders->young = spare;
}

static void keep_sweeping(struct runtime *runtime, struct forwarders *forwarders)
{
    if (!timer_armed(&forwarders->pause) && list_empty(&forwarders->sweep.link))
        timer_after(&runtime->worker.timers, &forwarders->pause, PAUSE_NS);
}

static void sweep(struct job *job)
{
    struct forwarders *forwarders = container_of(job, struct forwarders, sweep);
    age(forwarders);
    if (forwarders->old.capacity) /* One that was kept for reuse may be empty. */
        keep_sweeping(trp__runtime, forwarders);
}

static void end_pause(struct timer *pause)
{
    trp__round_await(trp__runtime, &container_of(pause, struct forwarders, pause)->sweep,
                     ROUND_WIDE);
}

void trp__forwarders_init(struct forwarders *forwarders)
{
    timer_init(&forwarders->pause, end_pause);
    job_init(&forwarders->sweep, sweep);
}

void trp__forwarders_free(struct forwarders *forwarders)
{
    trp__table_free(&forwarders->young);
    trp__table_free(&forwarders->old);
}

void trp__forwarder_add(struct runtime *runtime, uint64_t handle, trp_instance to)
{
    struct forwarders *forwarders = &runtime->forwarders;
    if (forwarders->young.count == MAX_GENERATION)
        age(forwarders);
    struct forwarder *forwarder = trp__table_add(&forwarders->young, handle, sizeof *forwarder);
    forwarder->to = to;
    keep_sweeping(runtime, forwarders);
}

bool trp__forward(struct runtime *runtime, struct envelope *envelope, const void *body)
{
    const struct forwarders *forwarders = &runtime->forwarders;
    const struct forwarder *forwarder =
        table_find(&forwarders->young, envelope->to.handle, sizeof *forwarder)
            ?: table_find(&forwarders->old, envelope->to.handle, sizeof *forwarder);
    if (!forwarder)
        return false;
    envelope->to = forwarder->to;
    trp__mail_forward(runtime, envelope, body);
    return true;
}
