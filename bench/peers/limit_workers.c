/* The yardstick's workers and mailboxes. */
#include <ck_stack.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "harness/machine.h"
#include "harness/shapes.h"
#include "peers/limit.h"

enum {
    BATCH_MESSAGES = 256,
    SPARES_MAX = 64, /* One-way traffic would otherwise pile batches up at its receiver. */
    ADDRESS_WORKER_SHIFT = 56,
    ADDRESS_GENERATION_SHIFT = 32,
};

struct batch {
    ck_stack_entry_t link; /* First, so that an entry is its batch. */
    uint64_t count;
    struct message messages[BATCH_MESSAGES] __attribute__((aligned(32)));
};

struct worker {
    BENCH_OWN_LINE ck_stack_t mailbox;

    BENCH_OWN_LINE struct race *race;
    uint32_t index;
    pthread_t thread;
    struct audit audit;
};

struct race {
    const struct run *run;
    void (*start)(const struct run *run, uint32_t index, struct actor *actor);
    pthread_barrier_t barrier;
    BENCH_OWN_LINE atomic_bool stopped; /* Relaxed: the barrier orders what follows. */
    struct worker workers[BENCH_WORKERS_MAX];
};

thread_local uint64_t limit_done;

static thread_local struct {
    struct worker *workers;
    struct batch *open[BENCH_WORKERS_MAX];
    ck_stack_t spares;
    uint32_t spare_count;
} local;

uint64_t limit_address(const struct run *run, uint32_t index)
{
    return (uint64_t)shape_worker_of(run, index) << ADDRESS_WORKER_SHIFT |
           1ULL << ADDRESS_GENERATION_SHIFT | index;
}

static inline struct batch *batch_take(void)
{
    struct batch *batch = (struct batch *)ck_stack_pop_npsc(&local.spares);
    if (batch)
        local.spare_count--;
    else if (!(batch = aligned_alloc(alignof(struct batch), sizeof *batch)))
        abort();
    batch->count = 0;
    return batch;
}

static void batch_release(struct batch *batch)
{
    if (local.spare_count == SPARES_MAX) {
        free(batch);
        return;
    }
    ck_stack_push_spnc(&local.spares, &batch->link);
    local.spare_count++;
}

static void flush(uint64_t worker)
{
    ck_stack_push_upmc(&local.workers[worker].mailbox, &local.open[worker]->link);
    local.open[worker] = nullptr;
}

void limit_send(uint64_t to, uint64_t from, enum opcode opcode, uint64_t value)
{
    uint64_t worker = to >> ADDRESS_WORKER_SHIFT;
    struct batch *batch = local.open[worker];
    if (!batch)
        batch = local.open[worker] = batch_take();
    uint64_t count = batch->count++;
    batch->messages[count] = (struct message){to, from, opcode, value};
    if (count + 1 == BATCH_MESSAGES)
        flush(worker);
}

static inline void flush_to_others(const struct worker *self, uint32_t workers)
{
    for (uint32_t worker = 0; worker < workers; worker++)
        if (worker != self->index && local.open[worker])
            flush(worker);
}

/* Oldest first. The worker's open batch to itself comes last, without touching the mailbox. */
static inline struct batch *take_mail(struct worker *self)
{
    struct batch *oldest = local.open[self->index];
    local.open[self->index] = nullptr;
    if (oldest)
        oldest->link.next = nullptr;
    if (!ck_pr_load_ptr(&self->mailbox.head))
        return oldest;
    for (ck_stack_entry_t *entry = ck_stack_batch_pop_upmc(&self->mailbox), *older; entry;
         entry = older) {
        older = entry->next;
        entry->next = (ck_stack_entry_t *)oldest;
        oldest = (struct batch *)entry;
    }
    return oldest;
}

static void deliver(struct actor *actors, const struct batch *batch)
{
    const struct message *end = batch->messages + batch->count;
    for (const struct message *message = batch->messages; message < end; message++) {
        struct actor *actor = &actors[(uint32_t)message->to];
        if (actor->address != message->to)
            abort();
        limit_handlers[message->opcode](actor, message);
    }
}

static void deliver_until_stopped(struct worker *self, struct actor *actors)
{
    const atomic_bool *stopped = &self->race->stopped;
    uint32_t workers = self->race->run->workers;
    for (;;) {
        flush_to_others(self, workers);
        if (atomic_load_explicit(stopped, memory_order_relaxed))
            return;
        for (struct batch *batch = take_mail(self), *next; batch; batch = next) {
            next = (struct batch *)batch->link.next;
            deliver(actors, batch);
            batch_release(batch);
        }
    }
}

static void audit_unread(struct audit *audit, struct batch *batch)
{
    for (struct batch *next; batch; batch = next) {
        next = (struct batch *)batch->link.next;
        for (uint64_t i = 0; i < batch->count; i++) {
            audit->unread[batch->messages[i].opcode]++;
            audit->unread_values[batch->messages[i].opcode] += batch->messages[i].value;
        }
        free(batch);
    }
}

static void *work(void *argument)
{
    struct worker *self = argument;
    struct race *race = self->race;
    uint32_t actor_count = race->run->shape->actors;
    bench_pin(self->index);
    local.workers = race->workers;
    struct actor *actors = bench_allocate(actor_count, sizeof *actors);
    for (uint32_t i = 0; i < actor_count; i++) {
        if (shape_worker_of(race->run, i) == self->index) {
            actors[i].address = limit_address(race->run, i);
            race->start(race->run, i, &actors[i]);
        }
    }

    pthread_barrier_wait(&race->barrier);
    deliver_until_stopped(self, actors);
    pthread_barrier_wait(&race->barrier);

    self->audit.done = limit_done;
    audit_unread(&self->audit, take_mail(self));
    for (uint32_t i = 0; i < actor_count; i++)
        self->audit.actor_totals += actors[i].total;
    while (local.spare_count > 0)
        free(batch_take());
    free(actors);
    return nullptr;
}

static void audit_add(struct audit *sum, const struct audit *part)
{
    sum->done += part->done;
    sum->actor_totals += part->actor_totals;
    for (enum opcode opcode = 0; opcode < OP_COUNT; opcode++) {
        sum->unread[opcode] += part->unread[opcode];
        sum->unread_values[opcode] += part->unread_values[opcode];
    }
}

struct audit limit_run(struct run *run,
                       void (*start)(const struct run *run, uint32_t index, struct actor *actor))
{
    struct race race = {.run = run, .start = start};
    pthread_barrier_init(&race.barrier, nullptr, run->workers + 1);
    for (uint32_t i = 0; i < run->workers; i++) {
        race.workers[i].race = &race;
        race.workers[i].index = i;
        race.workers[i].thread = bench_thread_start(work, &race.workers[i]);
    }

    pthread_barrier_wait(&race.barrier);
    double start_s = bench_now_s();
    bench_sleep_s(run->seconds);
    atomic_store_explicit(&race.stopped, true, memory_order_relaxed);
    pthread_barrier_wait(&race.barrier);
    double elapsed_s = bench_now_s() - start_s;

    struct audit audit = {};
    for (uint32_t i = 0; i < run->workers; i++) {
        pthread_join(race.workers[i].thread, nullptr);
        audit_add(&audit, &race.workers[i].audit);
    }
    pthread_barrier_destroy(&race.barrier);
    run->value = (double)audit.done / elapsed_s;
    return audit;
}
