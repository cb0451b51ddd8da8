/* Who a client is: IPv6, and the PROXY protocol. */
#include <netdb.h>
#include <string.h>
#include <unistd.h>

#include "ways.h"

TestSuite(addresses, .fini = wire_stop, .timeout = 120);

#define BYTES(text) text, sizeof(text) - 1
#define BINARY "\r\n\r\n\0\r\nQUIT\n"
#define LINE "PROXY TCP4 192.0.2.1 192.0.2.2 4000 7000\r\n"

static void expect_address(int fd, const char *start)
{
    wire_send(fd, 1, &(Where){});
    const char *address = EXPECT(fd, 1, Echoed)->text;
    cr_assert(strncmp(address, start, strlen(start)) == 0, "%s is not %s", address, start);
}

/* Returns -1 if this machine cannot use the host. */
static int connect_from(const char *host, const char *port)
{
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICHOST}, *found;
    CHECK_EQ(getaddrinfo(host, port, &hints, &found), 0);
    int fd = socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    int result = (port ? connect : bind)(fd, found->ai_addr, found->ai_addrlen);
    freeaddrinfo(found);
    return result == 0 ? fd : -1;
}

TestOnEachIo(addresses, client_may_come_over_ipv6)
{
    if (connect_from("::1", nullptr) < 0)
        cr_skip_test("this machine has no IPv6");
    probe_start("gate.listen=[::1]:0");
    int fd = connect_from("::1", strrchr(trp_node_gate_address(test_node), ':') + 1);
    expect_address(fd, "[::1]:");
    close(fd);
}

Test(addresses, ipv4_client_of_an_ipv6_socket_is_named_as_ipv4)
{
    if (connect_from("::1", nullptr) < 0)
        cr_skip_test("this machine has no IPv6");
    probe_start("gate.listen=[::ffff:127.0.0.1]:0");
    expect_address(wire_connect(), "127.0.0.1:");
}

Test(addresses, proxy_header_is_not_believed_by_default)
{
    probe_start();
    expect_address(wire_connect(), "127.0.0.1:");
    wire_way.preamble = LINE;
    int fd = wire_connect();
    EXPECT_CLOSE(fd, TRP_TOO_LARGE);
}

TestOnEachIo(addresses, proxy_header_comes_before_any_handshake)
{
    probe_start(ALL_PORTS, "gate.proxy_protocol=true");
    wire_way.preamble = LINE;
    FOR_EACH_WAY()
        expect_address(wire_connect(), "192.0.2.1:4000");
}

Test(addresses, proxy_header_names_the_client_however_it_is_split)
{
    static const struct {
        const char *bytes;
        size_t size;
        const char *address;
    } headers[] = {
        {BYTES(LINE), "192.0.2.1:4000"},
        {BYTES("PROXY TCP6 2001:db8::1 ::2 65535 1\r\n"), "[2001:db8::1]:65535"},
        {BYTES("PROXY UNKNOWN\r\n"), "127.0.0.1:"},
        {BYTES(BINARY "\x21\x11\x00\x10\xc0\x00\x02\x07\xc0\x00\x02\x08\x01\x00\x1b\x58"
                      "\x04\x00\x01x"), /* With a field to skip. */
         "192.0.2.7:256"},
        {BYTES(BINARY "\x21\x21\x00\x24\x20\x01\x0d\xb8\0\0\0\0\0\0\0\0\0\0\0\x09"
                      "\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\x01\x00\x50\x1b\x58"),
         "[2001:db8::9]:80"},
        {BYTES(BINARY "\x20\x00\x00\x00"), "127.0.0.1:"}, /* A health check. */
    };
    probe_start("gate.proxy_protocol=true");
    for (size_t i = 0; i < 2 * sizeof headers / sizeof *headers; i++) {
        int fd = wire_connect();
        wire_gather();
        wire_send_bytes(fd, headers[i / 2].bytes, headers[i / 2].size);
        wire_send_frame(fd, WIRE_PING, 0, "", 0);
        wire_flush(fd, i % 2 ? 1 : SIZE_MAX);
        EXPECT_FRAME(fd, WIRE_PONG, 0, 0);
        expect_address(fd, headers[i / 2].address);
    }
}

Test(addresses, client_without_a_good_proxy_header_is_closed)
{
    static const struct {
        const char *bytes;
        size_t size;
    } headers[] = {
        {BYTES("")},
        {BYTES("PROXY \r\n")},
        {BYTES("PROXY TCP4 ::1 ::1 1 2\r\n")},
        {BYTES("PROXY TCP4 192.0.2.1 192.0.2.2 65536 2\r\n")},
        {BYTES("PROXY TCP4 192.0.2.1 192.0.2.2 1\r\n")},
        {BYTES("PROXY TCP4 192.0.2.1 192.0.2.2 1 2 3\r\n")},
        {BYTES("PROXY TCP4 192.0.2.1 192.0.2.2 1 2\0\r\n")},
        {BYTES("PROXY UNKNOWN ")},              /* A line that never ends. */
        {BYTES(BINARY "\x11\x11\x00\x00")},     /* Version 1 is text. */
        {BYTES(BINARY "\x21\x11\x00\x04----")}, /* Too short for its family. */
        {BYTES(BINARY "\x21\x11\xff\xff")},
    };
    probe_start("gate.proxy_protocol=true");
    for (size_t i = 0; i < sizeof headers / sizeof *headers; i++) {
        int fd = wire_connect();
        wire_gather();
        wire_send_bytes(fd, headers[i].bytes, headers[i].size);
        wire_send_frame(fd, WIRE_PING, 0, wire_text(100), 100);
        wire_flush(fd, SIZE_MAX);
        EXPECT_END(fd);
    }
    AWAIT(log_count("PROXY header"));
}
