/* The gate, where clients meet actors. docs/gate.md is its manual.
 *
 * Each connection is a session: an actor that forwards its mail to the client, if the schema marks
 * the message as `push`. A client's message goes to a handler declared on trp_session, if there is
 * one, and its later frames wait until that returns. Otherwise it goes to the scene that
 * `gate.routes` names for it, or to the actor that the session is bound to. Until the session is
 * bound, those are denied. */
#pragma once

#include <troupe/actor.h>

/* A module keeps its own state about a session in components. */
TRP_ACTOR(trp_session, { struct trp_link *link; });

/* Binds the session to a registered actor, and waits until the actor knows. The client's frames
 * wait too. If the actor had another session, that one is closed as replaced. When the actor ends,
 * so does the session.
 *
 * Thread:  a handler on that session.
 * Returns: TRP_ALREADY_EXISTS if the session is bound, or any failure of a call. */
TRP_API TRP_CHECKED trp_status trp_session_bind(trp_session *session, trp_id actor);

/* The id that the session is bound to, or 0. */
TRP_API trp_id trp_session_actor(const trp_session *session);

/* The client's "HOST:PORT", as its balancer gives it if there is one. Empty before its first frame.
 * The session owns the text, which changes when the client resumes. */
TRP_API const char *trp_session_address(const trp_session *session);

/* The session bound to the actor that is, or holds, `entity`; or zero. */
TRP_API trp_instance trp_session_of(const void *entity);

/* Sends a `push` message to the client of an actor, as trp_send does; TRP_NOT_FOUND if it has none.
 * Such a message that reaches a bound actor with no handler for it is pushed likewise. */
#define trp_push(entity, ...) trp_send(trp_session_of(entity), __VA_ARGS__)

/* In a scene's handler for a message that `gate.routes` sent there: the actor that its client is
 * bound to. The gate attaches it, so no client can forge it. trp_sender is then the session. In any
 * other handler it is 0. */
TRP_API trp_id trp_routed_from(void);

enum {
    TRP_MAX_KICK_TEXT_BYTES = 1000
};

/* Ends a session for good. Its client gets what the caller has pushed, the answers to its open
 * calls, an error frame with `reason` and `text`, and the close. Never waits.
 *
 * Ownership: `text` is copied, and may be null.
 * Returns:   TRP_NOT_FOUND if `session` is zero; TRP_INVALID_ARGUMENT unless `reason` is from 1 to
 *            65535 and `text` is short enough and UTF-8. */
TRP_API trp_status trp_session_kick(trp_instance session, trp_status reason, const char *text);
#define trp_kick(entity, reason, text) trp_session_kick(trp_session_of(entity), reason, text)

/* Each declares `trp_status function(Type *self)` on an actor, and the two run strictly by turns.
 * The first runs when the actor gains a session, before any of the client's messages; if it fails,
 * so does the bind. The second runs when that session has ended, after the last of them. Neither
 * runs when a session is replaced or resumed. */
#define TRP_CONNECT(Type, function) TRP__NOTICE(Type, TRP__OPCODE_CONNECT, function)
#define TRP_DISCONNECT(Type, function) TRP__NOTICE(Type, TRP__OPCODE_DISCONNECT, function)
