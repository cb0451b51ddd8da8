#include "runtime/runtime.h"

#include "runtime/backlog.h"
#include "runtime/call_tracking.h"
#include "runtime/dispatch.h"
#include "runtime/host.h"
#include "runtime/inlet.h"
#include "runtime/scene.h"

thread_local struct runtime *trp__runtime;

static void defer_last_receiver(struct worker *worker)
{
    struct runtime *runtime = runtime_of(worker);
    struct entity *actor = slots_find(&runtime->slots, runtime->last_receiver);
    if (actor && actor->state & ENTITY_ACTOR)
        trp__backlog_defer(runtime, actor);
}

static void settle(struct worker *worker)
{
    struct runtime *runtime = runtime_of(worker);
    if (runtime->buried)
        trp__entities_free_buried(runtime);
    if (!worker->behind)
        list_splice(&worker->jobs, &runtime->deferred);
    if (worker->post.has_room) {
        worker->post.has_room = false;
        runtime_offer_room(runtime);
    }
}

static const struct worker_hooks hooks = {trp__dispatch_batch, defer_last_receiver, settle};

struct runtime *trp__runtime_create(struct host *host, const struct worker_options *options,
                                    uint32_t first_generation)
{
    struct runtime *runtime = must(aligned_alloc(alignof(struct runtime), sizeof *runtime));
    *runtime = (struct runtime){
        .place = options->first_place + options->index,
        .registry = host->options.registry,
        .calls.first_generation = first_generation,
        .timers.first_generation = first_generation,

        .backlog_bytes = host->options.backlog_bytes,
        .slow_ns =
            host->options.slow_handler_ms ? ns_from_ms(host->options.slow_handler_ms) : NEVER,
        .max_timers = host->options.max_timers ?: DEFAULT_MAX_TIMERS,
        .max_owed = host->options.max_owed ?: DEFAULT_MAX_OWED,
        .host = host,
    };
    list_init(&runtime->room_waiters);
    list_init(&runtime->deferred);
    list_init(&runtime->backlogs);
    list_init(&runtime->scenes);
    trp__rounds_init(&runtime->rounds);
    list_init(&runtime->call_transfers);
    trp__routes_init(&runtime->routes, host->options.route_capacity);
    trp__forwarders_init(&runtime->forwarders);
    trp__turnstile_init(&runtime->turnstile);
    list_init(&runtime->load_entries);
    trp__slots_init(&runtime->slots, first_generation);
    trp__worker_init(&runtime->worker, options, &hooks);
    trp__contacts_init(runtime);
    runtime->inlet = trp__inlet_create(runtime);
    return runtime;
}

void trp__runtime_clear(struct runtime *runtime)
{
    trp__scenes_dispose(runtime, true);
    trp__entities_free_buried(runtime);
    trp__routes_free(runtime);
    trp__contacts_free(runtime);
}

void trp__runtime_free(struct runtime *runtime)
{
    trp__worker_free(&runtime->worker);
    trp__directory_free(&runtime->directory);
    trp__table_free(&runtime->failure_logs);
    trp__table_free(&runtime->owed);
    trp__table_free(&runtime->watches);
    trp__table_free(&runtime->probed);
    trp__inlet_free(runtime->inlet);
    trp__table_free(&runtime->arrivals);
    trp__call_transfers_free(runtime);
    trp__forwarders_free(&runtime->forwarders);
    trp__groups_free(&runtime->groups);
    trp__handles_free(&runtime->calls);
    trp__handles_free(&runtime->timers);
    trp__meters_free(&runtime->meters);
    trp__slots_free(&runtime->slots);
    free(runtime);
}

void trp_log(trp_log_level level, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    trp__log_write(runtime_here()->worker.log, level, format, arguments);
    va_end(arguments);
}

void trp__runtime_log_error(struct runtime *runtime, struct log_limit *limit, const char *format,
                            ...)
{
    if (runtime->worker.now_ns < limit->next_ns)
        return;
    limit->next_ns = runtime->worker.now_ns + NS_PER_SECOND;
    va_list arguments;
    va_start(arguments, format);
    trp__log_write(runtime->worker.log, TRP_ERROR, format, arguments);
    va_end(arguments);
}

uint64_t trp_now_ns(void)
{
    const struct clock *clock = runtime_here()->worker.clock;
    return clock->now_ns(clock);
}

uint64_t trp_random(void)
{
    return trp__worker_random(&runtime_here()->worker);
}
