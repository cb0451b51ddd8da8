#include "runtime/inquiry.h"

#include "runtime/call.h"
#include "runtime/host.h"

constexpr uint64_t SHORTEST_PAUSE_NS = 500 * NS_PER_US;
constexpr uint64_t LONGEST_PAUSE_NS = 20 * NS_PER_MS;

uint64_t trp__term_of(const struct runtime *runtime, trp_id id)
{
    return runtime->roster->shards[host_shard_index(runtime->host, id)].term;
}

trp_instance trp__inquiry_begin(const struct runtime *runtime, struct inquiry *inquiry, trp_id id)
{
    inquiry->term = trp__term_of(runtime, id);
    return trp__shard_of(runtime, id);
}

uint64_t trp__inquiry_judge(const struct runtime *runtime, struct inquiry *inquiry, trp_id id,
                            trp_status *status)
{
    bool is_void = *status == SHARD_BUSY || inquiry->term != trp__term_of(runtime, id);
    if (is_void && inquiry->paused_ns < DEFAULT_TIMEOUT_NS) {
        uint64_t pause_ns = MIN(MAX(inquiry->paused_ns, SHORTEST_PAUSE_NS), LONGEST_PAUSE_NS);
        inquiry->paused_ns += pause_ns;
        return pause_ns;
    }
    inquiry->paused_ns = 0;
    *status = is_void ? TRP_UNREACHABLE : *status;
    return 0;
}

static trp_status pause_for(struct runtime *runtime, uint64_t pause_ns)
{
    struct wait wait;
    TRP_TRY(wait_prepare(runtime, &wait));
    wait.awaits = "a shard of the location directory";
    trp_status status = trp__wait_suspend(runtime, &wait, pause_ns);
    return status == TRP_TIMED_OUT ? TRP_OK : status;
}

trp_status trp__inquire(struct runtime *runtime, trp_instance from, trp_id id, uint64_t least_term,
                        const trp_message_type *type, const void *request, void *reply,
                        uint64_t timeout_ns)
{
    for (struct inquiry inquiry = {};;) {
        trp__address shard = trp__at_instance(trp__inquiry_begin(runtime, &inquiry, id));
        trp_status status = inquiry.term < least_term ? SHARD_BUSY
                                                      : trp__call_from(runtime, from, shard, type,
                                                                       request, reply, timeout_ns);
        uint64_t pause_ns = trp__inquiry_judge(runtime, &inquiry, id, &status);
        if (!pause_ns)
            return status;
        TRP_TRY(pause_for(runtime, pause_ns));
    }
}
