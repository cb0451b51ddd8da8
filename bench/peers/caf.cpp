/* The workloads on the C++ Actor Framework, with its default work-stealing scheduler. */
#include <atomic>
#include <caf/all.hpp>
#include <vector>

extern "C" {
#include "harness/machine.h"
#include "harness/shapes.h"
}

namespace
{

using self_type = caf::event_based_actor;
using start_atom = caf::atom_constant<caf::atom("start")>;
using report_atom = caf::atom_constant<caf::atom("report")>;

constexpr std::chrono::seconds patience{60};

/* Actors look at this rather than wait for a message, so that all stop at the same moment. */
BENCH_OWN_LINE std::atomic<bool> stopped;

bool has_stopped()
{
    return stopped.load(std::memory_order_relaxed);
}

struct config : caf::actor_system_config {
    explicit config(const run &run)
    {
        set("scheduler.max-threads", run.workers);
    }
};

/* An actor system, and the blocking actor that drives a workload in it. */
struct stage {
    /* NOLINTBEGIN(misc-non-private-member-variables-in-classes): it is a bundle of parts. */
    config settings;
    caf::actor_system system{settings};
    caf::scoped_actor driver{system};
    std::vector<caf::actor> actors, servers;
    /* NOLINTEND(misc-non-private-member-variables-in-classes) */

    explicit stage(const run &run) : settings(run)
    {
    }

    ~stage()
    {
        actors.append_range(servers);
        for (const auto &actor : actors)
            caf::anon_send_exit(actor, caf::exit_reason::kill);
    }

    /* The sum of the next `count` numbers sent to the driver. */
    uint64_t collect(uint64_t count)
    {
        uint64_t sum = 0;
        while (count-- > 0)
            driver->receive([&](uint64_t number) { sum += number; },
                            caf::after(patience) >>
                                [] {
                                    bench_fail("an actor never reported");
                                    std::_Exit(BENCH_EXIT_FAILED);
                                });
        return sum;
    }

    uint64_t report_of(const caf::actor &actor)
    {
        driver->send(actor, report_atom::value);
        return collect(1);
    }

    /* Returns how long the actors ran since `start_s`. */
    static double stop_after(double seconds, double start_s)
    {
        bench_sleep_s(seconds);
        stopped = true;
        return bench_now_s() - start_s;
    }
};

struct counter {
    caf::actor peer;
    uint64_t total = 0;
};
using counting_actor = caf::stateful_actor<counter>;

caf::behavior relay(counting_actor *self, const caf::actor &driver)
{
    return {
        [=](uint64_t hops) {
            self->state.total++;
            self->send(has_stopped() ? driver : self->state.peer, hops + 1);
        },
        [=](const caf::actor &next) { self->state.peer = next; },
        [=](report_atom) { return self->state.total; },
    };
}

bool run_relay(run *run)
{
    stage stage(*run);
    const workload_shape *shape = run->shape;
    for (uint32_t i = 0; i < shape->actors; i++)
        stage.actors.push_back(stage.system.spawn(relay, caf::actor{stage.driver}));
    for (uint32_t i = 0; i < shape->actors; i++)
        stage.driver->send(stage.actors[i], stage.actors[shape_next(shape, i)]);

    double start_s = bench_now_s();
    for (uint32_t i = 0; i < shape->actors; i++)
        if (shape_starts(shape, i))
            stage.driver->send(stage.actors[i], uint64_t{0});
    double elapsed_s = stage::stop_after(run->seconds, start_s);

    uint64_t hops = stage.collect(shape->in_flight), handled = 0;
    for (const auto &actor : stage.actors)
        handled += stage.report_of(actor);
    run->value = static_cast<double>(hops) / elapsed_s;
    return bench_expect("hops", hops, handled);
}

caf::behavior receiver(counting_actor *self)
{
    return {
        [=](uint64_t value) {
            self->state.total += value;
            if (value == FANIN_BURST)
                self->send(caf::actor_cast<caf::actor>(self->current_sender()),
                           caf::ok_atom::value);
        },
        [=](report_atom) { return self->state.total; },
    };
}

caf::behavior sender(counting_actor *self, const caf::actor &sink, const caf::actor &driver)
{
    return {
        [=](caf::ok_atom) {
            if (has_stopped())
                return self->send(driver, self->state.total);
            self->state.total++;
            for (uint64_t value = 1; value <= FANIN_BURST; value++)
                self->send(sink, value);
        },
    };
}

bool run_fanin(run *run)
{
    stage stage(*run);
    caf::actor sink = stage.servers.emplace_back(stage.system.spawn(receiver));
    for (int i = 0; i < FANIN_SENDERS; i++)
        stage.actors.push_back(stage.system.spawn(sender, sink, caf::actor{stage.driver}));

    double start_s = bench_now_s();
    for (const auto &actor : stage.actors)
        stage.driver->send(actor, caf::ok_atom::value);
    double elapsed_s = stage::stop_after(run->seconds, start_s);

    uint64_t bursts = stage.collect(FANIN_SENDERS);
    run->value = static_cast<double>(bursts * FANIN_BURST) / elapsed_s;
    return bench_expect("sum of items", stage.report_of(sink), bursts * FANIN_BURST_SUM);
}

caf::behavior server(counting_actor *self)
{
    return {
        [=](uint64_t value) {
            self->state.total++;
            return value + 1;
        },
        [=](report_atom) { return self->state.total; },
    };
}

/* Each reply is the next request. A call that fails ends the caller, which then never reports. */
void call(counting_actor *self, const caf::actor *driver, uint64_t value)
{
    if (has_stopped())
        return self->send(*driver, value);
    self->request(self->state.peer, std::chrono::milliseconds(RPC_DEADLINE_MS), value)
        .then([=](uint64_t reply) { call(self, driver, reply); });
}

caf::behavior caller(counting_actor *self, const caf::actor &own_server, const caf::actor &driver)
{
    self->state.peer = own_server;
    return {[=](start_atom) { call(self, &driver, 0); }};
}

bool run_rpc(run *run)
{
    stage stage(*run);
    auto &servers = stage.servers;
    for (uint32_t i = 0; i < run->shape->in_flight; i++) {
        servers.push_back(stage.system.spawn(server));
        stage.actors.push_back(stage.system.spawn(caller, servers[i], caf::actor{stage.driver}));
    }

    double start_s = bench_now_s();
    for (const auto &actor : stage.actors)
        stage.driver->send(actor, start_atom::value);
    double elapsed_s = stage::stop_after(run->seconds, start_s);

    uint64_t calls = stage.collect(run->shape->in_flight), served = 0;
    for (const auto &actor : servers)
        served += stage.report_of(actor);
    run->value = static_cast<double>(calls) / elapsed_s;
    return bench_expect("sum of last replies", calls, served);
}

caf::behavior branch(self_type *self, const caf::actor &parent, uint64_t first, uint64_t leaves)
{
    if (leaves == 1) {
        self->send(parent, first);
        return {};
    }
    uint64_t share = leaves / SPAWN_FAN_OUT;
    for (uint64_t i = 0; i < SPAWN_FAN_OUT; i++)
        self->spawn(branch, caf::actor{self}, first + i * share, share);
    return {
        [=, sum = uint64_t{0}, pending = int{SPAWN_FAN_OUT}](uint64_t part) mutable {
            sum += part;
            if (--pending == 0) {
                self->send(parent, sum);
                self->quit();
            }
        },
    };
}

bool run_spawn(run *run)
{
    stage stage(*run);
    double start_s = bench_now_s();
    stage.system.spawn(branch, caf::actor{stage.driver}, uint64_t{0}, uint64_t{run->population});
    uint64_t sum = stage.collect(1);
    run->value = static_cast<double>(shape_tree_size(run->population)) / (bench_now_s() - start_s);
    return bench_expect("sum of ordinals", sum, shape_ordinal_sum(run->population));
}

caf::behavior sleeper(self_type *)
{
    return {[](uint64_t ordinal) { return ordinal; }};
}

bool run_idle(run *run)
{
    stage stage(*run);
    stage.actors.resize(run->population); /* The handles are not part of the figure. */
    double before = bench_resident_bytes();
    uint64_t sum = 0;
    for (uint64_t next = 0; next < run->population;) {
        uint64_t count = std::min<uint64_t>(IDLE_WAVE, run->population - next);
        for (uint64_t end = next + count; next < end; next++) {
            stage.actors[next] = stage.system.spawn(sleeper);
            stage.driver->send(stage.actors[next], next);
        }
        sum += stage.collect(count);
    }
    run->value = (bench_resident_bytes() - before) / run->population;
    bool passed =
        bench_expect("live actors", stage.system.registry().running() - 1, run->population);
    stage.actors.clear();
    return passed && bench_expect("sum of ordinals", sum, shape_ordinal_sum(run->population));
}

} // namespace

int main(int argc, char **argv)
{
    contestant peer = {"caf", true, {}};
    peer.workloads[WORKLOAD_PINGPONG] = run_relay;
    peer.workloads[WORKLOAD_PAIRS] = run_relay;
    peer.workloads[WORKLOAD_RING] = run_relay;
    peer.workloads[WORKLOAD_FANIN] = run_fanin;
    peer.workloads[WORKLOAD_RPC] = run_rpc;
    peer.workloads[WORKLOAD_SPAWN] = run_spawn;
    peer.workloads[WORKLOAD_IDLE] = run_idle;
    return bench_contest(&peer, argc, argv);
}
