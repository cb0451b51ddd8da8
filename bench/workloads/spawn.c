/* spawn: a tree of actors grows, sums its leaves' ordinals and ends. */
#include "workloads/stage.h"

TRP_ACTOR(Branch, {
    trp_instance parent;
    uint64_t sum;
    uint32_t pending;
});

static trp_status finish(Branch *self, uint64_t sum)
{
    trp_status status = trp_send_wait(self->parent, &(Bench__Number){.value = sum});
    trp_dispose(self);
    return status;
}

static trp_status grow_here(Branch *self, const Bench__Grow *order)
{
    Branch *child;
    TRP_TRY(trp_create(self, Branch, &child));
    return trp_send_wait(trp_instance_of(child), order);
}

static trp_status grow_on(uint32_t worker, const Bench__Grow *order)
{
    return trp_send_wait(TRP_NEW(Branch, trp_scene_at(Stage, worker)), order);
}

/* Goes round the workers other than the stage's own, if there are any. */
static uint32_t other_worker(const Stage *stage, uint32_t turn)
{
    return stage->workers == 1 ? 0
                               : (stage->worker + 1 + turn % (stage->workers - 1)) % stage->workers;
}

static trp_status grow_child(Branch *self, const Bench__Grow *own, uint32_t index)
{
    uint32_t share = own->leaves / SPAWN_FAN_OUT;
    Bench__Grow order = {.first = own->first + index * share, .leaves = share};
    switch (own->children) {
    case BENCH__GROW__CHILDREN__ELSEWHERE:
        order.children = own->children;
        return grow_on(other_worker(trp_scene_of(self, Stage), index), &order);
    case BENCH__GROW__CHILDREN__EVERYWHERE:
        return grow_on(index % trp_scene_count(Stage), &order);
    default:
        return grow_here(self, &order);
    }
}

static trp_status grow(Branch *self, const Bench__Grow *order)
{
    self->parent = trp_sender();
    if (order->leaves == 1)
        return finish(self, order->first);
    self->pending = SPAWN_FAN_OUT;
    for (uint32_t i = 0; i < SPAWN_FAN_OUT; i++)
        TRP_TRY(grow_child(self, order, i));
    return TRP_OK;
}
TRP_HANDLER(Branch, Bench__Grow, grow);

static trp_status add_part(Branch *self, const Bench__Number *part)
{
    self->sum += part->value;
    return --self->pending == 0 ? finish(self, self->sum) : TRP_OK;
}
TRP_HANDLER(Branch, Bench__Number, add_part);

static trp_status script(Director *director, struct run *run)
{
    Bench__Grow root = {
        .leaves = run->population,
        .children = run->placement == PLACEMENT_SPLIT ? BENCH__GROW__CHILDREN__ELSEWHERE
                                                      : BENCH__GROW__CHILDREN__EVERYWHERE,
    };
    uint64_t sum = 0;
    double start_s = bench_now_s();
    TRP_TRY(grow_on(0, &root));
    TRP_TRY(bench_collect(director, 1, &sum));
    run->value = (double)shape_tree_size(run->population) / (director->last_s - start_s);
    return bench_check("sum of ordinals", sum, shape_ordinal_sum(run->population));
}

bool bench_tree(struct run *run)
{
    return bench_perform(run, script, (struct stage_options){});
}
