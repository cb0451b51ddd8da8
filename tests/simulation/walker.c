#include <stdlib.h>

#include "group_outage.h"
#include "swarm.h"

TRP_UNORDERED(Rover);

enum manner {
    AT_ONCE,
    AFTER_A_NAP,
    AFTER_A_MOVE,
    LATER, /* A cycle through this would go unseen, so a handler never asks for it. */
    MANNERS,
};

/* A child, so that timers below the root are moved too. */
TRP_COMPONENT(Alarm, { Swarm__Clock clock; });
TRP_SAVED(Alarm, clock);

static struct walker_record *record_of(const Mind *self)
{
    return &ledger.walkers[self->life.index];
}

static void count_handled(Mind *self)
{
    CHECK_EQ(++self->life.handled, ++record_of(self)->handled);
    CHECK_EQ(self->life.gifts, record_of(self)->gifts);
}

bool is_a_loss(trp_status status)
{
    return (ledger.lossy && (status == TRP_UNREACHABLE || status == TRP_TIMED_OUT ||
                             status == TRP_NOT_FOUND || status == TRP_SHUTTING_DOWN)) ||
           (ledger.stopping && status != TRP_OK);
}

void check_move(trp_status status)
{
    CHECK(status == TRP_OK || status == TRP_NOT_FOUND || status == TRP_DENIED ||
          status == TRP_SHUTTING_DOWN || status == TRP_DEADLOCK || status == TRP_OVERLOADED ||
          status == TRP_CANCELLED || is_a_loss(status) ||
          (status == TRP_UNREACHABLE && ledger.has_lost_a_node) ||
          /* The target may still have the copy from a move that a link's failure ended. */
          (status == TRP_ALREADY_EXISTS && ledger.lossy));
}

/* Receiving */

static trp_status take_note(Mind *self, const Swarm__Note *note)
{
    count_handled(self);
    ledger_receive(&record_of(self)->from[note->from], note->number);
    return TRP_OK;
}
TRP_HANDLER(Mind, Swarm__Note, take_note);

static trp_status file_note(Post *self, const Swarm__Note *note)
{
    ledger_receive(&ledger.to_post[self->index][note->from], note->number);
    return below(16) ? TRP_OK : trp_sleep_ms(1);
}
TRP_HANDLER(Post, Swarm__Note, file_note);

static trp_status hear(Mind *self, const Swarm__Shout *shout)
{
    count_handled(self);
    ledger_hear(record_of(self), shout->group, shout->from, shout->number);
    group_outage_record_receipt(self->life.index, shout);
    return TRP_OK;
}
TRP_HANDLER(Mind, Swarm__Shout, hear);

static trp_status keep_promise(Mind *self)
{
    const Swarm__Promise *promise = self->life.promises[0];
    CHECK_OK(
        trp_reply((trp_reply_token){promise->token}, &(Swarm__Answer){.number = promise->number}));
    Swarm__Life__remove_promises(&self->life, 0);
    return TRP_OK;
}
TRP_ROUTINE(Mind, keep_promise);

static trp_status answer(Mind *self, const Swarm__Ask *ask, Swarm__Answer *reply)
{
    count_handled(self);
    ledger_receive(&record_of(self)->from[ask->from], ask->number);
    reply->number = ask->number;
    if (ask->manner == LATER) {
        Swarm__Life__append_promises(
            &self->life, &(Swarm__Promise){.token = trp_reply_later().key, .number = ask->number});
        trp_timer_start(self, keep_promise, .after_ms = below(5));
    }
    return ask->manner == AFTER_A_NAP    ? trp_sleep_ms(below(3))
           : ask->manner == AFTER_A_MOVE ? trp_move(self, any_zone())
                                         : TRP_OK;
}
TRP_HANDLER(Mind, Swarm__Ask, answer);

static trp_status hear_of_end(Mind *self, const trp_ended *ended)
{
    struct walker_record *record = record_of(self);
    uint32_t other = ended->id - FIRST_ID;
    if (!ended->id)
        for (other = 0; !trp_instance_equal(record->watched_as[other], ended->instance);)
            CHECK(++other < WALKERS);
    CHECK(ledger.walkers[other].ended || ledger.stopping || ledger.lossy);
    CHECK_EQ(++record->notices[other], 1);
    return TRP_OK;
}
TRP_ENDED(Mind, hear_of_end);

static trp_status quit(Mind *self, const Swarm__Quit *)
{
    trp_dispose(trp_parent(self, Walker) ?: (void *)trp_parent(self, Rover));
    return TRP_OK;
}
TRP_HANDLER(Mind, Swarm__Quit, quit);

static trp_status answer_roll(Mind *, const Swarm__Roll *)
{
    return TRP_OK;
}
TRP_HANDLER(Mind, Swarm__Roll, answer_roll);

/* Acting */

static uint32_t someone(const Mind *self)
{
    uint32_t index = below(ledger.walker_count);
    return ledger.walkers[index].born ? index : self->life.index;
}

static void send_notes(const Mind *self, trp__address to, struct stream *stream)
{
    static uint8_t padding[600];
    for (uint32_t count = below(16) ? 1 + below(3) : below(60); count; count--) {
        Swarm__Note note = {.from = self->life.index,
                            .number = stream->sent + 1,
                            .padding = {below(8) ? 0 : sizeof padding, padding}};
        trp_status status = trp_send(to, &note);
        CHECK(status == TRP_OK || status == TRP_OVERLOADED || is_a_loss(status));
        stream->sent += status == TRP_OK;
    }
}

/* Each pause ends a batch, so that many are on one route when it goes stale or is evicted. */
static trp_status chatter(Mind *self)
{
    uint32_t other = someone(self);
    for (uint32_t count = below(32); count; count--) {
        send_notes(self, trp__at_id(FIRST_ID + other),
                   &ledger.walkers[other].from[self->life.index]);
        TRP_TRY(trp_sleep_ms(0));
    }
    return TRP_OK;
}
TRP_ROUTINE(Mind, chatter);

static void shout(const Mind *self, uint32_t group)
{
    uint64_t *shouted = &ledger.shouted[group][self->life.index];
    trp_status status = trp_group_send(
        (trp_group){group + 1},
        &(Swarm__Shout){.from = self->life.index, .number = *shouted + 1, .group = group});
    CHECK(status == TRP_OK || status == TRP_OVERLOADED || is_a_loss(status));
    *shouted += status == TRP_OK;
}

static trp_status ask(Mind *self, enum manner manner)
{
    uint32_t other = someone(self);
    struct stream *stream = &ledger.walkers[other].from[self->life.index];
    Swarm__Ask request = {.from = self->life.index, .number = ++stream->sent, .manner = manner};
    Swarm__Answer reply;

    ledger.waits_open++;
    trp_status status = trp_call((trp_id)FIRST_ID + other, &request, &reply);
    ledger.waits_open--;
    if (status == TRP_OK)
        CHECK_EQ(reply.number, request.number);
    else if (status == TRP_OVERLOADED && stream->received < request.number)
        stream->sent--;
    else if (request.manner == AFTER_A_MOVE)
        check_move(status);
    else
        CHECK(status == TRP_DEADLOCK || status == TRP_CANCELLED || is_a_loss(status) ||
              (status == TRP_NOT_FOUND && ledger.walkers[other].ended));
    return status == TRP_CANCELLED ? status : TRP_OK;
}

static trp_status ask_aside(Mind *self)
{
    return ask(self, below(MANNERS));
}
TRP_ROUTINE(Mind, ask_aside);

static void watch(Mind *self, uint32_t other)
{
    struct walker_record *record = record_of(self);
    if (record->watches[other])
        return;
    record->watches[other] = true;
    record->watched_as[other] = ledger.walkers[other].instance;
    /* An old instance id forwards only for a moment. */
    if (ledger.is_prompt && below(2))
        trp_watch(self, ledger.walkers[other].instance);
    else
        trp_watch(self, (trp_id)FIRST_ID + other);
}

static trp_status watch_all(Mind *self, const Swarm__WatchAll *)
{
    for (uint32_t other = 0; other < ledger.walker_count; other++)
        if (ledger.walkers[other].born && ledger.walkers[other].copies)
            watch(self, other);
    return TRP_OK;
}
TRP_HANDLER(Mind, Swarm__WatchAll, watch_all);

/* A member's move waits for every link, so it would never overtake a slow one. */
static trp_status move_repeatedly(Mind *self, const Swarm__MoveRepeatedly *request)
{
    void *actor = trp_parent(self, Walker) ?: (void *)trp_parent(self, Rover);
    for (uint32_t group = 0; group < GROUPS; group++)
        trp_group_leave(actor, (trp_group){group + 1});
    for (uint32_t i = 0; i < request->count; i++)
        TRP_TRY(trp_send(trp_instance_of(self), &(Swarm__MoveOnce){}));
    return TRP_OK;
}
TRP_HANDLER(Mind, Swarm__MoveRepeatedly, move_repeatedly);

static trp_status move_once(Mind *self, const Swarm__MoveOnce *)
{
    check_move(trp_move(self, any_zone()));
    return TRP_OK;
}
TRP_HANDLER(Mind, Swarm__MoveOnce, move_once);

static trp_status ring(Alarm *self)
{
    CHECK(trp_now_ns() >= self->clock.due_ns);
    record_of(trp_parent(self, Mind))->alarms_rung++;
    trp_dispose(self);
    return TRP_OK;
}
TRP_ROUTINE(Alarm, ring);

static void set_alarm(Mind *self)
{
    Alarm *alarm;
    uint64_t delay_ms = below(20);
    CHECK_OK(trp_create(self, Alarm, &alarm));
    alarm->clock.due_ns = trp_now_ns() + delay_ms * 1000000;
    trp_timer_start(alarm, ring, .after_ms = delay_ms);
    record_of(self)->alarms_set++;
}

static trp_status act(Mind *self);
TRP_ROUTINE(Mind, act);

static trp_status act(Mind *self)
{
    if (ledger.winding_down) {
        trp_timer_cancel(trp_timer_of(self, act));
        return TRP_OK;
    }
    for (uint32_t count = 1 + below(4); count; count--) {
        uint32_t other = someone(self), post = below(POSTS), choice = below(32);
        if (choice < 5)
            trp_go(self, chatter);
        else if (choice < 14)
            send_notes(self, trp__at_id(FIRST_ID + other),
                       &ledger.walkers[other].from[self->life.index]);
        else if (choice < 18)
            send_notes(self, trp__at_instance(ledger.posts[post]),
                       &ledger.to_post[post][self->life.index]);
        else if (choice < 23)
            shout(self, below(GROUPS));
        else if (choice < 26)
            trp_go(self, ask_aside);
        else if (choice < 27)
            TRP_TRY(ask(self, below(LATER)));
        else if (choice < 28)
            watch(self, other);
        else if (choice < 30)
            set_alarm(self);
    }
    if (below(2))
        check_move(trp_move(self, any_zone()));
    return TRP_OK;
}

static trp_status act_in_outage(Mind *self);
TRP_ROUTINE(Mind, act_in_outage);

static trp_status act_in_outage(Mind *self)
{
    uint32_t group = below(GROUPS);
    if (!group_outage_may_shout(group, self->life.index)) {
        trp_timer_cancel(trp_timer_of(self, act_in_outage));
        return TRP_OK;
    }
    shout(self, group);
    if (below(2))
        check_move(trp_move(self, any_zone()));
    return TRP_OK;
}

static trp_status begin_outage(Mind *self, const Swarm__BeginOutage *request)
{
    trp_timer_start(self, act_in_outage, .after_ms = request->delay_ms, .every_ms = 1);
    return TRP_OK;
}
TRP_HANDLER(Mind, Swarm__BeginOutage, begin_outage);

/* Living */

static void record_location(struct walker_record *record, const void *entity)
{
    record->instance = trp_instance_of(entity);
    record->node = strtoul(trp_scene_info_of(entity)->node + strlen("n"), nullptr, 10);
}

static trp_status be_born(void *actor, uint32_t index)
{
    struct walker_record *record = &ledger.walkers[index];
    Mind *mind;
    CHECK_OK(trp_add(actor, Mind, &mind));
    mind->life.index = index;
    record->copies = 1;
    record_location(record, actor);
    TRP_TRY(trp_register(actor));
    for (uint32_t group = 0; group < GROUPS; group++) {
        if ((record->is_member[group] = below(2)))
            CHECK_OK(trp_group_join(actor, (trp_group){group + 1}));
        for (uint32_t from = 0; from < WALKERS; from++)
            record->joined_at[group][from] = ledger.shouted[group][from];
    }
    record->born = true;
    trp_timer_start(mind, act, .every_ms = 1 + below(3));
    return TRP_OK;
}

static trp_status wake_walker(Walker *self, const Swarm__Birth *birth)
{
    return be_born(self, birth->index);
}
TRP_HANDLER(Walker, Swarm__Birth, wake_walker);

static trp_status wake_rover(Rover *self, const Swarm__Birth *birth)
{
    return be_born(self, birth->index);
}
TRP_HANDLER(Rover, Swarm__Birth, wake_rover);

static trp_status arrive(Mind *self)
{
    struct walker_record *record = record_of(self);
    CHECK(trp_is_moving(self) && !record->ended && !record->usurped);
    CHECK_EQ(++record->copies, 1);
    CHECK_EQ(self->life.handled, record->handled);
    CHECK_EQ(self->life.gifts, record->gifts);
    record_location(record, self);
    return TRP_OK;
}
TRP_DESERIALIZE(Mind, arrive);

static trp_status leave(Mind *self)
{
    struct walker_record *record = record_of(self);
    CHECK_EQ(--record->copies, 0);
    CHECK(!record->ended);
    record->ended = !trp_is_moving(self);
    return TRP_OK;
}
TRP_DESTROY(Mind, leave);
