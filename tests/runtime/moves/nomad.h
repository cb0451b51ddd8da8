/* Actors that can move, and hooks that run a test's own code at each stage of a move. */
#pragma once

#include <criterion/criterion.h>

#include "runtime/cast.h"
#include "support/node.h"

enum {
    FARTHER = FAR + 1, /* On a third worker, if there is one. */
    ID = 7,
    SEEDS = 12,
};

/* The state is the last note that it took. */
TRP_ACTOR(Nomad, { Test__Note state; });
TRP_SAVED(Nomad, state);
TRP_ACTOR(Drifter, {}); /* With an unordered mailbox. It takes only scripts. */

/* A component or a child. */
TRP_COMPONENT(Purse, { Test__Note state; });
TRP_SAVED(Purse, state);

/* All of it is zero when a test begins. The hooks get a nomad, unless they say otherwise. */
extern struct trip {
    trp_status (*admit)(Stage *stage, const trp_applicant *applicant);
    script *admitted; /* Runs once, in the old scene, on a nomad that has had `await_admission`. */
    script *destroy, *deserialize, *deserialize_purse;
    script *departed, *arrived; /* The first gets the stage. */

    _Atomic uint64_t taken[STREAMS]; /* A number that is not its stream's next fails the test. */
    atomic_uint departures, arrivals;
    atomic_uint ends;    /* Nomads that were destroyed other than by a move. */
    atomic_uint notices; /* From watches. */
    atomic_uint steps;   /* For the test's own use. */
    atomic_bool resting; /* Stops `wander`. */
} trip;

script await_admission;
script wander; /* Asks for a move to the next stage. As `deserialize`, it never stops moving. */
script be_registered;

/* A new registered nomad. */
trp_instance nomad_at(uint32_t stage, trp_id id);
/* The index of the stage on which the actor handles a call. */
#define STAGE_OF(actor) stage_of(TRP__ADDRESS(actor))
uint32_t stage_of(trp__address actor);
#define TELL(actor, part) trp_call(actor, CUE(part), nullptr)
/* Sends a stream's notes from `first` to `last`. */
#define SEND_NOTES(actor, stream, first, last) send_notes(TRP__ADDRESS(actor), stream, first, last)
void send_notes(trp__address actor, uint32_t stream, uint64_t first, uint64_t last);

/* `simulation` may be null. `settings` ends with null. */
void trip_run(void (*body)(Stage *), unsigned workers, const trp_simulation *simulation,
              const char *const *settings);

/* As STAGE_TEST: on one thread, on three, and on simulated nodes. */
#define MOVE_TEST(suite, name, ...)                                 \
    static void name(Stage *stage);                                 \
    Test(suite, name##_on_threads)                                  \
    {                                                               \
        trip_run(name, 1, nullptr, (const char *[8]){__VA_ARGS__}); \
        trip_run(name, 3, nullptr, (const char *[8]){__VA_ARGS__}); \
    }                                                               \
    SIMULATED_TEST(suite, name, 20, __VA_ARGS__)

#define SIMULATED_TEST(suite, name, max_delay_ms, ...)               \
    static void name(Stage *stage);                                  \
    Test(suite, name##_in_simulation)                                \
    {                                                                \
        for (uint64_t seed = 1; seed <= SEEDS; seed++)               \
            trip_run(name, 3, &(trp_simulation){seed, max_delay_ms}, \
                     (const char *[8]){__VA_ARGS__});                \
    }                                                                \
    static void name(Stage *stage)
