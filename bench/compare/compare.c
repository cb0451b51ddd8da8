/* troupe-compare: runs Troupe and the other contestants in turn, each as a program of its own. */
#include <getopt.h>
#include <jansson.h>
#include <libgen.h>
#include <limits.h>
#include <unistd.h>

#include "compare/chart.h"
#include "harness/machine.h"

static const char USAGE[] = "usage: troupe-compare [WORKLOAD...] [OPTION...]\n"
                            "  --rounds N   how many ratios to take the median of (default 5)\n"
                            "  --seconds S  the length of each timed run (default 0.5)\n"
                            "  --no-peers   leave out CAF and Erlang\n"
                            "  --chart FILE also draw the rates beside the peers', as SVG\n"
                            "  --json       one JSON object a line\n";
static const char PROBE_SECONDS[] = "0.02";

/* Relative to the directory that holds this program. */
static const char *const programs[RUNNER_COUNT] = {
    [RUNNER_TROUPE] = "./troupe",
    [RUNNER_CAF] = "peers/caf",
    [RUNNER_ERLANG] = "peers/erlang",
    [RUNNER_LIMIT] = "peers/limit",
    [RUNNER_BASELINE] = "peers/baseline",
    [RUNNER_PAIRS] = "./troupe",
    [RUNNER_RPC] = "./troupe",
    [RUNNER_TCP1] = "./troupe",
};

struct plan {
    bool chosen[WORKLOAD_COUNT];
    uint32_t rounds;
    const char *seconds;
    unsigned left_out;
    const char *chart;
    bool json;
    bool help;
};

static bool parse_option(struct plan *plan, int option, const char *text)
{
    switch (option) {
    case 'r':
        return bench_parse_count("--rounds", text, ROUNDS_MAX, &plan->rounds);
    case 's':
        plan->seconds = text;
        return bench_parse_seconds(text, &(double){});
    case 'n':
        plan->left_out = PEERS;
        return true;
    case 'c':
        plan->chart = text;
        return true;
    case 'j':
        return plan->json = true;
    case 'h':
        return plan->help = true;
    default:
        return false; /* getopt has said why. */
    }
}

static bool choose(struct plan *plan, const char *name)
{
    enum workload workload = bench_workload_named(name);
    for (uint32_t i = 0; i < target_count; i++)
        if (targets[i].workload == workload)
            return plan->chosen[workload] = true;
    return bench_fail("unknown workload '%s'", name);
}

static bool parse(int argc, char **argv, struct plan *plan)
{
    static const struct option options[] = {
        {"rounds", required_argument, nullptr, 'r'},
        {"seconds", required_argument, nullptr, 's'},
        {"no-peers", no_argument, nullptr, 'n'},
        {"json", no_argument, nullptr, 'j'},
        {"chart", required_argument, nullptr, 'c'},
        {"help", no_argument, nullptr, 'h'},
        {},
    };
    for (int option; (option = getopt_long(argc, argv, "h", options, nullptr)) != -1;)
        if (!parse_option(plan, option, optarg))
            return false;
    for (int i = optind; i < argc; i++)
        if (!choose(plan, argv[i]))
            return false;
    for (enum workload workload = 0; optind == argc && workload < WORKLOAD_COUNT; workload++)
        plan->chosen[workload] = true;
    return true;
}

static bool find_programs(const struct plan *plan)
{
    char self[PATH_MAX] = "";
    bench_require((int)readlink("/proc/self/exe", self, sizeof self - 1), "/proc/self/exe");
    const char *directory = dirname(self);
    bench_require(chdir(directory), directory);
    for (enum runner runner = 0; runner < RUNNER_COUNT; runner++) {
        const char *advice = ": configure with -DTROUPE_PEERS=ON, or pass --no-peers";
        if (!(plan->left_out & RUNS(runner)) && access(programs[runner], X_OK) != 0)
            return bench_fail("%s/%s is not built%s", directory, programs[runner],
                              PEERS & RUNS(runner) ? advice : "");
    }
    return true;
}

static enum workload workload_of(enum runner runner, enum workload measured)
{
    return runner == RUNNER_PAIRS  ? WORKLOAD_PAIRS
           : runner == RUNNER_RPC  ? WORKLOAD_RPC
           : runner == RUNNER_TCP1 ? WORKLOAD_TCP1
                                   : measured;
}

static bool run(enum runner runner, enum workload workload, enum placement placement,
                const char *seconds, double *figure)
{
    const char *name = bench_shapes[workload_of(runner, workload)].name;
    /* A workload with no placement of its own is held against the faster one. */
    if (runner == RUNNER_PAIRS && !bench_shapes[workload].placed)
        placement = PLACEMENT_LOCAL;
    const char *argv[] = {
        programs[runner], "bench", name,          "--json",
        "--seconds",      seconds, "--placement", bench_placement_names[placement],
        nullptr};
    /* Only troupe has subcommands. */
    bool is_troupe = runner == RUNNER_TROUPE || workload_of(runner, workload) != workload;
    if (!is_troupe)
        argv[1] = argv[0];

    pid_t child;
    FILE *output = bench_spawn(is_troupe ? argv : argv + 1, &child);
    json_t *line = json_loadf(output, 0, nullptr);
    fclose(output);
    *figure = json_number_value(json_object_get(line, "value"));
    json_decref(line);
    return (bench_await(child) && *figure > 0) ||
           bench_fail("%s has no result from %s", name, programs[runner]);
}

/* Troupe and its reference run back to back, and take turns to go first. */
static bool run_contest(const struct plan *plan, struct row *row, uint32_t round)
{
    unsigned runners = RUNS(RUNNER_TROUPE) | (row->target->against & ~PEERS);
    if (!run(RUNNER_BASELINE, WORKLOAD_CACHELINE, PLACEMENT_SPLIT, PROBE_SECONDS,
             &row->cacheline_ns[round]))
        return false;
    for (uint32_t i = 0; i < RUNNER_COUNT; i++) {
        enum runner runner = round % 2 ? RUNNER_COUNT - 1 - i : i;
        if (runners & RUNS(runner) && !run(runner, row->target->workload, row->placement,
                                           plan->seconds, &row->figures[runner][round]))
            return false;
    }
    return true;
}

/* The peers place their own actors, so one run serves both rows. */
static bool run_peers(const struct plan *plan, struct row *rows, uint32_t round)
{
    const struct target *target = rows->target;
    unsigned runners = (target->against | target->beside) & PEERS & ~plan->left_out;
    for (enum runner runner = 0; runner < RUNNER_COUNT; runner++) {
        double *figure = &rows[PLACEMENT_SPLIT].figures[runner][round];
        if (!(runners & RUNS(runner)))
            continue;
        if (!run(runner, target->workload, PLACEMENT_SPLIT, plan->seconds, figure))
            return false;
        rows[PLACEMENT_LOCAL].figures[runner][round] = *figure;
    }
    return true;
}

static bool compare(const struct plan *plan, const struct target *target, struct row *rows)
{
    for (enum placement placement = 0; placement < PLACEMENT_COUNT; placement++)
        rows[placement] =
            (struct row){.target = target, .placement = placement, .rounds = plan->rounds};
    uint32_t row_count = bench_shapes[target->workload].placed ? PLACEMENT_COUNT : 1;
    for (uint32_t round = 0; round < plan->rounds; round++) {
        for (uint32_t i = 0; i < row_count; i++)
            if (!run_contest(plan, &rows[i], round))
                return false;
        if (!run_peers(plan, rows, round))
            return false;
    }
    for (uint32_t i = 0; i < row_count; i++)
        (plan->json ? report_json : report_row)(&rows[i]);
    return true;
}

int main(int argc, char **argv)
{
    struct plan plan = {.rounds = 5, .seconds = "0.5"};
    if (!parse(argc, argv, &plan)) {
        fputs(USAGE, stderr);
        return BENCH_EXIT_USAGE;
    }
    if (plan.help) {
        fputs(USAGE, stdout);
        return 0;
    }
    FILE *chart = plan.chart ? fopen(plan.chart, "we") : nullptr;
    if (plan.chart && !chart) {
        bench_fail("cannot write %s: %m", plan.chart);
        return BENCH_EXIT_USAGE;
    }
    if (!find_programs(&plan)) /* It changes the folder, so it follows the opening. */
        exit(BENCH_EXIT_USAGE);
    if (!plan.json)
        report_heading();

    struct row(*rows)[PLACEMENT_COUNT] = bench_allocate(target_count, sizeof *rows);
    int status = 0;
    for (uint32_t i = 0; i < target_count; i++)
        if (plan.chosen[targets[i].workload] && !compare(&plan, &targets[i], rows[i]))
            status = BENCH_EXIT_FAILED;
    if (chart) {
        chart_write(chart, rows, target_count);
        bench_require(fclose(chart), "the chart");
    }
    free(rows);
    return status;
}
