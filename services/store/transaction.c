#include "services/store/transaction.h"

#include <inttypes.h>

/* Bound the time that find_failing_requests takes: each failure waits about 1 ms for its lock. */
enum {
    MAX_TESTED_REQUESTS = 256,
    MAX_FAILING_REQUESTS = 32,
};

trp_status trp__database_connect(struct database_connection *self, trp_error *error)
{
    TRP_TRY(self->open(&self->options, &self->database, error));
    if (self->database->migrated_format && self->log)
        trp__log(self->log, TRP_INFO, "migrated the store from format %" PRId64 " to %d",
                 self->database->migrated_format, STORE_FORMAT);
    /* If it vanishes now, an empty one in its place would say that nobody exists. */
    self->options.may_create = false;
    return TRP_OK;
}

void trp__database_disconnect(struct database_connection *self)
{
    if (self->database)
        self->database->close(self->database);
    self->database = nullptr;
}

/* Ends the transaction that has failed. */
static enum recovery roll_back(struct database_connection *self)
{
    enum recovery recovery = self->database->recover(self->database);
    if (recovery == RECOVERY_CLOSE)
        trp__database_disconnect(self);
    return recovery;
}

static trp_status run_alone(struct database *database, enum statement statement, trp_error *error)
{
    struct query query = {.statement = statement};
    database->send(database, &query);
    return database->settle(database, error);
}

/* A connection may have been dropped while it was idle, which is no reason to fail anyone. After a
 * failure, no transaction is open. */
static trp_status begin(struct database_connection *self, enum statement statement,
                        trp_error *error)
{
    const struct clock *clock = &trp__monotonic_clock;
    uint64_t began_ns = clock->now_ns(clock);
    if (self->database) {
        if (run_alone(self->database, statement, error) == TRP_OK)
            return TRP_OK;
        if (roll_back(self) != RECOVERY_CLOSE ||
            clock->now_ns(clock) - began_ns >= ns_from_ms(self->options.timeout_ms))
            return TRP_FAILED;
    }
    TRP_TRY(trp__database_connect(self, error));
    trp_status status = run_alone(self->database, statement, error);
    if (status != TRP_OK)
        roll_back(self);
    return status;
}

static void send_each(struct database *database, struct part *first, enum statement statement)
{
    for (uint32_t i = 0; i <= first->partners; i++) {
        first[i].query.statement = statement;
        database->send(database, &first[i].query);
    }
}

/* If one of them has a newer owner, the others hold half of a trade that can never be completed.
 * They lose their epochs too, which also refuses any save of theirs that is further back in line.
 */
static trp_status save_together(struct database *database, struct part *first, trp_error *error)
{
    send_each(database, first, SQL_HOLD);
    TRP_TRY(database->settle(database, error));
    bool all_owned = true;
    for (uint32_t i = 0; i <= first->partners; i++)
        all_owned &= first[i].query.matched;
    send_each(database, first, all_owned ? SQL_SAVE : SQL_DISOWN);
    return TRP_OK;
}

static trp_status send_request(struct database *database, struct request *request, trp_error *error)
{
    for (uint32_t i = 0; i < request->count; i += 1 + request->parts[i].partners) {
        if (request->parts[i].partners)
            TRP_TRY(save_together(database, &request->parts[i], error));
        else
            database->send(database, &request->parts[i].query);
    }
    return TRP_OK;
}

static trp_status finish(struct database *database, struct link *requests, trp_error *error)
{
    LIST_EACH(link, requests)
        TRP_TRY(send_request(database, request_of(link), error));
    /* The commit leaves only once the rows are locked. Even if it is then delayed on a connection
     * that was given up, it cannot land on top of a later save. */
    TRP_TRY(database->settle(database, error));
    return run_alone(database, SQL_COMMIT, error);
}

/* If one query of `request` caused the database's failure, records that and returns true. */
static bool attribute_failure(const struct database *database, struct request *request)
{
    for (uint32_t i = 0; i < request->count; i++) {
        if (&request->parts[i].query == database->failed_query) {
            request->outcome = database->is_lock_conflict ? OUTCOME_LOCKED : OUTCOME_REJECTED;
            request->failed_part = i;
            return true;
        }
    }
    return false;
}

/* Tries the requests from `first` on, one at a time, to find all that fail by themselves at the
 * cost of one pass. Those beyond its bounds count as locked, so they are retried apart from new
 * requests. Commits nothing. `error` is set only if the database as a whole fails. */
static trp_status find_failing_requests(struct database_connection *connection, struct link *first,
                                        struct link *end, trp_error *error)
{
    /* With no request left, this still tells a locked table from a locked row. */
    TRP_TRY(begin(connection, SQL_BEGIN_NOWAIT, error));
    uint32_t tested_count = 0, failing_count = 0;
    for (struct link *link = first; link != end; link = link->next) {
        if (tested_count == MAX_TESTED_REQUESTS || failing_count == MAX_FAILING_REQUESTS) {
            if (request_of(link)->count)
                request_of(link)->outcome = OUTCOME_LOCKED;
            continue;
        }
        tested_count++;
        struct database *database = connection->database;
        if ((send_request(database, request_of(link), error)
                 ?: database->settle(database, error)) == TRP_OK)
            continue;
        failing_count++;
        bool is_attributed = attribute_failure(database, request_of(link));
        roll_back(connection);
        TRP_TRY(is_attributed ? begin(connection, SQL_BEGIN_NOWAIT, error) : TRP_FAILED);
    }
    trp_status status = run_alone(connection->database, SQL_ROLLBACK, error);
    if (status != TRP_OK)
        roll_back(connection);
    return status;
}

/* `may_retry` is set if the failure's cause is gone, and nothing was committed. */
static trp_status try_transaction(struct database_connection *connection, struct link *requests,
                                  bool *may_retry, trp_error *error)
{
    bool is_deferred = request_of(requests->next)->retry_time_ns;
    TRP_TRY(begin(connection, is_deferred ? SQL_BEGIN_NOWAIT : SQL_BEGIN, error));
    if (finish(connection->database, requests, error) == TRP_OK)
        return TRP_OK;
    struct link *failed = requests->next;
    while (failed != requests && !attribute_failure(connection->database, request_of(failed)))
        failed = failed->next;
    *may_retry = roll_back(connection) == RECOVERY_RETRY;
    if (failed == requests)
        return TRP_FAILED;

    trp_error later_error;
    if (find_failing_requests(connection, failed->next, requests, &later_error) != TRP_OK) {
        *error = later_error;
        return TRP_FAILED;
    }
    trp__requests_mark_rolled_back(requests);
    return TRP_OK;
}

trp_status trp__transaction_run(struct database_connection *connection, struct link *requests,
                                trp_error *error)
{
    bool may_retry = false;
    trp_status status = try_transaction(connection, requests, &may_retry, error);
    return status != TRP_OK && may_retry ? try_transaction(connection, requests, &may_retry, error)
                                         : status;
}
