/* An io with a listener, and plain sockets on the same thread to play its peers. */
#pragma once

#include <criterion/criterion.h>

#include "io/address.h"
#include "io/stream.h"

/* Defines a test twice, once on each back end. The body calls rig_start. */
#define TestOnBoth(suite, name)  \
    static void name(void);      \
    Test(suite, name##_on_uring) \
    {                            \
        rig.kind = IO_URING;     \
        name();                  \
    }                            \
    Test(suite, name##_on_epoll) \
    {                            \
        rig.kind = IO_EPOLL;     \
        name();                  \
    }                            \
    static void name(void)

/* The suite's timeout is the deadline. */
#define POLL_UNTIL(condition) \
    while (!(condition))      \
    rig_poll(1000000)

extern struct rig {
    enum io_kind kind;
    struct io *io;
    struct poller *poller;
    int listening_fd;
    char address[ADDRESS_TEXT_BYTES];
    struct endpoint endpoint;
} rig;

/* Skips the test if it is for io_uring and the kernel refuses. */
void rig_start(struct io_options options);
/* For a suite's `.fini`. */
void rig_stop(void);
void rig_poll(uint64_t wait_ns);
/* Polls until there is nothing left to do, so it never returns if the io spins. */
void rig_settle(void);

/* A socket that is connecting to the rig. */
int rig_dial(void);
/* Waits for a connection. `flags` are those of accept4. */
int rig_accept(int flags);
/* Both ends of a new connection. */
void rig_pair(int *ours, int *peer);

/* Neither blocks. Each returns the bytes moved, and fails the test on an error. */
size_t peer_send(int fd, const void *bytes, size_t size);
size_t peer_receive(int fd, void *bytes, size_t size);
/* Whether the other side has finished and all that it sent has been read. */
bool peer_at_end(int fd);
void peer_reset(int fd);

/* The bytes from `offset` on of an endless sequence in which a slip of any length shows. */
void pattern_fill(uint8_t *bytes, size_t size, size_t offset);
void pattern_check(const uint8_t *bytes, size_t size, size_t offset);
/* Each moves up to `most` bytes of the pattern, and advances `*offset`. */
void peer_send_pattern(int fd, size_t *offset, size_t most);
void peer_receive_pattern(int fd, size_t *offset, size_t most);
