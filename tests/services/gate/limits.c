/* The clocks and counts that bound what a client can hold. A slow machine can only lengthen a wait
 * here, so each test checks that something is not too early, or that it happens at all. */
#include <poll.h>
#include <pthread.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "ways.h"

TestSuite(limits, .fini = wire_stop, .timeout = 120);

static uint64_t now_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static bool has_input(int fd, int wait_ms)
{
    return poll(&(struct pollfd){fd, POLLIN}, 1, wait_ms) == 1;
}

/* With a short clock, a stall of this thread can end a session that meant to stay. */
static int log_in_until_admitted(trp_id *avatar)
{
    for (;;) {
        struct wire_frame frame;
        int fd = wire_connect();
        wire_send(fd, 1, &(Login){});
        if (wire_read(fd, &frame) && frame.header.opcode == LoggedIn__type.opcode) {
            if (avatar)
                *avatar = wire_decode(frame, LoggedIn)->avatar;
            return fd;
        }
        wire_close(fd);
    }
}

TestOnEachIo(limits, stranger_is_closed_however_busy_and_a_player_is_not)
{
    probe_start("gate.login_timeout_ms=100");
    int player = log_in_until_admitted(nullptr);
    uint64_t began_ms = now_ms();
    int stranger = wire_connect();
    struct wire_frame frame;
    do {
        wire_send_frame(stranger, WIRE_PING, 0, "", 0);
        CHECK(wire_read(stranger, &frame));
    } while (frame.header.opcode == WIRE_PONG && !has_input(stranger, 5));
    if (frame.header.opcode == WIRE_PONG)
        CHECK(wire_read(stranger, &frame));
    CHECK(frame.header.status == TRP_TIMED_OUT && strstr((char *)frame.body, "log in"));
    CHECK(now_ms() - began_ms >= 100);
    EXPECT_SERVED(player);
}

/* That of every connection so far. */
static void await_login_time(void)
{
    for (int worker = 0; worker < 2; worker++) {
        int witness = wire_connect();
        EXPECT_CLOSE(witness, TRP_TIMED_OUT);
    }
}

/* Returns once a handler holds the message and the time to log in has passed. */
#define HOLD_PAST_LOGIN_TIME(...)                             \
    ({                                                        \
        int held;                                             \
        unsigned holds = probe.holds;                         \
        do {                                                  \
            wire_send(held = wire_connect(), 1, __VA_ARGS__); \
            AWAIT(probe.holds > holds || has_input(held, 0)); \
        } while (probe.holds == holds);                       \
        await_login_time();                                   \
        held;                                                 \
    })

Test(limits, slow_handler_is_not_held_against_the_client)
{
    probe_start("gate.login_timeout_ms=30");
    int good = HOLD_PAST_LOGIN_TIME(&(Login){.hold = true});
    int bad = HOLD_PAST_LOGIN_TIME(&(Login){.hold = true, .avatar = 404});
    int idler = HOLD_PAST_LOGIN_TIME(&(Linger){});
    uint64_t released_ms = now_ms();
    probe.released = true;
    EXPECT(idler, 1, Echoed);
    EXPECT_CLOSE(idler, TRP_TIMED_OUT);
    CHECK(now_ms() - released_ms >= 30);
    EXPECT_ERROR(bad, 1, TRP_NOT_FOUND);
    EXPECT_CLOSE(bad, TRP_TIMED_OUT);
    EXPECT(good, 1, LoggedIn);
    EXPECT_SERVED(good);
}

Test(limits, slow_handlers_do_not_keep_a_stranger_for_ever)
{
    probe_start("gate.login_timeout_ms=30");
    int fd = HOLD_PAST_LOGIN_TIME(&(Linger){});
    for (unsigned round = 1; !has_input(fd, 0); round++) {
        CHECK(round <= 4);
        probe.released = true;
        EXPECT(fd, 1, Echoed);
        probe.released = false;
        wire_send(fd, 1, &(Linger){});
        await_login_time();
    }
    EXPECT_CLOSE(fd, TRP_TIMED_OUT);
}

/* The login's call times out, while its bind waits until `probe.released` and then fails. */
static int log_in_to_a_stuck_actor(void)
{
    trp_id avatar;
    int fd = log_in_until_admitted(&avatar);
    wire_send(fd, 0, &(Hold){});
    wire_close(fd);
    AWAIT(probe.holds && probe.sessions == 0);
    probe.connect_status = TRP_APPLICATION;

    fd = wire_connect();
    wire_gather();
    wire_send(fd, 1, &(Login){.avatar = avatar});
    wire_send(fd, 0, &(Count){.number = 1});
    wire_flush(fd, SIZE_MAX);
    struct wire_frame answer;
    CHECK(wire_read(fd, &answer) && answer.header.status == TRP_TIMED_OUT);
    return fd;
}

Test(limits, bind_that_outlasts_its_call_lets_no_message_past_a_failed_connect)
{
    probe_start("gate.call_timeout_ms=30");
    int fd = log_in_to_a_stuck_actor();
    probe.released = true;
    EXPECT_ERROR(fd, 0, TRP_DENIED);
    CHECK_EQ(probe.counted, 0);
}

Test(limits, bind_that_fails_after_the_time_to_log_in_leaves_no_stranger)
{
    probe_start("gate.call_timeout_ms=30", "gate.login_timeout_ms=30");
    int fd = log_in_to_a_stuck_actor();
    await_login_time();
    probe.released = true;
    for (struct wire_frame frame; wire_read(fd, &frame);)
        CHECK_EQ(frame.header.status, TRP_TIMED_OUT);
}

TestOnEachIo(limits, idle_time_counts_from_the_last_ping_of_either_kind)
{
    probe_start(WEBSOCKET, "gate.idle_timeout_ms=100");
    for (int way = 0; way < 2; way++) {
        choose_way(way);
        int fd = log_in_until_admitted(nullptr);
        uint64_t answered_ping_ms = 0;
        const uint8_t *payload;
        struct wire_frame frame;
        for (int i = 0; i < 15; i++) {
            uint64_t sent_ms = now_ms();
            if (wire_way.websocket)
                wire_send_fragment(fd, WS_FINAL | WS_PING, "", 0);
            else
                wire_send_frame(fd, WIRE_PING, 0, "", 0);
            bool is_pong =
                wire_way.websocket
                    ? wire_read_fragment(fd, &payload, &(size_t){}) == (WS_FINAL | WS_PONG)
                    : wire_read(fd, &frame) && frame.header.opcode == WIRE_PONG;
            if (!is_pong)
                break;
            answered_ping_ms = sent_ms;
            usleep(10000);
        }
        while (wire_read(fd, &frame))
            CHECK(frame.header.status == TRP_TIMED_OUT && strstr((char *)frame.body, "silent"));
        CHECK(now_ms() - answered_ping_ms >= 100);
    }
}

TestOnEachIo(limits, idle_clock_stops_while_a_client_is_not_read)
{
    probe_start("gate.idle_timeout_ms=50", "gate.max_calls=1");
    int fd;
    do {
        fd = wire_connect();
        wire_gather();
        wire_send(fd, 1, &(Login){});
        wire_send(fd, 0, &(Hold){});
        wire_send(fd, 2, &(Echo){});
        wire_send(fd, 3, &(Echo){});
        wire_flush(fd, SIZE_MAX);
        struct wire_frame frame;
        if (wire_read(fd, &frame) && frame.header.opcode == LoggedIn__type.opcode)
            break;
    } while (true);
    CHECK(!has_input(fd, 150));
    probe.released = true;
    EXPECT(fd, 2, Echoed);
    EXPECT(fd, 3, Echoed);
    EXPECT_CLOSE(fd, TRP_TIMED_OUT);
}

TestOnEachIo(limits, rate_slows_a_client_and_loses_nothing)
{
    probe_start("gate.max_messages_per_second=1000");
    int fd = probe_login(nullptr);
    uint64_t began_ms = now_ms();
    wire_gather();
    for (uint32_t i = 1; i <= 1200; i++)
        wire_send(fd, 0, &(Count){.number = i});
    wire_flush(fd, SIZE_MAX);
    EXPECT_SERVED(fd);
    CHECK_EQ(probe.counted, 1200);
    CHECK(now_ms() - began_ms >= 200); /* A second's worth may come at once. */
}

TestOnEachIo(limits, client_of_an_actor_that_stays_stuck_is_closed)
{
    probe_start("limits.backlog_bytes=1024", "gate.stall_timeout_ms=30");
    int fd = probe_login(nullptr);
    wire_gather();
    wire_send(fd, 0, &(Hold){});
    for (uint32_t i = 1; i <= 1000; i++)
        wire_send(fd, 0, &(Count){.number = i});
    wire_flush(fd, SIZE_MAX);
    EXPECT_CLOSE(fd, TRP_OVERLOADED);
    probe.released = true;
    probe_check_disconnects(1);
    CHECK(probe.counted < 1000 && log_count("no room"));
}

static atomic_bool blocking;

static trp_status block_worker(void *, void *)
{
    blocking = true;
    AWAIT(probe.released);
    return TRP_OK;
}

static void *block_room(void *argument)
{
    CHECK_OK(trp_node_run(test_node, "room", block_worker, argument));
    return nullptr;
}

/* That is what keeps a flood from queueing in front of other clients' messages. */
Test(limits, client_is_not_read_far_ahead_of_its_actors_worker)
{
    probe_start();
    int fd = probe_login(nullptr), neighbour;
    probe_login(nullptr);
    neighbour = probe_login(nullptr); /* The first and third are on worker 1, and the room on 0. */
    EXPECT_SERVED(fd);
    pthread_t blocker;
    CHECK_EQ(pthread_create(&blocker, nullptr, block_room, nullptr), 0);
    AWAIT(blocking);

    wire_gather();
    for (uint32_t i = 1; i <= 100; i++)
        wire_send(fd, 0, &(Count){.number = i});
    wire_send_frame(fd, WIRE_PING, 0, "", 0);
    wire_flush(fd, SIZE_MAX);
    PING(neighbour);
    CHECK(!has_input(fd, 50));
    probe.released = true;
    EXPECT_FRAME(fd, WIRE_PONG, 0, 0);
    EXPECT_SERVED(fd);
    CHECK_EQ(probe.counted, 100);
    pthread_join(blocker, nullptr);
}

TestOnEachIo(limits, connection_over_the_limit_is_told_so_until_there_is_room)
{
    probe_start(WEBSOCKET, "gate.max_connections=2");
    int first = probe_login(nullptr), second = probe_login(nullptr);
    for (int i = 0; i < 20; i++) {
        int fd = wire_connect();
        EXPECT_CLOSE(fd, TRP_OVERLOADED);
    }
    CHECK(strstr(wire_read_response(wire_dial("gate.websocket")), " 503 "));
    EXPECT_SERVED(first);
    wire_close(second);
    AWAIT(probe.disconnects == 1);
    log_in_until_admitted(nullptr);
    AWAIT(log_count("gate.max_connections is 2"));
}
