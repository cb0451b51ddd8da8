/* Calls, and sends that wait for room. */
#pragma once

#include "runtime/call_tracking.h"
#include "runtime/wait.h"

/* An open call, in `runtime.calls` under its number. The first reply closes it, so later ones, and
 * any that come after it was given up, find nothing. */
struct call {
    /* Either a task waits, and is resumed with the reply still in its batch, */
    struct wait *wait;
    struct mail *reply;
    /* or else this runs. It may not suspend. */
    void (*answered)(struct runtime *runtime, struct call *call, struct mail *reply);
};

static inline trp_status reply_status(const struct mail *reply)
{
    return reply->flags & MAIL_STATUS ? (trp_status)reply->opcode : TRP_OK;
}

/* With many calls open, the stack that a reply resumes has left the nearest cache. A waiting call
 * lies in the middle of what its task touches first. */
TRP__INLINE void call_prefetch(const struct runtime *runtime, const struct mail *next)
{
    const char *call = next->flags & MAIL_REPLY ? handles_find(&runtime->calls, next->to) : nullptr;
#pragma GCC unroll 16
    for (ptrdiff_t offset = -128; call && offset < 640; offset += 64)
        __builtin_prefetch(call + offset, 1);
}

TRP__INLINE void call_answer(struct runtime *runtime, struct mail *reply)
{
    struct call *call = handles_find(&runtime->calls, reply->to);
    if (!call)
        return;
    handles_close(&runtime->calls, reply->to);
    call->reply = reply;
    if (likely(call->wait))
        wait_resume(runtime, call->wait);
    else
        call->answered(runtime, call, reply);
}

/* As trp_call, for the runtime's own messages, which are never refused. */
TRP_CHECKED trp_status trp__call_from(struct runtime *runtime, trp_instance from, trp__address to,
                                      const trp_message_type *type, const void *request,
                                      void *reply, uint64_t timeout_ns);
#define call_from(runtime, from, to, request, reply, timeout_ns)                               \
    trp__call_from(runtime, from, TRP__ADDRESS(to), TRP_MESSAGE_TYPE(request), request, reply, \
                   timeout_ns)

/* As trp_call_all, but not counted among the calls of user code. */
TRP_CHECKED trp_status trp__call_each(struct runtime *runtime, trp_request *requests, size_t count,
                                      enum admission admission, uint64_t timeout_ns);

/* TRP_NOT_FOUND if `to` no longer claims an id. */
TRP_CHECKED trp_status trp__call_check_claim(struct runtime *runtime, trp_instance to);

/* Likewise, with a body that is ready, and no reply but the status. */
TRP_CHECKED trp_status trp__call_body(struct runtime *runtime, struct envelope envelope,
                                      const void *body, uint64_t timeout_ns);

/* Places a call that no task waits for, and that has no deadline. `call->answered` must be set.
 * Returns its number. If it cannot be sent, that is its answer. */
uint64_t trp__call_open(struct runtime *runtime, struct call *call, trp__address to,
                        const trp_message_type *type, const void *request);

/* Likewise, for mail of any size. Returns where the body goes, or null. */
void *trp__call_post(struct runtime *runtime, struct call *call, struct envelope *envelope);

/* On the caller's worker: answers the call with `status`, by mail. Does nothing to a closed call.
 */
void trp__call_fail_soon(struct runtime *runtime, uint64_t call, trp_status status);

/* As trp_send_wait. `body` must survive a wait. */
TRP_CHECKED trp_status trp__send_body(struct runtime *runtime, const struct envelope *envelope,
                                      const void *body, uint64_t timeout_ns);
