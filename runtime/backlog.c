#include "runtime/backlog.h"

#include "runtime.troupe.h"
#include "runtime/dispatch.h"
#include "runtime/routine.h"

/* A worker that has been told to refuse sends to the actor, or to one of its groups. */
struct told {
    uint64_t place, receiver;
};

struct backlog {
    struct job turn;
    struct link link; /* In the worker's list. */
    struct entity *actor;
    struct letters letters;
    struct told *told;
    size_t told_count;
};

static void tell(struct runtime *runtime, struct told told, enum control control)
{
    trp__mail_control(runtime, (trp_instance){runtime->place, told.receiver},
                      (trp_instance){.place = told.place}, control, 0);
}

static void admit_all(struct runtime *runtime, struct backlog *backlog)
{
    while (backlog->told_count)
        tell(runtime, backlog->told[--backlog->told_count], CONTROL_ADMIT);
    free(backlog->told);
    backlog->told = nullptr;
}

void trp__backlog_admit_group(struct runtime *runtime, struct entity *actor, uint64_t group)
{
    struct backlog *backlog = actor->backlog;
    for (size_t i = backlog ? backlog->told_count : 0; i--;) {
        if (backlog->told[i].receiver == group) {
            tell(runtime, backlog->told[i], CONTROL_ADMIT);
            backlog->told[i] = backlog->told[--backlog->told_count];
        }
    }
}

static void refuse(struct runtime *runtime, struct backlog *backlog, struct told told)
{
    for (size_t i = 0; i < backlog->told_count; i++)
        if (backlog->told[i].place == told.place && backlog->told[i].receiver == told.receiver)
            return;
    if (!backlog->told_count)
        trp__worker_warn(
            &runtime->worker, &runtime->backlog_log,
            "%s is overloaded, with %zu bytes of mail waiting; sends to it are refused",
            trp__entity_describe(backlog->actor).text, backlog->letters.bytes);
    backlog->told = array_make_room(backlog->told, backlog->told_count, sizeof told);
    backlog->told[backlog->told_count++] = told;
    tell(runtime, told, CONTROL_REFUSE);
}

void trp__backlog_heed(struct runtime *runtime, const struct envelope *control)
{
    struct table *refusing = &post_peer(&runtime->worker.post, control->from.place)->refusing;
    struct refusal *refusal = table_find(refusing, control->from.handle, sizeof *refusal);
    if (control->opcode == CONTROL_REFUSE) {
        refusal = refusal ?: trp__table_add(refusing, control->from.handle, sizeof *refusal);
        refusal->count++;
    } else if (--refusal->count == 0) {
        trp__table_remove(refusing, refusal, sizeof *refusal);
        runtime_offer_room(runtime);
    }
}

void trp__backlogs_forget_node(struct runtime *runtime, uint32_t node)
{
    for (uint32_t i = 0; i < runtime->slots.count; i++) {
        const struct entity *entity = &runtime->slots.entities[i];
        struct backlog *backlog = entity->state & ENTITY_GONE ? nullptr : entity->backlog;
        for (size_t k = backlog ? backlog->told_count : 0; k--;)
            if (place_node(backlog->told[k].place) == node)
                backlog->told[k] = backlog->told[--backlog->told_count];
    }
}

static void close_backlog(struct runtime *runtime, struct backlog *backlog)
{
    admit_all(runtime, backlog);
    list_remove(&backlog->turn.link);
    list_remove(&backlog->link);
    backlog->actor->backlog = nullptr;
    entity_update_bars(backlog->actor);
    free(backlog);
}

static struct letter *pop(struct runtime *runtime, struct backlog *backlog)
{
    runtime->backlogged--;
    return trp__letters_pop(&backlog->letters);
}

static bool is_to_move(const struct backlog *backlog)
{
    const struct letter *first = backlog->letters.first;
    return first && first->envelope.opcode == Troupe__Move__type.opcode;
}

/* The letter's handler may suspend or dispose the actor, so all else is done before it runs. */
static void take_turn(struct job *turn)
{
    struct runtime *runtime = trp__runtime;
    struct backlog *backlog = container_of(turn, struct backlog, turn);
    struct entity *actor = backlog->actor;
    if (actor_is_held(actor) || (is_to_move(backlog) && turnstile_holds(&runtime->turnstile, turn)))
        return;

    struct letter *letter = backlog->letters.first ? pop(runtime, backlog) : nullptr;
    if (backlog->told_count && backlog->letters.bytes <= runtime->backlog_bytes / 2)
        admit_all(runtime, backlog);
    if (backlog->letters.first)
        worker_schedule(&runtime->worker, turn);
    else if (runtime->worker.behind)
        list_append(&runtime->deferred, &turn->link);
    else
        close_backlog(runtime, backlog);

    if (letter)
        trp__dispatch_to(runtime, actor, &letter->envelope, letter->body);
    free(letter);
}

static struct backlog *backlog_of(struct runtime *runtime, struct entity *actor)
{
    if (!actor->backlog) {
        actor->backlog = must(malloc(sizeof *actor->backlog));
        *actor->backlog = (struct backlog){.actor = actor};
        job_init(&actor->backlog->turn, take_turn);
        list_append(&runtime->backlogs, &actor->backlog->link);
        entity_update_bars(actor);
    }
    return actor->backlog;
}

void trp__backlog_append(struct runtime *runtime, struct entity *actor, uint64_t source,
                         const struct envelope *envelope, const void *body)
{
    struct backlog *backlog = backlog_of(runtime, actor);
    if (!backlog->letters.first && !actor_is_held(actor))
        worker_schedule(&runtime->worker, &backlog->turn);
    memcpy(trp__letters_append(&backlog->letters, envelope), body, envelope->size);
    runtime->backlogged++;

    if (backlog->letters.bytes > runtime->backlog_bytes)
        refuse(
            runtime, backlog,
            (struct told){source, envelope->flags & MAIL_TO_GROUP ? envelope->id : actor->handle});
}

void *trp__backlog_prepend(struct runtime *runtime, struct entity *actor,
                           const struct envelope *envelope)
{
    struct backlog *backlog = backlog_of(runtime, actor);
    struct letters letters = {};
    void *body = trp__letters_append(&letters, envelope);
    trp__letters_splice(&letters, &backlog->letters);
    backlog->letters = letters;
    runtime->backlogged++;
    worker_schedule(&runtime->worker, &backlog->turn);
    return body;
}

void trp__backlog_sift(struct runtime *runtime, struct entity *actor, uint16_t flag,
                       bool (*keeps)(const struct envelope *, const void *context),
                       const void *context)
{
    if (!actor->backlog)
        return;
    struct letters others = {}, flagged = {};
    while (actor->backlog->letters.first) {
        struct letter *letter = pop(runtime, actor->backlog);
        bool has_flag = letter->envelope.flags & flag;
        if (has_flag && !keeps(&letter->envelope, context)) {
            free(letter);
            continue;
        }
        letter->next = nullptr;
        trp__letters_splice(has_flag ? &flagged : &others,
                            &(struct letters){letter, letter, letter_size(&letter->envelope)});
        runtime->backlogged++;
    }
    trp__letters_splice(&others, &flagged);
    actor->backlog->letters = others;
}

struct letter *trp__backlog_first(const struct entity *actor)
{
    return actor->backlog ? actor->backlog->letters.first : nullptr;
}

size_t trp__backlog_size(const struct entity *actor)
{
    return actor->backlog ? actor->backlog->letters.bytes : 0;
}

const struct entity *trp__backlog_actor(const struct link *link)
{
    return container_of(link, struct backlog, link)->actor;
}

bool trp__backlog_is_full(const struct entity *actor)
{
    return actor->backlog && actor->backlog->told_count;
}

bool trp__backlog_has_call(const struct entity *actor, uint64_t caller_place, uint64_t call)
{
    for (const struct letter *letter = trp__backlog_first(actor); letter; letter = letter->next)
        if (envelope_is_call(&letter->envelope, caller_place, call))
            return true;
    return false;
}

void trp__backlog_defer(struct runtime *runtime, struct entity *actor)
{
    if (!actor->backlog)
        list_append(&runtime->deferred, &backlog_of(runtime, actor)->turn.link);
}

void trp__backlog_release(struct runtime *runtime, struct entity *actor, enum entity_state hold)
{
    actor->state &= (uint16_t)~hold;
    entity_update_bars(actor);
    if (actor->backlog)
        worker_schedule(&runtime->worker, &actor->backlog->turn);
}

struct letters trp__backlog_take(struct runtime *runtime, struct entity *actor)
{
    struct backlog *backlog = actor->backlog;
    if (!backlog)
        return (struct letters){};
    struct letters letters = backlog->letters;
    for (const struct letter *letter = letters.first; letter; letter = letter->next)
        runtime->backlogged--;
    close_backlog(runtime, backlog);
    return letters;
}

void trp__backlog_discard(struct runtime *runtime, struct entity *actor)
{
    for (struct letters letters = trp__backlog_take(runtime, actor); letters.first;) {
        struct letter *letter = trp__letters_pop(&letters);
        if (letter->envelope.flags & MAIL_TIMER)
            trp__routine_lose_turn(runtime, &letter->envelope);
        trp__mail_undeliverable(runtime, &letter->envelope, TRP_NOT_FOUND, "its actor has ended");
        free(letter);
    }
}
