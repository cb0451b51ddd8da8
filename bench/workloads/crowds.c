/* siege and sockets: what a crowd of clients costs the node, whose actors are those of tcp.c. The
 * crowd is another process, so that the memory measured is the node's. */
#include <math.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include "harness/frames.h"
#include "harness/mob.h"
#include "workloads/stage.h"
#include <troupe/client.h>

enum {
    POPULATION_PER_BESIEGER = 10000, /* So 100 of each kind. */
    POPULATION_PER_SOCKET = 50,      /* So 20,000. */
    WAVE = 1000,
    SPARE_DESCRIPTORS = 300, /* A few more than the gate keeps back. */
};
static const double CALL_PAUSE_S = 0.001;

/* The crowd says through `control` that it is there, and leaves when that is closed. */
typedef bool crowd_function(const struct run *run, uint16_t port, int control);
typedef bool measure_function(struct run *run, uint16_t port, int control);

static bool await_byte(int control)
{
    return read(control, &(char){}, 1) == 1;
}

static bool run_with_crowd(struct run *run, const char *gate, crowd_function *crowd,
                           measure_function *measure)
{
    int control[2];
    uint16_t port;
    trp_client_raise_descriptor_limit();
    bench_require(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, control), "socketpair");
    pid_t child = bench_fork();
    close(control[child == 0 ? 0 : 1]);
    if (child == 0) {
        bool told = read(control[1], &port, sizeof port) == sizeof port;
        _exit(told && crowd(run, port, control[1]) ? 0 : BENCH_EXIT_FAILED);
    }

    trp_node *node =
        bench_node_start(run, (struct stage_options){.gate = gate, .expects_warnings = true});
    bool passed = node;
    if (node) {
        port = bench_port_of(node, "gate.listen");
        passed = measure(run, port, control[0]);
    }
    close(control[0]);
    passed &= bench_await(child);
    if (node)
        trp_node_stop(node);
    return passed;
}

static bool summon(int control, uint16_t port)
{
    return (send(control, &port, sizeof port, MSG_NOSIGNAL) == sizeof port &&
            await_byte(control)) ||
           bench_fail("the crowd did not come");
}

/* siege */

static bool besiege(const struct run *run, uint16_t port, int control)
{
    bench_mob_run(port, MAX(run->population / POPULATION_PER_BESIEGER, 2), control);
    return true;
}

static bool time_calls(struct run *run, int socket, double *times_s, uint32_t *count)
{
    double start_s = bench_now_s(), now_s = start_s;
    do {
        bench_call(socket, *count + 1);
        if (!bench_await_answer(socket, *count + 1))
            return false;
        times_s[(*count)++] = bench_now_s() - now_s;
        double *peak = &run->peak_bytes[now_s - start_s >= run->seconds / 2];
        *peak = fmax(*peak, bench_resident_bytes());
        bench_sleep_s(CALL_PAUSE_S);
        now_s = bench_now_s();
    } while (now_s - start_s < run->seconds);
    return true;
}

static bool measure_siege(struct run *run, uint16_t port, int control)
{
    double *times_s = bench_allocate((size_t)(run->seconds / CALL_PAUSE_S) + 2, sizeof *times_s);
    uint32_t count = 0;
    bool passed = summon(control, port);
    int socket = bench_dial(port);
    bench_call(socket, 0);
    passed = passed && bench_await_answer(socket, 0) && time_calls(run, socket, times_s, &count);
    qsort(times_s, count, sizeof *times_s, bench_ascending);
    run->value = times_s[(size_t)count * 99 / 100] * 1e6;
    close(socket);
    free(times_s);
    return passed;
}

bool bench_siege(struct run *run)
{
    return run_with_crowd(run, "listen: '127.0.0.1:0'", besiege, measure_siege);
}

/* sockets */

static uint32_t socket_count(const struct run *run)
{
    struct rlimit limit;
    bench_require(getrlimit(RLIMIT_NOFILE, &limit), "getrlimit");
    rlim_t allowed = limit.rlim_max - MIN(limit.rlim_max * 3 / 4, SPARE_DESCRIPTORS);
    return (uint32_t)MIN(allowed, howmany(run->population, POPULATION_PER_SOCKET));
}

/* With `sequence` 0 they connect and log in. */
static bool call_in_waves(int *sockets, uint32_t count, uint16_t port, uint32_t sequence)
{
    for (uint32_t first = 0; first < count; first += WAVE) {
        uint32_t end = MIN(first + WAVE, count);
        for (uint32_t i = first; i < end; i++)
            bench_call(sequence ? sockets[i] : (sockets[i] = bench_dial(port)), sequence);
        for (uint32_t i = first; i < end; i++)
            if (!bench_await_answer(sockets[i], sequence))
                return false;
    }
    return true;
}

static bool sit_idle(const struct run *run, uint16_t port, int control)
{
    uint32_t count = socket_count(run);
    int *sockets = bench_allocate(count, sizeof *sockets);
    bool passed = call_in_waves(sockets, count, port, 0);
    if (passed) {
        send(control, "", 1, MSG_NOSIGNAL);
        await_byte(control);
        passed = call_in_waves(sockets, count, port, 1);
        for (uint32_t i = 0; i < count; i++)
            bench_hang_up(sockets[i]);
    }
    free(sockets);
    return passed;
}

static bool measure_sockets(struct run *run, uint16_t port, int control)
{
    double before = bench_resident_bytes();
    if (!summon(control, port))
        return false;
    bench_sleep_s(4 * run->seconds); /* The stacks of the logins are given back meanwhile. */
    run->connections = socket_count(run);
    run->value = (bench_resident_bytes() - before) / run->connections;
    return true;
}

bool bench_sockets(struct run *run)
{
    /* On a busy machine the first would be closed as idle before the last had come. */
    return run_with_crowd(run, "listen: '127.0.0.1:0', idle_timeout_ms: 600000", sit_idle,
                          measure_sockets);
}
