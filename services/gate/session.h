/* A session's side of its connection, the *link*. A session never suspends to send: it stops
 * reading instead.
 *
 *     session.c     its beginning and its end
 *     inbound.c     from frames to mail
 *     outbound.c    from mail to frames
 *     calls.c       the client's calls
 *     pace.c        when a client is read, and how long it may stay silent
 *     resume.c      outliving a connection
 *     binding.c     its tie to an actor */
#pragma once

#include "io/replay.h"
#include "runtime/call.h"
#include "services/gate/gate.h"
#include <troupe/gate.h>

/* A client's call, any message of its that a handler on the session takes, or a receipt. */
struct client_call {
    struct call call; /* In the worker's table, so that it fails with the node that has it. */
    struct timer deadline;
    struct link in_link;
    struct trp_link *link;
    uint64_t handle;
    uint64_t posted; /* The link's count, with this one. Its answer shows that all have arrived. */
    uint32_t number; /* The client's own. 0 if it wants no reply. */
    bool is_receipt; /* The client knows nothing of it. */
};

struct resumption {
    struct replay replay;
    uint8_t token[RESUME_TOKEN_BYTES];
    uint64_t handle;
    uint64_t sent_before_leaving; /* The most frames that a client who is away can have. */
};

struct trp_link {
    trp_session *session;
    trp_instance instance;
    trp_gate *gate;
    struct stream *stream;         /* Null while the client is away, and once closed. */
    struct resumption *resumption; /* Null unless the client has asked for it. */
    trp_id actor;
    bool binding; /* `actor` has yet to agree. */

    struct link calls;
    uint32_t call_count;
    /* With the session's own handler, which may bind it and so decide where later frames go. */
    struct client_call *awaited;
    uint64_t posted, arrived;  /* The client's mail so far, by weight. */
    struct job retry;          /* Listed while the last frame is refused for lack of room. */
    uint64_t refused_since_ns; /* 0 unless it is. */
    uint64_t rate_spent_ns;    /* The time up to which the client has used its rate. */
    /* By turns: the client's silence, a wait for room or for its rate, and the grace time. */
    struct timer clock;
    struct timer login;
    bool paused, throttled, login_overdue;
    uint8_t login_restarts;

    bool has_spoken;
    bool ending; /* It reads no more, and closes when its calls have been answered. */
    bool closed;
    trp_status reason;
    char *reason_text;
    struct handover *handover; /* While the connection leaves for the session that it resumes. */
    char address[ADDRESS_TEXT_BYTES];
};

/* The clock is read first, because a socket's callback may come straight out of a long sleep. */
#define gate_warn(limit, ...)                    \
    (worker_read_clock(&runtime_here()->worker), \
     trp__worker_warn(&runtime_here()->worker, limit, __VA_ARGS__))

static inline void gate_count_departure(trp_gate *gate)
{
    atomic_fetch_sub_explicit(&gate->site->session_count, 1, memory_order_relaxed);
}

/* session.c */

/* Takes `fd`. */
void trp__session_open(trp_session *session, trp_gate *gate, int fd,
                       const struct layer_options *layers);
/* Both give the client `reason` last, unless that is TRP_OK, and are safe to repeat. `text` is
 * copied, and null for the status's own. The first waits for the answers to calls in flight. The
 * session is disposed after the mail that it has now. */
void trp__link_end(struct trp_link *link, trp_status reason, const char *text);
void trp__link_close(struct trp_link *link, trp_status reason, const char *text);
/* Closes the connection alone, if there is one. */
void trp__link_drop_stream(struct trp_link *link);
/* Logs why a client is closed, at a limited rate. */
void trp__link_warn(struct trp_link *link, const char *cause);

/* inbound.c */

extern const struct stream_events trp__link_events;

/* outbound.c */

/* `text` is borrowed, and null for the status's own. */
static inline struct frame error_frame(uint32_t call, trp_status status, const char *text)
{
    text = text ?: trp_status_text(status);
    return (struct frame){FRAME_OPCODE_ERROR, (uint16_t)status, call, (uint32_t)strlen(text),
                          (const uint8_t *)text};
}

/* Closes a client that does not read. Returns whether the link is open. */
bool trp__link_check_output(struct trp_link *link);
/* Returns whether the link was open. */
bool trp__link_send(struct trp_link *link, const struct frame *frame);
void trp__link_send_error(struct trp_link *link, uint32_t call, trp_status status,
                          const char *text);
void trp__link_send_answer(struct trp_link *link, uint32_t call, const struct envelope *answer,
                           const void *body);

/* calls.c */

struct client_call *trp__client_call_open(struct trp_link *link, uint32_t number);
void trp__client_call_end(struct client_call *call, const struct envelope *answer,
                          const void *body);
void trp__client_call_free(struct client_call *call);

/* pace.c */

enum {
    /* How much of a client's mail may be on its way, where a message weighs 1 and 1 more for each
     * WEIGHT_BYTES. So however hard others flood, a client's message queues behind little. */
    MAX_WEIGHT_UNDER_WAY = 64,
    WEIGHT_BYTES = 512,
};

static inline bool link_window_is_full(const struct trp_link *link)
{
    return link->posted - link->arrived >= MAX_WEIGHT_UNDER_WAY;
}

/* Whether code that may yet bind the session is at work. */
static inline bool link_is_undecided(const struct trp_link *link)
{
    return link->awaited || link->binding;
}

static inline bool link_may_read(const struct trp_link *link)
{
    return link->stream && !link->ending && !link_is_undecided(link) && !link->throttled &&
           list_empty(&link->retry.link) && !link_window_is_full(link) &&
           link->call_count < link->gate->config->max_calls && !link->gate->stopped_reading;
}

void trp__pace_start(struct trp_link *link);
/* Forgets the connection that the link had. */
void trp__pace_reset(struct trp_link *link);
void trp__pace_restart_idle_clock(struct trp_link *link);
/* Has `fire` run after `delay_ms`, in place of whatever the clock was set for. 0 is never. */
void trp__pace_set_clock(struct trp_link *link, void (*fire)(struct timer *), uint32_t delay_ms);
/* Charges one frame to the client's rate, or throttles it and returns false. */
bool trp__pace_charge_rate(struct trp_link *link);
/* The frame at hand was refused for lack of room. */
void trp__pace_await_room(struct trp_link *link);
/* Stops reading; and reads on, if whatever stopped that is over. */
void trp__pace_pause(struct trp_link *link);
void trp__pace_read_on(struct trp_link *link);
/* A handler on the session has ended, or a bind has. */
void trp__pace_review_login(struct trp_link *link, bool succeeded);

/* resume.c */

/* Takes a frame with an opcode from FRAME_OPCODE_RESUME to FRAME_OPCODE_GOODBYE. */
TRP_CHECKED trp_status trp__resume_take_frame(struct trp_link *link, const struct frame *frame);
/* Sends, or keeps for later, the frame that has just been added to the replay. */
void trp__resume_send_added(struct trp_link *link, const struct frame *frame);
/* Drops the connection and waits for another. Returns false, with nothing done, if it cannot. */
bool trp__resume_await(struct trp_link *link);
/* The stream's `detached`. */
void trp__resume_hand_over(void *context);
void trp__resume_free(struct trp_link *link);
