#include "bench.h"

#include <stddef.h>

#include "workloads/workloads.h"

int bench_main(int argc, char **argv)
{
    static const struct contestant troupe = {
        .runtime = "troupe",
        .workloads =
            {
                [WORKLOAD_PINGPONG] = bench_relay,
                [WORKLOAD_PAIRS] = bench_relay,
                [WORKLOAD_RING] = bench_relay,
                [WORKLOAD_FANIN] = bench_fanin,
                [WORKLOAD_RPC] = bench_rpc,
                [WORKLOAD_BYID] = bench_relay_by_id,
                [WORKLOAD_SPAWN] = bench_tree,
                [WORKLOAD_IDLE] = bench_idle,
                [WORKLOAD_UPDATE] = bench_update,
                [WORKLOAD_TIMERS] = bench_timers,
                [WORKLOAD_EVENTS] = bench_events,
                [WORKLOAD_GROUP] = bench_group,
                [WORKLOAD_MOVES] = bench_moves,
                [WORKLOAD_MOVEPAUSE] = bench_movepause,
                [WORKLOAD_MOVEORDER] = bench_moveorder,
                [WORKLOAD_TCP1] = bench_tcp,
                [WORKLOAD_TCP32] = bench_tcp,
                [WORKLOAD_EPOLL] = bench_epoll,
                [WORKLOAD_WS] = bench_websocket,
                [WORKLOAD_TLS] = TROUPE_TLS ? bench_tls : nullptr,
                [WORKLOAD_SIEGE] = bench_siege,
                [WORKLOAD_SOCKETS] = bench_sockets,
                [WORKLOAD_SAVES] = bench_saves,
                [WORKLOAD_REMOTE] = bench_fanin,
                [WORKLOAD_REMOTERPC] = bench_rpc,
            },
    };
    return bench_contest(&troupe, argc, argv);
}
