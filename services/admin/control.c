#include "services/admin/control.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdarg.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "scheduler/thread.h"
#include "services/node/node.h"

enum {
    CLIENTS_MAX = 32,         /* That have yet to finish a request. One more evicts the oldest. */
    STOP_WAITERS_MAX = 32,    /* One more is told not to wait. */
    REQUEST_BYTES_MAX = 8192, /* Twice the longest path. A longer request is refused. */
    ACCEPT_PAUSE_US = 100000, /* When the process is out of descriptors. */
    SEND_SECONDS = 1,         /* For which a client may leave a long answer unread. */
};

struct client {
    int fd; /* -1 for a free place. */
    uint64_t serial;
    size_t size;
    char request[REQUEST_BYTES_MAX];
};

struct control_socket {
    trp_node *node;
    pthread_t thread;
    int listener, closing;
    uint64_t accepted;
    int stop_waiters[STOP_WAITERS_MAX];
    size_t stop_waiter_count;
    struct client clients[CLIENTS_MAX];
};

/* Answering */

static void send_and_close(int client, json_t *answer)
{
    char *text = must(json_dumps(answer, JSON_COMPACT));
    size_t size = strlen(text);
    text[size++] = '\n';
    fcntl(client, F_SETFL, 0);
    setsockopt(client, SOL_SOCKET, SO_SNDTIMEO, &(struct timeval){.tv_sec = SEND_SECONDS},
               sizeof(struct timeval));
    send(client, text, size, MSG_NOSIGNAL);
    close(client);
    free(text);
    json_decref(answer);
}

void trp__control_answer(int client, json_t *fields)
{
    json_t *answer = json_pack("{sb}", "ok", true);
    json_object_update_new(answer, fields);
    send_and_close(client, answer);
}

void trp__control_refuse(int client, trp_status status, const char *format, ...)
{
    trp_error error;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error.text, sizeof error.text, format, arguments);
    va_end(arguments);
    send_and_close(client, json_pack("{sb si so}", "ok", false, "status", (int)status, "error",
                                     trp__json_text(error.text)));
}

bool trp__control_answer_when_stopped(struct control_socket *control, int client)
{
    if (control->stop_waiter_count == STOP_WAITERS_MAX)
        return false;
    control->stop_waiters[control->stop_waiter_count++] = client;
    return true;
}

/* Serving */

static int take_descriptor(struct client *client)
{
    int fd = client->fd;
    client->fd = -1;
    client->serial = client->size = 0;
    return fd;
}

static void accept_client(struct control_socket *control)
{
    int fd = accept4(control->listener, nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (fd < 0) {
        if (errno != EAGAIN)
            usleep(ACCEPT_PAUSE_US);
        return;
    }
    struct client *oldest = control->clients;
    for (size_t i = 1; i < CLIENTS_MAX; i++)
        if (control->clients[i].serial < oldest->serial)
            oldest = &control->clients[i];
    if (oldest->fd >= 0)
        trp__control_refuse(take_descriptor(oldest), TRP_OVERLOADED, "too many silent clients");
    oldest->fd = fd;
    oldest->serial = ++control->accepted;
}

static void read_request(struct control_socket *control, struct client *client)
{
    ssize_t got =
        read(client->fd, client->request + client->size, REQUEST_BYTES_MAX - client->size);
    if (got < 0 && errno == EAGAIN)
        return;
    client->size += (size_t)MAX(got, 0);
    const char *end = memchr(client->request, '\n', client->size);
    if (!end && got > 0 && client->size < REQUEST_BYTES_MAX)
        return;

    json_error_t error;
    size_t size = end ? (size_t)(end - client->request) : client->size;
    json_t *request = json_loadb(client->request, size, JSON_REJECT_DUPLICATES, &error);
    int fd = take_descriptor(client);
    if (request)
        trp__control_execute(control->node, fd, request);
    else if (size == REQUEST_BYTES_MAX)
        trp__control_refuse(fd, TRP_TOO_LARGE, "the request is too long");
    else
        trp__control_refuse(fd, TRP_BAD_MESSAGE, "the request is not JSON: %s", error.text);
    json_decref(request);
}

static void *serve(void *argument)
{
    enum {
        LISTENER = CLIENTS_MAX,
        CLOSING
    };
    struct control_socket *control = argument;
    struct pollfd watched[] = {
        [LISTENER] = {.fd = control->listener, .events = POLLIN},
        [CLOSING] = {.fd = control->closing, .events = POLLIN},
    };
    while (!watched[CLOSING].revents) {
        for (size_t i = 0; i < CLIENTS_MAX; i++)
            watched[i] = (struct pollfd){.fd = control->clients[i].fd, .events = POLLIN};
        if (poll(watched, count_of(watched), -1) < 0)
            continue;
        for (size_t i = 0; i < CLIENTS_MAX; i++)
            if (watched[i].revents)
                read_request(control, &control->clients[i]);
        if (watched[LISTENER].revents)
            accept_client(control);
    }
    return nullptr;
}

/* Opening and closing */

/* Returns false with errno set. The folder's lock shows that a socket found there is stale, and
 * bind gives the file the mode that the socket has by then. */
static bool listen_in(int folder, int listener)
{
    struct sockaddr_un address = control_address(folder);
    unlinkat(folder, CONTROL_SOCKET_NAME, 0);
    return fchmod(listener, S_IRUSR | S_IWUSR) == 0 &&
           bind(listener, (struct sockaddr *)&address, sizeof address) == 0 &&
           listen(listener, SOMAXCONN) == 0;
}

trp_status trp__control_open(trp_node *node, trp_error *error)
{
    int listener = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    int closing =
        listener >= 0 && listen_in(node->data.fd, listener) ? eventfd(0, EFD_CLOEXEC) : -1;
    if (closing < 0) {
        trp__fail(error, TRP_FAILED, "cannot listen on %s/" CONTROL_SOCKET_NAME ": %s",
                  node->plan.config.data.value, strerror(errno));
        if (listener >= 0)
            close(listener);
        return TRP_FAILED;
    }
    struct control_socket *control = node->control = must(calloc(1, sizeof *control));
    control->node = node;
    control->listener = listener;
    control->closing = closing;
    for (size_t i = 0; i < CLIENTS_MAX; i++)
        control->clients[i].fd = -1;
    control->thread = trp__thread_start("troupe-control", ANY_CPU, serve, control);
    return TRP_OK;
}

void trp__control_close(struct control_socket *control)
{
    unlinkat(control->node->data.fd, CONTROL_SOCKET_NAME, 0);
    eventfd_write(control->closing, 1);
    pthread_join(control->thread, nullptr);
    close(control->listener);
    close(control->closing);
    for (size_t i = 0; i < CLIENTS_MAX; i++)
        if (control->clients[i].fd >= 0)
            trp__control_refuse(control->clients[i].fd, TRP_SHUTTING_DOWN, "the node is stopping");
}

void trp__control_free(struct control_socket *control, bool all_saved)
{
    for (size_t i = 0; i < control->stop_waiter_count; i++) {
        if (all_saved)
            trp__control_answer(control->stop_waiters[i], json_object());
        else
            trp__control_refuse(control->stop_waiters[i], TRP_FAILED,
                                "the node has stopped, but could not save everything; see its log");
    }
    free(control);
}
