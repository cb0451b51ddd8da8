#include "compare/targets.h"

#define LIMIT RUNS(RUNNER_LIMIT)
#define BASELINE RUNS(RUNNER_BASELINE)
#define ERLANG RUNS(RUNNER_ERLANG)
#define PAIRS RUNS(RUNNER_PAIRS)
#define TCP1 RUNS(RUNNER_TCP1)
#define RPC RUNS(RUNNER_RPC)

/* clang-format off */
const struct target targets[] = {
    /*                                                    must          goal
     * workload         scale           against   beside  split local   split local */
    {WORKLOAD_PINGPONG, SCALE_SHARE,    LIMIT,    PEERS,  {0.50, 0.20}, {0.80, 0.35}},
    {WORKLOAD_PAIRS,    SCALE_SHARE,    LIMIT,    PEERS,  {0.25, 0.20}, {0.60, 0.35}},
    {WORKLOAD_RING,     SCALE_SHARE,    LIMIT,    PEERS,  {0.25, 0.25}, {0.65, 0.65}},
    {WORKLOAD_FANIN,    SCALE_SHARE,    LIMIT,    PEERS,  {0.25},       {0.50}},
    {WORKLOAD_RPC,      SCALE_SHARE,    LIMIT,    PEERS,  {0.25},       {0.50}},
    {WORKLOAD_BYID,     SCALE_SHARE,    PAIRS,    0,      {0.60, 0.60}, {0.85, 0.85}},
    {WORKLOAD_SPAWN,    SCALE_MULTIPLE, PEERS,    0,      {9,    9},    {20,   20}},
    {WORKLOAD_IDLE,     SCALE_ABSOLUTE, 0,        PEERS,  {320},        {160}},
    {WORKLOAD_UPDATE,   SCALE_TIME,     BASELINE, 0,      {3},          {1.5}},
    {WORKLOAD_TIMERS,   SCALE_MULTIPLE, ERLANG,   0,      {5},          {15}},
    {WORKLOAD_EVENTS,   SCALE_TIME,     BASELINE, 0,      {3},          {1.5}},
    {WORKLOAD_GROUP,    SCALE_MULTIPLE, PAIRS,    0,      {1},          {2}},
    {WORKLOAD_MOVES,    SCALE_SHARE,    RPC,      0,      {1.0 / 50},   {1.0 / 15}},
    {WORKLOAD_MOVEPAUSE, SCALE_ABSOLUTE, 0,       0,      {1000},       {50}},
    {WORKLOAD_TCP1,     SCALE_SHARE,    BASELINE, ERLANG, {0.85},       {0.95}},
    {WORKLOAD_TCP32,    SCALE_SHARE,    BASELINE, ERLANG, {0.40},       {0.70}},
    {WORKLOAD_EPOLL,    SCALE_SHARE,    TCP1,     0,      {0.85},       {0.95}},
    {WORKLOAD_WS,       SCALE_SHARE,    TCP1,     0,      {0.80},       {0.90}},
    {WORKLOAD_TLS,      SCALE_SHARE,    TCP1,     0,      {0.60},       {0.80}},
    {WORKLOAD_SIEGE,    SCALE_ABSOLUTE, 0,        0,      {20000},      {}},
    {WORKLOAD_SOCKETS,  SCALE_ABSOLUTE, 0,        0,      {2048},       {}},
    {WORKLOAD_SAVES,    SCALE_SHARE,    BASELINE, 0,      {0.60},       {0.90}},
    {WORKLOAD_REMOTE,   SCALE_MULTIPLE, ERLANG,   0,      {3},          {10}},
    {WORKLOAD_REMOTERPC, SCALE_MULTIPLE, ERLANG,  0,      {3},          {10}},
};
/* clang-format on */

const uint32_t target_count = sizeof targets / sizeof *targets;
