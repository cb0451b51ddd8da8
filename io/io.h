/* One thread's sockets, on io_uring or epoll. Everything here and in stream.h belongs to the
 * thread that created the `struct io`, and callbacks run only from inside its poller's `poll`.
 * They must return to it: `poll` cannot be entered twice, so a callback never suspends. */
#pragma once

#include <stdint.h>

#include "scheduler/poller.h"
#include <troupe/status.h>

enum io_kind {
    IO_AUTO, /* io_uring, or epoll where the kernel refuses it. */
    IO_URING,
    IO_EPOLL,
};

/* Zero means the default. */
struct io_options {
    enum io_kind kind;
    uint32_t ring_entries;
    uint32_t buffer_count; /* Receive buffers, shared by all of the thread's streams. */
    uint32_t buffer_bytes;
};

struct io;

TRP_CHECKED trp_status trp__io_create(const struct io_options *options, struct io **io,
                                      trp_error *error);
/* Closes whatever is still open, without callbacks. No thread may still call `wake`. */
void trp__io_destroy(struct io *io);
struct poller *trp__io_poller(struct io *io);
/* IO_URING or IO_EPOLL. */
enum io_kind trp__io_kind(const struct io *io);
/* Streams that are open or still closing. */
uint32_t trp__io_stream_count(const struct io *io);
/* Sets whether a closed stream may linger for 30 s, in place of 2 s, while its peer keeps taking
 * output. It is off at first. The owning thread turns it off again before it waits for streams. */
void trp__io_set_linger_extension(struct io *io, bool is_enabled);

/* The kernel's monotonic clock, which waits are measured on. Any thread. */
uint64_t trp__io_now_ns(void);

struct listener;

/* Accepts on the listening socket `fd`, which stays the caller's. `accepted` owns each new
 * descriptor, and may pass it to another thread. */
struct listener *trp__listener_open(struct io *io, int fd, void (*accepted)(void *context, int fd),
                                    void *context);
/* Has `failed` told the errno whenever accepting fails. It is tried again shortly. */
void trp__listener_on_failure(struct listener *listener, void (*failed)(void *context, int error));
/* No callback follows. */
void trp__listener_close(struct listener *listener);
