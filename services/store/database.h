/* What a back end does: it runs the store's few statements. All blocking, on one thread. */
#pragma once

#include "proto/wire.h"
#include "runtime/pack.h"

/* In the data directory. */
#define SQLITE_FILE "store.sqlite"

/* Of the tables. migration.c upgrades every older one. */
#define STORE_FORMAT 2

/* Their numbers pass between nodes, so a new one goes last. */
enum statement {
    SQL_BEGIN,
    SQL_COMMIT,
    SQL_CREATE,
    SQL_FIND, /* Gives the id. */
    SQL_PEEK, /* Gives the data, whatever the type. */
    SQL_READ, /* Gives the data. */
    SQL_OWN,  /* Raises the epoch, and gives that and the data. */
    SQL_DELETE,

    /* These touch the row only if it has the query's epoch. */
    SQL_SAVE,
    SQL_HOLD,   /* Locks it. */
    SQL_DISOWN, /* Raises the epoch. */

    /* `id` is a node number and `epoch` a floor, both below 2^63. Sets that node's counter to
     * max(counter + 1, floor), or to the floor if it has none, and gives the new value. */
    SQL_RESERVE_IDS,

    /* As SQL_BEGIN, but it waits for a lock on the whole table, and the transaction for no row's.
     */
    SQL_BEGIN_NOWAIT,
    SQL_ROLLBACK,

    STATEMENT_COUNT,
};

static inline bool statement_gives_data(enum statement statement)
{
    return statement == SQL_PEEK || statement == SQL_READ || statement == SQL_OWN;
}

/* Whether the statement opens a transaction. Any thread. */
static inline bool statement_is_begin(enum statement statement)
{
    return statement == SQL_BEGIN || statement == SQL_BEGIN_NOWAIT;
}

/* Whether the statement changes the row that it matches. Any thread. */
static inline bool statement_is_write(enum statement statement)
{
    return statement == SQL_CREATE || (statement >= SQL_OWN && statement <= SQL_RESERVE_IDS);
}

/* In the SQL they are $1 to $5. */
enum parameter {
    PARAMETER_ID,
    PARAMETER_EPOCH,
    PARAMETER_TYPE,
    PARAMETER_KEY,
    PARAMETER_DATA,
    PARAMETER_COUNT,
};

struct query {
    enum statement statement;
    trp_id id;
    uint64_t epoch;
    const char *type;
    char *key; /* May be null. */
    struct packed data;

    /* Results. A row's second column, if it has one, replaces `data`. */
    bool matched;    /* A row was found or changed. */
    uint64_t number; /* Its first column. */

    /* The back end's. */
    uint32_t result_count;
    struct query *next;
};

static inline bool query_saved(const struct query *query)
{
    return query->matched && query->statement != SQL_DISOWN;
}

struct database_options {
    const char *location; /* A path or a URL. It may hold a password. */
    uint32_t timeout_ms;  /* For a lock or an answer. */
    bool may_create;
    bool in_memory; /* SQLite only. Those of one location in a process share it. */
};

/* What to do with a database after a failure. */
enum recovery {
    RECOVERY_CLOSE,
    RECOVERY_KEEP_OPEN,
    RECOVERY_RETRY, /* Keep it open. Nothing was committed, and the cause may have been removed. */
};

struct database {
    /* The query's results are there after the next `settle` that succeeds. */
    void (*send)(struct database *database, struct query *query);
    /* Waits for all that were sent. After a failure, only `recover` or `close` may follow. */
    trp_status (*settle)(struct database *database, trp_error *error);
    /* Rolls the transaction back, unless it returns RECOVERY_CLOSE. */
    enum recovery (*recover)(struct database *database);
    /* Rolls back what is not committed. */
    void (*close)(struct database *database);

    /* After `settle` has failed: the query whose row or data is the cause, or null if the database
     * as a whole is; and whether another transaction's lock is. */
    const struct query *failed_query;
    bool is_lock_conflict;

    int64_t migrated_format; /* The format from which opening it has migrated it, or 0. */
};

/* Both return TRP_FAILED for a fault that may pass, and TRP_INVALID_ARGUMENT for one that needs an
 * operator: a store that is missing, corrupt, foreign or too new, or a missing privilege. */
typedef trp_status database_open(const struct database_options *options, struct database **opened,
                                 trp_error *error);
database_open trp__sqlite_open, trp__postgres_open;

/* For the back ends. */

#define TEXT_OF(number) TEXT_OF_EXPANDED(number)
#define TEXT_OF_EXPANDED(number) #number

/* "TRPE", in the header of an SQLite file. */
#define SQLITE_APPLICATION_ID 0x54525045

/* Ends the error for a store that is absent while `may_create` is false. */
#define MISSING_STORE_ADVICE "this node has used a store before, so it does not create an empty one"

extern const char *const trp__statements[STATEMENT_COUNT];

/* The value of a parameter after the two numbers. `at` is null for SQL's null. */
struct span trp__query_bytes(const struct query *query, enum parameter parameter);
void trp__query_set_data(struct query *query, const void *data, size_t size);
