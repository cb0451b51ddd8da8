/* The calls, and the answers due, are encoded beforehand on two looped tapes, which each connection
 * plays from a position of its own. So a send is a pointer and a check is one memcmp. The client
 * spins rather than sleeps. All this is so that the figure is as nearly as possible the server's.
 */
#include "harness/load.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "harness/frames.h"
#include "harness/machine.h"
#include "harness/ring.h"
#include "harness/secure.h"

constexpr int PATIENCE_S = 10;
enum {
    MAX_FRAME_BYTES = sizeof(struct echo_frame) + 2,
    TAPE_FRAMES = 256,
    TAPE_OVERHANG =
        32,        /* The most calls in flight on a connection: no send or check wraps round. */
    REAP_MAX = 32, /* Sending after this many answers keeps the server supplied meanwhile. */
};
static const uint64_t SEND_TAG = UINT64_MAX; /* A receive is tagged with its connection's index. */

struct tape {
    size_t frame_bytes;
    uint8_t bytes[(TAPE_FRAMES + TAPE_OVERHANG) * MAX_FRAME_BYTES];
};

struct connection {
    int socket;
    struct secure *secure; /* Null without TLS. */
    uint64_t calls;        /* Its position on that tape, in frames, before wrapping. */
    uint64_t received_to;  /* On the other, in bytes. */
};

struct load {
    struct ring ring;
    enum load_server server;
    struct connection *connections;
    uint32_t connection_count;
    uint64_t sent, answered;
    bool sending;
    struct tape calls, answers;
};

/* Writes a frame as it travels, and returns its size. Over WebSocket a request is masked. */
static size_t spell(const struct load *load, uint8_t *bytes, const struct header *frame,
                    bool is_request)
{
    static const uint8_t mask[] = {0x3c, 0xa5, 0x0f, 0x96};
    enum {
        FINAL_BINARY = 0x82,
        MASKED = 0x80
    };
    if (load->server != LOAD_GATE_WEBSOCKET) {
        memcpy(bytes, frame, sizeof frame->length + frame->length);
        return sizeof frame->length + frame->length;
    }
    uint8_t *end = bytes;
    *end++ = FINAL_BINARY;
    *end++ = (uint8_t)(frame->length | (is_request ? MASKED : 0));
    if (is_request)
        end = mempcpy(end, mask, sizeof mask);
    for (size_t i = 0; i < frame->length; i++)
        *end++ = ((const uint8_t *)frame)[sizeof frame->length + i] ^
                 (is_request ? mask[i % sizeof mask] : 0);
    return (size_t)(end - bytes);
}

static uint16_t opcode_in(const struct load *load, uint16_t request, bool is_request)
{
    return is_request || load->server == LOAD_MIRROR ? request : request + 1;
}

static void tape_record(const struct load *load, struct tape *tape, bool is_request)
{
    for (uint32_t i = 0; i < TAPE_FRAMES + TAPE_OVERHANG; i++) {
        struct echo_frame frame =
            bench_echo_frame(opcode_in(load, BENCH_OPCODE_ECHO, is_request), 1 + i % TAPE_FRAMES);
        tape->frame_bytes =
            spell(load, tape->bytes + i * tape->frame_bytes, (void *)&frame, is_request);
    }
}

static const uint8_t *tape_at(const struct tape *tape, uint64_t frame)
{
    return tape->bytes + frame % TAPE_FRAMES * tape->frame_bytes;
}

static bool upgrade(int socket)
{
    static const char request[] =
        "GET / HTTP/1.1\r\nHost: localhost\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n"
        "Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\nSec-WebSocket-Version: 13\r\n\r\n";
    char response[256] = "";
    send(socket, request, strlen(request), MSG_NOSIGNAL);
    for (size_t size = 0; !strstr(response, "\r\n\r\n"); size++)
        if (size == sizeof response - 1 || recv(socket, response + size, 1, 0) != 1)
            return false;
    return strstr(response, " 101 ");
}

static bool shake_hands(const struct load *load, struct connection *connection)
{
    if (load->server == LOAD_GATE_TLS)
        return (connection->secure = bench_secure_open(connection->socket));
    return load->server != LOAD_GATE_WEBSOCKET || upgrade(connection->socket);
}

static const void *seal(const struct connection *connection, const void *bytes, size_t *size)
{
    return connection->secure ? bench_secure_seal(connection->secure, bytes, size) : bytes;
}

static const void *unseal(const struct connection *connection, const void *bytes, size_t *size)
{
    return connection->secure ? bench_secure_unseal(connection->secure, bytes, size) : bytes;
}

static bool log_in(const struct load *load, const struct connection *connection)
{
    uint8_t request[MAX_FRAME_BYTES], expected[MAX_FRAME_BYTES], input[1024];
    struct header login = bench_bare_frame(BENCH_OPCODE_LOGIN);
    struct header answer = bench_bare_frame(opcode_in(load, BENCH_OPCODE_LOGIN, false));
    size_t size = spell(load, request, &login, true);
    const void *bytes = seal(connection, request, &size);
    send(connection->socket, bytes, size, MSG_NOSIGNAL);

    size_t expected_size = spell(load, expected, &answer, false);
    for (size_t matched = 0; matched < expected_size; matched += size) {
        ssize_t result = recv(connection->socket, input, sizeof input, 0);
        if (result <= 0)
            return bench_fail("a login got no answer");
        size = (size_t)result;
        bytes = unseal(connection, input, &size);
        if (!bytes || size > expected_size - matched ||
            memcmp(bytes, expected + matched, size) != 0)
            return bench_fail("a login got a wrong answer");
    }
    return true;
}

static bool connect_all(struct load *load, uint32_t count, uint16_t port)
{
    while (load->connection_count < count) {
        uint32_t index = load->connection_count++;
        struct connection *connection = &load->connections[index];
        *connection = (struct connection){.socket = bench_dial(port),
                                          .calls = index,
                                          .received_to = index * load->answers.frame_bytes};
        if (!shake_hands(load, connection))
            return bench_fail("a handshake failed");
        if (!log_in(load, connection))
            return false;
        bench_ring_receive(&load->ring, connection->socket, index);
    }
    return true;
}

static void send_calls(struct load *load, struct connection *connection, uint64_t count)
{
    size_t size = count * load->calls.frame_bytes;
    const void *bytes = seal(connection, tape_at(&load->calls, connection->calls), &size);
    bench_ring_send(&load->ring, connection->socket, bytes, size, SEND_TAG);
    connection->calls += count;
    load->sent += count;
}

/* The buffer may begin and end anywhere in a frame. */
static bool take_answers(struct load *load, uint32_t index, uint16_t buffer, size_t size)
{
    struct connection *connection = &load->connections[index];
    const void *bytes = unseal(connection, bench_ring_bytes(&load->ring, buffer), &size);
    size_t frame_bytes = load->answers.frame_bytes;
    uint64_t from = connection->received_to, to = from + size;
    if (!bytes || to > connection->calls * frame_bytes ||
        memcmp(bytes, tape_at(&load->answers, from / frame_bytes) + from % frame_bytes, size) != 0)
        return bench_fail("connection %u got a wrong answer", index);
    bench_ring_recycle(&load->ring, buffer);
    connection->received_to = to;

    uint64_t answers = to / frame_bytes - from / frame_bytes;
    load->answered += answers;
    if (load->sending && answers > 0)
        send_calls(load, connection, answers);
    return true;
}

static bool complete(struct load *load, const struct io_uring_cqe *completion)
{
    int result = completion->res;
    if (completion->user_data == SEND_TAG)
        return bench_fail("send: %s", result < 0 ? strerror(-result) : "the socket is full");
    if (result <= 0 && result != -ENOBUFS)
        return bench_fail("receive: %s", result < 0 ? strerror(-result) : "the server hung up");

    uint32_t index = (uint32_t)completion->user_data;
    if (!(completion->flags & IORING_CQE_F_MORE))
        bench_ring_receive(&load->ring, load->connections[index].socket, index);
    return result < 0 || take_answers(load, index, bench_ring_buffer_of(completion), result);
}

/* Handles some answers and sends the calls that replace them. Without any it enters no syscall. */
static bool step(struct load *load, bool *idle)
{
    struct io_uring_cqe *completions[REAP_MAX];
    unsigned count = io_uring_peek_batch_cqe(&load->ring.uring, completions, REAP_MAX);
    for (unsigned i = 0; i < count; i++)
        if (!complete(load, completions[i]))
            return false;
    io_uring_cq_advance(&load->ring.uring, count);
    if (io_uring_sq_ready(&load->ring.uring) > 0)
        io_uring_submit(&load->ring.uring);
    *idle = count == 0;
    return true;
}

static bool keep_calling(struct load *load, struct run *run)
{
    load->sending = true;
    for (uint32_t index = 0; index < load->connection_count; index++)
        send_calls(load, &load->connections[index], run->shape->in_flight / load->connection_count);

    double start_s = bench_now_s(), elapsed_s = 0, idle_s = 0;
    while (elapsed_s < (load->answered > 0 ? run->seconds : PATIENCE_S)) {
        bool idle;
        if (!step(load, &idle))
            return false;
        double before_s = elapsed_s;
        elapsed_s = bench_now_s() - start_s;
        idle_s += idle ? elapsed_s - before_s : 0;
    }
    run->value = (double)load->answered / elapsed_s;
    run->client_idle = idle_s / elapsed_s;
    return true;
}

static bool await_last_answers(struct load *load)
{
    load->sending = false;
    double deadline_s = bench_now_s() + PATIENCE_S;
    for (bool idle; load->answered < load->sent && bench_now_s() < deadline_s;)
        if (!step(load, &idle))
            return false;
    return bench_expect("calls answered", load->answered, load->sent);
}

bool bench_load(struct run *run, uint16_t port, enum load_server server)
{
    assert(run->shape->in_flight <= run->shape->actors * TAPE_OVERHANG);
    bench_pin(LOAD_CLIENT_CORE);
    struct load load = {.server = server};
    if (!bench_ring_open(&load.ring))
        return false;
    load.connections = bench_allocate(run->shape->actors, sizeof *load.connections);
    tape_record(&load, &load.calls, true);
    tape_record(&load, &load.answers, false);

    bool passed = connect_all(&load, run->shape->actors, port) && keep_calling(&load, run) &&
                  await_last_answers(&load);

    bench_ring_close(&load.ring);
    for (uint32_t index = 0; index < load.connection_count; index++) {
        close(load.connections[index].socket);
        bench_secure_free(load.connections[index].secure);
    }
    free(load.connections);
    return passed;
}
