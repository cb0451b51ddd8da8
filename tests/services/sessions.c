/* A session's life: login, binding, and each way that it can end. */
#include <pthread.h>
#include <sys/socket.h>
#include <unistd.h>

#include "services/probe.h"

TestSuite(sessions, .fini = wire_stop, .timeout = 120);

static int log_in_as(trp_id avatar)
{
    int fd = wire_connect();
    wire_send(fd, 1, &(Login){.avatar = avatar});
    EXPECT(fd, 1, LoggedIn);
    return fd;
}

Test(sessions, are_spread_over_the_workers)
{
    probe_start("workers=4");
    unsigned sessions[4] = {};
    for (int i = 0; i < 20; i++) {
        int fd = wire_connect();
        wire_send(fd, 1, &(Login){});
        sessions[EXPECT(fd, 1, LoggedIn)->session_worker]++;
    }
    for (int worker = 0; worker < 4; worker++)
        CHECK_EQ(sessions[worker], 5);
}

Test(sessions, failed_login_can_be_tried_again_but_a_good_one_cannot)
{
    probe_start();
    int fd = wire_connect();
    wire_gather();
    wire_send(fd, 1, &(Login){.avatar = 404});
    wire_send(fd, 2, &(Echo){});
    wire_send(fd, 3, &(Login){});
    wire_send(fd, 4, &(Login){});
    wire_flush(fd, SIZE_MAX);
    EXPECT_ERROR(fd, 1, TRP_NOT_FOUND);
    EXPECT_ERROR(fd, 2, TRP_DENIED);
    EXPECT(fd, 3, LoggedIn);
    EXPECT_ERROR(fd, 4, TRP_ALREADY_EXISTS);
    EXPECT_SERVED(fd);
}

TestOnEachIo(sessions, disconnect_follows_the_last_message)
{
    probe_start();
    int fd = probe_login(nullptr);
    wire_send(fd, 0, &(Hold){});
    for (uint32_t i = 1; i <= 100; i++)
        wire_send(fd, 0, &(Count){.number = i});
    wire_close(fd);
    AWAIT(probe.sessions == 0);
    CHECK_EQ(probe.disconnects, 0);
    probe.released = true;
    AWAIT(probe.disconnects);
    CHECK_EQ(probe.counted, 100);
    probe_check_disconnects(1);
}

TestOnEachIo(sessions, disconnect_during_login_is_heard_once)
{
    probe_start();
    int closing = wire_connect(), resetting = wire_connect();
    wire_send(closing, 1, &(Login){.hold = true});
    wire_send(resetting, 1, &(Login){.hold = true});
    AWAIT(probe.holds == 2);
    wire_close(closing);
    wire_reset(resetting);
    for (int worker = 0; worker < 2; worker++) {
        int later = wire_connect();
        PING(later);
        wire_close(later);
    }
    probe.released = true;
    probe_check_disconnects(2);
}

TestOnEachIo(sessions, clients_that_vanish_at_any_point_leave_nothing)
{
    probe_start();
    for (int i = 0; i < 300; i++) {
        int fd = wire_connect();
        wire_send(fd, 1, &(Login){});
        wire_send(fd, 2, &(Echo){.notes = 3});
        wire_send_bytes(fd, "\x20\0\0\0cut", i % 7);
        if (i % 3 == 0)
            EXPECT(fd, 1, LoggedIn);
        (i % 2 ? wire_close : wire_reset)(fd);
    }
    for (int worker = 0; worker < 2; worker++)
        wire_close(probe_login(nullptr));
    AWAIT(probe.sessions == 0);
    probe_check_disconnects(probe.avatars);
}

TestOnEachIo(sessions, half_closed_client_gets_its_answers)
{
    probe_start();
    int fd = wire_connect();
    wire_send(fd, 1, &(Login){});
    wire_send(fd, 0, &(Hold){});
    wire_send(fd, 2, &(Echo){.notes = 1});
    shutdown(fd, SHUT_WR);
    EXPECT(fd, 1, LoggedIn);
    AWAIT(probe.holds);
    probe.released = true;
    EXPECT(fd, 0, Note);
    EXPECT(fd, 2, Echoed);
    EXPECT_END(fd);
    probe_check_disconnects(1);
}

Test(sessions, second_bind_replaces_the_first)
{
    probe_start();
    trp_id avatar;
    int fd = probe_login(&avatar);
    for (int i = 0; i < 3; i++) {
        int newer = log_in_as(avatar);
        EXPECT_CLOSE(fd, TRP_REPLACED);
        AWAIT(probe.sessions == 1);
        fd = newer;
        wire_send(fd, 0, &(Echo){.notes = 1});
        EXPECT(fd, 0, Note);
    }
    CHECK_EQ(probe.disconnects, 0);
    wire_close(fd);
    probe_check_disconnects(1);
}

Test(sessions, actor_can_be_bound_again_after_a_disconnect)
{
    probe_start();
    trp_id avatar;
    wire_close(probe_login(&avatar));
    AWAIT(probe.disconnects == 1);
    int fd = log_in_as(avatar);
    EXPECT_SERVED(fd);
    wire_close(fd);
    probe_check_disconnects(2);
}

TestOnEachIo(sessions, actor_that_ends_fails_its_calls_and_closes_the_client)
{
    probe_start();
    int fd = probe_login(nullptr);
    wire_send(fd, 0, &(Hold){});
    wire_send(fd, 0, &(Quit){});
    for (uint32_t call = 1; call <= 100; call++)
        wire_send(fd, call, &(Echo){});
    PING(fd);
    probe.released = true;
    for (uint32_t call = 1; call <= 100; call++)
        EXPECT_ERROR(fd, call, TRP_NOT_FOUND);
    EXPECT_CLOSE(fd, TRP_NOT_FOUND);
    probe_check_disconnects(0);
}

Test(sessions, module_can_dispose_one)
{
    probe_start();
    int fd = probe_login(nullptr);
    wire_send(fd, 0, &(Leave){});
    EXPECT_END(fd);
    probe_check_disconnects(1);
}

static trp_status push_by_id(void *, void *avatar)
{
    return trp_call(*(trp_id *)avatar, &(Note){.number = 7}, nullptr);
}

Test(sessions, actor_passes_on_pushes_while_it_is_bound)
{
    probe_start();
    trp_id avatar;
    int fd = probe_login(&avatar);
    CHECK_OK(trp_node_run(test_node, "room", push_by_id, &avatar));
    CHECK_EQ(EXPECT(fd, 0, Note)->number, 7);
    wire_close(fd);
    AWAIT(probe.disconnects);
    CHECK_EQ(trp_node_run(test_node, "room", push_by_id, &avatar), TRP_NOT_FOUND);
}

/* Stopping waits for the clients to close, so it needs a thread of its own. */
static void *stop(void *node)
{
    trp_node_stop(node);
    return nullptr;
}

static pthread_t begin_shutdown(void)
{
    pthread_t thread;
    CHECK_EQ(pthread_create(&thread, nullptr, stop, test_node), 0);
    test_node = nullptr;
    return thread;
}

TestOnEachIo(sessions, shutdown_gives_its_reason_and_is_a_disconnect)
{
    probe_start("limits.shutdown_ms=60000");
    int stranger = wire_connect(), player = probe_login(nullptr);
    PING(stranger);
    pthread_t stopping = begin_shutdown();
    EXPECT_CLOSE(stranger, TRP_SHUTTING_DOWN);
    EXPECT_CLOSE(player, TRP_SHUTTING_DOWN);
    wire_stop();
    pthread_join(stopping, nullptr);
    CHECK_EQ(probe.disconnects, 1);
}

Test(sessions, shutdown_answers_accepted_calls_first)
{
    probe_start("limits.shutdown_ms=60000");
    int fd = probe_login(nullptr);
    wire_send(fd, 0, &(Hold){});
    wire_send(fd, 1, &(Echo){.notes = 1});
    PING(fd);
    pthread_t stopping = begin_shutdown();
    usleep(100000); /* Time for a node that would close its clients at once to do so. */
    probe.released = true;
    EXPECT(fd, 0, Note);
    EXPECT(fd, 1, Echoed);
    EXPECT_CLOSE(fd, TRP_SHUTTING_DOWN);
    wire_stop();
    pthread_join(stopping, nullptr);
}

Test(sessions, shutdown_outlasts_a_stuck_login_and_a_stuck_actor)
{
    probe_start("limits.shutdown_ms=20");
    int player = probe_login(nullptr), stranger = wire_connect();
    wire_send(player, 0, &(Hold){});
    wire_send(player, 1, &(Echo){});
    wire_send(stranger, 1, &(Login){.hold = true});
    AWAIT(probe.holds == 2);
    pthread_t stopping = begin_shutdown();
    EXPECT_CLOSE(player, TRP_SHUTTING_DOWN);
    EXPECT_CLOSE(stranger, TRP_SHUTTING_DOWN);
    wire_stop();
    pthread_join(stopping, nullptr);
    CHECK_EQ(probe.sessions + probe.avatars, 0);
}
