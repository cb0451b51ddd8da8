#include "services/wire.h"

#include <arpa/inet.h>
#include <errno.h>
#include <netinet/tcp.h>
#include <openssl/ssl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    MAX_DESCRIPTORS = 8192,
    MAX_BODY_BYTES = 2 << 20,
    PATIENCE_SECONDS = 60,
};

struct wire_way wire_way;
int wire_close_code;

static struct {
    bool open, websocket;
    SSL *ssl;
} clients[MAX_DESCRIPTORS];

static struct {
    FILE *stream;
    char *bytes;
    size_t size;
} gathered;

int wire_dial(const char *key)
{
    struct sockaddr_in address = {
        .sin_family = AF_INET,
        .sin_port = htons(strtol(strrchr(trp_node_address(test_node, key), ':') + 1, nullptr, 10)),
        .sin_addr.s_addr = htonl(INADDR_LOOPBACK),
    };
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    CHECK(fd >= 0 && fd < MAX_DESCRIPTORS);
    struct timeval patience = {.tv_sec = PATIENCE_SECONDS};
    setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    CHECK_EQ(connect(fd, (struct sockaddr *)&address, sizeof address), 0);
    clients[fd].open = true;
    return fd;
}

static void start_tls(int fd)
{
    static SSL_CTX *context;
    context = context ?: SSL_CTX_new(TLS_client_method());
    signal(SIGPIPE, SIG_IGN);
    clients[fd].ssl = SSL_new(context);
    CHECK(SSL_set_fd(clients[fd].ssl, fd) && SSL_connect(clients[fd].ssl) == 1);
}

int wire_connect(void)
{
    static const char request[] = "GET / HTTP/1.1\r\n" WS_HEADERS "\r\n";
    static const char *const keys[2][2] = {{"gate.listen", "gate.websocket"},
                                           {"gate.tls.listen", "gate.tls.websocket"}};
    int fd = wire_dial(keys[wire_way.tls][wire_way.websocket]);
    if (wire_way.preamble)
        wire_send_bytes(fd, wire_way.preamble, strlen(wire_way.preamble));
    if (wire_way.tls)
        start_tls(fd);
    if (wire_way.websocket) {
        wire_send_bytes(fd, request, strlen(request));
        CHECK(strstr(wire_read_response(fd), "HTTP/1.1 101 "));
    }
    clients[fd].websocket = wire_way.websocket;
    return fd;
}

void wire_close(int fd)
{
    SSL_free(clients[fd].ssl);
    memset(&clients[fd], 0, sizeof *clients);
    close(fd);
}

void wire_reset(int fd)
{
    setsockopt(fd, SOL_SOCKET, SO_LINGER, &(struct linger){.l_onoff = 1}, sizeof(struct linger));
    wire_close(fd);
}

void wire_stop(void)
{
    for (int fd = 0; fd < MAX_DESCRIPTORS; fd++)
        if (clients[fd].open)
            wire_reset(fd);
    node_stop();
}

char *wire_text(size_t length)
{
    static char text[MAX_BODY_BYTES];
    CHECK(length < sizeof text);
    for (size_t i = 0; i < length; i++)
        text[i] = (char)('a' + i % 23);
    text[length] = '\0';
    return text;
}

/* Sending */

void wire_gather(void)
{
    gathered.stream = open_memstream(&gathered.bytes, &gathered.size);
}

void wire_flush(int fd, size_t piece_bytes)
{
    fclose(gathered.stream);
    gathered.stream = nullptr;
    for (size_t sent = 0; sent < gathered.size; sent += piece_bytes) {
        if (sent)
            await_pause(); /* So that the gate is likely to read each piece on its own. */
        wire_send_bytes(fd, gathered.bytes + sent, MIN(piece_bytes, gathered.size - sent));
    }
    free(gathered.bytes);
}

void wire_send_bytes(int fd, const void *bytes, size_t size)
{
    if (gathered.stream) {
        fwrite(bytes, 1, size, gathered.stream);
        return;
    }
    for (size_t sent = 0; sent < size;) {
        const char *rest = (const char *)bytes + sent;
        ssize_t piece = clients[fd].ssl
                            ? SSL_write(clients[fd].ssl, rest, (int)(size - sent))
                            : TEMP_FAILURE_RETRY(send(fd, rest, size - sent, MSG_NOSIGNAL));
        CHECK(piece > 0);
        sent += piece;
    }
}

void wire_send_fragment(int fd, uint8_t flags, const void *payload, size_t size)
{
    static const uint8_t mask[] = {0x5a, 0x00, 0xff, 0x17};
    static uint8_t bytes[MAX_BODY_BYTES + 32];
    int length_bytes = size < 126 ? 0 : size <= UINT16_MAX ? 2 : 8;
    uint8_t *end = bytes;
    *end++ = flags;
    *end++ = 0x80 | (length_bytes == 0 ? size : length_bytes == 2 ? 126 : 127);
    while (length_bytes--)
        *end++ = size >> 8 * length_bytes;
    end = mempcpy(end, mask, sizeof mask);
    for (size_t i = 0; i < size; i++)
        *end++ = ((const uint8_t *)payload)[i] ^ mask[i % sizeof mask];
    wire_send_bytes(fd, bytes, end - bytes);
}

void wire_send_frame(int fd, uint16_t opcode, uint32_t call, const void *body, size_t size)
{
    static struct {
        struct wire_header header;
        uint8_t body[MAX_BODY_BYTES];
    } frame;
    CHECK(size <= sizeof frame.body);
    frame.header = (struct wire_header){WIRE_HEADER_BYTES + size, opcode, 0, call};
    memcpy(frame.body, body, size);
    if (clients[fd].websocket)
        wire_send_fragment(fd, WS_FINAL | WS_BINARY, &frame.header.opcode, frame.header.length);
    else
        wire_send_bytes(fd, &frame, sizeof frame.header + size);
}

/* A literal has no protobuf-c header, and gains one on the way through a body. */
void wire_send_message(int fd, uint32_t call, const trp_message_type *type, const void *message)
{
    void *body = malloc(type->measure(message) + 1);
    ProtobufCMessage *whole = malloc(type->descriptor->sizeof_message);
    type->flatten(message, body);
    type->open(whole, body);
    uint8_t *bytes = malloc(protobuf_c_message_get_packed_size(whole) + 1);
    wire_send_frame(fd, type->opcode, call, bytes, protobuf_c_message_pack(whole, bytes));
    free(bytes);
    free(whole);
    free(body);
}

/* Receiving */

/* TLS must end with its own goodbye. */
static ssize_t read_some(int fd, void *bytes, size_t size)
{
    SSL *ssl = clients[fd].ssl;
    if (!ssl)
        return TEMP_FAILURE_RETRY(recv(fd, bytes, size, 0));
    int result;
    do
        result = SSL_read(ssl, bytes, (int)size);
    while (SSL_get_error(ssl, result) == SSL_ERROR_WANT_READ && errno == EINTR);
    CHECK(result > 0 || SSL_get_error(ssl, result) == SSL_ERROR_ZERO_RETURN);
    return result;
}

static bool read_bytes(int fd, void *bytes, size_t size)
{
    for (size_t received = 0; received < size;) {
        ssize_t piece = read_some(fd, (char *)bytes + received, size - received);
        CHECK_EQ(piece < 0 ? errno : 0, 0);
        if (piece == 0)
            return false;
        received += piece;
    }
    return true;
}

const char *wire_read_response(int fd)
{
    static char text[1024];
    memset(text, 0, sizeof text);
    for (size_t size = 0; !strstr(text, "\r\n\r\n"); size++)
        CHECK(size < sizeof text - 1 && read_bytes(fd, text + size, 1));
    return text;
}

uint8_t wire_read_fragment(int fd, const uint8_t **payload, size_t *size)
{
    static uint8_t bytes[MAX_BODY_BYTES];
    uint8_t header[2], length[8];
    CHECK(read_bytes(fd, header, sizeof header) && header[1] < 0x80);
    size_t length_bytes = header[1] < 126 ? 0 : header[1] == 126 ? 2 : 8;
    CHECK(read_bytes(fd, length, length_bytes));
    *size = length_bytes ? 0 : header[1];
    for (size_t i = 0; i < length_bytes; i++)
        *size = *size << 8 | length[i];
    CHECK(*size >= (length_bytes == 8 ? 65536 : length_bytes == 2 ? 126 : 0));
    CHECK(*size < sizeof bytes && read_bytes(fd, bytes, *size));
    bytes[*size] = '\0';
    *payload = bytes;
    return header[0];
}

static bool read_message(int fd, struct wire_frame *frame)
{
    const uint8_t *payload;
    size_t size;
    uint8_t flags = wire_read_fragment(fd, &payload, &size);
    if (flags == (WS_FINAL | WS_CLOSE)) {
        CHECK(size == 2 && !read_bytes(fd, &flags, 1));
        wire_close_code = payload[0] << 8 | payload[1];
        return false;
    }
    CHECK(flags == (WS_FINAL | WS_BINARY) && size >= WIRE_HEADER_BYTES);
    *frame = (struct wire_frame){{size}, size - WIRE_HEADER_BYTES, payload + WIRE_HEADER_BYTES};
    memcpy((char *)&frame->header + sizeof frame->header.length, payload, WIRE_HEADER_BYTES);
    return true;
}

bool wire_read(int fd, struct wire_frame *frame)
{
    static uint8_t body[MAX_BODY_BYTES];
    if (clients[fd].websocket)
        return read_message(fd, frame);
    if (!read_bytes(fd, &frame->header, sizeof frame->header))
        return false;
    frame->size = frame->header.length - WIRE_HEADER_BYTES;
    frame->body = body;
    CHECK(frame->size < sizeof body);
    body[frame->size] = '\0';
    return read_bytes(fd, body, frame->size);
}

const void *wire_unpack(struct wire_frame frame, const trp_message_type *type)
{
    static ProtobufCMessage *message;
    protobuf_c_message_free_unpacked(message, nullptr);
    CHECK_EQ(frame.header.opcode, type->opcode);
    message = protobuf_c_message_unpack(type->descriptor, nullptr, frame.size, frame.body);
    CHECK(message);
    return message;
}

struct wire_frame wire_expect(const char *file, int line, int fd, struct wire_header expected)
{
    struct wire_frame frame;
    if (!wire_read(fd, &frame))
        check_failed(file, line, "the connection was closed");
    check_equal(file, line, "the status", frame.header.status, expected.status);
    check_equal(file, line, "the opcode", frame.header.opcode, expected.opcode);
    check_equal(file, line, "the call", frame.header.call, expected.call);
    return frame;
}
