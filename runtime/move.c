#include "runtime/move.h"

#include "proto/state.h"
#include "runtime/backlog.h"
#include "runtime/wait.h"

static bool is_own_turn(const struct runtime *runtime, trp__address mover)
{
    const struct envelope *mail = &runtime->task->mail;
    const struct entity *actor =
        mail->flags & MAIL_QUEUES ? slots_find(&runtime->slots, mail->to.handle) : nullptr;
    return actor &&
           (mover.id ? mover.id == actor->id : trp_instance_equal(mover.instance, mail->to));
}

trp_status trp__move(trp__address actor, trp_instance scene, trp_wait_options options)
{
    struct runtime *runtime = runtime_here();
    struct task *task = runtime->task;
    Troupe__Move move = {.scene_place = scene.place, .scene_handle = scene.handle};
    if (!post_peer(&runtime->worker.post, scene.place))
        return trp__post_absence(&runtime->worker.post, scene.place);
    if (!is_own_turn(runtime, actor))
        return task->may_wait ? trp__call(actor, &Troupe__Move__type, &move, nullptr, options)
                              : trp_send(actor, &move);
    if (task->move)
        return TRP_ALREADY_EXISTS;
    task->move = memcpy(must(malloc(sizeof move)), &move, sizeof move);
    task->untidy = true;
    return TRP_OK;
}

void *trp__move_hold_reply(struct task *task, uint16_t opcode, size_t size)
{
    task->move->reply_opcode = opcode;
    task->move->reply = (ProtobufCBinaryData){size, trp_alloc(size)};
    return task->move->reply.data;
}

/* It may be sent from a node whose schema differs, so it does not stay a body. */
static bool encode_reply(const struct runtime *runtime, Troupe__Move *move, struct output *encoded)
{
    const trp_message_type *type =
        registry_message(runtime->registry, (uint16_t)move->reply_opcode);
    void *reply = trp_alloc(type->descriptor->sizeof_message);
    type->open(reply, move->reply.data);
    bool fits = trp__state_encode(encoded, type->descriptor, reply);
    move->reply = (ProtobufCBinaryData){encoded->size, encoded->data};
    return fits;
}

void trp__move_answer(struct runtime *runtime, const struct envelope *call, uint32_t opcode,
                      ProtobufCBinaryData encoded)
{
    if (!(call->flags & MAIL_CALL))
        return;
    const trp_message_type *type = registry_message(runtime->registry, (uint16_t)opcode);
    const uint8_t *bytes = encoded.data ?: (const uint8_t *)"";
    ProtobufCMessage *reply =
        type ? trp__state_decode_new(type->descriptor, (struct span){bytes, bytes + encoded.len},
                                     STATE_MAX_DEPTH)
             : nullptr;
    if (!reply) {
        trp__mail_answer_status(runtime, call, opcode ? TRP_BAD_MESSAGE : TRP_OK);
        return;
    }
    void *body = trp__mail_answer(runtime, call, type->opcode, type->measure(reply));
    if (body)
        type->flatten(reply, body);
    trp__state_free(reply);
}

trp_status trp__move_follow(struct runtime *runtime, struct task *task, trp_status status)
{
    Troupe__Move move = *task->move;
    free(task->move);
    task->move = nullptr;
    struct entity *actor = slots_find(&runtime->slots, task->mail.to.handle);
    if (status != TRP_OK || !actor)
        return status ?: task->mail.flags & MAIL_CALL ? TRP_NOT_FOUND : TRP_OK;

    struct output encoded = {};
    if (move.reply_opcode && !encode_reply(runtime, &move, &encoded)) {
        free(encoded.data);
        return TRP_TOO_LARGE;
    }
    struct envelope envelope = task->mail;
    envelope.opcode = Troupe__Move__type.opcode;
    envelope.size = (uint32_t)Troupe__Move__type.measure(&move);
    envelope.flags = MAIL_QUEUES | (task->mail.flags & MAIL_DUTIES);
    Troupe__Move__type.flatten(&move, trp__backlog_prepend(runtime, actor, &envelope));
    task->mail.flags &= (uint16_t)~MAIL_DUTIES;
    free(encoded.data);
    return TRP_OK;
}

bool trp_is_moving(const void *entity)
{
    const struct entity *moving = runtime_here()->moving, *above = entity_of(entity);
    if ((above->state & (ENTITY_GONE | ENTITY_SILENCED)) == ENTITY_GONE)
        return false; /* Deserialize has disposed it, for good. */
    while (moving && above && above != moving)
        above = above->parent;
    return moving && above;
}

struct pin {
    struct tie tie;
    struct link waiters; /* Jobs. */
};

static void remove_pin(struct runtime *runtime, struct tie *tie)
{
    struct pin *pin = container_of(tie, struct pin, tie);
    list_splice(&runtime->worker.jobs, &pin->waiters);
    tie_undo(tie);
    free(pin);
}

void trp__move_pin(struct entity *entity)
{
    if (entity->state & ENTITY_GONE)
        return;
    struct pin *pin = must(malloc(sizeof *pin));
    list_init(&pin->waiters);
    tie_to(entity, &pin->tie, remove_pin);
}

void trp__move_unpin(struct entity *entity)
{
    struct tie *tie = tie_of_kind(entity->ties, remove_pin);
    if (tie)
        remove_pin(runtime_here(), tie);
}

trp_status trp__move_outlast_pin(struct runtime *runtime, struct entity *entity, bool *waited)
{
    struct tie *tie = tie_of_kind(entity->ties, remove_pin);
    if (!(*waited = tie))
        return TRP_OK;
    struct wait wait;
    TRP_TRY(wait_prepare(runtime, &wait));
    wait.awaits = "its registration, before it moves";
    list_append(&container_of(tie, struct pin, tie)->waiters, &wait.job.link);
    return trp__wait_suspend(runtime, &wait, DEFAULT_TIMEOUT_NS);
}
