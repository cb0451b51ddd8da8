#include "runtime/deadlock.h"

#include <stdio.h>

#include "runtime/backlog.h"
#include "runtime/lock.h"

enum {
    MAX_HOPS = 256,       /* A longer cycle is left to its deadlines. */
    MAX_NEWCOMERS = 1024, /* Of a scene's newest children, those that a probe looks among. */
};

/* Orders waits by age, the same way on every worker. */
struct wait_rank {
    uint64_t started_ns, place, serial;
};

struct probe {
    struct wait_rank origin;
    uint64_t id;   /* So that it passes each wait once, however the edges branch. */
    uint64_t call; /* Of the edge that it is on; 0 for a wait for room. */
    uint32_t hops;
    bool to_new; /* The call is to TRP_NEW, so the probe has only the address of the scene. */
    bool checking;
    char path[600]; /* Filled in only when checking. */
};

static struct wait_rank rank_of(struct runtime *runtime, struct wait *wait)
{
    wait->serial = wait->serial ?: ++runtime->serial;
    return (struct wait_rank){wait->started_ns, runtime->place, wait->serial};
}

static bool is_younger(struct wait_rank a, struct wait_rank b)
{
    return a.started_ns != b.started_ns ? a.started_ns > b.started_ns
           : a.place != b.place         ? a.place > b.place
                                        : a.serial > b.serial;
}

static struct probe probe_from(struct runtime *runtime, struct wait *wait, bool checking)
{
    return (struct probe){.origin = rank_of(runtime, wait),
                          .id = trp__worker_random(&runtime->worker),
                          .checking = checking};
}

static void note_step(struct probe *probe, const struct task *task)
{
    size_t used = strlen(probe->path);
    snprintf(probe->path + used, sizeof probe->path - used, "%s (%s) -> ",
             trp__entity_describe(entity_of(task->self)).text, task->declaration->name);
}

static void send_along(struct runtime *runtime, const struct edge *edge, struct probe *probe)
{
    probe->call = edge->call;
    probe->to_new = edge->to.new_type;
    struct envelope envelope = mail_addressed((trp_instance){.place = runtime->place}, edge->to,
                                              CONTROL_PROBE, sizeof *probe);
    envelope.flags = (envelope.flags & MAIL_BY_ID) | MAIL_CONTROL;
    trp__room room = trp__mail_post(runtime, &envelope, ALWAYS_ACCEPTED);
    if (room.body)
        memcpy(room.body, probe, sizeof *probe);
}

/* Many probes may be passing one wait at a time, and each must do so once, or they would multiply
 * at every trp_call_all. Forgetting them now and then lets one through again, which is harmless. */
static bool is_first_passage(struct runtime *runtime, const struct wait *wait,
                             const struct probe *probe)
{
    if (runtime->worker.now_ns >= runtime->probed_until_ns) {
        trp__table_free(&runtime->probed);
        runtime->probed_until_ns = runtime->worker.now_ns + PROBE_PERIOD_NS;
    }
    uint64_t key = (probe->id + wait->serial) ?: 1;
    return !table_find(&runtime->probed, key, sizeof key) &&
           trp__table_add(&runtime->probed, key, sizeof key);
}

/* The wait that a probe goes on from once it has reached `task`, or null. */
static struct wait *arrive(struct runtime *runtime, struct task *task, struct probe *probe)
{
    struct wait *wait = task->held && !task->cancelled ? task->wait : nullptr;
    if (!wait || !wait->edge_count)
        return nullptr;
    struct wait_rank rank = rank_of(runtime, wait);
    if (is_younger(probe->origin, rank))
        return probe->hops < MAX_HOPS && is_first_passage(runtime, wait, probe) ? wait : nullptr;
    if (is_younger(rank, probe->origin))
        return nullptr;

    if (!probe->checking) {
        *probe = probe_from(runtime, wait, true);
        return wait;
    }
    trp__worker_warn(&runtime->worker, &runtime->deadlock_log, "deadlock: %s%s, whose wait fails",
                     probe->path, trp__entity_describe(entity_of(task->self)).text);
    wait_end(runtime, wait, TRP_DEADLOCK);
    return nullptr;
}

static void follow(struct runtime *runtime, struct wait *wait, struct probe *probe)
{
    while (wait) {
        probe->hops++;
        if (probe->checking)
            note_step(probe, wait->task);
        if (!wait->edges[0].lock) {
            for (uint32_t i = 0; i < wait->edge_count; i++)
                send_along(runtime, &wait->edges[i], probe);
            return;
        }
        wait = arrive(runtime, wait->edges[0].lock->holder, probe);
    }
}

void trp__deadlock_probe(struct runtime *runtime, struct wait *wait)
{
    if (!wait->edge_count || wait->task->cancelled)
        return;
    struct probe probe = probe_from(runtime, wait, false);
    follow(runtime, wait, &probe);
}

/* A call that the actor has answered, or put off, does not depend on its turn. */
static bool edge_stands(const struct entity *actor, const struct task *blocker, uint64_t place,
                        uint64_t call)
{
    return call ? envelope_is_call(&blocker->mail, place, call) ||
                      trp__backlog_has_call(actor, place, call)
                : trp__backlog_is_full(actor);
}

/* The ordered actor that was created for the call and is still handling it, or null. */
static struct entity *created_for(const struct entity *scene, uint64_t place, uint64_t call)
{
    struct entity *child = scene->first;
    for (int i = 0; child && i < MAX_NEWCOMERS; i++) {
        child = child->prev;
        const struct task *task = trp__task_blocking(child);
        if (task && envelope_is_call(&task->mail, place, call))
            return child;
        if (child == scene->first)
            break;
    }
    return nullptr;
}

void trp__deadlock_receive(struct runtime *runtime, struct entity *actor,
                           const struct envelope *envelope, const void *body)
{
    struct probe probe = *(const struct probe *)body;
    if (probe.to_new)
        actor = created_for(actor, envelope->from.place, probe.call);
    struct task *blocker = actor ? trp__task_blocking(actor) : nullptr;
    if (blocker &&
        (!probe.checking || edge_stands(actor, blocker, envelope->from.place, probe.call)))
        follow(runtime, arrive(runtime, blocker, &probe), &probe);
}
