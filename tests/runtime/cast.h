/* The scenes and actors that the runtime's tests share.
 *
 * A node here has eight stages, dealt out over its workers. A test's body runs as a coroutine of
 * the first, and has other actors play their parts by sending them scripts. Each test is a process,
 * so what a script sees is reported through atomic globals. */
#pragma once

#include <stdatomic.h>

#include <troupe/node.h>

#include "cast.troupe.h"

enum {
    NEAR, /* The stage on which the test runs. */
    FAR,  /* On another worker, if there is one. */
    STAGES = 8,
    STREAMS = 64,
};

TRP_SCENE(Stage, {});
TRP_ACTOR(Clerk, { int mark; }); /* Takes notes. */
TRP_ACTOR(Juggler, {});          /* The same, with an unordered mailbox. */

#define NOTE(its_stream, its_number) (&(Test__Note){.stream = (its_stream), .number = (its_number)})
#define ASK(its_stream, its_number) (&(Test__Ask){.stream = (its_stream), .number = (its_number)})

/* Notes and asks, by anyone. One whose number does not rise within its stream fails the test. */
extern atomic_uint notes_taken;
void take_note(uint32_t stream, uint64_t number);

/* Runs as a handler of any actor of the cast. */
typedef trp_status script(void *self);
Test__Cue cue_for(script *part);
#define CUE(part) ((Test__Cue[]){cue_for(part)})
/* Lets a test's own type take scripts too. */
#define TAKES_CUES(Type)                                             \
    static trp_status Type##_cue(Type *self, const Test__Cue *given) \
    {                                                                \
        return script_of(given)(self);                               \
    }                                                                \
    TRP_HANDLER(Type, Test__Cue, Type##_cue)
script *script_of(const Test__Cue *given);
/* The first sends the script, and the second waits for its status. */
void cue(trp_instance actor, script *part);
trp_status perform(trp_instance actor, script *part);

script rest;           /* Does nothing. */
script quit;           /* Disposes the actor. */
script dismiss_clerks; /* Disposes those on its stage. */
script hold;           /* Counts itself in `holding`, and waits for `released`. */
extern atomic_uint holding;
extern atomic_bool released;

trp_instance stage_at(uint32_t index);
/* Each makes a new actor on a stage. The last two register a clerk under an id. */
trp_instance hire(uint32_t stage);
trp_instance hire_juggler(uint32_t stage);
trp_instance hire_as(uint32_t stage, trp_id id);
trp_status try_hire_as(uint32_t stage, trp_id id, trp_instance *clerk);
/* The same for any type that takes scripts. */
#define HIRE(Type, stage) hire_at(TRP_NEW(Type, stage_at(stage)))
trp_instance hire_at(trp__address new_actor);
/* A clerk that is suspended in `hold`. An id of 0 leaves it unregistered. */
trp_instance hire_holding(uint32_t stage, trp_id id);

/* Starts the node. The options need no `text`. */
void stages_open(unsigned workers, trp_node_options options);
/* Runs a body on the first stage. */
void stage_run(void (*body)(Stage *stage));
