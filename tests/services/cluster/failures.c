/* Links and nodes that fail, and come back. */
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>

#include "services/cluster/proxy.h"
#include "services/cluster/rig.h"
#include "services/wire.h"
#include "support/heap.h"
#include "support/scratch.h"
#include <troupe/troupe.h>

RigSuite(failures);

static trp_status note_far_desk(void *desk, void *noted)
{
    *(trp_instance *)noted = rig_far_desk(desk);
    return TRP_OK;
}

static trp_status call_at(void *, void *address)
{
    return trp_call(*(trp_instance *)address, &(Desk__Audit){}, nullptr, .timeout_ms = 120000);
}

/* Returns the address of b's desk. */
static trp_instance start_behind_proxies(const char *timeout)
{
    trp_instance far = {};
    proxies_open();
    rig_start_both(timeout);
    AWAIT(rig_run(A, note_far_desk, &far) == TRP_OK && far.place);
    return far;
}

Test(failures, calls_fail_when_a_link_is_swallowed_and_it_recovers_after_a_restart)
{
    trp_instance far = start_behind_proxies(SHORT_TIMEOUT);
    proxies.swallows = true;
    CHECK_EQ(rig_run(A, call_at, &far), TRP_UNREACHABLE);
    rig_stop(B);
    rig_start(B, SHORT_TIMEOUT);
    proxies.swallows = false;
    rig_await_calls(A);
    rig_await_calls(B);
    CHECK_EQ(rig_run(A, call_at, &far), TRP_NOT_FOUND);
}

Test(failures, a_swallowed_lane_ends_the_contact_though_heartbeats_pass)
{
    trp_instance far = start_behind_proxies(SHORT_TIMEOUT);
    proxies.swallows_lanes = true;
    CHECK_EQ(rig_run(A, call_at, &far), TRP_UNREACHABLE);
    AWAIT(rig_logged(A, "pings are not answered") || rig_logged(B, "pings are not answered"));
    proxies.swallows_lanes = false;
    AWAIT(rig_run(A, call_at, &far) == TRP_OK);
}

Test(failures, a_cut_lane_ends_the_contact_at_both_nodes_and_they_meet_again)
{
    trp_instance far = start_behind_proxies("io=auto");
    proxies.cuts_a_lane = true;
    AWAIT(rig_run(A, call_at, &far) == TRP_UNREACHABLE || !proxies.cuts_a_lane);
    AWAIT(rig_logged(A, "lost contact with node b") && rig_logged(B, "lost contact with node a"));
    AWAIT(rig_run(A, call_at, &far) == TRP_OK);
}

Test(failures, a_client_and_its_actor_both_hear_when_the_link_between_them_fails)
{
    proxies_open();
    rig_start_both("gate={listen: '127.0.0.1:0', node: a}");
    test_node = rig.nodes[A];
    int client = wire_connect();
    wire_send(client, 1, &(Desk__Join){});
    EXPECT(client, 1, Desk__Joined);
    proxies.cuts_a_lane = true;
    AWAIT(rig_call(A) != TRP_OK || !proxies.cuts_a_lane);
    EXPECT_CLOSE(client, TRP_UNREACHABLE);
    AWAIT(rig_logged(B, "the client has gone"));
    wire_close(client);
}

Test(failures, a_node_rejoins_after_each_of_20_restarts_and_old_addresses_reach_nobody)
{
    trp_instance past[20];
    rig_start(A);
    for (int run = 0; run < 20; run++) {
        rig_start(B);
        rig_await_calls(A);
        CHECK_OK(rig_run(A, note_far_desk, &past[run]));
        for (int earlier = 0; earlier < run; earlier++)
            CHECK_EQ(rig_run(A, call_at, &past[earlier]), TRP_NOT_FOUND);
        rig_stop(B);
    }
}

/* Only a process of its own can be paused. */

static pid_t process_of_b;

static void spawn_b(const char *timeout)
{
    scratch_enter();
    rig.modules[B] = "first";
    scratch_write("b.yaml", rig_yaml(B));
    const char *argv[] = {TROUPE,  "run",   "b.yaml", "--node",          "b",
                          "--set", timeout, "--set",  "log.level=error", nullptr};
    CHECK(posix_spawn(&process_of_b, TROUPE, nullptr, nullptr, (char **)argv, environ) == 0);
    rig_start(A, timeout);
    rig_await_calls(A);
}

static void pause_b(void)
{
    kill(process_of_b, SIGSTOP);
    CHECK(waitpid(process_of_b, nullptr, WUNTRACED) == process_of_b);
}

static void end_b(void)
{
    kill(process_of_b, SIGKILL);
    waitpid(process_of_b, nullptr, 0);
    rig_close();
    scratch_remove();
}

TestSuite(pauses, .init = rig_open, .fini = end_b, .timeout = 240);

Test(pauses, a_paused_node_is_given_up_and_returns_unaided)
{
    trp_instance far = {};
    spawn_b(SHORT_TIMEOUT);
    AWAIT(rig_run(A, note_far_desk, &far) == TRP_OK && far.place);
    pause_b();
    CHECK_EQ(rig_run(A, call_at, &far), TRP_UNREACHABLE);
    AWAIT(rig_logged(A, "no handshake within")); /* Such dead attempts await it when it wakes. */
    kill(process_of_b, SIGCONT);
    AWAIT(rig_run(A, call_at, &far) == TRP_OK);
}

static trp_status call_in_vain(void *desk, void *thousands)
{
    trp_request *requests = trp_alloc(1000 * sizeof *requests);
    Desk__Audit audit = {};
    for (int round = 0; round < *(int *)thousands; round++) {
        for (int i = 0; i < 1000; i++)
            requests[i] = TRP_REQUEST(rig_far_desk(desk), &audit, nullptr);
        CHECK(trp_call_all(requests, 1000, .timeout_ms = 1) != TRP_OK);
        for (int i = 0; i < 1000; i++)
            CHECK(requests[i].status == TRP_TIMED_OUT || requests[i].status == TRP_OVERLOADED);
    }
    return TRP_OK;
}

Test(pauses, a_million_calls_to_a_paused_node_leave_no_memory_behind)
{
    spawn_b("io=auto");
    pause_b();
    CHECK_OK(rig_run(A, call_in_vain, &(int){1}));
    size_t before = heap_bytes();
    CHECK_OK(rig_run(A, call_in_vain, &(int){HEAP_IS_SANITIZED ? 300 : 1000}));
    CHECK(heap_bytes() < before + (32 << 20));
    kill(process_of_b, SIGCONT);
    rig_await_calls(A);
    AWAIT(heap_bytes() < before + (3 << 20));
}
