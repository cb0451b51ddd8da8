/* TCP, WebSocket and both over TLS give the same answers. */
#include "ways.h"

#include <string.h>

TestSuite(ways, .fini = wire_stop, .timeout = 120);

static void converse_in_pieces(uint32_t calls, size_t piece_bytes)
{
    int fd = wire_connect();
    wire_gather();
    wire_send(fd, UINT32_MAX, &(Login){});
    for (uint32_t i = 1; i <= calls; i++) {
        wire_send(fd, 0, &(Count){.number = i});
        wire_send(fd, i, &(Echo){.text = wire_text(i % 200), .notes = 1});
    }
    wire_flush(fd, piece_bytes);
    EXPECT(fd, UINT32_MAX, LoggedIn);
    for (uint32_t i = 1; i <= calls; i++) {
        cr_assert_str_eq(EXPECT(fd, 0, Note)->text, wire_text(i % 200));
        cr_assert_str_eq(EXPECT(fd, i, Echoed)->text, wire_text(i % 200));
    }
    wire_close(fd);
}

TestOnEachIo(ways, frames_may_be_split_at_every_byte_or_share_a_packet)
{
    probe_start(ALL_PORTS);
    FOR_EACH_WAY() {
        converse_in_pieces(2, 1);
        converse_in_pieces(500, SIZE_MAX);
    }
    probe_check_disconnects(2 * WAY_COUNT);
    CHECK_EQ(probe.counted, 502 * WAY_COUNT);
}

TestOnEachIo(ways, output_larger_than_the_socket_is_intact)
{
    probe_start(ALL_PORTS, "gate.max_unsent_bytes=100000000");
    FOR_EACH_WAY() {
        int fd = probe_login(nullptr);
        const char *text = wire_text(60 * KIB);
        wire_send(fd, 1, &(Echo){.text = (char *)text, .notes = 100});
        wire_send(fd, 0, &(Count){.number = 1});
        AWAIT(probe.counted == way + 1);
        for (uint32_t i = 0; i < 100; i++) {
            const Note *note = EXPECT(fd, 0, Note);
            CHECK(note->number == i && strcmp(note->text, text) == 0);
        }
        EXPECT(fd, 1, Echoed);
    }
}

TestOnEachIo(ways, frame_over_the_limit_gets_earlier_answers_and_a_reason)
{
    probe_start(ALL_PORTS, "gate.max_frame_bytes=100");
    FOR_EACH_WAY() {
        int fd = probe_login(nullptr);
        wire_send_frame(fd, WIRE_PING, 1, wire_text(92), 92);
        EXPECT_FRAME(fd, WIRE_PONG, 0, 1);
        wire_gather();
        wire_send(fd, 2, &(Echo){});
        wire_send_frame(fd, WIRE_PING, 3, wire_text(93), 93);
        wire_flush(fd, SIZE_MAX);
        EXPECT(fd, 2, Echoed);
        EXPECT_CLOSE(fd, TRP_TOO_LARGE);
    }
    probe_check_disconnects(WAY_COUNT);
}

TestOnEachIo(ways, kick_follows_pushes_and_answers_and_precedes_the_close)
{
    probe_start(ALL_PORTS);
    FOR_EACH_WAY() {
        int fd = probe_login(nullptr);
        wire_send(fd, 1, &(Boot){.status = 1234, .text = "tricheur d\u00e9masqu\u00e9"});
        EXPECT(fd, 0, Note);
        EXPECT(fd, 1, Echoed);
        cr_assert_str_eq((char *)EXPECT_ERROR(fd, 0, 1234).body, "tricheur d\u00e9masqu\u00e9");
        EXPECT_END(fd);
    }
    probe_check_disconnects(WAY_COUNT);
}

TestOnEachIo(ways, client_that_only_pings_and_never_reads_is_closed)
{
    probe_start(ALL_PORTS, "gate.max_unsent_bytes=65536");
    FOR_EACH_WAY() {
        int fd = probe_login(nullptr);
        for (int kib = 0; probe.disconnects == way; kib += 32) {
            CHECK(kib < MORE_KIB_THAN_SOCKETS_HOLD);
            wire_send_frame(fd, WIRE_PING, 0, wire_text(32 * KIB), 32 * KIB);
            await_pause();
        }
    }
    AWAIT(log_count("was closed: it does not read"));
}

TestOnEachIo(ways, wrong_protocol_and_silence_leave_nothing_behind)
{
    static const char *const keys[] = {"gate.websocket", "gate.tls.listen", "gate.tls.websocket"};
    probe_start(ALL_PORTS, "gate.login_timeout_ms=50");
    for (size_t i = 0; i < sizeof keys / sizeof *keys; i++) {
        wire_dial(keys[i]); /* This one stays silent. */
        int wrong = wire_dial(keys[i]), gone = wire_dial(keys[i]);
        wire_send(wrong, 1, &(Login){});
        wire_send_bytes(gone, i ? "\x16\x03\x01\x01" : "GET ", 4);
        wire_close(gone);
    }
    int last = wire_connect();
    EXPECT_CLOSE(last, TRP_TIMED_OUT);
    probe_check_disconnects(0);
    CHECK_EQ(probe.logins, 0);
}
