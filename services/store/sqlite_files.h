/* The files of an open SQLite store. SQLite goes on writing to a file that has been deleted or
 * renamed, so the back end checks that each path still leads to the file that it opened. For the
 * thread that uses the database. */
#pragma once

#include <sys/types.h>

#include "services/store/database.h"

enum sqlite_file_kind {
    SQLITE_FILE_MAIN,
    SQLITE_FILE_WAL,
    SQLITE_FILE_SHM,
    SQLITE_FILE_COUNT,
};

/* Zero is a store with no files, as in memory. */
struct sqlite_files {
    struct sqlite_file {
        char *path; /* Null if the file did not exist. */
        dev_t device;
        ino_t inode;
    } files[SQLITE_FILE_COUNT];
};

/* Before the database is opened. Creates an empty file with mode 0600, which SQLite copies to the
 * other two, if there is none and `may_create` is set.
 *
 * Returns: as database_open does. */
TRP_CHECKED trp_status trp__sqlite_files_ensure_main(const struct database_options *options,
                                                     trp_error *error);

/* Once all three are open. Records their identities, and removes the permissions of group and
 * others from those that this process owns. `main_path` is copied. */
void trp__sqlite_files_adopt(struct sqlite_files *self, const char *main_path);

/* Returns the first file whose path no longer leads to it, or SQLITE_FILE_COUNT. */
enum sqlite_file_kind trp__sqlite_files_find_moved(const struct sqlite_files *self);

/* Frees the paths. */
void trp__sqlite_files_free(struct sqlite_files *self);
