/* A client of the test's node on plain blocking sockets. It shares no framing code with the gate.
 * Link test_wire. Everything here is for the test's own thread. */
#pragma once

#include "support/node.h"

enum {
    WIRE_ERROR = 0,
    WIRE_PING = 1,
    WIRE_PONG = 2,
    WIRE_HEADER_BYTES = 8,
};

/* The first byte of a WebSocket frame. */
enum {
    WS_MORE = 0,
    WS_TEXT = 1,
    WS_BINARY = 2,
    WS_CLOSE = 8,
    WS_PING = 9,
    WS_PONG = 10,
    WS_FINAL = 0x80,
};

/* The headers of a good request, without its first line and its blank one. */
#define WS_HEADERS                                                          \
    "Host: Game.test:7001\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n" \
    "Sec-WebSocket-Key: VHJvdXBlJ3Mgb3duIGtleQ==\r\nSec-WebSocket-Version: 13\r\n"

/* The start of a frame, on a little-endian machine. */
struct wire_header {
    uint32_t length;
    uint16_t opcode, status;
    uint32_t call;
};

struct wire_frame {
    struct wire_header header;
    size_t size;
    const uint8_t *body; /* Followed by a NUL. Good until the next frame is read. */
};

/* How wire_connect connects. What is sent and read then goes through the same layers. */
extern struct wire_way {
    bool websocket, tls;
    const char *preamble; /* Sent before all else. */
} wire_way;

int wire_connect(void);
/* To the port of this key, with no handshake and no layers. */
int wire_dial(const char *key);
void wire_close(int fd);
void wire_reset(int fd);
/* For a suite's `.fini`: closes the clients that are left, and stops the node. */
void wire_stop(void);

/* Between these two, what is sent is gathered. It then goes out `piece_bytes` at a time. */
void wire_gather(void);
void wire_flush(int fd, size_t piece_bytes);

void wire_send_bytes(int fd, const void *bytes, size_t size);
void wire_send_frame(int fd, uint16_t opcode, uint32_t call, const void *body, size_t size);
/* wire_send(fd, call, &message) */
#define wire_send(fd, call, ...) \
    wire_send_message(fd, call, TRP_MESSAGE_TYPE(__VA_ARGS__), (__VA_ARGS__))

/* One WebSocket frame, masked. `flags` is its first byte. */
void wire_send_fragment(int fd, uint8_t flags, const void *payload, size_t size);
/* Its first byte; it must have the shortest length. The payload is good until the next is read. */
uint8_t wire_read_fragment(int fd, const uint8_t **payload, size_t *size);
/* Of the WebSocket that wire_read last found closed. */
extern int wire_close_code;
/* An HTTP response up to its blank line, good until the next call. */
const char *wire_read_response(int fd);

/* Returns false if the node has closed the connection instead. */
bool wire_read(int fd, struct wire_frame *frame);
/* The frame's message, which is good until the next is decoded. */
#define wire_decode(frame, Message) ((const Message *)wire_unpack(frame, &Message##__type))

/* Each checks what comes next. */
#define EXPECT(fd, call, Message) \
    wire_decode(EXPECT_FRAME(fd, Message##__type.opcode, 0, call), Message)
#define EXPECT_ERROR(fd, call, status) EXPECT_FRAME(fd, WIRE_ERROR, status, call)
#define EXPECT_FRAME(fd, opcode, status, call) \
    wire_expect(__FILE__, __LINE__, fd, (struct wire_header){0, opcode, status, call})
#define EXPECT_END(fd) CHECK(!wire_read(fd, &(struct wire_frame){}))
#define EXPECT_CLOSE(fd, reason) (EXPECT_ERROR(fd, 0, reason), EXPECT_END(fd))

/* Shows that the gate has read all that was sent, has nothing else to say, and is still open. */
#define PING(fd) (wire_send_frame(fd, WIRE_PING, 0, "", 0), EXPECT_FRAME(fd, WIRE_PONG, 0, 0))

/* A string of this length, good until the next call. */
char *wire_text(size_t length);

/* The rest serves the macros above. */

void wire_send_message(int fd, uint32_t call, const trp_message_type *type, const void *message);
const void *wire_unpack(struct wire_frame frame, const trp_message_type *type);
struct wire_frame wire_expect(const char *file, int line, int fd, struct wire_header expected);
