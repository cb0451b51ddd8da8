#include "routes.h"

#include <dirent.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "support/node.h"

enum {
    POLL_MS = 20,
    MAX_PARTIES = 8,
};

/* A listener, or one connection through it. Each has a thread. */
struct route {
    int from, to;
    uint16_t port;
    int fd;
};

static atomic_int isolated = NOBODY;
static _Atomic pid_t processes[MAX_PARTIES];
static atomic_bool closing;
static atomic_uint threads;

static struct sockaddr_in on_loopback(uint16_t port)
{
    return (struct sockaddr_in){AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}, {}};
}

static int open_socket(void)
{
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    CHECK(setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)) == 0);
    return fd;
}

static int bind_any(uint16_t *port)
{
    struct sockaddr_in address = on_loopback(0);
    int fd = open_socket();
    CHECK(setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) == 0);
    CHECK(bind(fd, (struct sockaddr *)&address, sizeof address) == 0);
    CHECK(getsockname(fd, (struct sockaddr *)&address, &(socklen_t){sizeof address}) == 0);
    *port = ntohs(address.sin_port);
    return fd;
}

uint16_t port_reserve(void)
{
    uint16_t port;
    bind_any(&port);
    return port;
}

static void begin(void *(*run)(void *route), struct route route)
{
    struct route *copy = malloc(sizeof *copy);
    *copy = route;
    pthread_t thread;
    threads++;
    CHECK(pthread_create(&thread, nullptr, run, copy) == 0);
    pthread_detach(thread);
}

static void *end(struct route *route)
{
    close(route->fd);
    free(route);
    threads--;
    return nullptr;
}

/* The inode of the socket at the other end, or 0 if that is closed. */
static unsigned long far_socket(int fd)
{
    struct sockaddr_in near = {}, far = {};
    if (getsockname(fd, (struct sockaddr *)&near, &(socklen_t){sizeof near}) != 0 ||
        getpeername(fd, (struct sockaddr *)&far, &(socklen_t){sizeof far}) != 0)
        return 0;
    char ends[32], inode[24] = "0";
    snprintf(ends, sizeof ends, "%08X:%04X %08X:%04X", far.sin_addr.s_addr, ntohs(far.sin_port),
             near.sin_addr.s_addr, ntohs(near.sin_port));
    FILE *table = fopen("/proc/net/tcp", "re");
    CHECK(table);
    for (char line[256]; *inode == '0' && fgets(line, sizeof line, table);)
        if (strstr(line, ends))
            CHECK(sscanf(line, "%*s %*s %*s %*s %*s %*s %*s %*s %*s %23s", inode) == 1);
    fclose(table);
    return strtoul(inode, nullptr, 10);
}

static bool has_socket(pid_t process, unsigned long inode)
{
    char path[32], wanted[32];
    snprintf(path, sizeof path, "/proc/%d/fd", process);
    snprintf(wanted, sizeof wanted, "socket:[%lu]", inode);
    DIR *folder = opendir(path);
    if (!folder)
        return false;
    bool found = false;
    for (const struct dirent *entry; !found && (entry = readdir(folder));) {
        char target[sizeof wanted] = "";
        found = readlinkat(dirfd(folder), entry->d_name, target, sizeof target - 1) > 0 &&
                strcmp(target, wanted) == 0;
    }
    closedir(folder);
    return found;
}

/* All parties have the same address, so only the kernel can tell them apart. */
static int caller_on(int fd)
{
    unsigned long inode = far_socket(fd);
    for (int party = 0; party < MAX_PARTIES; party++)
        if (has_socket(processes[party], inode))
            return party;
    return NOBODY;
}

static bool await_passage(const struct route *route)
{
    while (!closing && (isolated == route->from || isolated == route->to))
        usleep(POLL_MS * 1000);
    return !closing;
}

static bool pass(int from, int to)
{
    char bytes[1 << 16];
    ssize_t size = read(from, bytes, sizeof bytes);
    return size > 0 && send(to, bytes, size, MSG_NOSIGNAL) == size;
}

static void *relay(void *argument)
{
    struct route *route = argument;
    if (route->from == ANYBODY && (route->from = caller_on(route->fd)) == NOBODY)
        return end(route);
    struct sockaddr_in address = on_loopback(route->port);
    struct pollfd ends[] = {{route->fd, POLLIN, 0}, {open_socket(), POLLIN, 0}};
    bool is_open = await_passage(route) &&
                   connect(ends[1].fd, (struct sockaddr *)&address, sizeof address) == 0;
    while (is_open) {
        int ready = poll(ends, 2, POLL_MS);
        is_open = await_passage(route);
        for (int i = 0; i < 2 && ready > 0 && is_open; i++)
            is_open = !ends[i].revents || pass(ends[i].fd, ends[!i].fd);
    }
    close(ends[1].fd);
    return end(route);
}

static void *admit(void *argument)
{
    struct route *route = argument, connection = *route;
    while (!closing)
        if (poll(&(struct pollfd){route->fd, POLLIN, 0}, 1, POLL_MS) > 0 &&
            (connection.fd = accept4(route->fd, nullptr, nullptr, SOCK_CLOEXEC)) >= 0)
            begin(relay, connection);
    return end(route);
}

uint16_t route_open(int from, int to, uint16_t port)
{
    uint16_t entrance;
    int fd = bind_any(&entrance);
    CHECK(listen(fd, SOMAXCONN) == 0);
    begin(admit, (struct route){from, to, port, fd});
    return entrance;
}

void routes_introduce(int party, pid_t process)
{
    CHECK(party < MAX_PARTIES);
    processes[party] = process;
}

void routes_isolate(int party)
{
    isolated = party;
}

void routes_close(void)
{
    closing = true;
    AWAIT(threads == 0);
}
