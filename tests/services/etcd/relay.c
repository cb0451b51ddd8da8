#include "relay.h"

#include <arpa/inet.h>
#include <poll.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "scheduler/thread.h"
#include "server.h"

enum {
    ENDS = 256
};

/* The listener is first. Then each client is at an even place, with its etcd after it. */
static struct pollfd ends[ENDS];
static bool silenced[ENDS];
static struct sockaddr_in server;
static _Atomic enum relay_mode wanted, applied;
static atomic_bool running;
static pthread_t thread;

static void hang_up(int end)
{
    close(ends[end].fd);
    close(ends[end ^ 1].fd);
    ends[end] = ends[end ^ 1] = (struct pollfd){.fd = -1};
    silenced[end] = silenced[end ^ 1] = false;
}

static void admit(void)
{
    int end = 2;
    while (end < ENDS - 2 && ends[end].fd >= 0)
        end += 2;
    ends[end] = (struct pollfd){accept4(ends[0].fd, nullptr, nullptr, SOCK_CLOEXEC), POLLIN};
    ends[end + 1] = (struct pollfd){socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0), POLLIN};
    if (connect(ends[end + 1].fd, (struct sockaddr *)&server, sizeof server) != 0)
        hang_up(end);
}

static void serve(int end, enum relay_mode mode)
{
    char bytes[16384];
    ssize_t size = ends[end].revents ? read(ends[end].fd, bytes, sizeof bytes) : 0;
    silenced[end] |= mode == RELAY_SILENT;
    if (mode == RELAY_CUT || (ends[end].revents && (size <= 0 || (mode == RELAY_DEAF && end % 2))))
        hang_up(end);
    else if (size && !silenced[end])
        send(ends[end ^ 1].fd, bytes, size, MSG_NOSIGNAL);
}

static void *run(void *unused)
{
    while (running) {
        poll(ends, ENDS, 10);
        enum relay_mode mode = wanted;
        if (ends[0].revents)
            admit();
        for (int end = 2; end < ENDS; end++)
            if (ends[end].fd >= 0)
                serve(end, mode);
        applied = mode;
    }
    return unused;
}

const char *relay_start(void)
{
    struct sockaddr_in own = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof own;
    server = own;
    server.sin_port = htons(strtoul(strrchr(server_url(), ':') + 1, nullptr, 10));
    for (int end = 1; end < ENDS; end++)
        ends[end].fd = -1;
    ends[0] = (struct pollfd){socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0), POLLIN};
    cr_assert(bind(ends[0].fd, (struct sockaddr *)&own, size) == 0 && listen(ends[0].fd, 64) == 0 &&
              getsockname(ends[0].fd, (struct sockaddr *)&own, &size) == 0);
    running = true;
    thread = trp__thread_start("relay", ANY_CPU, run, nullptr);

    static char url[32];
    snprintf(url, sizeof url, "http://127.0.0.1:%u", ntohs(own.sin_port));
    return url;
}

void relay_set(enum relay_mode mode)
{
    wanted = mode;
    EVENTUALLY(applied == mode);
}

void relay_stop(void)
{
    relay_set(RELAY_CUT);
    running = false;
    pthread_join(thread, nullptr);
    close(ends[0].fd);
}
