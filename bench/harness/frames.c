#include "harness/frames.h"

#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <string.h>
#include <unistd.h>

#include "harness/harness.h"
#include "harness/machine.h"

struct header bench_bare_frame(uint16_t opcode)
{
    return (struct header){sizeof(struct header) - sizeof(uint32_t), opcode, .call = 1};
}

struct echo_frame bench_echo_frame(uint16_t opcode, uint32_t sequence)
{
    enum {
        FIELD_1_FIXED64 = 0x09,
        FIELD_2_VARINT = 0x10,
        MORE = 0x80
    };
    return (struct echo_frame){
        .header = {sizeof(struct echo_frame) - sizeof(uint32_t), opcode, .call = sequence},
        .sequence_key = FIELD_1_FIXED64,
        .sequence = sequence,
        .token_key = FIELD_2_VARINT,
        .token = {[0 ... 8] = (uint8_t)(MORE | sequence), 1},
    };
}

int bench_dial(uint16_t port)
{
    struct sockaddr_in address = {
        .sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
    struct timeval patience = {.tv_sec = DIAL_PATIENCE_S};
    int client = bench_require(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0), "socket");
    bench_require(setsockopt(client, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)), "nodelay");
    bench_require(setsockopt(client, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience),
                  "receive timeout");
    /* The kernel's search for a port is slow once one host has used half of them. */
    struct sockaddr_in source = {AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK + client / 8192)}};
    setsockopt(client, IPPROTO_IP, IP_BIND_ADDRESS_NO_PORT, &(int){1}, sizeof(int));
    bench_require(bind(client, (struct sockaddr *)&source, sizeof source), "bind");
    bench_require(connect(client, (struct sockaddr *)&address, sizeof address), "connect");
    return client;
}

void bench_hang_up(int socket)
{
    setsockopt(socket, SOL_SOCKET, SO_LINGER, &(struct linger){.l_onoff = 1},
               sizeof(struct linger));
    close(socket);
}

/* Returns its size. */
static size_t compose(struct echo_frame *frame, uint32_t sequence, bool is_answer)
{
    if (sequence)
        *frame = bench_echo_frame(BENCH_OPCODE_ECHO + is_answer, sequence);
    else
        frame->header = bench_bare_frame(BENCH_OPCODE_LOGIN + is_answer);
    return sizeof frame->header.length + frame->header.length;
}

void bench_call(int socket, uint32_t sequence)
{
    struct echo_frame call;
    size_t size = compose(&call, sequence, false);
    send(socket, &call, size, MSG_NOSIGNAL);
}

bool bench_await_answer(int socket, uint32_t sequence)
{
    struct echo_frame expected, answer;
    size_t size = compose(&expected, sequence, true);
    if (recv(socket, &answer, size, MSG_WAITALL) != (ssize_t)size)
        return bench_fail("a call got no answer");
    return memcmp(&answer, &expected, size) == 0 ||
           bench_fail("a call got opcode %u, status %u", answer.header.opcode,
                      answer.header.status);
}
