#include "services/store/sqlite_files.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

trp_status trp__sqlite_files_ensure_main(const struct database_options *options, trp_error *error)
{
    /* An existing file is not opened, since closing it would drop this process's locks on it. */
    if (options->in_memory || access(options->location, F_OK) == 0)
        return TRP_OK;
    if (errno == ENOENT && !options->may_create)
        return trp__fail(error, TRP_INVALID_ARGUMENT,
                         "the file does not exist; " MISSING_STORE_ADVICE);
    int descriptor = open(options->location, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    if (descriptor < 0)
        return trp__fail(error, errno == EACCES ? TRP_INVALID_ARGUMENT : TRP_FAILED,
                         "the file cannot be created: %s", strerror(errno));
    close(descriptor);
    return TRP_OK;
}

void trp__sqlite_files_adopt(struct sqlite_files *self, const char *main_path)
{
    static const char *const suffixes[SQLITE_FILE_COUNT] = {"", "-wal", "-shm"};
    for (enum sqlite_file_kind kind = 0; kind < SQLITE_FILE_COUNT; kind++) {
        char *path;
        struct stat status;
        path = must(asprintf(&path, "%s%s", main_path, suffixes[kind]) < 0 ? nullptr : path);
        if (stat(path, &status) != 0) {
            free(path);
            continue;
        }
        self->files[kind] = (struct sqlite_file){path, status.st_dev, status.st_ino};
        if (status.st_mode & (S_IRWXG | S_IRWXO))
            chmod(path, status.st_mode & S_IRWXU); /* It fails on another user's file. */
    }
}

enum sqlite_file_kind trp__sqlite_files_find_moved(const struct sqlite_files *self)
{
    for (enum sqlite_file_kind kind = 0; kind < SQLITE_FILE_COUNT; kind++) {
        const struct sqlite_file *file = &self->files[kind];
        struct stat status;
        if (file->path && (stat(file->path, &status) != 0 || status.st_dev != file->device ||
                           status.st_ino != file->inode))
            return kind;
    }
    return SQLITE_FILE_COUNT;
}

void trp__sqlite_files_free(struct sqlite_files *self)
{
    for (enum sqlite_file_kind kind = 0; kind < SQLITE_FILE_COUNT; kind++)
        free(self->files[kind].path);
}
