/* update: one scene holds the whole population, and ticks as often as a scene can. Shared between
 * workers, the work would fit in a tick's period, and the figure would be only the tick rate. */
#include "harness/particle.h"
#include "workloads/stage.h"

enum {
    TICK_HZ_MAX = 1000
};

TRP_COMPONENT(Particle, { struct particle state; });

static trp_status step(Particle *self)
{
    particle_step(&self->state);
    return TRP_OK;
}
TRP_UPDATE(Particle, step);

/* The particles' parent. */
TRP_ACTOR(Swarm, {
    uint32_t size;
    uint64_t ticks;
    double last_tick_s;
});

static trp_status count_tick(Swarm *self)
{
    self->ticks++;
    self->last_tick_s = bench_now_s();
    return TRP_OK;
}
TRP_LATE_UPDATE(Swarm, count_tick);

static trp_status populate(Swarm *self, const Bench__Number *size)
{
    self->size = (uint32_t)size->value;
    for (uint32_t ordinal = 0; ordinal < self->size; ordinal++) {
        Particle *particle;
        TRP_TRY(trp_create(self, Particle, &particle));
        particle->state = particle_make(ordinal);
    }
    while (self->ticks == 0)
        TRP_TRY(trp_sleep_ms(1));
    return TRP_OK;
}
TRP_HANDLER(Swarm, Bench__Number, populate);

/* Sends back the updates a second, from the end of one tick to the end of a later one. */
static trp_status time_ticks(Swarm *self, const Bench__Start *start)
{
    Swarm before = *self;
    while (trp_now_ns() < start->until_ns || self->ticks == before.ticks)
        TRP_TRY(trp_sleep_ms(10));
    double updates = (double)((self->ticks - before.ticks) * self->size);
    Bench__Number rate = {.value = (uint64_t)(updates / (self->last_tick_s - before.last_tick_s))};
    return trp_send_wait(trp_sender(), &rate);
}
TRP_HANDLER(Swarm, Bench__Start, time_ticks);

static trp_status count_on_course(Swarm *self, const Bench__Report *, Bench__Answer *count)
{
    TRP_EACH_CHILD(self, Particle, particle)
        count->value += particle_took(&particle->state, self->ticks);
    return TRP_OK;
}
TRP_HANDLER(Swarm, Bench__Report, count_on_course);

static trp_status script(Director *director, struct run *run)
{
    trp_instance swarm;
    Bench__Number size = {.value = run->population};
    TRP_TRY(trp_call(TRP_NEW(Swarm, trp_scene_at(Stage, 0)), &size, nullptr, .replier = &swarm));
    uint64_t updates_per_s = 0;
    TRP_TRY(bench_race(director, run, &swarm, 1, &updates_per_s));
    run->value = (double)updates_per_s;
    return bench_audit("particles in the right place", &swarm, 1, run->population);
}

bool bench_update(struct run *run)
{
    return bench_perform(run, script, (struct stage_options){.tick_hz = TICK_HZ_MAX});
}
