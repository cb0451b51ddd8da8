#include "runtime/call_tracking.h"

#include "runtime/call.h"
#include "runtime/watch.h"

/* Another worker's call that this one has passed to another node. */
struct call_transfer {
    struct link link; /* In `runtime.call_transfers`. */
    struct job request_receipt;
    struct call receipt;
    struct envelope request; /* `to` is the worker that it was passed to. */
    uint64_t known_serial;   /* The latest of that worker's serials that was known here by then. */
    uint32_t contact;
};

/* What a call's entry in `runtime.calls` is tagged with. Zero is a call that has not left. */
union call_tag {
    struct {
        uint32_t node_plus_one;
        uint32_t hop_count;
    };
    uint64_t word;
};

static union call_tag get_tag(const struct runtime *runtime, uint64_t call)
{
    return (union call_tag){.word = runtime->calls.entries[handle_index(call)].tag};
}

/* Returns false, with nothing done, if the call is closed or is known to have gone further. */
static bool update_tag(struct runtime *runtime, const struct envelope *mail, uint64_t place)
{
    if (!handles_find(&runtime->calls, mail->call) ||
        mail->relay.hop_count < get_tag(runtime, mail->call).hop_count)
        return false;
    runtime->calls.entries[handle_index(mail->call)].tag =
        (union call_tag){{place_node(place) + 1, mail->relay.hop_count}}.word;
    return true;
}

/* The side that passes a call on */

/* The redirect's `from` is `request->to`, which is zero if the call was lost. Its `id` is
 * `known_serial`, or 0 for no check. */
static void send_redirect(struct runtime *runtime, const struct envelope *request,
                          uint64_t known_serial)
{
    trp__mail_post_accepted(runtime, &(struct envelope){.to = request->from,
                                                        .from = request->to,
                                                        .call = request->call,
                                                        .id = known_serial,
                                                        .opcode = CONTROL_REDIRECT,
                                                        .flags = MAIL_CONTROL | MAIL_RELAYED,
                                                        .relay = request->relay});
}

void trp__call_send_redirect(struct runtime *runtime, const struct envelope *request)
{
    send_redirect(runtime, request, 0);
}

static void end_transfer(struct runtime *runtime, struct call_transfer *transfer, bool has_arrived)
{
    if (!has_arrived)
        transfer->request.to = (trp_instance){};
    send_redirect(runtime, &transfer->request, transfer->known_serial);
    list_remove(&transfer->link);
    free(transfer);
}

static void receive_receipt(struct runtime *runtime, struct call *receipt, struct mail *reply)
{
    end_transfer(runtime, container_of(receipt, struct call_transfer, receipt),
                 reply_status(reply) == TRP_OK);
}

/* A job, since the receipt must follow the call, whose body has yet to be written. */
static void request_receipt(struct job *job)
{
    struct runtime *runtime = trp__runtime;
    struct call_transfer *transfer = container_of(job, struct call_transfer, request_receipt);
    if (trp__contact_get_number(runtime, transfer->request.to.place) != transfer->contact) {
        end_transfer(runtime, transfer, false);
        return;
    }
    trp__call_post(runtime, &transfer->receipt,
                   &(struct envelope){.to = transfer->request.to,
                                      .from.place = runtime->place,
                                      .opcode = CONTROL_RECEIPT,
                                      .flags = MAIL_CONTROL});
}

static void add_transfer(struct runtime *runtime, const struct envelope *request, uint64_t place)
{
    struct call_transfer *transfer = must(malloc(sizeof *transfer));
    *transfer = (struct call_transfer){.receipt.answered = receive_receipt,
                                       .request = *request,
                                       .contact = trp__contact_get_number(runtime, place)};
    transfer->request.to = (trp_instance){.place = place};
    /* A watch has no deadline to end it if its answer is lost. */
    if (request->opcode == Troupe__Watch__type.opcode && !(request->flags & MAIL_CONTROL))
        transfer->known_serial = MAX(post_peer(&runtime->worker.post, place)->group_mark, 1);
    list_append(&runtime->call_transfers, &transfer->link);
    job_init(&transfer->request_receipt, request_receipt);
    worker_schedule(&runtime->worker, &transfer->request_receipt);
}

void trp__call_transfers_free(struct runtime *runtime)
{
    LIST_EACH(link, &runtime->call_transfers)
        free(container_of(link, struct call_transfer, link));
}

void trp__call_track_transfer(struct runtime *runtime, const struct envelope *request,
                              uint64_t place)
{
    if (request->from.place == runtime->place)
        update_tag(runtime, request, place);
    else
        add_transfer(runtime, request, place);
}

const struct envelope *trp__call_track_hop(struct runtime *runtime, const struct envelope *request,
                                           uint64_t place, struct envelope *copy)
{
    if (request->flags & MAIL_BOUNCED && request->from.place == place)
        return request; /* The caller's worker tags it on receipt. */
    /* A call that only its caller has sent has no redirect to supersede. */
    if (request->flags & MAIL_RELAYED) {
        *copy = *request;
        copy->relay.hop_count++;
        request = copy;
    }
    trp__call_track_transfer(runtime, request, place);
    return request;
}

/* The caller's side */

void trp__call_track_bounce(struct runtime *runtime, const struct envelope *request)
{
    if (envelope_awaits_answer(request) && request->from.place == runtime->place)
        update_tag(runtime, request, runtime->place);
}

/* A worker that had the call before its present contact with this one may have dropped the call, or
 * lost its answer. */
static bool may_be_lost(const struct runtime *runtime, const struct envelope *redirect)
{
    const struct post *post = &runtime->worker.post;
    if (!trp__post_far_peer(post, redirect->from.place))
        return !post_near_peer(post, redirect->from.place);
    const struct greeting *greeting = trp__greeting_find(runtime, redirect->from.place);
    return redirect->id && (!greeting || redirect->id < greeting->remote_serial);
}

void trp__call_handle_redirect(struct runtime *runtime, const struct envelope *redirect)
{
    if (!handles_find(&runtime->calls, redirect->call))
        return;
    bool is_new_hop = redirect->relay.hop_count > get_tag(runtime, redirect->call).hop_count;
    if (is_new_hop && may_be_lost(runtime, redirect))
        trp__call_fail_soon(runtime, redirect->call, TRP_UNREACHABLE);
    else if (redirect->from.place && update_tag(runtime, redirect, redirect->from.place) &&
             redirect->from.handle)
        trp__watch_redirect(runtime, redirect->call, redirect->from);
}

void trp__calls_fail_at(struct runtime *runtime, uint32_t node)
{
    for (uint32_t i = 0; i < runtime->calls.count; i++) {
        const struct handle_entry *entry = &runtime->calls.entries[i];
        if (entry->value && get_tag(runtime, entry->handle).node_plus_one == node + 1)
            trp__call_fail_soon(runtime, entry->handle, TRP_UNREACHABLE);
    }
}
