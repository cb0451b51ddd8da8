/* The database behind a test's node, as another program sees it. It is the file data/store.sqlite
 * or, under with_postgres.sh, a schema of the test's own. For one thread at a time. */
#pragma once

#include <stddef.h>
#include <stdint.h>

bool on_postgres(void);

/* The override that has a node use it. The first call makes it. */
const char *database_setting(void);

/* Its URL or its path, until the next call. */
const char *database_get_location(void);
/* On PostgreSQL: the name of the test's own role and schema. */
const char *database_get_role(void);

/* Makes it the store in tests/store/fixtures that has this format. */
void database_install_fixture(int format);
/* The format that it records. */
int database_get_format(void);

/* On PostgreSQL: the end of a query for the sessions of the test's nodes. */
#define NODE_SESSIONS \
    "FROM pg_stat_activity WHERE usename = current_user AND application_name = 'troupe'"

/* Runs statements, and gives the first value of the last one's result, or 0. */
int64_t sql(const char *format, ...) __attribute__((format(printf, 1, 2)));
void database_disconnect(void);

/* Between these two, the node's transactions wait. */
void database_lock(void);
void database_unlock(void);

/* On PostgreSQL: has a row locked by another node that falls silent in the middle of a pipeline,
 * until database_disconnect. */
void database_lock_as_silent_node(uint64_t id);

/* Between these two, the node's transactions fail at once: PostgreSQL drops and refuses its
 * connections, and SQLite's disk is full. */
void database_break(void);
void database_mend(void);

/* On SQLite, until database_mend: the disk is full for a file that would grow beyond `bytes`. */
void database_limit_file_size(size_t bytes);

/* Until database_accept_saves, a trigger raises an error for each save of the entity. */
void database_reject_saves(uint64_t id);
/* Drops that trigger. */
void database_accept_saves(void);

/* How often an entity's data has been written since count_writes. */
void count_writes(void);
int64_t writes_of(uint64_t id);

/* The bytes of a file and a terminating zero, which the caller frees. */
char *read_file(const char *path, size_t *size);
/* Runs commands with `sh -e`, and returns the wait status. */
int run_shell(const char *commands);
