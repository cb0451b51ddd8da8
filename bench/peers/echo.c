/* The baseline of the TCP workloads: an io_uring server that sends back each buffer it receives. */
#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <signal.h>
#include <unistd.h>

#include "harness/load.h"
#include "harness/machine.h"
#include "harness/ring.h"
#include "peers/baseline.h"

enum {
    REAP_MAX = 256
};
static const uint64_t SEND_TAG = UINT64_MAX; /* The rest are tagged with their socket. */

static int listen_on_loopback(uint16_t *port)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    int listener = bench_require(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0), "socket");
    /* Accepted sockets inherit this. */
    bench_require(setsockopt(listener, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)),
                  "nodelay");
    bench_require(bind(listener, (struct sockaddr *)&address, size), "bind");
    bench_require(listen(listener, SOMAXCONN), "listen");
    bench_require(getsockname(listener, (struct sockaddr *)&address, &size), "getsockname");
    *port = ntohs(address.sin_port);
    return listener;
}

/* Failures need no handling here: the client misses its answers and fails the run. */
static void complete(struct ring *ring, int listener, const struct io_uring_cqe *completion)
{
    int socket = (int)completion->user_data, result = completion->res;
    if (completion->user_data == SEND_TAG || (result <= 0 && result != -ENOBUFS))
        return;
    if (socket == listener) {
        bench_ring_receive(ring, result, result);
        return;
    }
    if (result > 0)
        bench_ring_send(ring, socket, bench_ring_bytes(ring, bench_ring_buffer_of(completion)),
                        result, SEND_TAG);
    if (!(completion->flags & IORING_CQE_F_MORE))
        bench_ring_receive(ring, socket, socket);
}

/* It spins, as the client does: a server that slept would make the client pay to wake it. */
[[noreturn]] static void serve(int listener)
{
    struct ring ring;
    if (!bench_ring_open(&ring))
        _exit(BENCH_EXIT_FAILED);
    io_uring_prep_multishot_accept(bench_ring_entry(&ring, listener), listener, nullptr, nullptr,
                                   0);
    for (;;) {
        struct io_uring_cqe *completions[REAP_MAX];
        unsigned count = io_uring_peek_batch_cqe(&ring.uring, completions, REAP_MAX);
        for (unsigned i = 0; i < count; i++)
            complete(&ring, listener, completions[i]);
        if (io_uring_sq_ready(&ring.uring) > 0)
            io_uring_submit(&ring.uring);
        for (unsigned i = 0; i < count; i++)
            if (completions[i]->flags & IORING_CQE_F_BUFFER)
                bench_ring_recycle(&ring, bench_ring_buffer_of(completions[i]));
        io_uring_cq_advance(&ring.uring, count);
    }
}

bool baseline_echo(struct run *run)
{
    uint16_t port;
    int listener = listen_on_loopback(&port);
    bench_pin(LOAD_SERVER_CORE);
    pid_t server = bench_fork();
    if (server == 0)
        serve(listener);
    close(listener);

    bool passed = bench_load(run, port, LOAD_MIRROR);
    kill(server, SIGKILL);
    bench_await(server);
    return passed;
}
