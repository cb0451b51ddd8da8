#include "services/node/data_folder.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "scheduler/base.h"

/* The file holds one line: this, the first value of the counter that is not reserved, " node " and
 * the node's number. Ids carry that number, so the counter is good for no other. */
#define IDS_FILE "ids"
#define IDS_PREFIX "troupe ids 1 "
#define IDS_NODE " node "

bool trp__data_folder_read_file(const struct data_folder *folder, const char *name,
                                char text[DATA_FILE_BYTES])
{
    int file = openat(folder->fd, name, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return false;
    ssize_t size = read(file, text, DATA_FILE_BYTES - 1);
    close(file);
    text[MAX(size, 0)] = '\0';
    return size >= 0;
}

bool trp__data_folder_write_file(const struct data_folder *folder, const char *name,
                                 const char *text)
{
    char new_name[NAME_MAX];
    snprintf(new_name, sizeof new_name, "%s.new", name);
    int file = openat(folder->fd, new_name, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    if (file < 0)
        return false;
    bool written = dprintf(file, "%s", text) > 0 && fsync(file) == 0;
    close(file);
    return written && renameat(folder->fd, new_name, folder->fd, name) == 0 &&
           fsync(folder->fd) == 0;
}

/* Each returns false with errno set. */

static bool read_counter(const struct data_folder *folder, uint64_t *counter, uint32_t *node)
{
    *counter = 0;
    char text[DATA_FILE_BYTES];
    if (!trp__data_folder_read_file(folder, IDS_FILE, text))
        return errno == ENOENT;
    bool known = !strncmp(text, IDS_PREFIX, strlen(IDS_PREFIX));
    char *end = text;
    if (known)
        *counter = strtoull(text + strlen(IDS_PREFIX), &end, 10);
    known = known && strstr(end, IDS_NODE) == end;
    if (known)
        *node = (uint32_t)strtoul(end + strlen(IDS_NODE), &end, 10);
    errno = EBADMSG;
    return known && *end == '\n' && *counter > 0 && *counter % IDS_PER_BLOCK == 0 &&
           *counter <= ID_COUNTER_END - IDS_PER_BLOCK;
}

static bool write_counter(const struct data_folder *folder, uint64_t counter)
{
    char text[DATA_FILE_BYTES];
    snprintf(text, sizeof text, IDS_PREFIX "%" PRIu64 IDS_NODE "%u\n", counter, folder->node);
    return trp__data_folder_write_file(folder, IDS_FILE, text);
}

static bool reserve_ids(void *context, struct id_range *block)
{
    const struct data_folder *folder = context;
    uint64_t counter;
    if (!read_counter(folder, &counter, &(uint32_t){}) ||
        !write_counter(folder, counter + IDS_PER_BLOCK))
        return false;
    *block = (struct id_range){counter, counter + IDS_PER_BLOCK};
    return true;
}

/* A new folder that vanished in a power cut would take the reservation with it. */
static bool sync_parent(int folder)
{
    int parent = openat(folder, "..", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (parent < 0)
        return false;
    bool synced = fsync(parent) == 0;
    close(parent);
    return synced;
}

/* Whether that worked shows when the folder is opened. */
static void make_folders(const char *path)
{
    char *partial = must(strdup(path));
    for (char *slash = partial; *slash && (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(partial, 0700);
        *slash = '/';
    }
    free(partial);
}

/* Reports errno as the reason why `action` has failed for `path`. */
static trp_status fail_with_errno(const char *action, const char *path, trp_error *error)
{
    bool is_transient = errno == ENOSPC || errno == EDQUOT || errno == EFBIG || errno == EIO ||
                        errno == ENFILE || errno == ENOMEM || errno == ENOLCK;
    return trp__fail(error, is_transient ? TRP_UNREACHABLE : TRP_INVALID_ARGUMENT,
                     "cannot %s %s: %s", action, path, strerror(errno));
}

static trp_status check_counter(const char *path, const struct data_folder *folder,
                                trp_error *error)
{
    uint32_t owner = folder->node;
    if (!read_counter(folder, &(uint64_t){}, &owner))
        return errno == EBADMSG ? trp__fail(error, TRP_INVALID_ARGUMENT,
                                            "cannot reserve ids in %s/" IDS_FILE
                                            ": the file is damaged, or from a newer version",
                                            path)
                                : fail_with_errno("read the id counter in", path, error);
    if (owner != folder->node)
        return trp__fail(error, TRP_INVALID_ARGUMENT,
                         "%s belongs to node number %u, and this is number %u; a node keeps its "
                         "folder and its place in `nodes`",
                         path, owner, folder->node);
    return TRP_OK;
}

trp_status trp__data_folder_open(const char *path, struct data_folder *folder, bool checks_ids,
                                 trp_error *error)
{
    make_folders(path);
    bool is_new = mkdir(path, 0700) == 0;
    if ((!is_new && errno != EEXIST) ||
        (folder->fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC)) < 0)
        return fail_with_errno("open the folder", path, error);

    trp_status status = TRP_OK;
    if (flock(folder->fd, LOCK_EX | LOCK_NB) != 0)
        status = errno == EWOULDBLOCK
                     ? trp__fail(error, TRP_ALREADY_EXISTS, "another node is using %s", path)
                     : fail_with_errno("lock", path, error);
    else if (checks_ids && is_new && !sync_parent(folder->fd))
        status = fail_with_errno("sync the parent directory of", path, error);
    else if (checks_ids)
        status = check_counter(path, folder, error);
    if (status != TRP_OK)
        trp__data_folder_close(folder);
    return status;
}

trp_status trp__data_folder_reserve_ids(const char *path, struct data_folder *folder,
                                        struct id_source *ids, trp_error *error)
{
    if (!reserve_ids(folder, &ids->block))
        return fail_with_errno("reserve ids in", path, error);
    ids->reserve = reserve_ids;
    ids->context = folder;
    return TRP_OK;
}

void trp__data_folder_skip_ids(const struct data_folder *folder, uint64_t counter)
{
    uint64_t stored_counter;
    if (read_counter(folder, &stored_counter, &(uint32_t){}) && stored_counter < counter)
        write_counter(folder, counter);
}

void trp__data_folder_close(struct data_folder *folder)
{
    if (folder->fd >= 0)
        close(folder->fd);
    folder->fd = -1;
}
