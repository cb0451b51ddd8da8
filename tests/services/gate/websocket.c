/* The rules of WebSocket, and of the request that opens one. */
#include <stdio.h>
#include <string.h>

#include "ways.h"

TestSuite(websocket, .fini = wire_stop, .timeout = 120);

/* A ping of ours, of this size in all. */
static const uint8_t *ping_of_size(size_t size)
{
    static uint8_t bytes[1 << 17] = {WIRE_PING};
    memcpy(bytes + WIRE_HEADER_BYTES, wire_text(size), size);
    return bytes;
}

static void expect_fragment(int fd, uint8_t flags, const void *payload, size_t size)
{
    const uint8_t *got;
    size_t got_size;
    CHECK_EQ(wire_read_fragment(fd, &got, &got_size), flags);
    CHECK(got_size == size && memcmp(got, payload, size) == 0);
}

static void expect_pong_of_size(int fd, size_t size)
{
    struct wire_frame pong = EXPECT_FRAME(fd, WIRE_PONG, 0, 0);
    CHECK_EQ(pong.header.length, size);
    CHECK(strcmp((char *)pong.body, wire_text(size - WIRE_HEADER_BYTES)) == 0);
}

/* Each size is taken both as the body's and as the whole message's. */
TestOnEachIo(websocket, messages_at_each_boundary_are_intact_also_around_a_ping)
{
    static const size_t sizes[] = {0, 125, 126, 127, 65535, 65536};
    probe_start(WEBSOCKET, "gate.max_frame_bytes=65544");
    wire_way.websocket = true;
    int fd = wire_connect();
    for (size_t i = 1; i < 2 * sizeof sizes / sizeof *sizes; i++) {
        size_t size = sizes[i / 2] + i % 2 * WIRE_HEADER_BYTES;
        const uint8_t *message = ping_of_size(size);
        wire_send_fragment(fd, WS_FINAL | WS_BINARY, message, size);
        expect_pong_of_size(fd, size);

        size_t control_size = i % 2 * 125;
        wire_send_fragment(fd, WS_BINARY, message, size / 2);
        wire_send_fragment(fd, WS_FINAL | WS_PING, message, control_size);
        wire_send_fragment(fd, WS_MORE, "", 0);
        wire_send_fragment(fd, WS_FINAL | WS_PONG, "unasked", 7);
        wire_send_fragment(fd, WS_FINAL | WS_MORE, message + size / 2, size - size / 2);
        expect_fragment(fd, WS_FINAL | WS_PONG, message, control_size);
        expect_pong_of_size(fd, size);
    }
}

#define BYTES(text) text, sizeof(text) - 1
#define NO_MASK "\0\0\0\0"

Test(websocket, broken_rule_gets_a_reason_and_its_close_code)
{
    static const struct {
        const char *bytes;
        size_t size;
        int code;
    } faults[] = {
        {BYTES("\x82\x80" NO_MASK), 1000},     /* Too short to be a frame. */
        {BYTES("\x81\x81" NO_MASK "t"), 1003}, /* Text. */
        {BYTES("\x82\x01x"), 1002},            /* Not masked. */
        {BYTES("\xc2\x81" NO_MASK "x"), 1002}, /* A reserved bit. */
        {BYTES("\x83\x80" NO_MASK), 1002},     /* Reserved opcodes. */
        {BYTES("\x8b\x80" NO_MASK), 1002},
        {BYTES("\x80\x80" NO_MASK), 1002},                    /* It continues nothing. */
        {BYTES("\x02\x80" NO_MASK "\x82\x80" NO_MASK), 1002}, /* One message in another. */
        {BYTES("\x09\x80" NO_MASK), 1002},                    /* A ping in fragments. */
        {BYTES("\x89\xfe\x00\x7e" NO_MASK), 1002},            /* A long ping. */
        {BYTES("\x82\xfe\x00\x08" NO_MASK "12345678"), 1002}, /* Not the shortest length. */
        {BYTES("\x88\x81" NO_MASK "x"), 1002},                /* Half a close code. */
        {BYTES("\x88\x82" NO_MASK "\x03\xed"), 1002},         /* 1005 is never sent. */
        {BYTES("\x88\x83" NO_MASK "\x03\xe8\xff"), 1002},     /* A reason that is no UTF-8. */
        {BYTES("\x82\xff\x7f\xff\xff\xff\xff\xff\xff\xff" NO_MASK "x"), 1009},
    };
    probe_start(WEBSOCKET);
    wire_way.websocket = true;
    for (size_t i = 0; i < sizeof faults / sizeof *faults; i++) {
        int fd = wire_connect();
        wire_send_bytes(fd, faults[i].bytes, faults[i].size);
        EXPECT_CLOSE(fd, faults[i].code == 1009 ? TRP_TOO_LARGE : TRP_BAD_MESSAGE);
        cr_assert_eq(wire_close_code, faults[i].code, "fault %zu: %d", i, wire_close_code);
    }
}

Test(websocket, fragments_count_together_against_the_limit)
{
    probe_start(WEBSOCKET);
    wire_way.websocket = true;
    int fd = wire_connect();
    wire_send_fragment(fd, WS_BINARY, ping_of_size(65536), 65536);
    wire_send_fragment(fd, WS_MORE, "x", 1);
    EXPECT_CLOSE(fd, TRP_TOO_LARGE);
}

TestOnEachIo(websocket, close_is_answered_after_the_open_calls)
{
    probe_start(WEBSOCKET);
    wire_way.websocket = true;
    int fd = probe_login(nullptr);
    wire_gather();
    wire_send(fd, 1, &(Echo){});
    wire_send_fragment(fd, WS_FINAL | WS_CLOSE, "\x03\xe9gone", 6);
    wire_send(fd, 0, &(Count){.number = 1});
    wire_flush(fd, SIZE_MAX);
    EXPECT(fd, 1, Echoed);
    EXPECT_END(fd);
    CHECK_EQ(wire_close_code, 1000);
    probe_check_disconnects(1);
    CHECK_EQ(probe.counted, 0);
}

TestOnEachIo(websocket, client_that_never_reads_its_pongs_is_closed)
{
    probe_start(WEBSOCKET);
    wire_way.websocket = true;
    int fd = probe_login(nullptr);
    for (int kib = 0; !probe.disconnects; kib += 32) {
        CHECK(kib < MORE_KIB_THAN_SOCKETS_HOLD);
        wire_gather();
        for (int i = 0; i < 256; i++)
            wire_send_fragment(fd, WS_FINAL | WS_PING, wire_text(125), 125);
        wire_flush(fd, SIZE_MAX);
        await_pause();
    }
}

static void check_response(const char *request, const char *expected)
{
    int fd = wire_dial("gate.websocket");
    wire_send_bytes(fd, request, strlen(request));
    const char *response = wire_read_response(fd);
    cr_assert(strstr(response, expected), "%.200s\ngot %s", request, response);
    wire_close(fd);
}

#define REQUEST(more) "GET / HTTP/1.1\r\n" WS_HEADERS more "\r\n"

Test(websocket, request_is_answered_by_what_it_asks)
{
    probe_start(WEBSOCKET);
    check_response(REQUEST(""), "\r\nSec-WebSocket-Accept: HWGB8UhnouKbZ+f0b8I76n2lPSg=\r\n\r\n");
    check_response("GET /?room=1 HTTP/1.1\r\nhost: a\r\nCONNECTION: keep-alive, upgrade\r\n"
                   "upgrade: WebSocket \r\nsec-websocket-version: 13\r\nCookie:\r\n"
                   "sec-websocket-key: VHJvdXBlJ3Mgb3duIGtleQ==\r\n\r\n",
                   " 101 ");
    check_response("GET /chat HTTP/1.1\r\n" WS_HEADERS "\r\n", " 404 ");
    check_response("GET / HTTP/1.1\r\nHost: a\r\n\r\n", "\r\nSec-WebSocket-Version: 13\r\n");
    check_response("GET / HTTP/1.0\r\n" WS_HEADERS "\r\n", " 400 ");
    check_response("POST", " 400 ");
    check_response(REQUEST("Host: other\r\n"), " 400 ");
    check_response(REQUEST("Content-Length: 5\r\n"), " 400 ");
    check_response(REQUEST("No colon\r\n"), " 400 ");
    check_response("GET / HTTP/1.1\r\nHost: a\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n"
                   "Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: short==\r\n\r\n",
                   " 400 ");
    char *endless = wire_text(17 * KIB);
    memcpy(endless, "GET /", 5); /* NOLINT(bugprone-not-null-terminated-result) */
    check_response(endless, " 431 ");
}

Test(websocket, request_may_be_split_at_every_byte_or_bring_frames_along)
{
    static const char request[] = REQUEST("Sec-WebSocket-Protocol: chat\r\n");
    probe_start(WEBSOCKET);
    for (size_t piece_bytes = 1; piece_bytes <= KIB; piece_bytes *= KIB) {
        int fd = wire_dial("gate.websocket");
        wire_gather();
        wire_send_bytes(fd, request, strlen(request));
        wire_send_fragment(fd, WS_FINAL | WS_BINARY, "\1\0\0\0\7\0\0\0", 8);
        wire_flush(fd, piece_bytes);
        const char *response = wire_read_response(fd);
        CHECK(strstr(response, " 101 ") && !strstr(response, "chat"));
        expect_fragment(fd, WS_FINAL | WS_BINARY, "\2\0\0\0\7\0\0\0", 8);
    }
}

static void check_origin(const char *origin, const char *expected)
{
    char request[512];
    snprintf(request, sizeof request, REQUEST("Origin: %s\r\n"), origin);
    check_response(request, expected);
}

Test(websocket, origin_must_be_its_own_host_or_configured)
{
    probe_start(WEBSOCKET, "gate.origins=['https://play.test', 'app://local:1']");
    const char *admitted[] = {"http://game.test", "https://GAME.test:8443", "https://play.test",
                              "app://local:1"};
    const char *refused[] = {"https://game.test.evil.test",
                             "https://evilgame.test",
                             "game.test",
                             "http://play.test",
                             "https://play.test:444",
                             "null",
                             ""};
    for (size_t i = 0; i < sizeof admitted / sizeof *admitted; i++)
        check_origin(admitted[i], " 101 ");
    for (size_t i = 0; i < sizeof refused / sizeof *refused; i++)
        check_origin(refused[i], " 403 ");
}

Test(websocket, star_admits_any_origin)
{
    probe_start(WEBSOCKET, "gate.origins='*'");
    check_origin("https://anywhere.test", " 101 ");
}

Test(websocket, refused_origin_stays_text_in_the_log)
{
    probe_start(WEBSOCKET);
    check_origin("x\t\xc2\x9b[2J%s\xe2\x80\xa8\xff\xc3\xa9", " 403 ");
    AWAIT(
        log_count("the origin is not admitted: x\\x09\\xc2\\x9b[2J%s\\xe2\\x80\\xa8\\xff\xc3\xa9"));
}
