/* Who is not let in, and what both sides are told. */
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "services/cluster/proxy.h"
#include "services/cluster/rig.h"
#include "support/scratch.h"

RigSuite(refusals);

static void expect_refusal(const char *text)
{
    AWAIT(rig_logged(A, text) && rig_logged(B, text));
    CHECK_EQ(log_count("in contact"), 0);
    CHECK_EQ(log_count(RIG_SECRET), 0);
}

Test(refusals, a_wrong_secret)
{
    rig_start(A);
    rig_start(B, "cluster.secret=another secret, as long");
    expect_refusal("do not have the same cluster.secret");
}

Test(refusals, a_wrong_secret_under_tls)
{
    rig_start(A, "cluster.encrypt=always");
    rig_start(B, "cluster.encrypt=always", "cluster.secret=another secret, as long");
    expect_refusal("need the same cluster.secret");
}

Test(refusals, encryption_at_one_end_only)
{
    rig_start(A, "cluster.encrypt=always");
    rig_start(B);
    expect_refusal("cluster.encrypt");
}

Test(refusals, another_version_of_the_protocol)
{
    proxies_open();
    proxies.ages_hellos = true;
    rig_start(A);
    rig_start(B);
    expect_refusal("but node b has version 99");
}

Test(refusals, another_layout_of_shards)
{
    rig_start(A);
    rig_start(B, "location.nodes=[b, a]");
    expect_refusal("differ in the list of nodes or the layout of shards");
}

Test(refusals, another_list_of_nodes)
{
    rig_start(A, "location.nodes=[a, b]");
    rig_start(B, "location.nodes=[a, b]", "nodes.c.listen=127.0.0.1:0");
    expect_refusal("differ in the list of nodes or the layout of shards");
}

Test(refusals, two_names_for_one_opcode)
{
    rig.modules[B] = "rival";
    rig_start(A);
    rig_start(B);
    expect_refusal("desk.Rival on node b");
}

Test(refusals, a_duplicate_until_the_first_has_gone)
{
    rig_start_both();
    rig_start(STRAY);
    AWAIT(rig_logged(A, "node b is running already") && rig_logged(STRAY, "is running already"));
    CHECK_OK(rig_call(A));
    CHECK_EQ(log_count("lost contact"), 0);
    rig_stop(B);
    AWAIT(rig_logged(STRAY, "in contact with node a"));
}

Test(refusals, a_node_at_the_address_of_another)
{
    rig.routes[B] = rig.ports[A];
    rig_start(A);
    AWAIT(rig_logged(A, "node a is at the address of node b") ||
          rig_logged(A, "node a is running already"));
    CHECK_EQ(log_count("in contact"), 0);
}

/* Returns what the node says before it closes the connection. */
static const char *intrude(const void *bytes, size_t size)
{
    static char answer[1024];
    int fd = rig_connect(rig.ports[A]);
    CHECK(send(fd, bytes, size, MSG_NOSIGNAL) == (ssize_t)size);
    ssize_t got = recv(fd, memset(answer, 0, sizeof answer), sizeof answer - 1, MSG_WAITALL);
    close(fd);
    return got > 12 ? answer + 12 : "";
}

Test(refusals, strangers_and_only_a_few_lines_about_them)
{
    static const char request[] = "GET / HTTP/1.1\r\n\r\n";
    rig_start(A);
    uint64_t began_s = await_now_s();
    for (int i = 0; i < 200; i++)
        CHECK(strstr(intrude(request, strlen(request)), "does not speak the protocol"));
    rig_stop(A);
    unsigned lines = rig_logged(A, "refused a link from 127.0.0.1:");
    CHECK(lines >= 1 && lines <= 2 + await_now_s() - began_s);
}

Test(refusals, a_lane_without_the_key_and_the_contact_goes_on)
{
    rig_start_both();
    for (uint8_t worker = 0; worker < 3; worker++) {
        const uint8_t lane[44] = {40, 0, 0, 0, 0x07, 0x74, worker, 0, B};
        CHECK(strstr(intrude(lane, sizeof lane), "no contact awaits this lane"));
    }
    CHECK_OK(rig_call(B));
    CHECK_EQ(log_count("lost contact"), 0);
}

static bool is_closed(int fd)
{
    return recv(fd, &(char){}, 1, MSG_DONTWAIT) == 0;
}

Test(refusals, silent_connections_keep_no_node_out_and_are_bounded)
{
    int silent[300];
    rig.routes[B] = 0; /* So that b has to come in through the crowd. */
    rig_start(A);
    for (size_t i = 0; i < sizeof silent / sizeof *silent; i++)
        CHECK((silent[i] = rig_connect(rig.ports[A])) >= 0);
    rig_start(B);
    rig_await_calls(B);
    rig_await_calls(A);
    for (int i = 0; i < 150; i++)
        AWAIT(is_closed(silent[i]));
    CHECK(!is_closed(silent[299]));
}

Test(refusals, a_silent_connection_is_closed_in_time)
{
    rig_start(A, SHORT_TIMEOUT);
    int silent = rig_connect(rig.ports[A]);
    AWAIT(is_closed(silent) && rig_logged(A, "no handshake within 400 ms"));
}

static void expect_no_start(int node, const char *const *overrides, const char *text)
{
    trp_error error;
    CHECK_EQ(rig_try_start(node, overrides, &error), TRP_INVALID_ARGUMENT);
    cr_expect(strstr(error.text, text) && !strstr(error.text, "tiny"), "%s", error.text);
}
#define SET(...) ((const char *const[]){__VA_ARGS__, nullptr})

Test(refusals, a_secret_is_needed_and_can_come_from_a_file_or_a_variable)
{
    scratch_enter();
    expect_no_start(A, SET("cluster="), "nodes need a shared secret");
    expect_no_start(A, SET("cluster.secret=tiny"), "cluster.secret: a secret is 16 to 1024 bytes");
    expect_no_start(A, SET("cluster={secret_file: key}"), "secret_file: cannot read ./key");
    expect_no_start(A, SET("cluster={secret_env: DESK_SECRET}"), "the variable is not set");
    scratch_write("key", RIG_SECRET "\r\n");
    setenv("DESK_SECRET", RIG_SECRET, true);
    rig_start(A, "cluster={secret_file: key}");
    rig_start(B, "cluster={secret_env: DESK_SECRET}");
    rig_await_calls(A);
    scratch_remove();
}

Test(refusals, a_data_folder_of_another_node)
{
    scratch_enter();
    rig_start(A, "data=folder");
    rig_stop(A);
    expect_no_start(B, SET("data=folder"), "belongs to node number 0, and this is number 1");
    rig_start(A, "data=folder");
    rig_stop(A);
    scratch_remove();
}
