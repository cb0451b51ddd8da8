#include "harness/shapes.h"

#include <string.h>

const char *const bench_placement_names[PLACEMENT_COUNT] = {"split", "local"};

/* clang-format off */
const struct workload_shape bench_shapes[WORKLOAD_COUNT] = {
    [WORKLOAD_PINGPONG]  = {"pingpong", "messages/s", .placed = true,
                            .actors = 2, .circle = 2, .in_flight = 1},
    [WORKLOAD_PAIRS]     = {"pairs", "messages/s", .placed = true,
                            .actors = 1000, .circle = 2, .in_flight = 500},
    [WORKLOAD_RING]      = {"ring", "messages/s", .placed = true,
                            .actors = 10000, .circle = 10000, .in_flight = 1000},
    [WORKLOAD_FANIN]     = {"fanin", "messages/s", .placed = true, .actors = 1 + FANIN_SENDERS},
    [WORKLOAD_RPC]       = {"rpc", "calls/s", .placed = true,
                            .actors = 2000, .circle = 2, .in_flight = 1000},
    [WORKLOAD_BYID]      = {"byid", "messages/s", .placed = true,
                            .actors = 1000, .circle = 2, .in_flight = 500},
    [WORKLOAD_SPAWN]     = {"spawn", "actors/s", .placed = true},
    [WORKLOAD_IDLE]      = {"idle", "bytes", .placed = false},
    [WORKLOAD_UPDATE]    = {"update", "updates/s", .placed = false},
    [WORKLOAD_TIMERS]    = {"timers", "timers/s", .placed = false},
    [WORKLOAD_EVENTS]    = {"events", "events/s", .workers = 1},
    [WORKLOAD_GROUP]     = {"group", "messages/s", .actors = 10000, .in_flight = 64},
    [WORKLOAD_MOVES]     = {"moves", "moves/s", .actors = 1000, .circle = 1000},
    [WORKLOAD_MOVEPAUSE] = {"movepause", "us", .actors = 1000},
    [WORKLOAD_MOVEORDER] = {"moveorder", "messages/s", .actors = 1000, .in_flight = 128000},
    [WORKLOAD_TCP1]      = {"tcp1", "calls/s", .workers = 1, .actors = 256, .in_flight = 256},
    [WORKLOAD_TCP32]     = {"tcp32", "calls/s", .workers = 1, .actors = 256, .in_flight = 256 * 32},
    [WORKLOAD_EPOLL]     = {"epoll", "calls/s", .workers = 1, .actors = 256, .in_flight = 256},
    [WORKLOAD_WS]        = {"ws", "calls/s", .workers = 1, .actors = 256, .in_flight = 256},
    [WORKLOAD_TLS]       = {"tls", "calls/s", .workers = 1, .actors = 256, .in_flight = 256},
    [WORKLOAD_SIEGE]     = {"siege", "us", .placed = false},
    [WORKLOAD_SOCKETS]   = {"sockets", "bytes", .placed = false},
    [WORKLOAD_SAVES]     = {"saves", "saves/s", .actors = 1000},
    [WORKLOAD_REMOTE]    = {"remote", "messages/s", .workers = 1, .remote = true,
                            .actors = 1 + FANIN_SENDERS},
    [WORKLOAD_REMOTERPC] = {"remoterpc", "calls/s", .workers = 1, .remote = true,
                            .actors = 2000, .circle = 2, .in_flight = 1000},
    [WORKLOAD_CACHELINE] = {"cacheline", "ns", .workers = 2},
};
/* clang-format on */

enum workload bench_workload_named(const char *name)
{
    enum workload workload = 0;
    while (workload < WORKLOAD_COUNT && strcmp(bench_shapes[workload].name, name) != 0)
        workload++;
    return workload;
}
