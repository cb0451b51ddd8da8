/* The gate with too much to do, and with nothing. */
#include <fnmatch.h>
#include <glob.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "services/probe.h"

TestSuite(pressure, .fini = wire_stop, .timeout = 120);

enum {
    KIB = 1024,
    MORE_KIB_THAN_SOCKETS_HOLD = 128 * 1024,
};

/* How often the workers have left a processor, or -1 if one is awake. */
static long count_switches(void)
{
    glob_t threads;
    CHECK_EQ(glob("/proc/self/task/*/status", 0, nullptr, &threads), 0);
    long switches = 0, workers = 0, asleep = 0;
    for (size_t i = 0; i < threads.gl_pathc; i++) {
        char status[8192] = "";
        FILE *file = fopen(threads.gl_pathv[i], "re");
        CHECK(file && fread(status, 1, sizeof status - 1, file) && fclose(file) == 0);
        if (fnmatch("Name:\ttroupe-[0-9]*", status, 0) != 0)
            continue;
        workers++;
        asleep += strstr(status, "State:\tS") != nullptr;
        for (char *at = status; (at = strstr(at, "ctxt_switches:"));)
            switches += strtol(strchr(at, ':') + 1, &at, 10);
    }
    globfree(&threads);
    CHECK(workers > 0);
    return asleep == workers ? switches : -1;
}

static bool workers_stay_asleep(void)
{
    long before = count_switches();
    if (before < 0)
        return false;
    usleep(300000);
    return count_switches() == before;
}

TestOnEachIo(pressure, crowd_is_served_with_tiny_rings_and_buffer_pools)
{
    enum {
        CLIENTS = 2000
    };
    probe_start("gate.ring_entries=4", "gate.receive_buffers=2");
    int fds[CLIENTS];
    for (int i = 0; i < CLIENTS; i++)
        fds[i] = wire_connect();
    char *text = wire_text(5 * KIB); /* More than one buffer holds. */
    for (int i = 0; i < CLIENTS; i++)
        wire_send_frame(fds[i], WIRE_PING, 0, text, strlen(text));
    for (int i = 0; i < CLIENTS; i++) {
        CHECK(strcmp((const char *)EXPECT_FRAME(fds[i], WIRE_PONG, 0, 0).body, text) == 0);
        wire_send(fds[i], 1, &(Login){});
        EXPECT(fds[i], 1, LoggedIn);
    }
    for (int i = 0; i < CLIENTS; i++)
        wire_send(fds[i], 2, &(Echo){.text = text});
    for (int i = 0; i < CLIENTS; i++)
        CHECK(strcmp(EXPECT(fds[i], 2, Echoed)->text, text) == 0);
    AWAIT(workers_stay_asleep());
}

TestOnEachIo(pressure, quiet_connections_wake_no_worker)
{
    probe_start();
    for (int i = 0; i < 1000; i++)
        probe_login(nullptr);
    AWAIT(workers_stay_asleep());
}

TestOnEachIo(pressure, client_is_served_beside_an_actor_that_messages_itself)
{
    probe_start("workers=1");
    int spinner = probe_login(nullptr);
    wire_send(spinner, 0, &(Spin){});
    AWAIT(probe.spins);
    int fd = probe_login(nullptr);
    for (int i = 0; i < 50; i++) {
        EXPECT_SERVED(fd);
        EXPECT_SERVED(spinner);
    }
    unsigned spins = probe.spins;
    AWAIT(probe.spins != spins);
    probe.released = true;
}

Test(pressure, calls_to_a_stuck_actor_time_out_once)
{
    probe_start("gate.call_timeout_ms=20");
    int fd = wire_connect();
    wire_send(fd, 1, &(Login){.hold = true});
    EXPECT_ERROR(fd, 1, TRP_TIMED_OUT);
    probe.released = true;
    AWAIT(probe.logins);

    probe.released = false;
    wire_send(fd, 0, &(Hold){});
    wire_send(fd, 2, &(Echo){});
    EXPECT_ERROR(fd, 2, TRP_TIMED_OUT);
    probe.released = true;
    wire_send(fd, 0, &(Echo){.notes = 1});
    EXPECT(fd, 0, Note); /* And not a late reply. */
}

Test(pressure, client_at_its_limit_of_calls_is_not_read)
{
    probe_start("workers=1", "gate.max_calls=4");
    int fd = probe_login(nullptr);
    wire_gather();
    wire_send(fd, 0, &(Hold){});
    for (uint32_t call = 1; call <= 4; call++)
        wire_send(fd, call, &(Echo){});
    wire_send_frame(fd, WIRE_PING, 5, "", 0);
    wire_flush(fd, SIZE_MAX);
    AWAIT(probe.holds);
    probe.released = true;
    EXPECT(fd, 1, Echoed);
    unsigned calls = 0;
    struct wire_frame frame;
    for (int i = 0; i < 4 && wire_read(fd, &frame); i++)
        calls |= 1U << frame.header.call;
    CHECK_EQ(calls, 0x3c);
}

/* Sends Counts to a held avatar until the gate stops taking them. Returns how many. */
static uint32_t flood(int fd)
{
    char *text = wire_text(KIB);
    uint32_t sent = 0;
    wire_send(fd, 0, &(Hold){});
    for (;;) {
        if (poll(&(struct pollfd){fd, POLLOUT}, 1, 200) == 1)
            wire_send(fd, 0, &(Count){.number = ++sent, .text = text});
        else if (log_count("is overloaded"))
            return sent;
        CHECK(sent < MORE_KIB_THAN_SOCKETS_HOLD);
    }
}

TestOnEachIo(pressure, stuck_actor_slows_only_its_client_and_loses_nothing)
{
    probe_start("limits.backlog_bytes=65536");
    int fd = probe_login(nullptr);
    uint32_t sent = flood(fd);
    for (int worker = 0; worker < 2; worker++) {
        int other = probe_login(nullptr);
        EXPECT_SERVED(other);
    }
    probe.released = true;
    EXPECT_SERVED(fd);
    CHECK_EQ(probe.counted, sent);
}

TestOnEachIo(pressure, client_that_vanishes_while_slowed_is_a_disconnect)
{
    probe_start("limits.backlog_bytes=65536");
    int fd = probe_login(nullptr);
    flood(fd);
    wire_reset(fd);
    probe.released = true;
    AWAIT(probe.sessions == 0 && probe.disconnects == 1);
}

Test(pressure, defaults_admit_ten_thousand_messages_and_a_mebibyte_unsent)
{
    probe_start();
    int fd = probe_login(nullptr);
    wire_send(fd, 0, &(Hold){});
    for (uint32_t i = 1; i <= 10000; i++)
        wire_send(fd, 0, &(Count){.number = i, .text = "small"});
    wire_send(fd, 1, &(Echo){.notes = 16, .text = wire_text(63 * KIB)});
    PING(fd);
    probe.released = true;
    AWAIT(workers_stay_asleep());
    for (int i = 0; i < 16; i++)
        EXPECT(fd, 0, Note);
    EXPECT(fd, 1, Echoed);
    CHECK_EQ(probe.counted, 10000);
}

TestOnEachIo(pressure, client_that_never_reads_is_closed)
{
    enum {
        NOTES = 32 /* Fewer in a round than the limit admits. */
    };
    probe_start("gate.max_unsent_bytes=65536");
    int deaf = probe_login(nullptr), other = probe_login(nullptr);
    for (uint32_t round = 1; !probe.disconnects; round++) {
        CHECK(round * NOTES < MORE_KIB_THAN_SOCKETS_HOLD);
        wire_gather();
        wire_send(deaf, 0, &(Echo){.notes = NOTES, .text = wire_text(KIB)});
        wire_send(deaf, 0, &(Count){.number = round});
        wire_flush(deaf, SIZE_MAX);
        AWAIT(probe.counted == round || probe.disconnects);
        EXPECT_SERVED(other);
    }
    CHECK_EQ(probe.sessions, 1);
}

Test(pressure, pushes_past_the_limit_are_counted_and_the_reason_comes_last)
{
    probe_start("workers=1", "gate.max_unsent_bytes=1000");
    int fd = probe_login(nullptr);
    wire_send(fd, 0, &(Echo){.notes = 10000, .text = wire_text(1001)});
    unsigned received = 0;
    struct wire_frame frame;
    while (wire_read(fd, &frame) && frame.header.opcode != WIRE_ERROR)
        CHECK_EQ(wire_decode(frame, Note)->number, received++);
    CHECK_EQ(frame.header.status, TRP_OVERLOADED);
    EXPECT_END(fd);
    wire_stop();
    char total[64];
    snprintf(total, sizeof total, "%u messages in all were not delivered", 10000 - received);
    CHECK(log_count(total));
}
