/* `troupe ctl trace`. The client comes back for what has gathered, so a slow or dead one costs a
 * bounded list for a few seconds, and holds nobody up. */
#include "services/admin/trace.h"

#include "runtime/tap.h"
#include "services/admin/describe.h"

constexpr uint64_t LEASE_NS = 5 * NS_PER_SECOND;

enum {
    TRACES_MAX = 32,    /* On one worker. */
    GATHERED_MAX = 256, /* Between two visits. More are only counted. */
};

struct trace {
    struct link link;
    struct tap tap;
    struct timer lease;
    json_int_t token;
    json_t *actor, *gathered;
    size_t skipped;
};

static void hear(struct tap *tap, const struct envelope *envelope, const void *body)
{
    struct trace *trace = container_of(tap, struct trace, tap);
    if (json_array_size(trace->gathered) == GATHERED_MAX) {
        trace->skipped++;
        return;
    }
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    json_t *mail = trp__describe_mail(runtime_here(), envelope, body);
    set_number(mail, "time_us", ((uint64_t)now.tv_sec * NS_PER_SECOND + now.tv_nsec) / NS_PER_US);
    json_array_append_new(trace->gathered, mail);
}

static void free_trace(struct trace *trace)
{
    list_remove(&trace->link);
    json_decref(trace->actor);
    json_decref(trace->gathered);
    free(trace);
}

static void end(struct timer *lease)
{
    struct trace *trace = container_of(lease, struct trace, lease);
    timer_cancel(lease);
    trp__tap_close(&trace->tap);
    free_trace(trace);
}

void trp__traces_free(struct link *traces)
{
    LIST_EACH(link, traces)
        free_trace(container_of(link, struct trace, link));
}

/* Returns false if there are too many. */
static bool listen_to(struct runtime *runtime, struct link *traces, struct entity *actor,
                      json_int_t token)
{
    size_t count = 0;
    LIST_EACH(link, traces) {
        const struct trace *trace = container_of(link, struct trace, link);
        if (trace->token == token && trace->tap.actor == actor)
            return true;
        count++;
    }
    if (count == TRACES_MAX)
        return false;
    struct trace *trace = must(malloc(sizeof *trace));
    *trace = (struct trace){
        .tap.hear = hear,
        .token = token,
        .actor = trp__describe_entity(runtime, actor),
        .gathered = json_array(),
    };
    timer_init(&trace->lease, end);
    trp__tap_open(&trace->tap, actor);
    list_append(traces, &trace->link);
    return true;
}

static void hand_in(struct inquiry *inquiry, struct trace *trace)
{
    json_array_append_new(inquiry->found,
                          json_pack("{so so sI}", "actor", json_deep_copy(trace->actor), "messages",
                                    trace->gathered, "skipped", (json_int_t)trace->skipped));
    trace->gathered = json_array();
    trace->skipped = 0;
    timer_cancel(&trace->lease);
    if (trace->tap.actor)
        timer_after(&inquiry->runtime->worker.timers, &trace->lease, LEASE_NS);
    else
        end(&trace->lease);
}

/* The ref is looked up at every visit, which is how a trace follows an actor that moves. */
static bool visit(struct inquiry *inquiry)
{
    struct runtime *runtime = inquiry->runtime;
    struct link *traces = &inquiry->observer->workers[runtime->worker.index].traces;
    json_int_t token = number_at(inquiry->question, "token");
    struct matches matches = trp__entities_named(runtime, text_at(inquiry->question, "ref"));
    for (size_t i = 0; i < matches.count; i++)
        if (matches.all[i]->state & ENTITY_ACTOR)
            inquiry->omitted += !listen_to(runtime, traces, matches.all[i], token);
    LIST_EACH(link, traces)
        if (container_of(link, struct trace, link)->token == token)
            hand_in(inquiry, container_of(link, struct trace, link));
    return true;
}

json_t *trp__observe_mail(struct observer *observer, const char *ref, json_int_t token)
{
    json_t *question = json_pack("{ss sI}", "ref", ref, "token", token);
    return trp__describe_addresses(observer, trp__survey(observer, visit, question));
}
