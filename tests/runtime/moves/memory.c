/* Moves leave nothing behind. MOVED_ACTORS in the environment asks for a longer run. */
#include <stdio.h>

#include "nomad.h"
#include "support/heap.h"

TestSuite(memory, .timeout = 120);

enum {
    AT_ONCE = 250,
    SLACK_BYTES = 2 << 20,
};

static trp_status idle(Nomad *self)
{
    return TRP_OK;
}
TRP_ROUTINE(Nomad, idle);

static trp_status live(void *self)
{
    trp_id id = trp_id_of(self);
    TRP_TRY(trp_register(self));
    TRP_TRY(trp_group_join(self, (trp_group){id}));
    trp_timer_start((Nomad *)self, idle, .every_ms = 1000);
    trp_watch(self, stage_at(NEAR));
    TRP_TRY(trp_send(id, CUE(quit)));
    return wander(self);
}

static void live_lives(size_t count)
{
    Test__Cue life = cue_for(live);
    trp_request *requests = trp_alloc(AT_ONCE * sizeof *requests);
    for (size_t done = 0; done < count; done += AT_ONCE) {
        unsigned ends = trip.ends;
        for (int i = 0; i < AT_ONCE; i++)
            requests[i] = TRP_REQUEST(TRP_NEW(Nomad, stage_at(i)), &life, nullptr);
        CHECK_OK(trp_call_all(requests, AT_ONCE));
        AWAIT_IN_SCENE(trip.ends == ends + AT_ONCE);
    }
}

static size_t heap_bytes_at_rest(void)
{
    CHECK_OK(trp_sleep_ms(5000)); /* For the forwarders and the dead routes to go. */
    return heap_bytes();
}

static void move_and_dispose(Stage *stage)
{
    size_t count =
        strtoull(getenv("MOVED_ACTORS") ?: (HEAP_IS_SANITIZED ? "4000" : "60000"), nullptr, 10);
    live_lives((size_t)4 * AT_ONCE);
    size_t before = heap_bytes_at_rest();
    live_lives(count);
    /* The forwarders reuse a table only if the moves outlast one of their generations. */
    CHECK_OK(trp_sleep_ms(300));
    live_lives(count);
    size_t after = heap_bytes_at_rest();
    if (getenv("MOVED_ACTORS"))
        fprintf(stderr, "%zu bytes before, and %zu after\n", before, after);
    CHECK(trip.arrivals > count);
    CHECK(after < before + SLACK_BYTES);
}

Test(memory, is_back_near_where_it_began_after_many_moves_and_disposals)
{
    trip_run(move_and_dispose, 3, &(trp_simulation){.seed = 1}, nullptr);
}
