#include "services/node/outlast.h"

#include "runtime.troupe.h"
#include "runtime/call.h"
#include "runtime/root.h"

enum {
    PAUSE_MS = 5
};

static trp_status pause_unless_past(uint64_t end_ns)
{
    return trp_now_ns() < end_ns ? trp_sleep_ms(PAUSE_MS) : TRP_TIMED_OUT;
}

static trp_status outlast_arrivals(struct runtime *runtime, uint64_t end_ns)
{
    uint64_t *tickets = trp_alloc((runtime->arrivals.count + 1) * sizeof *tickets);
    size_t count = 0;
    TABLE_EACH(struct table_pointer, entry, &runtime->arrivals)
        tickets[count++] = entry->key;
    for (size_t i = 0; i < count; i++)
        while (table_get(&runtime->arrivals, tickets[i]))
            TRP_TRY(pause_unless_past(end_ns));
    return TRP_OK;
}

static trp_status outlast(trp_root *, const Troupe__Outlast *request)
{
    struct runtime *runtime = runtime_here();
    uint64_t end_ns = trp_now_ns() + DEFAULT_TIMEOUT_NS;
    if (!request->forwarding)
        return outlast_arrivals(runtime, end_ns);
    while (runtime->forwarders.young.count || runtime->forwarders.old.count)
        TRP_TRY(pause_unless_past(end_ns));
    return TRP_OK;
}
TRP_HANDLER(trp_root, Troupe__Outlast, outlast);

trp_status trp__outlast_far_moves(struct runtime *runtime)
{
    return trp__roots_call_far(runtime, &Troupe__Outlast__type, &(Troupe__Outlast){});
}

trp_status trp__outlast_forwarding(struct runtime *runtime)
{
    for (uint32_t i = 0; i < runtime->host->options.workers; i++)
        TRP_TRY(call_from(runtime, first_root(runtime), runtime->host->roots[i],
                          &(Troupe__Outlast){.forwarding = true}, nullptr, NEVER));
    return TRP_OK;
}
