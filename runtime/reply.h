/* Replies that have been put off. Each is tied to the actor that owes it. */
#pragma once

#include "runtime.troupe.h"
#include "runtime/entity.h"
#include "runtime/mail.h"

/* It follows from the call alone, so the caller can work it out too. */
trp_reply_token trp__reply_token_of(const struct envelope *request);

/* Drops the debt without an answer, for a caller that is no longer there. */
void trp__reply_forget(struct runtime *runtime, trp_reply_token token);

/* To any caller, or to a watcher. */
bool trp__reply_is_owed(const struct entity *actor);

/* For a move. The old incarnation owes nothing afterwards. */
void trp__debts_stow(struct runtime *runtime, struct entity *actor, Troupe__Commit *commit);
void trp__debt_unstow(struct runtime *runtime, struct entity *actor, const Troupe__Debt *debt);

/* Contact has ended, and that node has told its watchers so. */
void trp__debts_drop_watches(struct runtime *runtime, uint32_t node);

/* For a move, which counts as a hop of the call. */
static inline Troupe__Debt debt_of(const struct envelope *request)
{
    return (Troupe__Debt){.place = request->from.place,
                          .handle = request->from.handle,
                          .call = request->call,
                          .opcode = request->opcode,
                          .flags = request->flags & MAIL_DUTIES,
                          .hop_count = request->relay.hop_count + 1};
}

static inline struct envelope debt_request(const Troupe__Debt *debt, trp_instance debtor)
{
    return (struct envelope){.to = debtor,
                             .from = {debt->place, debt->handle},
                             .call = debt->call,
                             .opcode = (uint16_t)debt->opcode,
                             .flags = (uint16_t)debt->flags,
                             .relay.hop_count = debt->hop_count};
}

/* The calls that go with a move: its debts and then, at the index `n_debts`, the move's own. */
static inline struct envelope commit_call_at(const Troupe__Commit *commit, size_t index,
                                             trp_instance debtor)
{
    return debt_request(index < commit->n_debts ? commit->debts[index] : commit->caller, debtor);
}
