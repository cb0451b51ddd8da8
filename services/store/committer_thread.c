/* The thread that commits the queue, and its start and stop. */
#include "scheduler/thread.h"
#include "services/elastic/membership.h"
#include "services/store/committer_state.h"
#include "services/store/courier.h"

constexpr uint64_t GATHER_NS = 2 * NS_PER_MS;

/* Whether `request` has a write that the epoch does not guard. */
static bool needs_lease(const struct request *request)
{
    for (uint32_t i = 0; i < request->count; i++) {
        enum statement statement = request->parts[i].query.statement;
        if (statement == SQL_OWN || statement == SQL_DELETE)
            return true;
    }
    return false;
}

/* Without a valid lease, a load or a delete could take a row from the entity's new owner. A save is
 * still safe, because the store checks its epoch. */
static void reject_without_lease(struct committer *self, struct link *batch)
{
    if (trp__membership_has_lease(self->membership))
        return;
    struct link rejected;
    list_init(&rejected);
    LIST_EACH(link, batch) {
        if (needs_lease(request_of(link))) {
            list_remove(link);
            list_append(&rejected, link);
        }
    }
    trp__committer_answer_requests(self, &rejected, false);
}

/* Returns whether there was one. */
static bool serve_batch(struct committer *self)
{
    struct link batch;
    if (!trp__committer_take_batch(self, &batch))
        return false;
    trp_error error;
    if (!request_of(batch.next)->is_probe) /* A probe may precede trp__committer_attach. */
        reject_without_lease(self, &batch);
    if (list_empty(&batch))
        return true;
    bool committed = trp__transaction_run(&self->connection, &batch, &error) == TRP_OK;
    uint64_t ended_ns = get_monotonic_ns();
    self->pause_until_ns =
        ended_ns +
        (committed ? MIN((ended_ns - self->batch_taken_ns) / 2, GATHER_NS) : STORE_RETRY_NS);
    if (committed)
        trp__committer_end_batch(self, &batch, &error);
    else
        trp__committer_fail_batch(self, &batch, &error);
    return true;
}

/* A commit costs much the same however little it holds, so it is worth a moment for those who were
 * just answered to ask again. After a failure, the pause is until anyone asks.
 *
 * Returns: false once it is stopped, and has nothing left or no time to try that again. */
static bool await_work(struct committer *self)
{
    pthread_mutex_lock(&self->lock);
    bool has_time = !self->failing || get_monotonic_ns() < self->give_up_ns;
    while (has_time && self->asked < self->expected && get_monotonic_ns() < self->pause_until_ns)
        wait_for_signal(self, &self->changed, self->pause_until_ns);
    self->expected = 0;
    for (;;) {
        uint64_t current_ns = get_monotonic_ns(), due_ns = get_due_time_ns(self);
        if (current_ns >= due_ns)
            break;
        if (self->give_up_ns != NEVER && (due_ns == NEVER || current_ns >= self->give_up_ns)) {
            has_time = false;
            break;
        }
        wait_for_signal(self, &self->changed, MIN(due_ns, self->give_up_ns));
    }
    pthread_mutex_unlock(&self->lock);
    return has_time;
}

static void *run(void *self)
{
    while (await_work(self))
        serve_batch(self);
    return nullptr;
}

/* A database in memory does not come back from a failure, so there is no trying again. */
void trp__committer_run_chore(struct pool_work *chore, bool)
{
    struct committer *self = container_of(chore, struct committer, chore);
    while (serve_batch(self) && !self->failing)
        continue;
}

static void end_chore(struct pool_work *)
{
}

/* Starting and stopping */

/* The nodes of a simulated elastic cluster share a database, as they would PostgreSQL. */
static char *location_of(const struct committer *self)
{
    const struct config *config = self->config;
    const void *owner = config_is_elastic(config) ? (const void *)self->simulation : self;
    char *name;
    if (self->simulation)
        return must(asprintf(&name, "/troupe-%p", owner) < 0 ? nullptr : name);
    const char *url = config->store.url.value;
    return url ? must(strdup(url)) : trp__path_from(config->data.value, SQLITE_FILE);
}

static trp_status start_here(struct committer *self, unsigned open_flags, trp_error *error)
{
    const struct config *config = self->config;
    const char *url = config->store.url.value;
    self->connection = (struct database_connection){
        .open = url ? trp__postgres_open : trp__sqlite_open,
        .options = {location_of(self), config->store.timeout_ms,
                    .may_create = !(open_flags & STORE_MUST_EXIST), .in_memory = config->simulated},
        .log = self->log,
    };
    trp_status status = open_flags & STORE_OPEN_NOW
                            ? trp__database_connect(&self->connection, &self->error)
                            : TRP_OK;
    if (status != TRP_OK)
        return trp__fail(error, status, "%s: cannot open the store: %s",
                         url ? config->store.url.origin : self->connection.options.location,
                         self->error.text);
    self->has_thread = !config->simulated;
    if (self->has_thread)
        self->thread = trp__thread_start("troupe-store", ANY_CPU, run, self);
    return TRP_OK;
}

trp_status trp__committer_start(const struct config *config, struct log *log,
                                struct simulation *simulation, unsigned open_flags,
                                struct committer **started, trp_error *error)
{
    struct committer *self = must(malloc(sizeof *self));
    *self = (struct committer){
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .changed = PTHREAD_COND_INITIALIZER,
        .caller_changed = PTHREAD_COND_INITIALIZER,
        .give_up_ns = NEVER,
        .outage.probe_time_ns =
            open_flags & STORE_OPEN_NOW ? get_monotonic_ns() + PROBE_INTERVAL_NS : NEVER,
        .deferral.timeout_ns = ns_from_ms(config->store.timeout_ms),
        .config = config,
        .log = log,
        .simulation = simulation,
        .chore = {.run = trp__committer_run_chore, .done = end_chore},
    };
    list_init(&self->queue);
    list_init(&self->chore.link);
    trp_status status =
        config_store_is_elsewhere(config) ? TRP_OK : start_here(self, open_flags, error);
    if (status == TRP_OK)
        *started = self;
    else
        trp__committer_free(self);
    return status;
}

void trp__committer_attach(struct committer *self, struct host *host, struct membership *membership)
{
    self->host = host;
    self->membership = membership;
    if (config_store_is_elsewhere(self->config))
        self->courier = trp__courier_create(self, self->config, host);
    if (self->courier && !self->simulation)
        trp__courier_rouse(self->courier); /* It starts the timer for the first probe. */
}

void trp__committer_abandon(struct committer *self)
{
    if (!self)
        return;
    pthread_mutex_lock(&self->lock);
    self->is_abandoned = true;
    pthread_mutex_unlock(&self->lock);
}

uint64_t trp__committer_stop(struct committer *self, uint32_t patience_ms)
{
    pthread_mutex_lock(&self->lock);
    bool is_abandoned = self->is_abandoned;
    self->give_up_ns = get_monotonic_ns() + ns_from_ms(patience_ms);
    pthread_mutex_unlock(&self->lock);
    pthread_cond_signal(&self->changed);
    if (self->has_thread)
        pthread_join(self->thread, nullptr);
    if (self->courier && is_abandoned)
        trp__courier_abort(self->courier);
    else if (self->courier)
        trp__courier_stop(self->courier, patience_ms);
    while (!list_empty(&self->chore.link))
        trp__simulation_step(self->host->simulation, NEVER);
    trp__database_disconnect(&self->connection);

    pthread_mutex_lock(&self->lock);
    self->ended = true;
    pthread_mutex_unlock(&self->lock);
    struct link none;
    list_init(&none);
    if (self->host)
        trp__committer_fail_requests(self, &none);
    if (!is_abandoned)
        trp__committer_report_unsaved(self, &self->queue, false);
    /* They may still be about to rouse the courier, which needs the workers. */
    pthread_mutex_lock(&self->lock);
    while (self->blocked_caller_count && !self->simulation)
        pthread_cond_wait(&self->caller_changed, &self->lock);
    pthread_mutex_unlock(&self->lock);
    return trp__committer_tally(self).lost;
}

void trp__committer_free(struct committer *self)
{
    if (!self)
        return;
    LIST_EACH(link, &self->queue)
        trp__request_free(request_of(link));
    trp__table_free(&self->open_saves);
    free((char *)self->connection.options.location);
    free(self->courier);
    free(self);
}
