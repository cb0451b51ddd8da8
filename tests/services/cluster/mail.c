/* Mail between two nodes that stay up. */
#include <pthread.h>
#include <string.h>

#include "services/cluster/proxy.h"
#include "services/cluster/rig.h"
#include "services/wire.h"
#include <troupe/troupe.h>

enum {
    BURST = 50000
};

RigSuite(links);

Test(links, nodes_start_in_any_order)
{
    for (int first = A; first <= B; first++) {
        rig_start(first);
        CHECK(rig_call(first) != TRP_OK);
        rig_start(!first);
        rig_await_calls(A);
        rig_await_calls(B);
        rig_stop(first);
        rig_stop(!first);
    }
}

Test(links, loopback_is_not_encrypted)
{
    proxies_open();
    rig_start_both();
    CHECK(proxies.saw_hello);
}

Test(links, encryption_hides_the_mail)
{
    proxies_open();
    rig_start_both("cluster.encrypt=always");
    CHECK(proxies.connections >= 3 && !proxies.saw_hello);
}

/* It is never dialled there: b's configuration only has to say that it might be. */
Test(links, a_node_with_an_outside_address_is_encrypted_unless_that_is_turned_off)
{
    rig_start(A, "nodes.a.address=a.example:7100", "nodes.b.address=127.0.0.1:0");
    rig_stop(A);
    CHECK_EQ(rig_logged(A, "takes encrypted links"), 1);
    rig_start(A, "nodes.a.address=a.example:7100", "nodes.b.address=127.0.0.1:0",
              "cluster.encrypt=never");
    rig_stop(A);
    CHECK_EQ(rig_logged(A, "takes links"), 1);
}

Test(links, a_name_is_resolved_and_a_port_of_0_is_learnt)
{
    char a[64];
    snprintf(a, sizeof a, "nodes.a.address=localhost:%u", rig.ports[A]);
    rig_start_both(a, "nodes.b={listen: 'localhost:0'}", "io=epoll");
}

static trp_status send_burst(void *desk, void *)
{
    for (uint64_t number = 1; number <= BURST; number++)
        CHECK_OK(trp_send_wait(rig_far_desk(desk), &(Desk__Count){.number = number}));
    return TRP_OK;
}

static trp_status count_so_far(void *desk, void *counted)
{
    Desk__Audited audited;
    CHECK_OK(trp_call(trp_instance_of(desk), &(Desk__Audit){}, &audited));
    CHECK_EQ(audited.disorders, 0);
    *(uint64_t *)counted = audited.counted;
    return TRP_OK;
}

static void await_burst(int node)
{
    uint64_t counted;
    AWAIT(rig_run(node, count_so_far, &counted) == TRP_OK && counted == BURST);
}

static void dial_at_once_and_burst(const char *encryption)
{
    proxies_open();
    proxies.holds = true;
    rig_start(A, encryption);
    rig_start(B, encryption);
    AWAIT(proxies.connections == 2);
    proxies.holds = false;
    rig_await_calls(A);
    rig_await_calls(B);

    proxies.holds = true;
    CHECK_OK(rig_run(A, send_burst, nullptr));
    CHECK_OK(rig_run(B, send_burst, nullptr));
    proxies.holds = false;
    await_burst(A);
    await_burst(B);
    CHECK_EQ(log_count("in contact with"), 2);
    CHECK_EQ(log_count("lost contact"), 0);
}

Test(links, order_holds_when_both_dial_at_once_and_bursts_queue)
{
    dial_at_once_and_burst("cluster.encrypt=never");
}

Test(links, order_holds_likewise_under_tls)
{
    dial_at_once_and_burst("cluster.encrypt=always");
}

Test(links, a_node_that_stops_delivers_what_it_has_sent)
{
    rig_start_both();
    CHECK_OK(rig_run(A, send_burst, nullptr));
    rig_stop(A);
    await_burst(B);
    AWAIT(rig_logged(B, "lost contact with node a: it is stopping"));
}

static trp_status echo_much(void *desk, void *)
{
    size_t size = TRP_MAX_MESSAGE_BYTES - 1024;
    Desk__Echoed reply;
    Desk__Echo request = {.text = memset(trp_alloc(size + 1), 'm', size)};
    TRP_TRY(trp_call(rig_far_desk(desk), &request, &reply));
    return strcmp(reply.text, request.text) == 0 ? TRP_OK : TRP_FAILED;
}

Test(links, the_largest_message_crosses)
{
    rig_start_both();
    CHECK_OK(rig_run(A, echo_much, nullptr));
}

Test(links, a_client_gets_a_far_handlers_pushes_in_order_before_its_reply)
{
    rig_start_both("gate={node: a, listen: '127.0.0.1:0'}");
    CHECK(!trp_node_gate_address(rig.nodes[B]));
    test_node = rig.nodes[A];
    int client = wire_connect();
    wire_send(client, 1, &(Desk__Join){});
    EXPECT(client, 1, Desk__Joined);
    wire_send(client, 2, &(Desk__Recite){.n_sizes = 2, .sizes = (uint32_t[]){1 << 20, 10}});
    CHECK_EQ(strlen(EXPECT(client, 0, Desk__Note)->text), 1 << 20);
    CHECK_EQ(strlen(EXPECT(client, 0, Desk__Note)->text), 10);
    CHECK_EQ(EXPECT(client, 2, Desk__Audited)->counted, 2);
    wire_close(client);
}

TRP_SCENE(Needy, {});

static trp_status need_the_other_node(Needy *)
{
    return trp_call(trp_scene_find("desk.1"), &(Desk__Audit){}, nullptr);
}
TRP_SCENE_START(Needy, need_the_other_node);

static void *start_needy_node(void *unused)
{
    rig_start(A, "scenes.needy={type: Needy, node: a}");
    return unused;
}

Test(links, a_start_handler_waits_for_the_other_nodes)
{
    pthread_t starter;
    pthread_create(&starter, nullptr, start_needy_node, nullptr);
    AWAIT(rig_logged(A, "start handlers wait"));
    rig_start(B, "scenes.needy={type: Needy, node: a}");
    pthread_join(starter, nullptr);
    CHECK_EQ(rig_logged(B, "start handlers wait"), 0);
}
