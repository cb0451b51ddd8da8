/* The folder in which a node keeps what outlives it. One node owns it at a time. */
#pragma once

#include "runtime/ids.h"

struct data_folder {
    int fd;        /* Holds the lock. */
    uint32_t node; /* The number of the node that opens it. */
};

/* Creates the folder if need be, and locks it. With `checks_ids`, its id counter must be valid and
 * belong to `folder->node`.
 *
 * Returns: TRP_ALREADY_EXISTS if another node has it now; TRP_UNREACHABLE for a transient error,
 *          such as a full disk; or TRP_INVALID_ARGUMENT. */
TRP_CHECKED trp_status trp__data_folder_open(const char *path, struct data_folder *folder,
                                             bool checks_ids, trp_error *error);
void trp__data_folder_close(struct data_folder *folder);

/* For the thread that starts the node. Reserves a first block, and makes the open `folder`, whose
 * path is `path`, the source of `ids`. Returns TRP_UNREACHABLE or TRP_INVALID_ARGUMENT as above. */
TRP_CHECKED trp_status trp__data_folder_reserve_ids(const char *path, struct data_folder *folder,
                                                    struct id_source *ids, trp_error *error);

/* For the one thread that reserves ids. Raises the id counter to `counter`, a multiple of
 * IDS_PER_BLOCK, if it is lower and can be written. */
void trp__data_folder_skip_ids(const struct data_folder *folder, uint64_t counter);

enum {
    DATA_FILE_BYTES = 64
};

/* Any thread. Reads the start of a small file into `text`. Returns false with errno set. */
TRP_CHECKED bool trp__data_folder_read_file(const struct data_folder *folder, const char *name,
                                            char text[DATA_FILE_BYTES]);

/* For one thread at a time for each `name`. Replaces the file atomically and durably, with mode
 * 0600. Returns false with errno set. */
TRP_CHECKED bool trp__data_folder_write_file(const struct data_folder *folder, const char *name,
                                             const char *text);
