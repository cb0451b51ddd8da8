#include "cast.h"

#include "support/node.h"

TRP_UNORDERED(Juggler);

/* Notes */

atomic_uint notes_taken;

void take_note(uint32_t stream, uint64_t number)
{
    static _Atomic uint64_t last[STREAMS];
    CHECK(number > atomic_exchange(&last[stream], number));
    notes_taken++;
}

#define TAKES_NOTES(Type)                                                                \
    static trp_status Type##_note(Type *self, const Test__Note *note)                    \
    {                                                                                    \
        take_note(note->stream, note->number);                                           \
        return TRP_OK;                                                                   \
    }                                                                                    \
    TRP_HANDLER(Type, Test__Note, Type##_note);                                          \
    static trp_status Type##_ask(Type *self, const Test__Ask *ask, Test__Answer *answer) \
    {                                                                                    \
        take_note(ask->stream, answer->number = ask->number);                            \
        return TRP_OK;                                                                   \
    }                                                                                    \
    TRP_HANDLER(Type, Test__Ask, Type##_ask)

TAKES_NOTES(Clerk);
TAKES_NOTES(Juggler);

/* Scripts */

union script_bits {
    script *part;
    uint64_t bits;
};

script *script_of(const Test__Cue *given)
{
    return (union script_bits){.bits = given->script}.part;
}

TAKES_CUES(Stage);
TAKES_CUES(Clerk);
TAKES_CUES(Juggler);

Test__Cue cue_for(script *part)
{
    return (Test__Cue){.script = (union script_bits){.part = part}.bits};
}

void cue(trp_instance actor, script *part)
{
    CHECK_OK(trp_send(actor, CUE(part)));
}

trp_status perform(trp_instance actor, script *part)
{
    return trp_call(actor, CUE(part), nullptr);
}

trp_status rest(void *self)
{
    return TRP_OK;
}

trp_status quit(void *self)
{
    trp_dispose(self);
    return TRP_OK;
}

trp_status dismiss_clerks(void *self)
{
    TRP_EACH_CHILD(trp_scene_of(self, Stage), Clerk, clerk)
        trp_dispose(clerk);
    return TRP_OK;
}

atomic_uint holding;
atomic_bool released;

trp_status hold(void *self)
{
    holding++;
    while (!released)
        TRP_TRY(trp_sleep_ms(1));
    return TRP_OK;
}

/* Hiring */

trp_instance stage_at(uint32_t index)
{
    return trp_scene_at(Stage, index % STAGES);
}

trp_instance hire_at(trp__address new_actor)
{
    trp_instance actor;
    CHECK_OK(trp_call(new_actor, CUE(rest), nullptr, .replier = &actor));
    return actor;
}

trp_instance hire(uint32_t stage)
{
    return HIRE(Clerk, stage);
}

trp_instance hire_juggler(uint32_t stage)
{
    return HIRE(Juggler, stage);
}

static trp_status create_and_register(Stage *self, const Test__Hire *request, Test__Hired *hired)
{
    Clerk *clerk;
    TRP_TRY(trp_create(self, Clerk, &clerk, .id = request->id));
    trp_instance instance = trp_instance_of(clerk);
    hired->place = instance.place;
    hired->handle = instance.handle;
    trp_ref ref = trp_ref_of(clerk);
    trp_status status = trp_register(clerk);
    if (status != TRP_OK)
        trp_dispose(trp_deref(ref, Clerk));
    return status;
}
TRP_HANDLER(Stage, Test__Hire, create_and_register);

trp_status try_hire_as(uint32_t stage, trp_id id, trp_instance *clerk)
{
    Test__Hired hired;
    TRP_TRY(trp_call(stage_at(stage), &(Test__Hire){.id = id}, &hired));
    *clerk = (trp_instance){hired.place, hired.handle};
    return TRP_OK;
}

trp_instance hire_as(uint32_t stage, trp_id id)
{
    trp_instance clerk = {};
    CHECK_OK(try_hire_as(stage, id, &clerk));
    return clerk;
}

trp_instance hire_holding(uint32_t stage, trp_id id)
{
    trp_instance clerk = id ? hire_as(stage, id) : hire(stage);
    unsigned before = holding;
    cue(clerk, hold);
    AWAIT_IN_SCENE(holding > before);
    return clerk;
}

/* The node */

void stages_open(unsigned workers, trp_node_options options)
{
    char text[256];
    snprintf(text, sizeof text,
             "workers: %u\n"
             "scenes: { stage: { type: Stage, count: %d, tick_hz: 500 } }\n"
             "limits: { shutdown_ms: 50 }\n",
             workers, STAGES);
    options.text = text;
    trp_error error;
    if (node_try_start(options, &error) != TRP_OK)
        check_failed(__FILE__, __LINE__, error.text);
}

static trp_status run_body(void *stage, void *body)
{
    (*(void (**)(Stage *))body)(stage);
    return TRP_OK;
}

void stage_run(void (*body)(Stage *stage))
{
    CHECK_OK(trp_node_run(test_node, "stage.0", run_body, &body));
}
