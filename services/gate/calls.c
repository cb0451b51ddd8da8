/* A client's calls, from the frame that opens one to its answer or its deadline. */
#include <sanitizer/asan_interface.h>

#include "runtime/mail.h"
#include "services/gate/session.h"

static struct client_call *take_spare(trp_gate *gate)
{
    if (gate->spare_call_count == 0)
        return must(malloc(sizeof(struct client_call)));
    struct client_call *call = gate->spare_calls[--gate->spare_call_count];
    ASAN_UNPOISON_MEMORY_REGION(call, sizeof *call);
    return call;
}

static void give_back(trp_gate *gate, struct client_call *call)
{
    if (gate->spare_call_count == MAX_SPARE_CALLS) {
        free(call);
        return;
    }
    ASAN_POISON_MEMORY_REGION(call, sizeof *call);
    gate->spare_calls[gate->spare_call_count++] = call;
}

void trp__client_call_free(struct client_call *call)
{
    struct trp_link *link = call->link;
    timer_cancel(&call->deadline);
    list_remove(&call->in_link);
    if (handles_find(&runtime_here()->calls, call->handle))
        handles_close(&runtime_here()->calls, call->handle);
    link->call_count--;
    if (link->awaited == call)
        link->awaited = nullptr;
    give_back(link->gate, call);
}

void trp__client_call_end(struct client_call *call, const struct envelope *answer, const void *body)
{
    struct trp_link *link = call->link;
    uint32_t number = call->number;
    bool is_receipt = call->is_receipt, was_awaited = link->awaited == call;
    trp_status status = answer->flags & MAIL_STATUS ? (trp_status)answer->opcode : TRP_OK;
    link->arrived = MAX(link->arrived, call->posted);
    trp__client_call_free(call);

    if (!is_receipt) {
        count_outcome(runtime_here()->meters.client_calls, status);
        trp__link_send_answer(link, number, answer, body);
    }
    if (unlikely(was_awaited))
        trp__pace_review_login(link, status == TRP_OK);
    if (unlikely(link->ending))
        trp__link_end(link, TRP_OK, nullptr);
    else if (unlikely(link->paused))
        trp__pace_read_on(link);
}

static void fail_call(struct client_call *call, trp_status status)
{
    trp__client_call_end(call, &(struct envelope){.opcode = (uint16_t)status, .flags = MAIL_STATUS},
                         nullptr);
}

static void time_out(struct timer *deadline)
{
    fail_call(container_of(deadline, struct client_call, deadline), TRP_TIMED_OUT);
}

/* Only the worker's own failure of the call is delivered to this callback. Answers queue at the
 * session. */
static void receive_failure(struct runtime *, struct call *call, struct mail *reply)
{
    fail_call(container_of(call, struct client_call, call), reply_status(reply));
}

struct client_call *trp__client_call_open(struct trp_link *link, uint32_t number)
{
    struct client_call *call = take_spare(link->gate);
    call->link = link;
    call->number = number;
    call->posted = link->posted;
    call->is_receipt = false;
    call->call.wait = nullptr;
    call->call.answered = receive_failure;
    call->handle = handles_issue(&runtime_here()->calls, &call->call);
    call->deadline.fire = time_out;
    timer_after(&runtime_here()->worker.timers, &call->deadline,
                ns_from_ms(link->gate->config->call_timeout_ms));
    list_append(&link->calls, &call->in_link);
    link->call_count++;
    return call;
}
