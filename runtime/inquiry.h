/* Asking the location directory, whose shards may be changing hands.
 *
 * A shard that is not in office, or is about to be whole, answers SHARD_BUSY. That, or any answer
 * from a term that has since ended, has the question asked again. */
#pragma once

#include "runtime/runtime.h"

#define SHARD_BUSY TRP_OVERLOADED

/* Zero is ready. */
struct inquiry {
    uint64_t term; /* In which it was last asked. */
    uint64_t paused_ns;
};

uint64_t trp__term_of(const struct runtime *runtime, trp_id id);

/* Returns the shard to ask. */
trp_instance trp__inquiry_begin(const struct runtime *runtime, struct inquiry *inquiry, trp_id id);

/* Returns how long to pause before asking again, or 0 if `*status` is the answer. */
uint64_t trp__inquiry_judge(const struct runtime *runtime, struct inquiry *inquiry, trp_id id,
                            trp_status *status);

/* As call_from, to the shard of `id`, in `least_term` or a later one. */
#define inquire(runtime, from, id, least_term, request, reply, timeout_ns)                 \
    trp__inquire(runtime, from, id, least_term, TRP_MESSAGE_TYPE(request), request, reply, \
                 timeout_ns)
TRP_CHECKED trp_status trp__inquire(struct runtime *runtime, trp_instance from, trp_id id,
                                    uint64_t least_term, const trp_message_type *type,
                                    const void *request, void *reply, uint64_t timeout_ns);
