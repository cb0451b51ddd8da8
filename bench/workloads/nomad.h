/* The actors of the workloads that move. Their ids count from 1, and each goes round the stages. */
#pragma once

#include "workloads/stage.h"

TRP_ACTOR(Nomad, { Bench__Journey state; });
TRP_SAVED(Nomad, state);

/* A run with less than the full population has fewer nomads too, down to ten. */
static inline uint32_t nomads_in(const struct run *run)
{
    uint32_t count = run->population / (POPULATION_MAX / run->shape->actors);
    return count < 10 ? 10 : count;
}

/* Makes and registers the run's nomads. If its shape has a circle, each will greet the next. */
trp_status nomads_make(const struct run *run);

/* Has them all move continually, or stop that. The second waits until they have stopped. */
trp_status nomads_roam(const struct run *run);
trp_status nomads_settle(const struct run *run);

/* Adds up their counts. Fails if one is misplaced or damaged, or has failed a check. */
trp_status nomads_count(const struct run *run, Bench__Census *total);

/* As nomads_count, once they have received this many messages. Fails if those stop coming. */
trp_status nomads_await(const struct run *run, uint64_t received, Bench__Census *total);

static inline bool nomads_perform(struct run *run, bench_script *script)
{
    return bench_perform(run, script, (struct stage_options){.spare_stage = true});
}
