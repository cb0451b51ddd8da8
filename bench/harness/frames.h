/* What the clients of the TCP workloads say, and their blocking first steps. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* As in bench.proto, where each reply has the opcode after its request's. */
enum {
    BENCH_OPCODE_LOGIN = 201,
    BENCH_OPCODE_ECHO = 203
};

enum {
    DIAL_PATIENCE_S = 10
};

struct __attribute__((packed)) header {
    uint32_t length;
    uint16_t opcode;
    uint16_t status;
    uint32_t call;
};

/* A frame that holds an Echo or an Echoed. */
struct __attribute__((packed)) echo_frame {
    struct header header;
    uint8_t sequence_key;
    uint64_t sequence;
    uint8_t token_key;
    uint8_t token[10];
};
static_assert(sizeof(struct echo_frame) == 32, "the workloads promise 32-byte frames");
static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "frames are written as structs");

/* A frame with no body. */
struct header bench_bare_frame(uint16_t opcode);
/* `sequence` is the call's number too. It is not 0, which protobuf would leave out. */
struct echo_frame bench_echo_frame(uint16_t opcode, uint32_t sequence);

/* A blocking socket to a port on loopback. */
int bench_dial(uint16_t port);
/* With a reset, which leaves no port waiting. */
void bench_hang_up(int socket);

/* One call to a gate over plain TCP: a Login if `sequence` is 0, and else an Echo. The second waits
 * for its answer and checks it. */
void bench_call(int socket, uint32_t sequence);
bool bench_await_answer(int socket, uint32_t sequence);
