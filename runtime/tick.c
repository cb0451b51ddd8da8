#include "runtime/tick.h"

#include "runtime/task.h"

static void push(struct tick_queue *queue, struct entity *entity)
{
    if (queue->count == queue->capacity) {
        queue->capacity = MAX(queue->capacity * 2, 8);
        queue->data = must(reallocarray(queue->data, queue->capacity, sizeof *queue->data));
    }
    entity->queue_index = queue->count;
    queue->data[queue->count++] = entity->data;
}

/* Moves the live entries of `from`, which may be the same queue, to the end of `ticking`. */
static void pour(struct store *store, struct tick_queue *from)
{
    uint32_t count = from->count;
    from->count = from->holes = 0;
    for (uint32_t i = 0; i < count; i++) {
        if (!from->data[i])
            continue;
        struct entity *entity = entity_of(from->data[i]);
        entity->state = (entity->state & (uint16_t)~ENTITY_NEWCOMER) | ENTITY_TICKING;
        push(&store->ticking, entity);
    }
}

static bool updates(const struct kind *kind)
{
    return kind->of[TRP__UPDATE].count || kind->of[TRP__LATE_UPDATE].count;
}

/* Returns whether the store has any system to run. */
static bool swap_queues(struct store *store)
{
    /* Closing holes touches every entity, so it waits until there are many. */
    if (store->ticking.holes > store->ticking.count / 4)
        pour(store, &store->ticking);
    store->started_count = store->ticking.count;
    pour(store, &store->newcomers);
    return store->ticking.count > (updates(store->kind) ? 0 : store->started_count);
}

static void run_phase(struct runtime *runtime, struct scene *scene,
                      enum trp__declaration_kind which)
{
    for (struct store *store = scene->ticking_stores; store; store = store->next_ticking) {
        uint32_t first = which == TRP__START ? store->started_count : 0;
        if (store->ticking.count > first)
            trp__systems_sweep(runtime, &store->kind->of[which], store->ticking.data + first,
                               store->ticking.count - first);
    }
}

static uint64_t period_ns(const struct scene *scene)
{
    return NS_PER_SECOND / scene->info.tick_hz;
}

/* Ticks fall on whole multiples of the period, so scenes of one rate share their wake-ups. */
static uint64_t next_tick_ns(const struct runtime *runtime, const struct scene *scene)
{
    return ns_next_beat(0, period_ns(scene), runtime->worker.now_ns);
}

static void count_tick(struct meters *meters, struct scene *scene, uint64_t skipped,
                       uint64_t duration_ns)
{
    scene->ticks++;
    scene->skipped_ticks += skipped;
    scene->ticking_ns += duration_ns;
    meters->skipped_ticks += skipped;
    histogram_add(&meters->ticks, duration_ns);
}

static void tick(struct timer *timer)
{
    struct runtime *runtime = runtime_here();
    struct scene *scene = container_of(timer, struct scene, tick);
    bool any = !list_empty(&scene->tick_waiters);
    for (struct store *store = scene->ticking_stores; store; store = store->next_ticking)
        any |= swap_queues(store);
    if (!any)
        return;

    uint64_t next_ns = next_tick_ns(runtime, scene), this_ns = next_ns - period_ns(scene);
    scene->tick_seconds = (double)(this_ns - scene->last_tick_ns) / (double)NS_PER_SECOND;
    uint64_t periods = (this_ns - scene->last_tick_ns) / period_ns(scene), began_ns = trp_now_ns();
    scene->last_tick_ns = this_ns;
    trp__timer_at(&runtime->worker.timers, timer, next_ns);
    list_splice(&runtime->worker.jobs, &scene->tick_waiters);
    run_phase(runtime, scene, TRP__START);
    run_phase(runtime, scene, TRP__UPDATE);
    run_phase(runtime, scene, TRP__LATE_UPDATE);
    count_tick(&runtime->meters, scene, MAX(periods, 1) - 1, trp_now_ns() - began_ns);
}

static void resume_ticks(struct runtime *runtime, struct scene *scene)
{
    if (!scene->started || timer_armed(&scene->tick))
        return;
    uint64_t next_ns = next_tick_ns(runtime, scene);
    scene->last_tick_ns = next_ns - period_ns(scene);
    trp__timer_at(&runtime->worker.timers, &scene->tick, next_ns);
}

void trp__tick_init(struct scene *scene)
{
    timer_init(&scene->tick, tick);
    list_init(&scene->tick_waiters);
}

void trp__tick_begin(struct runtime *runtime, struct scene *scene)
{
    scene->started = true;
    if (scene->info.tick_hz)
        resume_ticks(runtime, scene);
}

void trp__tick_await(struct runtime *runtime, struct scene *scene, struct job *job)
{
    list_append(&scene->tick_waiters, &job->link);
    resume_ticks(runtime, scene);
}

void trp__tick_add_store(struct store *store)
{
    const struct kind *kind = store->kind;
    store->ticks = store->scene->info.tick_hz && (kind->of[TRP__START].count || updates(kind));
    if (!store->ticks)
        return;
    struct store **link = &store->scene->ticking_stores;
    while (*link && (*link)->kind->order < kind->order)
        link = &(*link)->next_ticking;
    store->next_ticking = *link;
    *link = store;
}

void trp__tick_review_store(struct runtime *runtime, struct store *store)
{
    /* One that has lost its systems keeps its queue, so that Start never runs twice. */
    if (!store->ticks)
        trp__tick_add_store(store);
    else if (store->scene->root)
        resume_ticks(runtime, store->scene);
}

void trp__tick_enqueue(struct runtime *runtime, struct entity *entity)
{
    entity->state |= ENTITY_NEWCOMER;
    push(&entity->store->newcomers, entity);
    resume_ticks(runtime, entity->store->scene);
}

void trp__tick_dequeue(struct entity *entity)
{
    struct store *store = entity->store;
    struct tick_queue *queue = entity->state & ENTITY_TICKING ? &store->ticking : &store->newcomers;
    queue->data[entity->queue_index] = nullptr;
    queue->holes++;
    entity->state &= (uint16_t)~(ENTITY_NEWCOMER | ENTITY_TICKING);
}

double trp_tick_seconds(void)
{
    return entity_of(runtime_here()->task->self)->store->scene->tick_seconds;
}
