/* Troupe's side of each workload: user code, on the public API alone. */
#pragma once

#include "harness/harness.h"

bool bench_relay(struct run *run);
bool bench_relay_by_id(struct run *run);
bool bench_fanin(struct run *run);
bool bench_rpc(struct run *run);
bool bench_tree(struct run *run);
bool bench_idle(struct run *run);
bool bench_update(struct run *run);
bool bench_timers(struct run *run);
bool bench_events(struct run *run);
bool bench_group(struct run *run);
bool bench_moves(struct run *run);
bool bench_movepause(struct run *run);
bool bench_moveorder(struct run *run);
bool bench_tcp(struct run *run);
bool bench_epoll(struct run *run);
bool bench_websocket(struct run *run);
bool bench_tls(struct run *run);
bool bench_siege(struct run *run);
bool bench_sockets(struct run *run);
bool bench_saves(struct run *run);
