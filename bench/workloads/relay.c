/* pingpong, pairs, ring and byid: actors in circles pass tokens on.
 *
 * A token is the number of hops that it has made. A run ends by linking every actor to the
 * director, which so receives every token. Their sum must be the hops that the actors counted. */
#include "workloads/stage.h"

TRP_ACTOR(Relay, {
    trp_instance next;
    uint64_t hops;
});
BENCH_ACTOR_REPORTS(Relay, hops);

static trp_status pass(Relay *self, const Bench__Number *token)
{
    self->hops++;
    return trp_send(self->next, &(Bench__Number){.value = token->value + 1});
}
TRP_HANDLER(Relay, Bench__Number, pass);

static trp_status link_relay(Relay *self, const Bench__Link *link)
{
    self->next = bench_linked(link);
    return TRP_OK;
}
TRP_HANDLER(Relay, Bench__Link, link_relay);

TRP_ACTOR(IdRelay, {
    trp_id next;
    uint64_t hops;
});
BENCH_ACTOR_REPORTS(IdRelay, hops);
BENCH_ACTOR_REGISTERS(IdRelay);

static trp_status pass_by_id(IdRelay *self, const Bench__Number *token)
{
    self->hops++;
    return trp_send(self->next, &(Bench__Number){.value = token->value + 1});
}
TRP_HANDLER(IdRelay, Bench__Number, pass_by_id);

static trp_status link_by_id(IdRelay *self, const Bench__Link *link)
{
    self->next = link->id;
    return TRP_OK;
}
TRP_HANDLER(IdRelay, Bench__Link, link_by_id);

/* `links[i]` leads to `actors[i]`, and `home` to the director. */
struct cast {
    trp_instance *actors;
    Bench__Link *links;
    Bench__Link home;
};

static struct cast cast_of(uint32_t count, Bench__Link home)
{
    return (struct cast){trp_alloc(count * sizeof(trp_instance)), trp_alloc(count * sizeof home),
                         home};
}

static trp_status circulate(Director *director, struct run *run, const struct cast *cast)
{
    const struct workload_shape *shape = run->shape;
    for (uint32_t i = 0; i < shape->actors; i++)
        TRP_TRY(trp_call(cast->actors[i], &cast->links[shape_next(shape, i)], nullptr));

    double start_s = bench_now_s();
    for (uint32_t i = 0; i < shape->actors; i++)
        if (shape_starts(shape, i))
            TRP_TRY(trp_send_wait(cast->actors[i], &(Bench__Number){}));
    TRP_TRY(trp_sleep_ms((uint64_t)(run->seconds * 1e3)));
    for (uint32_t i = 0; i < shape->actors; i++)
        TRP_TRY(trp_send_wait(cast->actors[i], &cast->home));

    uint64_t hops = 0;
    TRP_TRY(bench_collect(director, shape->in_flight, &hops));
    run->value = (double)hops / (director->last_s - start_s);
    return bench_audit("hops", cast->actors, shape->actors, hops);
}

static trp_status relay_script(Director *director, struct run *run)
{
    struct cast cast = cast_of(run->shape->actors, bench_link_to(trp_instance_of(director)));
    for (uint32_t i = 0; i < run->shape->actors; i++) {
        TRP_TRY(
            trp_call(BENCH_NEW(run, Relay, i), &cast.home, nullptr, .replier = &cast.actors[i]));
        cast.links[i] = bench_link_to(cast.actors[i]);
    }
    return circulate(director, run, &cast);
}

static trp_status relay_by_id_script(Director *director, struct run *run)
{
    TRP_TRY(trp_register(director));
    struct cast cast = cast_of(run->shape->actors, (Bench__Link){.id = trp_id_of(director)});
    for (uint32_t i = 0; i < run->shape->actors; i++) {
        Bench__Answer id;
        TRP_TRY(trp_call(BENCH_NEW(run, IdRelay, i), &(Bench__Register){}, &id,
                         .replier = &cast.actors[i]));
        cast.links[i].id = id.value;
    }
    return circulate(director, run, &cast);
}

bool bench_relay(struct run *run)
{
    return bench_perform(run, relay_script, (struct stage_options){});
}

bool bench_relay_by_id(struct run *run)
{
    return bench_perform(run, relay_by_id_script, (struct stage_options){});
}
