/* The client's side of the control socket. */
#include <errno.h>
#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "scheduler/base.h"
#include "services/admin/control.h"

static trp_status fail_with_errno(const char *path, trp_error *error)
{
    if (errno == ENOENT || errno == ECONNREFUSED)
        return trp__fail(error, TRP_NOT_FOUND, "no node is running in %s", path);
    if (errno == EAGAIN)
        return trp__fail(error, TRP_TIMED_OUT,
                         "the node in %s has not answered in time, but may still act", path);
    return trp__fail(error, TRP_UNREACHABLE, "cannot reach the node in %s: %s", path,
                     strerror(errno));
}

/* Returns false with errno set. */
static bool connect_in(const char *path, int fd, uint32_t timeout_ms)
{
    struct timeval timeout = {timeout_ms / 1000, timeout_ms % 1000 * 1000};
    int folder = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0)
        return false;
    struct sockaddr_un address = control_address(folder);
    bool connected = setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof timeout) == 0 &&
                     setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout) == 0 &&
                     connect(fd, (struct sockaddr *)&address, sizeof address) == 0;
    close(folder);
    return connected;
}

static trp_status read_answer(const char *path, FILE *stream, char **answer, trp_error *error)
{
    char *line = nullptr;
    ssize_t length = getline(&line, &(size_t){}, stream);
    if (length > 0 && line[length - 1] == '\n') {
        line[length - 1] = '\0';
        *answer = line;
        return TRP_OK;
    }
    free(line);
    return ferror(stream)
               ? fail_with_errno(path, error)
               : trp__fail(error, TRP_UNREACHABLE, "the node in %s ended without answering", path);
}

trp_status trp_node_ask(const char *data_folder, const char *request, uint32_t timeout_ms,
                        char **answer, trp_error *error)
{
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return fail_with_errno(data_folder, error);
    FILE *stream = must(fdopen(fd, "r"));
    bool sent = connect_in(data_folder, fd, timeout_ms) &&
                send(fd, request, strlen(request), MSG_NOSIGNAL) >= 0 && shutdown(fd, SHUT_WR) == 0;
    trp_status status = sent ? read_answer(data_folder, stream, answer, error)
                             : fail_with_errno(data_folder, error);
    fclose(stream);
    return status;
}
