/* Messages among walkers, which form one circle in a random order. Tokens go round it until they
 * have no hops left, and the hops that the walkers count must be those that the tokens set out
 * with.
 */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "sweep/sweep.h"

/* These two only set the length of a run. */
constexpr double HOPS_PER_SECOND = 30000000;
constexpr uint32_t HOP_BYTES = 200;
enum {
    TOKENS = 1000,
    BYTES_UNDER_WAY = 2 << 20, /* Fewer parcels when they are large, so that none is refused. */
    PARCEL_WALKERS = 1000,
    SCENE_WALKERS = 10000,
    ENLISTED_AT_ONCE = 1000,
};

TRP_SCENE(Wing, {});
TRP_ACTOR(Walker, {
    trp_instance next;
    trp_id next_id;
    uint32_t index, hops;
});

/* Each walker writes its own place, and reads the others' only after the director has heard so. */
static trp_instance *walkers, home;
static uint32_t walker_count, *successors;

static trp_status enlist(Wing *self, const Bench__Enlist *request)
{
    Walker *walker;
    TRP_TRY(trp_create(self, Walker, &walker, .id = request->registers ? request->index + 1 : 0));
    walker->index = request->index;
    walkers[request->index] = trp_instance_of(walker);
    return request->registers ? trp_register(walker) : TRP_OK;
}
TRP_HANDLER(Wing, Bench__Enlist, enlist);
TRP_UNORDERED(Wing);

/* Links the scene's walkers, and answers with their hops so far. */
static trp_status review(Wing *self, const Bench__Report *, Bench__Answer *hops)
{
    TRP_EACH_CHILD(self, Walker, walker) {
        walker->next = walkers[successors[walker->index]];
        walker->next_id = successors[walker->index] + 1;
        hops->value += walker->hops;
        walker->hops = 0;
    }
    return TRP_OK;
}
TRP_HANDLER(Wing, Bench__Report, review);

#define PASS(Message, function, to)                                \
    static trp_status function(Walker *self, const Message *token) \
    {                                                              \
        if (!token->hops_left)                                     \
            return trp_send_wait(home, &(Bench__Number){});        \
        Message onward = *token;                                   \
        onward.hops_left--;                                        \
        self->hops++;                                              \
        return trp_send_wait(to, &onward);                         \
    }                                                              \
    TRP_HANDLER(Walker, Message, function)

/* Each doubling of the index has the same share of the mail, which is close to Zipf's law. */
static trp_instance popular_walker(void)
{
    uint64_t random = trp_random();
    uint32_t doublings = 32 - (uint32_t)__builtin_clz(walker_count);
    return walkers[(uint32_t)random % walker_count >> (uint32_t)(random >> 32) % doublings];
}

PASS(Bench__Token, pass, self->next);
PASS(Bench__IdToken, pass_by_id, self->next_id);
PASS(Bench__SkewedToken, pass_to_popular, popular_walker());
PASS(Bench__Parcel, pass_parcel, self->next);

static trp_status audit(uint64_t hops)
{
    uint32_t count = trp_scene_count(Wing);
    trp_instance *wings = trp_alloc(count * sizeof *wings);
    for (uint32_t i = 0; i < count; i++)
        wings[i] = trp_scene_at(Wing, i);
    return bench_audit("hops", wings, count, hops);
}

/* By Sattolo's shuffle. */
static void draw_circle(void)
{
    successors = trp_alloc(walker_count * sizeof *successors);
    for (uint32_t i = 1; i < walker_count; i++) {
        uint32_t other = (uint32_t)(trp_random() % i);
        successors[i] = successors[other];
        successors[other] = i;
    }
}

/* With no `scenes`, there is one for each worker. */
static trp_status assemble(Director *director, uint32_t count, uint32_t scenes, bool registers)
{
    uint32_t workers = trp_scene_info_of(director)->worker_count;
    for (uint32_t i = 0; i < (scenes ?: workers); i++)
        TRP_TRY(trp_scene_create(Wing, nullptr, .worker = TRP_WORKER(i % workers)));
    home = trp_instance_of(director);
    walker_count = count;
    walkers = trp_alloc(count * sizeof *walkers);
    draw_circle();

    Bench__Enlist *orders = trp_alloc(ENLISTED_AT_ONCE * sizeof *orders);
    trp_request *calls = trp_alloc(ENLISTED_AT_ONCE * sizeof *calls);
    sweep_begin();
    for (uint32_t first = 0; first < count; first += ENLISTED_AT_ONCE) {
        uint32_t wave = MIN(count - first, ENLISTED_AT_ONCE);
        for (uint32_t i = 0; i < wave; i++) {
            orders[i] = (Bench__Enlist){.index = first + i, .registers = registers};
            calls[i] = TRP_REQUEST(trp_scene_for(Wing, first + i), &orders[i], nullptr);
        }
        TRP_TRY(trp_call_all(calls, wave));
    }
    if (registers)
        sweep_lap("register", count);
    return audit(0);
}

static trp_status disband(void)
{
    for (uint32_t i = trp_scene_count(Wing); i--;)
        trp_scene_dispose(trp_scene_at(Wing, i));
    while (trp_scene_count(Wing))
        TRP_TRY(trp_sleep_ms(1));
    return TRP_OK;
}

static uint32_t hops_of(uint32_t bytes)
{
    double hops = sweep_seconds() * HOPS_PER_SECOND * HOP_BYTES / MAX(bytes, HOP_BYTES);
    return (uint32_t)MIN(hops, UINT32_MAX);
}

/* The first round is not timed, since it fills caches. */
#define CIRCULATE(director, token, tokens, hops)                                 \
    for (int round = 0; round < 2; round++) {                                    \
        (token)->hops_left = MAX((hops) / (tokens), 1);                          \
        sweep_begin();                                                           \
        for (uint32_t i = 0; i < (tokens); i++)                                  \
            TRP_TRY(trp_send_wait(walkers[trp_random() % walker_count], token)); \
        TRP_TRY(bench_collect(director, tokens, &(uint64_t){}));                 \
        if (round)                                                               \
            sweep_lap("send", (uint64_t)(tokens) * (token)->hops_left);          \
        TRP_TRY(audit((uint64_t)(tokens) * (token)->hops_left));                 \
    }

static trp_status pass_tokens(Director *director, uint32_t count, uint32_t scenes)
{
    Bench__Token token = {};
    TRP_TRY(assemble(director, count, scenes, false));
    CIRCULATE(director, &token, TOKENS, hops_of(0))
    return disband();
}

trp_status sweep_actors(Director *director, uint32_t size)
{
    return pass_tokens(director, size, 0);
}

trp_status sweep_scenes(Director *director, uint32_t size)
{
    return pass_tokens(director, SCENE_WALKERS, size);
}

trp_status sweep_ids(Director *director, uint32_t size)
{
    Bench__IdToken token = {};
    TRP_TRY(assemble(director, size, 0, true));
    CIRCULATE(director, &token, TOKENS, hops_of(0))
    return disband();
}

trp_status sweep_skewed(Director *director, uint32_t size)
{
    Bench__SkewedToken token = {};
    TRP_TRY(assemble(director, size, 0, false));
    CIRCULATE(director, &token, TOKENS, hops_of(0))
    return disband();
}

static trp_status pass_parcels(Director *director, Bench__Parcel *parcel, uint32_t bytes)
{
    uint32_t parcels = MIN(TOKENS, BYTES_UNDER_WAY / MAX(bytes, 1));
    TRP_TRY(assemble(director, PARCEL_WALKERS, 0, false));
    CIRCULATE(director, parcel, parcels, hops_of(bytes))
    return disband();
}

trp_status sweep_bytes(Director *director, uint32_t size)
{
    return pass_parcels(director, &(Bench__Parcel){.data = {size, trp_alloc(size)}}, size);
}

trp_status sweep_text(Director *director, uint32_t size)
{
    char *text = memset(trp_alloc(size + 1), 'x', size);
    return pass_parcels(director, &(Bench__Parcel){.text = text}, size);
}

trp_status sweep_items(Director *director, uint32_t size)
{
    Bench__Item **items = trp_alloc(size * sizeof(Bench__Item *));
    for (uint32_t i = 0; i < size; i++) {
        items[i] = trp_alloc(sizeof **items);
        *items[i] = (Bench__Item){.name = trp_format("item %u", i), .count = i};
    }
    return pass_parcels(director, &(Bench__Parcel){.n_items = size, .items = items},
                        size * sizeof **items);
}
