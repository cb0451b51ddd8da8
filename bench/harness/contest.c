/* A contestant's command line: read it, run the workloads, print a line for each. */
#include <getopt.h>
#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "harness/machine.h"
#include "harness/shapes.h"

enum {
    SHARDS_MAX = 4096,
    MESSAGES_DEFAULT = 1000000,
};

struct request {
    struct run settings;
    enum workload workloads[WORKLOAD_COUNT];
    uint32_t workload_count;
    uint32_t workers[BENCH_WORKERS_MAX]; /* Each workload runs with each of these counts. */
    uint32_t workers_count;
    double *first_value; /* The workload's, with the first count. Shared with the children. */
    bool json;
    bool help;
};

static void print_usage(const struct contestant *contestant, FILE *to)
{
    fputs("usage: bench [WORKLOAD...] [OPTION...]\n"
          "  --workers N[,N...]       1 to 64 (default 2); a list shows how it scales\n"
          "  --placement split|local  neighbours on different workers (default) or on one\n"
          "  --seconds S              the length of each timed run (default 1)\n"
          "  --population N           a power of ten in place of the million entities\n"
          "  --shards N               of the location directory (default one for each worker)\n"
          "  --messages N             how many moveorder sends (default 1000000)\n"
          "  --json                   one JSON object a line\n"
          "workloads:",
          to);
    for (enum workload workload = 0; workload < WORKLOAD_COUNT; workload++)
        if (contestant->workloads[workload])
            fprintf(to, " %s", bench_shapes[workload].name);
    fputc('\n', to);
}

static bool parse_placement(const char *text, enum placement *placement)
{
    for (*placement = 0; *placement < PLACEMENT_COUNT; ++*placement)
        if (strcmp(text, bench_placement_names[*placement]) == 0)
            return true;
    return bench_fail("--placement takes split or local, not '%s'", text);
}

static bool parse_population(const char *text, uint32_t *population)
{
    if (!bench_parse_count("--population", text, POPULATION_MAX, population))
        return false;
    uint32_t leaves = SPAWN_FAN_OUT;
    while (leaves < *population)
        leaves *= SPAWN_FAN_OUT;
    return leaves == *population || bench_fail("--population takes a power of ten, not '%s'", text);
}

static bool parse_workers(const char *text, struct request *request)
{
    char *list = strdupa(text);
    for (request->workers_count = 0; list; request->workers_count++) {
        if (request->workers_count == BENCH_WORKERS_MAX)
            return bench_fail("--workers takes at most %d counts", BENCH_WORKERS_MAX);
        if (!bench_parse_count("--workers", strsep(&list, ","), BENCH_WORKERS_MAX,
                               &request->workers[request->workers_count]))
            return false;
    }
    return true;
}

static bool parse_option(struct request *request, int option, const char *text)
{
    switch (option) {
    case 'w':
        return parse_workers(text, request);
    case 'p':
        return parse_placement(text, &request->settings.placement);
    case 's':
        return bench_parse_seconds(text, &request->settings.seconds);
    case 'n':
        return parse_population(text, &request->settings.population);
    case 'd':
        return bench_parse_count("--shards", text, SHARDS_MAX, &request->settings.shards);
    case 'm':
        return bench_parse_count("--messages", text, UINT32_MAX, &request->settings.messages);
    case 'j':
        return request->json = true;
    case 'h':
        return request->help = true;
    default:
        return false; /* getopt has said why. */
    }
}

static void add_workload(struct request *request, enum workload workload)
{
    for (uint32_t i = 0; i < request->workload_count; i++)
        if (request->workloads[i] == workload)
            return;
    request->workloads[request->workload_count++] = workload;
}

static bool parse(const struct contestant *contestant, int argc, char **argv,
                  struct request *request)
{
    static const struct option options[] = {
        {"workers", required_argument, nullptr, 'w'},
        {"placement", required_argument, nullptr, 'p'},
        {"seconds", required_argument, nullptr, 's'},
        {"population", required_argument, nullptr, 'n'},
        {"shards", required_argument, nullptr, 'd'},
        {"messages", required_argument, nullptr, 'm'},
        {"json", no_argument, nullptr, 'j'},
        {"help", no_argument, nullptr, 'h'},
        {},
    };
    optind = 0; /* The caller may have used getopt already. */
    for (int option; (option = getopt_long(argc, argv, "h", options, nullptr)) != -1;)
        if (!parse_option(request, option, optarg))
            return false;

    for (int i = optind; i < argc; i++) {
        enum workload workload = bench_workload_named(argv[i]);
        if (workload == WORKLOAD_COUNT || !contestant->workloads[workload])
            return bench_fail("unknown workload '%s'", argv[i]);
        add_workload(request, workload);
    }
    for (enum workload workload = 0; optind == argc && workload < WORKLOAD_COUNT; workload++)
        if (contestant->workloads[workload])
            add_workload(request, workload);
    return true;
}

void bench_print_json(json_t *object)
{
    json_dumpf(object, stdout, JSON_REAL_PRECISION(10));
    putchar('\n');
    json_decref(object);
}

static void print_json(const char *runtime, const char *placement, const struct run *run)
{
    json_t *line = json_pack("{ss ss si ss* sf ss}", "workload", run->shape->name, "runtime",
                             runtime, "workers", (int)run->workers, "placement", placement, "value",
                             run->value, "unit", run->shape->unit);
    if (run->client_idle >= 0)
        json_object_set_new(line, "client_idle", json_real(run->client_idle));
    if (run->connections)
        json_object_set_new(line, "connections", json_integer(run->connections));
    if (run->peak_bytes[0] > 0)
        json_object_set_new(line, "peak_bytes",
                            json_pack("[ff]", run->peak_bytes[0], run->peak_bytes[1]));
    if (run->moves)
        json_object_set_new(line, "moves", json_integer((json_int_t)run->moves));
    bench_print_json(line);
}

static void print_heading(const struct request *request)
{
    printf("%-10s %-9s %7s  %-9s %12s  %s%s\n", "workload", "runtime", "workers", "placement",
           "value", request->workers_count > 1 ? "scaling  " : "", "unit");
}

static void print_row(const struct request *request, const char *runtime, const char *placement,
                      const struct run *run)
{
    printf("%-10s %-9s %7u  %-9s %12.0f  ", run->shape->name, runtime, run->workers,
           placement ? placement : "-", run->value);
    if (request->workers_count > 1)
        printf("%6.2fx  ", run->value / *request->first_value);
    puts(run->shape->unit);
}

static bool measure(const struct contestant *contestant, const struct request *request,
                    enum workload workload)
{
    struct run run = request->settings;
    run.shape = &bench_shapes[workload];
    run.client_idle = -1;
    if (run.shape->workers)
        run.workers = run.shape->workers;
    if (!contestant->workloads[workload](&run))
        return false;
    if (!(run.value > 0))
        return bench_fail("nothing was measured");

    bool placed = run.shape->placed && !contestant->places_itself;
    const char *placement = placed ? bench_placement_names[run.placement] : nullptr;
    if (*request->first_value == 0)
        *request->first_value = run.value;
    if (request->json)
        print_json(contestant->runtime, placement, &run);
    else
        print_row(request, contestant->runtime, placement, &run);
    return fflush(stdout) == 0;
}

/* A process of its own keeps one workload's heap and pinning out of the next one's figure. */
static bool measure_apart(const struct contestant *contestant, const struct request *request,
                          enum workload workload)
{
    pid_t child = bench_fork();
    if (child == 0)
        exit(measure(contestant, request, workload) ? 0 : BENCH_EXIT_FAILED);
    return bench_await(child);
}

/* A lone run stays in this process, where a debugger expects it. */
static bool measure_each(const struct contestant *contestant, struct request *request,
                         enum workload workload)
{
    bool is_alone = request->workload_count == 1 && request->workers_count == 1;
    uint32_t count = bench_shapes[workload].workers ? 1 : request->workers_count;
    *request->first_value = 0;
    for (uint32_t i = 0; i < count; i++) {
        request->settings.workers = request->workers[i];
        if (!(is_alone ? measure : measure_apart)(contestant, request, workload))
            return bench_fail("%s failed on %s", bench_shapes[workload].name, contestant->runtime);
    }
    return true;
}

int bench_contest(const struct contestant *contestant, int argc, char **argv)
{
    struct request request = {
        .settings = {.population = POPULATION_MAX, .messages = MESSAGES_DEFAULT, .seconds = 1},
        .workers = {BENCH_WORKERS_DEFAULT},
        .workers_count = 1,
    };
    if (!parse(contestant, argc, argv, &request)) {
        print_usage(contestant, stderr);
        return BENCH_EXIT_USAGE;
    }
    if (request.help) {
        print_usage(contestant, stdout);
        return 0;
    }
    if (!request.json)
        print_heading(&request);

    request.first_value =
        mmap(nullptr, sizeof(double), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (request.first_value == MAP_FAILED) {
        bench_fail("mmap: %m");
        return BENCH_EXIT_FAILED;
    }
    int status = 0;
    for (uint32_t i = 0; i < request.workload_count; i++)
        if (!measure_each(contestant, &request, request.workloads[i]))
            status = BENCH_EXIT_FAILED;
    munmap(request.first_value, sizeof(double));
    return status;
}
