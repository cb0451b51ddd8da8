/* Runs the workloads of workloads.erl, each in a new emulator, or in two for a remote one. */
#include <signal.h>
#include <stdarg.h>
#include <stdlib.h>

#include "harness/load.h"
#include "harness/machine.h"
#include "harness/shapes.h"

enum {
    TEXT_MAX = 256,
    RING_WARM_UP_MS = 2000
};

/* How two emulators find each other: on loopback, at a port that both are told, without epmd. */
static void distribute(const char *name, const char *cookie, uint16_t port, bool listens)
{
    char flags[TEXT_MAX];
    snprintf(flags, sizeof flags,
             "-name %s@127.0.0.1 -setcookie %s -start_epmd false -erl_epmd_port %u "
             "-dist_listen %s -kernel inet_dist_use_interface {127,0,0,1}",
             name, cookie, port, listens ? "true" : "false");
    bench_require(setenv("ERL_FLAGS", flags, true), "setenv");
}

/* Starts an emulator that evaluates `call`, and reads the number that it prints. */
static bool emulator_start(const struct run *run, const char *call, pid_t *emulator, double *number)
{
    char schedulers[TEXT_MAX], expression[2 * TEXT_MAX], line[TEXT_MAX] = "";
    snprintf(schedulers, sizeof schedulers, "%u:%u", run->workers, run->workers);
    snprintf(expression, sizeof expression, "workloads:%s, halt().", call);
    const char *argv[] = {ERL_PROGRAM,    "+S",    schedulers, "+P",   "2000000", "-noinput", "-pa",
                          BEAM_DIRECTORY, "-eval", expression, nullptr};
    bench_require(setenv("ERL_CRASH_DUMP_SECONDS", "0", true), "setenv");

    FILE *output = bench_spawn(argv, emulator);
    char *end = line;
    if (fgets(line, sizeof line, output))
        *number = strtod(line, &end);
    fclose(output);
    return end != line || bench_fail("Erlang gave no figure: %s", line);
}

__attribute__((format(printf, 2, 3))) static bool evaluate(struct run *run, const char *format, ...)
{
    char call[TEXT_MAX];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(call, sizeof call, format, arguments);
    va_end(arguments);

    pid_t emulator;
    bool printed = emulator_start(run, call, &emulator, &run->value);
    return bench_await(emulator) && printed;
}

static bool relay_after(struct run *run, int warm_up_ms)
{
    return evaluate(run, "relay(%d, %.0f, %u, %u, %u)", warm_up_ms, run->seconds * 1000,
                    run->shape->actors, run->shape->circle, run->shape->in_flight);
}

static bool run_relay(struct run *run)
{
    return relay_after(run, 0);
}

/* Until its load balancer has settled, Erlang runs the ring at a fraction of its speed. */
static bool run_ring(struct run *run)
{
    return relay_after(run, RING_WARM_UP_MS);
}

static const char *far_node(const struct run *run)
{
    return run->shape->remote ? "'far@127.0.0.1'" : "node()";
}

static bool run_fanin(struct run *run)
{
    return evaluate(run, "fanin(%s, %.0f, %d, %d)", far_node(run), run->seconds * 1000,
                    FANIN_SENDERS, FANIN_BURST);
}

static bool run_rpc(struct run *run)
{
    return evaluate(run, "rpc(%s, %.0f, %u, %d)", far_node(run), run->seconds * 1000,
                    run->shape->in_flight, RPC_DEADLINE_MS);
}

static bool run_remote(struct run *run)
{
    char cookie[32];
    bench_make_secret(cookie, sizeof cookie);
    uint16_t port = bench_port_reserve();
    pid_t far;
    bench_pin(1);
    distribute("far", cookie, port, true);
    bool passed = emulator_start(run, "stand_by()", &far, &(double){});
    bench_pin(0);
    distribute("near", cookie, port, false);
    passed = passed && (run->shape->circle ? run_rpc : run_fanin)(run);
    kill(far, SIGKILL);
    bench_await(far);
    return passed;
}

static bool run_spawn(struct run *run)
{
    return evaluate(run, "spawn_tree(%u, %d)", run->population, SPAWN_FAN_OUT);
}

static bool run_idle(struct run *run)
{
    return evaluate(run, "idle(%u, %d)", run->population, IDLE_WAVE);
}

static bool run_timers(struct run *run)
{
    return evaluate(run, "timers(%.0f, %u, %u, %d, {%d, %d, %d})", run->seconds * 1000,
                    run->workers, shape_timers_each(run), TIMER_BURST, TIMER_DELAY_MIN_MS,
                    TIMER_DELAY_STRIDE_MS, TIMER_DELAY_SPREAD_MS);
}

static bool run_echo(struct run *run)
{
    bench_pin(LOAD_SERVER_CORE);
    pid_t emulator;
    double port = 0;
    bool passed = emulator_start(run, "echo()", &emulator, &port) &&
                  bench_load(run, (uint16_t)port, LOAD_MIRROR);
    kill(emulator, SIGKILL);
    bench_await(emulator);
    return passed;
}

int main(int argc, char **argv)
{
    static const struct contestant erlang = {
        .runtime = "erlang",
        .places_itself = true,
        .workloads =
            {
                [WORKLOAD_PINGPONG] = run_relay,
                [WORKLOAD_PAIRS] = run_relay,
                [WORKLOAD_RING] = run_ring,
                [WORKLOAD_FANIN] = run_fanin,
                [WORKLOAD_RPC] = run_rpc,
                [WORKLOAD_REMOTE] = run_remote,
                [WORKLOAD_REMOTERPC] = run_remote,
                [WORKLOAD_SPAWN] = run_spawn,
                [WORKLOAD_IDLE] = run_idle,
                [WORKLOAD_TIMERS] = run_timers,
                [WORKLOAD_TCP1] = run_echo,
                [WORKLOAD_TCP32] = run_echo,
            },
    };
    return bench_contest(&erlang, argc, argv);
}
