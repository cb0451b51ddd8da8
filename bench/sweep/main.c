/* troupe-sweep: runs each sweep at each of its sizes, in a process of its own. */
#include <getopt.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#include "sweep/sweep.h"

enum {
    SIZES_MAX = 5,
    FIGURES_MAX = 8,
    MIB = 1 << 20,
};

static const struct sweep {
    const char *name;
    sweep_script *script;
    uint32_t sizes[SIZES_MAX];
} sweeps[] = {
    {"actors", sweep_actors, {10, 1000, 100000, 1000000, 5000000}},
    {"ids", sweep_ids, {10, 1000, 100000, 1000000, 5000000}},
    {"skewed", sweep_skewed, {10, 1000, 100000, 5000000}},
    {"scenes", sweep_scenes, {1, 100, 10000}},
    {"bytes", sweep_bytes, {1, 1000, 10000, 100000, MIB}},
    {"text", sweep_text, {1, 1000, 10000, 100000, MIB}},
    {"items", sweep_items, {1, 100, 10000}},
    {"children", sweep_children, {10, 1000, 100000, 5000000}},
    {"timers", sweep_timers, {10, 1000, 100000, 1000000}},
    {"groups", sweep_groups, {10, 1000, 100000}},
    {"locks", sweep_locks, {10, 1000, 100000}},
    {"watches", sweep_watches, {10, 1000, 100000}},
    {"trees", sweep_trees, {10, 1000, 100000}},
    {"rooms", sweep_rooms, {10, 1000, 10000, 100000}},
    {"calls", sweep_calls, {10, 1000, 100000}},
    {"callers", sweep_callers, {10, 1000, 10000}},
    {"members", sweep_members, {10, 1000, 100000, 1000000}},
    {"latency", sweep_latency, {1000, 100000, 1000000}},
    {"idle", sweep_idle, {1}},
};
static const struct sweep *const sweeps_end = sweeps + sizeof sweeps / sizeof *sweeps;

/* One process measures one row. */
static struct {
    const struct sweep *sweep;
    uint32_t size, runs;
    double seconds, lap_began_s;
    struct figure {
        const char *name;
        double total;
    } figures[FIGURES_MAX];
} row;

double sweep_seconds(void)
{
    return row.seconds;
}

void sweep_begin(void)
{
    row.lap_began_s = bench_now_s();
}

void sweep_note(const char *name, double value)
{
    struct figure *figure = row.figures;
    while (figure->name && figure->name != name)
        figure++;
    *figure = (struct figure){name, figure->total + value};
}

void sweep_lap(const char *name, uint64_t count)
{
    sweep_note(name, (bench_now_s() - row.lap_began_s) * 1e9 / (double)count);
    sweep_begin();
}

static trp_status repeat(Director *director, struct run *run)
{
    double until_s = bench_now_s() + run->seconds;
    trp_arena_position mark = trp_arena_mark();
    do {
        TRP_TRY(row.sweep->script(director, row.size));
        row.runs++;
        trp_arena_rewind(mark);
        TRP_TRY(trp_sleep_ms(0));
    } while (bench_now_s() < until_s);
    return TRP_OK;
}

static bool measure(struct run *run)
{
    if (!bench_perform(run, repeat,
                       (struct stage_options){.spare_stage = true, .expects_warnings = true}))
        return bench_fail("%s failed at %u", row.sweep->name, row.size);
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    printf("%-9s %8u %8ld ", row.sweep->name, row.size, usage.ru_maxrss / 1024);
    for (const struct figure *figure = row.figures; figure->name; figure++)
        printf(" %s %-8.1f", figure->name, figure->total / row.runs);
    return puts("") >= 0;
}

static bool run_sweep(const struct sweep *sweep, struct run *run, uint32_t largest)
{
    bool passed = true;
    row.sweep = sweep;
    row.seconds = run->seconds;
    for (size_t i = 0; i < SIZES_MAX && (row.size = sweep->sizes[i]) && row.size <= largest; i++) {
        pid_t child = bench_fork();
        if (child == 0)
            exit(measure(run) ? 0 : BENCH_EXIT_FAILED);
        passed &= bench_await(child);
    }
    return passed;
}

static const struct sweep *sweep_named(const char *name)
{
    for (const struct sweep *sweep = sweeps; sweep < sweeps_end; sweep++)
        if (strcmp(sweep->name, name) == 0)
            return sweep;
    return nullptr;
}

static bool parse_option(int option, const char *text, struct run *run, uint32_t *largest)
{
    switch (option) {
    case 'w':
        return bench_parse_count("--workers", text, BENCH_WORKERS_MAX, &run->workers);
    case 's':
        return bench_parse_seconds(text, &run->seconds);
    case 'l':
        return bench_parse_count("--largest", text, UINT32_MAX, largest);
    default:
        return false; /* getopt has said why. */
    }
}

static bool parse(int argc, char **argv, struct run *run, uint32_t *largest)
{
    static const struct option options[] = {
        {"workers", required_argument, nullptr, 'w'},
        {"seconds", required_argument, nullptr, 's'},
        {"largest", required_argument, nullptr, 'l'},
        {},
    };
    for (int option; (option = getopt_long(argc, argv, "", options, nullptr)) != -1;)
        if (!parse_option(option, optarg, run, largest))
            return false;
    for (int i = optind; i < argc; i++)
        if (!sweep_named(argv[i]))
            return bench_fail("unknown sweep '%s'", argv[i]);
    return true;
}

int main(int argc, char **argv)
{
    struct run run = {
        .shape = &(struct workload_shape){}, .workers = BENCH_WORKERS_DEFAULT, .seconds = 0.3};
    uint32_t largest = UINT32_MAX;
    if (!parse(argc, argv, &run, &largest)) {
        fputs(
            "usage: troupe-sweep [SWEEP...] [--workers N] [--seconds S] [--largest SIZE]\nsweeps:",
            stderr);
        for (const struct sweep *sweep = sweeps; sweep < sweeps_end; sweep++)
            fprintf(stderr, " %s", sweep->name);
        fputc('\n', stderr);
        return BENCH_EXIT_USAGE;
    }
    puts("sweep         size  peak MB  nanoseconds for each, unless another unit is named");
    bool passed = fflush(stdout) == 0;
    for (const struct sweep *sweep = sweeps; optind == argc && sweep < sweeps_end; sweep++)
        passed &= run_sweep(sweep, &run, largest);
    for (int i = optind; i < argc; i++)
        passed &= run_sweep(sweep_named(argv[i]), &run, largest);
    return passed ? 0 : BENCH_EXIT_FAILED;
}
