#include "runtime/simulation.h"

#include <xxhash.h>

#include "runtime/host.h"
#include "runtime/network.h"

constexpr uint64_t START_NS = NS_PER_SECOND;
constexpr uint64_t USUAL_DELAY_NS = 4 * NS_PER_US;
constexpr uint64_t USUAL_READING_NS = 200;

enum {
    RARITY_BITS_MIN = 3,
    RARITY_BITS_SPAN = 8,
    RARER_WHILE_RUNNING = 16
};

struct transit {
    struct occurrence arrival;
    struct batch *batch;
    uint64_t place;
};

struct channel {
    uint64_t key;
    uint64_t last_ns;
};

uint64_t trp__simulation_random(struct simulation *simulation)
{
    simulation->random++;
    return XXH3_64bits(&simulation->random, sizeof simulation->random);
}

/* Long delays are spread over all orders of magnitude, since each finds other faults. */
static uint64_t delay_ns(struct simulation *simulation, uint64_t usual_ns, uint64_t rarity)
{
    uint64_t bound_ns = usual_ns;
    if (simulation->max_delay_ns && trp__simulation_random(simulation) % rarity == 0)
        bound_ns =
            MAX(simulation->max_delay_ns >> trp__simulation_random(simulation) % 12, usual_ns);
    return 1 + trp__simulation_random(simulation) % bound_ns;
}

/* Time passes within a step too, so that phases run out of their budgets. */
static uint64_t read_clock(const struct clock *clock)
{
    struct simulation *simulation = container_of(clock, struct simulation, clock);
    return simulation->now_ns +=
           delay_ns(simulation, USUAL_READING_NS, simulation->rarity * RARER_WHILE_RUNNING);
}

uint64_t trp__simulation_delay_ns(struct simulation *simulation, uint64_t usual_ns)
{
    return delay_ns(simulation, usual_ns, simulation->rarity);
}

static struct occurrence *occurrence_at(struct link *link)
{
    return container_of(link, struct occurrence, link);
}

void trp__simulation_plan(struct simulation *simulation, struct occurrence *occurrence)
{
    struct link *later = &simulation->agenda;
    while (later->prev != &simulation->agenda &&
           occurrence_at(later->prev)->due_ns > occurrence->due_ns)
        later = later->prev;
    list_append(later, &occurrence->link);
}

uint64_t trp__simulation_arrival_ns(struct simulation *simulation, uint64_t source, uint64_t target,
                                    uint64_t earliest_ns)
{
    uint64_t key = XXH3_64bits((uint64_t[]){source, target}, 2 * sizeof source) | 1;
    struct channel *channel = table_find(&simulation->channels, key, sizeof *channel)
                                  ?: trp__table_add(&simulation->channels, key, sizeof *channel);
    uint64_t arrival_ns =
        MAX(simulation->now_ns, earliest_ns) + trp__simulation_delay_ns(simulation, USUAL_DELAY_NS);
    return channel->last_ns = MAX(channel->last_ns, arrival_ns);
}

static uint64_t step_ns(struct simulation *simulation, const struct simulated_worker *worker,
                        uint64_t work_ns)
{
    uint64_t lag_ns = trp__simulation_delay_ns(simulation, USUAL_DELAY_NS);
    return ns_after(MAX(MAX(work_ns, worker->paused_until_ns), simulation->now_ns), lag_ns);
}

void trp__simulation_deliver(struct simulation *simulation, uint64_t place, struct batch *batch)
{
    for (size_t i = 0; i < simulation->worker_count; i++) {
        struct simulated_worker *receiver = &simulation->workers[i];
        if (receiver->runtime->place != place)
            continue;
        uint64_t woken_ns = post_has_mail(&receiver->runtime->worker.post)
                                ? NEVER
                                : step_ns(simulation, receiver, 0);
        receiver->due_ns = MIN(receiver->due_ns, woken_ns);
        worker_receive(&receiver->runtime->worker, batch);
        return;
    }
    free(batch);
}

static void arrive(struct simulation *simulation, struct occurrence *arrival, bool dropped)
{
    struct transit *transit = container_of(arrival, struct transit, arrival);
    if (dropped)
        free(transit->batch);
    else
        trp__simulation_deliver(simulation, transit->place, transit->batch);
    free(transit);
}

/* What comes from outside is there at once, as it is for threads. */
static void carry(struct transport *transport, uint64_t place, struct batch *batch)
{
    struct simulation *simulation = container_of(transport, struct simulation, transport);
    if (batch->source == PLACE_OUTSIDE) {
        trp__simulation_deliver(simulation, place, batch);
        return;
    }
    struct transit *transit = must(malloc(sizeof *transit));
    *transit =
        (struct transit){{.due_ns = trp__simulation_arrival_ns(simulation, batch->source, place, 0),
                          .happen = arrive},
                         batch,
                         place};
    trp__simulation_plan(simulation, &transit->arrival);
}

void trp__simulation_pause(struct simulation *simulation, const struct host *host,
                           uint64_t duration_ns)
{
    for (size_t i = 0; i < simulation->worker_count; i++) {
        struct simulated_worker *worker = &simulation->workers[i];
        if (worker->runtime->host == host) {
            worker->paused_until_ns = ns_after(simulation->now_ns, duration_ns);
            worker->due_ns = step_ns(simulation, worker, 0);
        }
    }
}

static void run_worker(struct simulation *simulation, struct simulated_worker *worker)
{
    trp__runtime = worker->runtime;
    uint64_t work_ns = trp__worker_step(&trp__runtime->worker);
    trp__runtime = nullptr;
    worker->due_ns = step_ns(simulation, worker, work_ns);
}

static void do_chore(struct simulation *simulation)
{
    struct pool_work *work = container_of(list_pop(&simulation->chores), struct pool_work, link);
    simulation->at_chore = true; /* It may block, which takes further steps. */
    work->run(work, false);
    work->done(work);
    simulation->at_chore = false;
}

bool trp__simulation_step(struct simulation *simulation, uint64_t until_ns)
{
    if (trp__runtime)
        trp__panic("a function that blocks was called from a simulated node's own code");
    if (!simulation->at_chore && !list_empty(&simulation->chores)) {
        do_chore(simulation);
        return true;
    }
    struct simulated_worker *first = simulation->workers;
    for (size_t i = 1; i < simulation->worker_count; i++)
        if (simulation->workers[i].due_ns < first->due_ns)
            first = &simulation->workers[i];
    uint64_t occurrence_ns =
        list_empty(&simulation->agenda) ? NEVER : occurrence_at(simulation->agenda.next)->due_ns;
    uint64_t next_ns = MIN(occurrence_ns, first->due_ns);
    if (next_ns == NEVER && until_ns == NEVER)
        trp__panic("the simulated node waits for something that can never happen");
    simulation->now_ns = MAX(simulation->now_ns, MIN(next_ns, until_ns));
    if (next_ns > until_ns)
        return false;
    if (next_ns == occurrence_ns) {
        struct occurrence *occurrence = occurrence_at(list_pop(&simulation->agenda));
        occurrence->happen(simulation, occurrence, false);
    } else {
        run_worker(simulation, first);
    }
    return true;
}

void trp__simulation_defer(struct simulation *simulation, struct pool_work *work)
{
    list_append(&simulation->chores, &work->link);
}

static void poll_nothing(struct poller *, uint64_t)
{
}

static bool is_never_ready(struct poller *)
{
    return false;
}

struct simulation *trp__simulation_create(const trp_simulation *options)
{
    struct simulation *simulation = must(malloc(sizeof *simulation));
    *simulation = (struct simulation){
        .clock = {read_clock},
        .transport = {carry},
        .poller = {.poll = poll_nothing, .ready = is_never_ready}, /* Nobody sleeps, to be woken. */
        .now_ns = START_NS,
        .random = XXH3_64bits(&options->seed, sizeof options->seed),
        .max_delay_ns = ns_from_ms(options->max_delay_ms),
    };
    simulation->rarity =
        UINT64_C(1) << (RARITY_BITS_MIN + trp__simulation_random(simulation) % RARITY_BITS_SPAN);
    trp__network_init(simulation);
    list_init(&simulation->agenda);
    list_init(&simulation->chores);
    return simulation;
}

void trp__simulation_join(struct simulation *simulation, struct host *host)
{
    simulation->host_count++;
    simulation->workers =
        must(reallocarray(simulation->workers, simulation->worker_count + host->options.workers,
                          sizeof *simulation->workers));
    for (uint32_t i = 0; i < host->options.workers; i++) {
        host->runtimes[i]->worker.poller = &simulation->poller;
        simulation->workers[simulation->worker_count++] =
            (struct simulated_worker){.runtime = host->runtimes[i]};
    }
}

void trp__simulation_leave(struct simulation *simulation, struct host *host)
{
    for (size_t i = simulation->worker_count; i--;)
        if (simulation->workers[i].runtime->host == host)
            simulation->workers[i] = simulation->workers[--simulation->worker_count];
    if (--simulation->host_count)
        return;
    LIST_EACH(link, &simulation->agenda)
        occurrence_at(link)->happen(simulation, occurrence_at(link), true);
    trp__network_free(simulation);
    trp__table_free(&simulation->channels);
    free(simulation->workers);
    free(simulation);
}
