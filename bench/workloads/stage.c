#include "workloads/stage.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static trp_status start_stage(Stage *self)
{
    self->worker = trp_scene_info_of(self)->worker;
    self->workers = trp_scene_count(Stage);
    return TRP_OK;
}
TRP_SCENE_START(Stage, start_stage);

static trp_status add_number(Director *self, const Bench__Number *number)
{
    self->received++;
    self->last_s = bench_now_s();
    self->sum += number->value;
    return TRP_OK;
}
TRP_HANDLER(Director, Bench__Number, add_number);

/* Every limit keeps its default. */
static void write_configuration(FILE *yaml, const struct run *run, struct stage_options options)
{
    fprintf(yaml, "workers: %u\n", run->workers);
    if (run->shards)
        fprintf(yaml, "location: { shards: %u }\n", run->shards);
    if (options.data)
        fprintf(yaml, "data: '%s'\n", options.data);
    if (options.gate)
        fprintf(yaml, "gate: { %s }\n", options.gate);
    if (options.epoll)
        fputs("io: epoll\n", yaml);
    if (options.expects_warnings)
        fputs("log: { level: error }\n", yaml);
    if (options.node)
        fprintf(yaml,
                "nodes: { a: { listen: '127.0.0.1:%u' }, b: { listen: '127.0.0.1:0' } }\n"
                "cluster: { secret: %s }\n",
                options.link_port, options.secret);
    fputs("scenes:\n  director: { type: Director, worker: 0, tick_hz: 0 }\n", yaml);
    for (uint32_t worker = 0; worker < run->workers; worker++)
        fprintf(yaml, "  stage%u: { type: Stage, worker: %u, tick_hz: %u }\n", worker, worker,
                options.tick_hz);
    if (options.node)
        fputs("  far: { type: Stage, node: b, tick_hz: 0 }\n", yaml);
    if (options.spare_stage && run->workers == 1)
        fprintf(yaml, "  spare: { type: Stage, tick_hz: %u }\n", options.tick_hz);
}

static void log_trouble(void *, trp_log_level level, const char *line)
{
    if (level >= TRP_WARNING)
        bench_fail("%s", line);
}

trp_node *bench_node_start(const struct run *run, struct stage_options options)
{
    static const trp_module module = TRP_THIS_MODULE;
    char *text = nullptr;
    size_t size;
    FILE *yaml = open_memstream(&text, &size);
    if (!yaml) {
        bench_fail("open_memstream: %m");
        return nullptr;
    }
    write_configuration(yaml, run, options);
    bench_require(fclose(yaml), "open_memstream");

    trp_node *node = nullptr;
    trp_error error;
    trp_node_options node_options = {
        .text = text, .node = options.node, .module = &module, .log = log_trouble};
    if (trp_node_start(&node_options, &node, &error) != TRP_OK)
        bench_fail("%s", error.text);
    free(text);
    return node;
}

uint16_t bench_port_of(const trp_node *node, const char *key)
{
    return (uint16_t)strtoul(strrchr(trp_node_address(node, key), ':') + 1, nullptr, 10);
}

struct performance {
    bench_script *script;
    struct run *run;
};

static trp_status follow_script(void *director, void *argument)
{
    const struct performance *performance = argument;
    return performance->script(director, performance->run);
}

static bool perform(struct run *run, bench_script *script, struct stage_options options)
{
    trp_node *node = bench_node_start(run, options);
    if (!node)
        return false;
    trp_status status =
        trp_node_run(node, "director", follow_script, &(struct performance){script, run});
    trp_node_stop(node);
    return status == TRP_OK || bench_fail("the run ended: %s", trp_status_text(status));
}

/* Node b runs until the other process closes its end of the pipe. */
static bool perform_on_two_nodes(struct run *run, bench_script *script,
                                 struct stage_options options)
{
    char secret[32];
    int curtain[2];
    bench_make_secret(secret, sizeof secret);
    bench_require(pipe(curtain), "pipe");
    options.secret = secret;
    options.link_port = bench_port_reserve();
    pid_t child = bench_fork();
    bench_pin(child == 0);
    options.node = child == 0 ? "b" : "a";
    if (child == 0) {
        close(curtain[1]);
        trp_node *node = bench_node_start(run, options);
        bool served = node && read(curtain[0], &(char){}, 1) == 0 && trp_node_stop(node) == TRP_OK;
        exit(served ? 0 : BENCH_EXIT_FAILED);
    }
    bool passed = perform(run, script, options);
    close(curtain[0]);
    close(curtain[1]);
    return bench_await(child) && passed;
}

bool bench_perform(struct run *run, bench_script *script, struct stage_options options)
{
    return (run->shape->remote ? perform_on_two_nodes : perform)(run, script, options);
}

trp_status bench_collect(Director *director, uint64_t count, uint64_t *sum)
{
    double deadline_s = bench_now_s() + BENCH_PATIENCE_S;
    while (director->received < count && bench_now_s() < deadline_s)
        TRP_TRY(trp_sleep_ms(1));
    TRP_TRY(bench_check("results", director->received, count));
    *sum += director->sum;
    director->received = director->sum = 0;
    return TRP_OK;
}

trp_status bench_race(Director *director, const struct run *run, const trp_instance *actors,
                      uint32_t count, uint64_t *sum)
{
    Bench__Start start = {.until_ns = trp_now_ns() + (uint64_t)(run->seconds * 1e9)};
    for (uint32_t i = 0; i < count; i++)
        TRP_TRY(trp_send_wait(actors[i], &start));
    TRP_TRY(trp_sleep_ms((uint64_t)(run->seconds * 1e3)));
    return bench_collect(director, count, sum);
}

trp_status bench_audit(const char *what, const trp_instance *actors, uint32_t count,
                       uint64_t expected)
{
    uint64_t sum = 0;
    for (uint32_t i = 0; i < count; i++) {
        Bench__Answer answer;
        TRP_TRY(trp_call(actors[i], &(Bench__Report){}, &answer));
        sum += answer.value;
    }
    return bench_check(what, sum, expected);
}
