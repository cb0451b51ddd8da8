#include "runtime/call.h"

TRP__INLINE trp__address envelope_address(const struct envelope *envelope)
{
    return (trp__address){envelope->to, envelope->flags & MAIL_BY_ID ? envelope->id : 0,
                          envelope->flags & MAIL_TO_NEW ? (uint32_t)envelope->id : 0,
                          envelope->flags & MAIL_IF_AWAKE};
}

/* Posts the request with a new call number. On failure that is closed again. */
TRP__INLINE trp_status place_call(struct runtime *runtime, struct call *call,
                                  struct envelope *envelope, const trp_message_type *type,
                                  const void *request, enum admission admission)
{
    envelope->flags |= MAIL_CALL;
    envelope->call = handles_issue(&runtime->calls, call);
    trp__room room = mail_post(runtime, *envelope, admission);
    if (unlikely(!room.body)) {
        handles_close(&runtime->calls, envelope->call);
        return room.status;
    }
    if (type)
        type->flatten(request, room.body);
    else if (envelope->size)
        memcpy(room.body, request, envelope->size);
    return TRP_OK;
}

/* With no `type`, `request` is a body. On TRP_OK `call->reply` is the reply, until the next wait.
 */
TRP__INLINE trp_status exchange(struct runtime *runtime, struct call *call,
                                struct envelope *envelope, const trp_message_type *type,
                                const void *request, enum admission admission, uint64_t timeout_ns)
{
    struct wait wait;
    TRP_TRY(wait_prepare(runtime, &wait));
    TRP_TRY(place_call(runtime, call, envelope, type, request, admission));
    struct edge edge = {nullptr, envelope_address(envelope), envelope->call, envelope->opcode};
    wait.edges = &edge;
    wait.edge_count = 1;
    call->wait = &wait;
    call->reply = nullptr;
    trp_status status = wait_suspend(runtime, &wait, timeout_ns);
    call->wait = nullptr;
    if (unlikely(!call->reply)) {
        handles_close(&runtime->calls, edge.call);
        return status == TRP_OK ? TRP_CANCELLED : status;
    }
    return status == TRP_CANCELLED ? status : reply_status(call->reply);
}

/* Into the arena of the running task. */
TRP__INLINE trp_status read_reply(struct runtime *runtime, const trp_message_type *request_type,
                                  struct mail *mail, void *reply)
{
    if (!reply)
        return TRP_OK;
    if (mail->flags & MAIL_STATUS || mail->opcode != request_type->reply_opcode)
        return TRP_BAD_MESSAGE;
    trp__open(registry_message(runtime->registry, mail->opcode), reply, mail->body,
              mail->size - sizeof *mail);
    return TRP_OK;
}

/* NOLINTBEGIN(clang-analyzer-core.StackAddressEscape): a reply closes the call's handle. */
TRP__INLINE trp_status call_and_read(struct runtime *runtime, trp_instance from, trp__address to,
                                     const trp_message_type *type, const void *request, void *reply,
                                     enum admission admission, uint64_t timeout_ns,
                                     trp_instance *replier)
{
    struct call call;
    struct envelope envelope = mail_addressed(from, to, type->opcode, type->measure(request));
    TRP_TRY(exchange(runtime, &call, &envelope, type, request, admission, timeout_ns));
    if (replier)
        *replier = mail_unpack(call.reply, runtime->worker.post.reading->source, 0).from;
    return read_reply(runtime, type, call.reply, reply);
}

TRP__INLINE trp_status call_for_user(trp__address to, const trp_message_type *type,
                                     const void *request, void *reply, trp_wait_options options)
{
    struct runtime *runtime = runtime_here();
    return count_outcome(runtime->meters.calls,
                         call_and_read(runtime, task_sender(runtime), to, type, request, reply,
                                       MAY_BE_REFUSED, wait_timeout_ns(options), options.replier));
}

trp_status trp__call(trp__address to, const trp_message_type *type, const void *request,
                     void *reply, trp_wait_options options)
{
    return call_for_user(to, type, request, reply, options);
}

/* The commonest kind of call, compiled without the others' branches. */
trp_status trp__call_instance(trp_instance to, const trp_message_type *type, const void *request,
                              void *reply, trp_wait_options options)
{
    return call_for_user(trp__at_instance(to), type, request, reply, options);
}

trp_status trp__call_from(struct runtime *runtime, trp_instance from, trp__address to,
                          const trp_message_type *type, const void *request, void *reply,
                          uint64_t timeout_ns)
{
    return call_and_read(runtime, from, to, type, request, reply, ALWAYS_ACCEPTED, timeout_ns,
                         nullptr);
}

trp_status trp__call_body(struct runtime *runtime, struct envelope envelope, const void *body,
                          uint64_t timeout_ns)
{
    struct call call;
    return exchange(runtime, &call, &envelope, nullptr, body, ALWAYS_ACCEPTED, timeout_ns);
}
/* NOLINTEND(clang-analyzer-core.StackAddressEscape) */

trp_status trp__call_check_claim(struct runtime *runtime, trp_instance to)
{
    struct envelope marker = {
        .to = to,
        .from.place = runtime->place,
        .opcode = CONTROL_CHECK_CLAIM,
        .flags = MAIL_CONTROL,
    };
    return trp__call_body(runtime, marker, nullptr, DEFAULT_TIMEOUT_NS);
}

void trp__call_fail_soon(struct runtime *runtime, uint64_t call, trp_status status)
{
    trp__mail_answer_status(
        runtime, &(struct envelope){.from.place = runtime->place, .call = call, .flags = MAIL_CALL},
        status);
}

uint64_t trp__call_open(struct runtime *runtime, struct call *call, trp__address to,
                        const trp_message_type *type, const void *request)
{
    struct envelope envelope = mail_addressed((trp_instance){.place = runtime->place}, to,
                                              type->opcode, type->measure(request));
    void *body = trp__call_post(runtime, call, &envelope);
    if (body)
        type->flatten(request, body);
    return envelope.call;
}

void *trp__call_post(struct runtime *runtime, struct call *call, struct envelope *envelope)
{
    envelope->flags |= MAIL_CALL;
    envelope->call = handles_issue(&runtime->calls, call);
    trp__room room = envelope->flags & MAIL_BY_ID
                         ? trp__mail_post(runtime, envelope, ALWAYS_ACCEPTED)
                         : trp__mail_post_accepted(runtime, envelope);
    if (!room.body)
        trp__call_fail_soon(runtime, envelope->call, room.status);
    return room.body;
}

/* Several calls at once */

struct calls {
    struct wait wait;
    size_t open;
};

struct one_of_calls {
    struct call call;
    struct calls *all;
    trp_request *request;
    struct edge *edge; /* Zero once the call has ended. */
};

static void one_answered(struct runtime *runtime, struct call *call, struct mail *reply)
{
    struct one_of_calls *one = container_of(call, struct one_of_calls, call);
    trp_request *request = one->request;
    runtime->task = one->all->wait.task;
    request->status =
        reply_status(reply) ?: read_reply(runtime, request->type, reply, request->reply);
    runtime->task = nullptr;
    *one->edge = (struct edge){};
    if (--one->all->open == 0)
        wait_end(runtime, &one->all->wait, TRP_OK);
}

static void place_one(struct runtime *runtime, struct one_of_calls *one, enum admission admission)
{
    trp_request *request = one->request;
    struct envelope envelope =
        mail_addressed(task_sender(runtime), request->to, request->type->opcode,
                       request->type->measure(request->request));
    request->status =
        place_call(runtime, &one->call, &envelope, request->type, request->request, admission);
    if (request->status == TRP_OK) {
        *one->edge =
            (struct edge){.to = request->to, .call = envelope.call, .opcode = envelope.opcode};
        one->all->open++;
    }
}

trp_status trp__call_each(struct runtime *runtime, trp_request *requests, size_t count,
                          enum admission admission, uint64_t timeout_ns)
{
    struct calls all = {};
    trp_status status = wait_prepare(runtime, &all.wait);
    struct one_of_calls *calls = must(calloc(count + 1, sizeof *calls));
    struct edge *edges = must(calloc(count + 1, sizeof *edges));
    for (size_t i = 0; i < count; i++) {
        calls[i] = (struct one_of_calls){{.answered = one_answered}, &all, &requests[i], &edges[i]};
        if ((requests[i].status = status) == TRP_OK)
            place_one(runtime, &calls[i], admission);
    }
    if (all.open) {
        all.wait.edges = edges;
        all.wait.edge_count = (uint32_t)count;
        status = trp__wait_suspend(runtime, &all.wait, timeout_ns);
    }

    trp_status first_failure = TRP_OK;
    for (size_t i = 0; i < count; i++) {
        if (edges[i].call) {
            handles_close(&runtime->calls, edges[i].call);
            requests[i].status = status;
        }
        first_failure = first_failure ?: requests[i].status;
    }
    free(calls);
    free(edges);
    return status == TRP_CANCELLED ? status : first_failure;
}

trp_status trp__call_all(trp_request *requests, size_t count, trp_wait_options options)
{
    struct runtime *runtime = runtime_here();
    trp_status status =
        trp__call_each(runtime, requests, count, MAY_BE_REFUSED, wait_timeout_ns(options));
    for (size_t i = 0; i < count; i++)
        count_outcome(runtime->meters.calls, requests[i].status);
    return status;
}

/* Sends that wait for room */

static trp_status wait_for_room(struct runtime *runtime, const struct envelope *envelope,
                                uint64_t deadline_ns)
{
    uint64_t now_ns = worker_rough_now_ns(&runtime->worker);
    if (now_ns >= deadline_ns)
        return TRP_TIMED_OUT;
    struct wait wait;
    TRP_TRY(wait_prepare(runtime, &wait));
    struct edge edge = {.to = envelope_address(envelope), .opcode = envelope->opcode};
    wait.edges = &edge;
    wait.edge_count = 1;
    list_append(&runtime->room_waiters, &wait.job.link);
    /* It probes at once, since two full actors would close the same cycle with every message. */
    return wait_suspend_probing(runtime, &wait, deadline_ns - now_ns, 0);
}

trp_status trp__send_body(struct runtime *runtime, const struct envelope *envelope,
                          const void *body, uint64_t timeout_ns)
{
    uint64_t deadline_ns = 0;
    trp__room room;
    while ((room = trp__mail_post(runtime, envelope, MAY_BE_REFUSED)).status == TRP_OVERLOADED) {
        deadline_ns = deadline_ns ?: ns_after(trp_now_ns(), timeout_ns);
        TRP_TRY(wait_for_room(runtime, envelope, deadline_ns));
    }
    if (room.body)
        memcpy(room.body, body, envelope->size);
    return room.status;
}

/* The message is copied first, since what it points at need not survive a wait. */
trp_status trp__send_wait(trp__address to, const trp_message_type *type, const void *message,
                          trp_wait_options options)
{
    struct runtime *runtime = runtime_here();
    struct envelope envelope =
        mail_addressed(task_sender(runtime), to, type->opcode, type->measure(message));
    void *body = must(malloc(envelope.size + 1));
    type->flatten(message, body);
    trp_status status = trp__send_body(runtime, &envelope, body, wait_timeout_ns(options));
    free(body);
    return status;
}
