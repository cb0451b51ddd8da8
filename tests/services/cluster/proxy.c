#include "services/cluster/proxy.h"

#include <poll.h>
#include <pthread.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "services/cluster/rig.h"

enum {
    POLL_MS = 5,
    /* From the link protocol. */
    OPCODE_OFFSET = 4,
    LANE_OPCODE = 0x7407,
};

struct proxies proxies;

static atomic_bool closing;
static atomic_uint threads;

struct relay {
    struct pollfd ends[2];
    int node;
    bool has_read, is_lane;
    bool is_deaf; /* For good, since a stream cannot go on after a gap. */
};

static void run_detached(void *(*run)(void *argument), void *argument)
{
    pthread_t thread;
    threads++;
    CHECK(pthread_create(&thread, nullptr, run, argument) == 0);
    pthread_detach(thread);
}

static void inspect(struct relay *relay, uint8_t *bytes, size_t size)
{
    /* The fields `protocol`, `pointer_bytes` and `name`. */
    static const uint8_t hello_of_b[] = {0x10, sizeof(void *), 0x22, 1, 'b'};
    if (!relay->has_read && size > OPCODE_OFFSET + 1)
        relay->is_lane = (bytes[OPCODE_OFFSET] | bytes[OPCODE_OFFSET + 1] << 8) == LANE_OPCODE;
    relay->has_read = true;
    uint8_t *hello = memmem(bytes, size, hello_of_b, sizeof hello_of_b);
    if (hello && hello > bytes && proxies.ages_hellos)
        hello[-1] = 99;
    if (memmem(bytes, size, "hello", strlen("hello")))
        proxies.saw_hello = true;
}

/* Returns whether the connection goes on. */
static bool pass(struct relay *relay, int from)
{
    uint8_t bytes[1 << 16];
    ssize_t size = read(relay->ends[from].fd, bytes, sizeof bytes);
    if (size > 0)
        inspect(relay, bytes, size);
    relay->is_deaf |= proxies.swallows || (proxies.swallows_lanes && relay->is_lane);
    if (relay->is_deaf) {
        relay->ends[from].fd = size > 0 ? relay->ends[from].fd : ~relay->ends[from].fd;
        return relay->ends[0].fd >= 0 || relay->ends[1].fd >= 0;
    }
    if (size <= 0 || (relay->is_lane && atomic_exchange(&proxies.cuts_a_lane, false)))
        return false;
    return send(relay->ends[!from].fd, bytes, size, MSG_NOSIGNAL) == size;
}

static void *run_relay(void *argument)
{
    struct relay *relay = argument;
    int client = relay->ends[0].fd;
    while (proxies.holds && !closing)
        await_pause();
    int server = relay->ends[1].fd = rig_connect(rig.ports[relay->node]);
    for (bool is_open = server >= 0; is_open && !closing;) {
        if (proxies.holds)
            await_pause();
        else if (poll(relay->ends, 2, POLL_MS) > 0)
            for (int end = 0; end < 2 && is_open; end++)
                is_open = !relay->ends[end].revents || pass(relay, end);
    }
    close(client);
    if (server >= 0)
        close(server);
    free(relay);
    threads--;
    return nullptr;
}

static void *run_listeners(void *argument)
{
    struct pollfd *listeners = argument;
    while (!closing) {
        poll(listeners, 2, POLL_MS);
        for (int node = A; node <= B; node++) {
            if (!listeners[node].revents)
                continue;
            struct relay *relay = malloc(sizeof *relay);
            *relay = (struct relay){
                .ends = {{accept4(listeners[node].fd, nullptr, nullptr, SOCK_CLOEXEC), POLLIN, 0},
                         {-1, POLLIN, 0}},
                .node = node};
            proxies.connections++;
            run_detached(run_relay, relay);
        }
    }
    close(listeners[A].fd);
    close(listeners[B].fd);
    threads--;
    return nullptr;
}

void proxies_open(void)
{
    static struct pollfd listeners[2];
    for (int node = A; node <= B; node++) {
        listeners[node] = (struct pollfd){rig_bind(&rig.routes[node]), POLLIN, 0};
        CHECK(listen(listeners[node].fd, SOMAXCONN) == 0);
    }
    run_detached(run_listeners, listeners);
}

void proxies_close(void)
{
    closing = true;
    AWAIT(threads == 0);
}
