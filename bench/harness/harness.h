/* The command line and the output that Troupe and every peer share.
 *
 * A contestant is a table of functions, one for each workload that it can run. */
#pragma once

#include <stdint.h>

enum {
    BENCH_WORKERS_DEFAULT = 2,
    BENCH_WORKERS_MAX = 64
};
enum {
    BENCH_EXIT_FAILED = 1,
    BENCH_EXIT_USAGE = 2
};

enum placement {
    PLACEMENT_SPLIT, /* Neighbours are on different workers. */
    PLACEMENT_LOCAL, /* Neighbours share one. */
    PLACEMENT_COUNT,
};

enum workload {
    WORKLOAD_PINGPONG,
    WORKLOAD_PAIRS,
    WORKLOAD_RING,
    WORKLOAD_FANIN,
    WORKLOAD_RPC,
    WORKLOAD_BYID,
    WORKLOAD_SPAWN,
    WORKLOAD_IDLE,
    WORKLOAD_UPDATE,
    WORKLOAD_TIMERS,
    WORKLOAD_EVENTS,
    WORKLOAD_GROUP,
    WORKLOAD_MOVES,
    WORKLOAD_MOVEPAUSE,
    WORKLOAD_MOVEORDER,
    WORKLOAD_TCP1,
    WORKLOAD_TCP32,
    WORKLOAD_EPOLL,
    WORKLOAD_WS,
    WORKLOAD_TLS,
    WORKLOAD_SIEGE,
    WORKLOAD_SOCKETS,
    WORKLOAD_SAVES,
    WORKLOAD_REMOTE,
    WORKLOAD_REMOTERPC,
    WORKLOAD_CACHELINE,
    WORKLOAD_COUNT,
};

/* What a workload is, whoever runs it. */
struct workload_shape {
    const char *name;
    const char *unit;
    bool placed;      /* Its placement makes a difference. */
    uint32_t workers; /* 0 for as many as were asked for. */
    uint32_t actors;  /* 0 for the run's population. */
    uint32_t circle;  /* Consecutive actors form circles of this many. */
    uint32_t in_flight;
    bool remote; /* It runs on two nodes, each in a process and on a core of its own. */
};

extern const struct workload_shape bench_shapes[WORKLOAD_COUNT];
extern const char *const bench_placement_names[PLACEMENT_COUNT];

/* One run: its settings, then what the contestant measured. */
struct run {
    const struct workload_shape *shape;
    enum placement placement;
    uint32_t workers;
    uint32_t population; /* A power of ten. */
    uint32_t shards;     /* Of the location directory; 0 for the default. */
    uint32_t messages;   /* How many `moveorder` sends. */
    double seconds;

    double value;
    double client_idle;   /* Over TCP: the share of the time in which the client had no work. */
    uint64_t moves;       /* How many the actors made, where they move. */
    uint32_t connections; /* How many `sockets` could open. */
    double peak_bytes[2]; /* Resident, in each half of a `siege`. */
};

struct contestant {
    const char *runtime;
    bool places_itself; /* Its own scheduler decides where actors run. */
    /* Each fills in `value`, or says why it could not and returns false. */
    bool (*workloads[WORKLOAD_COUNT])(struct run *run);
};

/* The whole of a contestant's main. It may fork, so call it before starting any thread. */
int bench_contest(const struct contestant *contestant, int argc, char **argv);

/* Prints the object on one line of standard output, and frees it. */
struct json_t;
void bench_print_json(struct json_t *object);

/* Prints one line to standard error, and returns false. */
bool bench_fail(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* These three say what is wrong before they return false. */
bool bench_expect(const char *what, uint64_t found, uint64_t expected);
bool bench_parse_count(const char *option, const char *text, uint32_t max, uint32_t *count);
bool bench_parse_seconds(const char *text, double *seconds);

/* Orders doubles, for qsort. */
static inline int bench_ascending(const void *left, const void *right)
{
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

/* WORKLOAD_COUNT if there is none of that name. */
enum workload bench_workload_named(const char *name);
