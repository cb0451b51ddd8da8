#include "rig.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

enum {
    CHUNK_BYTES = 64 << 10
};

struct rig rig;

void rig_start(struct io_options options)
{
    trp_error error;
    options.kind = rig.kind;
    trp_status status = trp__io_create(&options, &rig.io, &error);
    if (status != TRP_OK && rig.kind == IO_URING)
        cr_skip_test("%s", error.text);
    cr_assert_eq(status, TRP_OK, "%s", error.text);
    rig.poller = trp__io_poller(rig.io);
    cr_assert_eq(trp__address_listen("127.0.0.1:0", &rig.listening_fd, rig.address, &error),
                 TRP_OK);
    cr_assert_eq(trp__address_resolve(rig.address, &rig.endpoint, &error), TRP_OK);
}

void rig_stop(void)
{
    if (rig.io)
        trp__io_destroy(rig.io);
    rig.io = nullptr;
}

void rig_poll(uint64_t wait_ns)
{
    rig.poller->poll(rig.poller, wait_ns);
}

void rig_settle(void)
{
    while (rig.poller->ready(rig.poller))
        rig_poll(0);
}

int rig_dial(void)
{
    int fd;
    trp_error error;
    cr_assert_eq(trp__endpoint_connect(&rig.endpoint, &fd, &error), TRP_OK, "%s", error.text);
    return fd;
}

int rig_accept(int flags)
{
    poll(&(struct pollfd){.fd = rig.listening_fd, .events = POLLIN}, 1, -1);
    int fd = accept4(rig.listening_fd, nullptr, nullptr, SOCK_CLOEXEC | flags);
    cr_assert_geq(fd, 0);
    return fd;
}

void rig_pair(int *ours, int *peer)
{
    *peer = rig_dial();
    *ours = rig_accept(0);
}

static size_t bytes_moved(ssize_t result)
{
    if (result < 0 && errno != EAGAIN)
        cr_assert_fail("the peer's socket failed: %s", strerror(errno));
    return result < 0 ? 0 : (size_t)result;
}

size_t peer_send(int fd, const void *bytes, size_t size)
{
    return bytes_moved(send(fd, bytes, size, MSG_NOSIGNAL));
}

size_t peer_receive(int fd, void *bytes, size_t size)
{
    return bytes_moved(recv(fd, bytes, size, 0));
}

bool peer_at_end(int fd)
{
    char byte;
    ssize_t result = recv(fd, &byte, 1, MSG_PEEK);
    bytes_moved(result);
    return result == 0;
}

void peer_reset(int fd)
{
    setsockopt(fd, SOL_SOCKET, SO_LINGER, &(struct linger){.l_onoff = 1}, sizeof(struct linger));
    close(fd);
}

static uint8_t pattern_at(size_t offset)
{
    return (uint8_t)((offset * UINT64_C(0x9e3779b97f4a7c15)) >> 56);
}

void pattern_fill(uint8_t *bytes, size_t size, size_t offset)
{
    for (size_t i = 0; i < size; i++)
        bytes[i] = pattern_at(offset + i);
}

void pattern_check(const uint8_t *bytes, size_t size, size_t offset)
{
    for (size_t i = 0; i < size; i++)
        if (bytes[i] != pattern_at(offset + i))
            cr_assert_fail("byte %zu is wrong", offset + i);
}

void peer_send_pattern(int fd, size_t *offset, size_t most)
{
    uint8_t chunk[CHUNK_BYTES];
    size_t size = most < sizeof chunk ? most : sizeof chunk;
    pattern_fill(chunk, size, *offset);
    *offset += size > 0 ? peer_send(fd, chunk, size) : 0;
}

void peer_receive_pattern(int fd, size_t *offset, size_t most)
{
    uint8_t chunk[CHUNK_BYTES];
    size_t size = peer_receive(fd, chunk, most < sizeof chunk ? most : sizeof chunk);
    pattern_check(chunk, size, *offset);
    *offset += size;
}
